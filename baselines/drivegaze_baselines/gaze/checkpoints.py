"""Loads a network from its authors' checkpoint or from ours, and saves ours. Every tensor must fit."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivegaze import InputError
from drivegaze.plugins import counted, listing
from drivegaze_baselines.gaze.catalog import build_network, find_entry, gaze_entries
from drivegaze_baselines.gaze.layouts import CheckpointLayout
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.headers import CheckpointHeader
from drivegaze_baselines.weight_files import State, read_checkpoint

TEMPLATE_KEY = "template"
BUILD_ERRORS = (TypeError, RuntimeError, ZeroDivisionError)  # what torch raises for impossible options


class GazeHeader(CheckpointHeader):
    """The header of a gaze model's checkpoint, with the arguments of `build_network`."""

    key, remedy = "drivegaze", "save it again"

    network: str
    options: dict[str, Any]


def load_network(name: str, path: str | Path | None = None) -> GazeNetwork:
    """Load the network `name` with the weights in `path`, on the CPU and in evaluation mode.

    `path` is a file in the authors' format or from `save_network`; the file decides the variant, such as
    ViNet's clip length. Without it, the authors' released weights are used.
    """
    return load_with_notes(name, path or find_entry(name).release.fetch(name))[0]


def load_with_notes(name: str, path: str | Path) -> tuple[GazeNetwork, dict[str, Any]]:
    """Load a network, and the notes that were given to `save_network`. The authors' files have none."""
    name, path = find_entry(name).card.name, Path(path).expanduser()
    state, metadata = read_checkpoint(path)
    header = GazeHeader.read(path, metadata)
    holder = header.network if header else _recognise(state, name)
    if holder is None:
        raise InputError(
            f"{path}: not a checkpoint of {name} or of any other gaze network; "
            f"its keys are {listing(list(state), 3) or 'missing'}. Check the path to the weights."
        )
    if holder != name:
        raise InputError(
            f"{path}: holds weights for {holder}, not {name}. Load it as {holder}, or use another file."
        )
    try:
        network = build_network(name, **(header.options if header else _layout_of(name).options(state)))
    except (InputError, *BUILD_ERRORS) as error:
        raise InputError(f"{path}: describes a network that cannot be built. {error}") from error
    network.template = state.pop(TEMPLATE_KEY, None) if header else None
    layout = replace(network.layout, renames=(), framework="torch") if header else network.layout
    load_state(network, state, layout, str(path))
    return network.eval(), header.notes if header else {}


def load_state(network: GazeNetwork, state: State, layout: CheckpointLayout, origin: str) -> None:
    """Copy `state` into `network`, or report everything about it that does not fit."""
    ours = network.state_dict()
    keys = layout.required_keys(ours)
    shapes = {theirs: layout.their_shape(ours[key]) for theirs, key in keys.items()}
    present = [key for key in keys if key in state]
    faults = {
        "lacks {}": [key for key in keys if key not in state],
        "has {} too many": [key for key in state if key not in keys and not layout.ignores(key)],
        "has {} of the wrong shape": [
            f"{key} is {tuple(state[key].shape)}, not {shapes[key]}"
            for key in present
            if state[key].shape != shapes[key]
        ],
        "has {} with NaN or infinite values": [key for key in present if not state[key].isfinite().all()],
    }
    if any(faults.values()):
        raise InputError(
            *(
                f"{origin}: {fault.format(counted(len(found), 'tensor'))}: {listing(found)}. "
                f"Use an unaltered checkpoint of {network.name}."
                for fault, found in faults.items()
                if found
            )
        )
    for theirs, key in keys.items():
        ours[key].copy_(layout.our_tensor(state[theirs].detach()))


def save_network(network: GazeNetwork, path: str | Path, notes: Mapping[str, Any] | None = None) -> None:
    """Write a safetensors file for `load_network`. `notes` is any JSON, such as what it was trained on."""
    if network.is_accelerated:
        raise ValueError("An accelerated network cannot be saved. Save the network that it was made from.")
    header = GazeHeader(format=1, network=network.name, options=network.options, notes=dict(notes or {}))
    template = {} if network.template is None else {TEMPLATE_KEY: network.template}
    header.write(Path(path), network.state_dict() | template)


def _recognise(state: State, expected: str) -> str | None:
    """Name the network whose authors' keys these are. Others are imported only if it is not `expected`."""
    if _layout_of(expected).matches(state):
        return expected
    return next((name for name in gaze_entries() if _layout_of(name).matches(state)), None)


def _layout_of(name: str) -> CheckpointLayout:
    return find_entry(name).model_class().network_class.layout
