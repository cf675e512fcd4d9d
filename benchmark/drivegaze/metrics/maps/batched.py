"""Scoring batches of maps by the metrics' definitions, where they are and with their gradients."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj, is_torch_array

from drivegaze.common.errors import InputError, choose, counted
from drivegaze.media.arrays import VALUES
from drivegaze.metrics.maps.definitions import DEFINITIONS, Maps
from drivegaze.metrics.maps.weights import taps
from drivegaze.metrics.metric import Need, needs_of

_FUNCTIONS = {metric.key: function for metric, function in DEFINITIONS.items()}
_NEEDS = {key: needs_of(function) for key, function in _FUNCTIONS.items()}
_PIXELS = (-2, -1)
_PIXELS_AT_ONCE = 1 << 19  # on a CPU, where larger arrays leave the cache and come fresh from the system
_MODERATE = 2.0**60  # maps with a peak beyond this, or its inverse, are rescaled to suit float32


def score_maps(
    predictions: Maps,
    truths: Maps,
    *,
    metrics: Iterable[str] | None = None,
    values: str = "density",
    fixations: Maps | None = None,
    baseline: Maps | None = None,
    pool: Maps | None = None,
) -> dict[str, Maps]:
    """Score a batch of maps under the default protocol, on their own device and with gradients.

    Args:
        predictions: A NumPy array or torch tensor of (n, height, width), or (n, 1, height, width).
            They are resized to the truths.
        truths: The n true densities, at any scale.
        metrics: The metrics to compute; by default all that the arguments allow.
        values: How to read the predictions: "density", "log" or "scores".
        fixations: Maps like `truths` that count the fixations on each pixel.
        baseline: The mean training map, for information gain and `sauc_density`.
        pool: One map, of the truths' size, that counts the fixations of other videos, for `sauc`.

    Returns:
        For each metric, n values of the predictions' kind: in float64 if they are, and else in float32.
        A value is NaN where `score_map` gives None, as for blank truth. The AUCs and `zero_mass` have
        no gradient.

    Raises:
        ValueError: If a map is not finite, or is a density with negative values.
    """
    values = choose(values, VALUES, "kind of values")
    given: dict[Need, Maps] = {"map": truths, "fixations": fixations, "baseline": baseline, "pool": pool}
    keys = chosen_metrics(metrics, {need for need, maps in given.items() if maps is not None})
    predictions = _stacked(predictions, "predictions")
    xp = array_namespace(predictions)
    dtype = xp.float64 if predictions.dtype == xp.float64 else xp.float32

    truths = _stacked(truths, "truths", predictions)
    truths, lowest, highest = _checked(truths, "truths", "density", dtype)
    shape = tuple(truths.shape[1:])
    known: dict[Need, Maps] = {"map": truths}
    defined: dict[Need, Maps] = {"map": highest > lowest}
    for need in {need for key in keys for need in _NEEDS[key].values()} - {"map"}:
        maps = _stacked(given[need], need, predictions, is_one=need != "fixations")
        if need != "baseline" and maps.shape[1:] != shape:
            raise InputError(
                f"The argument {need} has maps of {tuple(maps.shape[1:])}, and the truths are {shape}. "
                "Count the fixations on each pixel of the truth."
            )
        maps, _, highest = _checked(maps, need, "density", dtype)
        known[need] = xp.broadcast_to(_resized(maps, shape), truths.shape)
        defined[need] = defined["map"] & (highest > 0)

    predictions, _, highest = _checked(predictions, "predictions", values, dtype)
    if values == "log":
        predictions = xp.exp(predictions - highest[:, None, None])
    count = len(truths)
    if str(device(truths)) == "cpu":
        count = max(_PIXELS_AT_ONCE // math.prod(shape), 1)
    parts = [
        _scores(keys, values, own, dict(zip(known, others, strict=True)))
        for own, *others in zip(
            *(_split(maps, count) for maps in (predictions, *known.values())), strict=True
        )
    ]
    scores = {key: xp.concat([part[key] for part in parts]) for key in keys}
    for key in keys:
        for need in _NEEDS[key].values():
            scores[key] = xp.where(defined[need], scores[key], math.nan)
    return scores


def _scores(keys: list[str], values: str, predictions: Maps, known: dict[Need, Maps]) -> dict[str, Maps]:
    sized = _resized(predictions, tuple(known["map"].shape[1:]))
    density, known = _density(_lifted(sized, values)), {need: _density(maps) for need, maps in known.items()}
    scores = {}
    for key in keys:
        prediction = density
        if "auc" in key or key == "zero_mass":  # they need no scale, but the same ties as `score_map` sees
            prediction = _lifted(sized if sized is predictions else _rounded(sized, predictions), values)
        scores[key] = _FUNCTIONS[key](prediction, **{name: known[need] for name, need in _NEEDS[key].items()})
    return scores


def chosen_metrics(metrics: Iterable[str] | None, available: set[Need]) -> list[str]:
    """The keys of the metrics that are named, or else of all that need only what is `available`."""
    lacking = {key: need for key, needs in _NEEDS.items() for need in needs.values() if need not in available}
    if metrics is None:
        return [key for key in _FUNCTIONS if key not in lacking]
    keys = [
        choose(name, _FUNCTIONS, "metric") for name in ([metrics] if isinstance(metrics, str) else metrics)
    ]
    if faults := [
        f"The metric '{key}' needs the argument {lacking[key]}=." for key in keys if key in lacking
    ]:
        raise InputError(*faults)
    return keys


def _stacked(maps: Any, name: str, beside: Maps | None = None, is_one: bool = False) -> Maps:
    """An argument as (n, height, width), of the kind and on the device of the predictions `beside` it."""
    if not is_array_api_obj(maps):
        raise InputError(f"The argument {name} is a {type(maps).__name__}. Give one array or tensor.")
    if not array_namespace(maps).isdtype(maps.dtype, ("bool", "integral", "real floating")):
        raise InputError(f"The argument {name} does not hold real numbers, but {maps.dtype}.")
    if maps.ndim == 4 and maps.shape[1] == 1:
        maps = maps[:, 0]
    stack = maps[None] if is_one else maps
    if stack.ndim != 3 or 0 in stack.shape:
        wanted = "(height, width)" if is_one else "(n, height, width). For a single map, use `score_map`"
        raise InputError(f"The argument {name} has the shape {tuple(maps.shape)}, not {wanted}.")
    if beside is None:
        return stack
    if not is_one and len(stack) != len(beside):
        raise InputError(
            f"Got {counted(len(beside), 'prediction')} and {len(stack)} {name}. Give one for each."
        )
    if not is_torch_array(beside):
        return stack.numpy(force=True) if is_torch_array(stack) else stack
    if not is_torch_array(stack):  # copied, since torch takes no array that is reversed or read-only
        stack = array_namespace(beside).asarray(stack.copy())
    return (stack.float() if beside.is_mps else stack).to(beside.device)  # MPS has no float64


def _checked(maps: Maps, name: str, values: str, dtype: Any) -> tuple[Maps, Maps, Maps]:
    """Maps in `dtype`, with each one's lowest and highest value, if `values` allows them."""
    xp = array_namespace(maps)
    maps = maps if maps.dtype == xp.float64 else xp.astype(maps, dtype, copy=False)
    fixed = maps.detach() if is_torch_array(maps) else maps  # no score changes with either of these
    lowest, highest = xp.min(fixed, axis=_PIXELS), xp.max(fixed, axis=_PIXELS)
    peaks = xp.maximum(highest, -lowest)
    is_moderate = (peaks < _MODERATE) & ((peaks > 1 / _MODERATE) | (peaks == 0))
    is_allowed = lowest >= (0 if values == "density" else -math.inf)
    # One question to the device in the usual case. Tensors on `meta` have no values to ask for.
    if not (getattr(maps, "is_meta", False) or xp.all(is_moderate & is_allowed)):
        remedy = " For logits or log densities, pass values='log'." * (name == "predictions")
        for faulty, cause in (
            (~xp.isfinite(peaks), "holds NaN or infinite values. Every value must be finite."),
            (~is_allowed, f"has negative values, so it is no density.{remedy}"),
        ):
            if xp.any(faulty):
                raise InputError(f"Map {int(xp.nonzero(faulty)[0][0])} of the {name} {cause}")
        maps = maps if values == "log" else maps / _scales(peaks)
    return xp.astype(maps, dtype, copy=False), lowest, highest


def _split(maps: Maps, count: int) -> Sequence[Maps]:
    """Parts of `count` maps. In torch, the gradient of each slice would be as large as the whole."""
    return maps.split(count) if is_torch_array(maps) else np.split(maps, range(count, len(maps), count))


def _resized(maps: Maps, shape: tuple[int, ...]) -> Maps:
    """Resize with the weights of `resize`, one axis at a time."""
    if maps.shape[1:] == shape:
        return maps
    xp, place = array_namespace(maps), device(maps)
    axes = zip(_PIXELS, taps("antialiased", tuple(maps.shape[1:]), shape), strict=True)
    # Columns are the slower to gather, so they are mixed while there are fewest rows.
    for axis, (first, band) in list(axes)[:: 1 if maps.shape[1] > shape[0] else -1]:
        if maps.shape[axis] != len(first):
            order = np.argsort(-band, axis=1, kind="stable")
            pixels = xp.asarray((first[:, None] + order).T, device=place)
            weights = np.take_along_axis(band, order, axis=1).T[(..., *[None] * (axis == -2))]
            weights = xp.asarray(weights, dtype=maps.dtype, device=place)
            # As steps from the nearest pixel, so that a plateau stays exactly level.
            mixed = nearest = xp.take(maps, pixels[0], axis=axis)
            for tap in range(1, len(pixels)):
                mixed = mixed + weights[tap] * (xp.take(maps, pixels[tap], axis=axis) - nearest)
            maps = mixed
    return maps


def _rounded(sized: Maps, originals: Maps) -> Maps:
    """Resized maps with the digits that `read_values` leaves them: those of float32, for a peak below 1."""
    xp = array_namespace(sized)
    scales = 2 * _scales(xp.max(xp.abs(originals), axis=_PIXELS))
    return xp.astype(xp.astype(sized / scales, xp.float32), sized.dtype)


def _scales(peaks: Maps) -> Maps:
    """For each map, the power of two at or below its peak. Dividing by it changes no digit."""
    xp = array_namespace(peaks)
    return (2 ** xp.floor(xp.log2(xp.where(peaks > 0, peaks, 1))))[:, None, None]


def _lifted(maps: Maps, values: str) -> Maps:
    """Shift each map of scores that has negative ones, so that its lowest is 0."""
    if values != "scores":
        return maps
    xp = array_namespace(maps)
    lowest = xp.min(maps, axis=_PIXELS, keepdims=True)
    floor = xp.where(lowest < 0, lowest, 0)
    return xp.where(
        maps > floor, maps - floor, 0
    )  # or the lowest pixel's two huge gradients would not cancel


def _density(maps: Maps) -> Maps:
    """Divide each map by its sum. A blank map stays blank."""
    xp = array_namespace(maps)
    totals = xp.sum(maps, axis=_PIXELS, keepdims=True)
    return maps * (1 / xp.where(totals > 0, totals, 1))
