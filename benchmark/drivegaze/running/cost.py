"""Counting a network's parameters and operations. Only a run whose model has loaded torch imports this."""

import inspect
from collections.abc import Hashable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from drivegaze.models.modules import halves_of
from drivegaze.models.predictor import Clip, FunctionPredictor

Counts = tuple[int | None, int | None]

_KNOWN: WeakKeyDictionary[Any, dict[Hashable, Counts]] = WeakKeyDictionary()
_DEEPEST = 3  # attributes between a predictor and its network
_MOST_ITEMS = 64  # of a list or dict that is searched for networks


def networks_of(predictor: Any) -> list[torch.nn.Module]:
    """The torch modules that a predictor holds, or that its code refers to."""
    found: dict[int, torch.nn.Module] = {}
    waiting = [
        each.function if isinstance(each, FunctionPredictor) else each for each in halves_of(predictor)
    ]
    for _ in range(_DEEPEST + 1):
        found |= {id(each): each for each in waiting if isinstance(each, torch.nn.Module)}
        waiting = list(
            {id(part): part for each in waiting if id(each) not in found for part in _parts_of(each)}.values()
        )
    return list(found.values())


def count(predictor: Any, clips: list[Clip]) -> Counts:
    """A predictor's parameters, frozen ones included, and the operations with which it predicts some clips.

    Operations are those of matrix products, convolutions and attention, and a multiply-add is two. A
    predictor that works in threads of its own, or with a rewritten network, offers `plain()`: a copy that
    does neither.
    """
    if not networks_of(predictor):
        return None, None
    if not hasattr(predictor, "plain"):
        return _counted(predictor, clips)
    # Such a copy is slow to build, so it is counted once for each video and size of picture.
    known = _KNOWN.setdefault(predictor, {}) if isinstance(predictor, Hashable) else {}
    key = clips[0].video_id, clips[0].image.shape if "video" in predictor.card.inputs else None
    if key not in known:
        known[key] = _counted(predictor.plain(), clips)
    return known[key]


def _counted(plain: Any, clips: list[Clip]) -> Counts:
    parameters = {id(each): each.numel() for network in networks_of(plain) for each in network.parameters()}
    was_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # the counter cannot see into fused attention
    try:
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            getattr(plain, "start_video", lambda: None)()
            list(plain.predict(clips))
        flops = counter.get_total_flops() or None
    except Exception:  # some compiled or scripted networks cannot be watched
        flops = None
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)
    return sum(parameters.values()), flops


def device_name(device: str) -> str:
    """A GPU by its make, and any other device as it is called."""
    return (
        torch.cuda.get_device_name(device)
        if device.startswith("cuda") and torch.cuda.is_available()
        else device
    )


def _parts_of(held: Any) -> Iterator[Any]:
    if inspect.isfunction(held):
        named = inspect.getclosurevars(held)
        yield from (*named.nonlocals.values(), *named.globals.values())
    elif isinstance(held, list | tuple | dict):
        yield from (held.values() if isinstance(held, dict) else held) if len(held) <= _MOST_ITEMS else ()
    elif not (inspect.ismodule(held) or inspect.isclass(held)):
        yield from getattr(held, "__dict__", {}).values()
        yield from filter(inspect.isfunction, [getattr(type(held), "predict", None)])
