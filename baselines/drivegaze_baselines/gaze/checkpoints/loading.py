"""Loads a network from its authors' checkpoint or from ours, and saves ours. Every tensor must fit."""

import json
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from safetensors.torch import save_file

from drivegaze.common.errors import InputError, choose, counted, listing
from drivegaze.common.files import replacing
from drivegaze_baselines.gaze.catalog import NETWORKS, build_network
from drivegaze_baselines.gaze.checkpoints.layouts import LAYOUTS, OWN, Layout, layout_of, recognise
from drivegaze_baselines.gaze.networks.base import GazeNetwork
from drivegaze_baselines.gaze.sources import released_weights
from drivegaze_baselines.weight_files import State, read_checkpoint

HEADER_KEY = "drivegaze"
TEMPLATE_KEY = "template"

# Keys that may be present or absent, because they have no bearing on the output.
INERT = re.compile(
    r"num_batches_tracked$|relative_position_index$"
    r"|^(features\.features\.1|members\.0\.backbone\.layers)\.classifier\."  # AlexNet's dense layers
    r"|^conv_lst_m2d_1/Variable$|/Adam(_1)?$|^beta[12]_power$|^global_step$"
)


class Header(BaseModel, extra="forbid"):
    """What our own checkpoints say about themselves."""

    format: Literal[1]
    network: str
    options: dict[str, int | str | list[int] | list[str]]
    notes: dict[str, Any]


def load_network(name: str, path: str | PathLike[str] | None = None) -> GazeNetwork:
    """The network `name` with the weights in `path`, on the CPU and in evaluation mode.

    `path` is a file in the authors' format or from `save_network`; the file decides the variant, such as
    ViNet's clip length. Without it, the authors' released weights are used.
    """
    return load_with_notes(name, path)[0]


def load_with_notes(name: str, path: str | PathLike[str] | None) -> tuple[GazeNetwork, dict[str, Any]]:
    """`load_network`, and the notes given to `save_network`. The authors' files have none."""
    name = choose(name, NETWORKS, "network")
    path = released_weights(name) if path is None else Path(path).expanduser()
    state, metadata = read_checkpoint(path)
    header = _header(path, metadata)
    holder = header.network if header else recognise(state)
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
        network = build_network(name, **(header.options if header else LAYOUTS[name].options(state)))
    except (InputError, TypeError) as error:
        raise InputError(f"{path}: describes a network that cannot be built. {error}") from error
    network.template = state.pop(TEMPLATE_KEY, None) if header else None
    fill(network, state, OWN if header else layout_of(network), str(path))
    return network.eval(), header.notes if header else {}


def our_keys(ours: State, layout: Layout) -> dict[str, str]:
    """For each key that a checkpoint must have, the network's own."""
    return {layout.their_key(key): key for key in ours if not INERT.search(key)}


def fill(network: GazeNetwork, state: State, layout: Layout, origin: str) -> None:
    """Copy `state` into `network`, or report everything about it that does not fit."""
    ours = network.state_dict()
    keys = our_keys(ours, layout)
    shapes = {theirs: layout.their_shape(ours[key]) for theirs, key in keys.items()}
    present = [key for key in keys if key in state]
    faults = {
        "lacks {}": [key for key in keys if key not in state],
        "has {} too many": [key for key in state if key not in keys and not INERT.search(key)],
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


def save_network(
    network: GazeNetwork, path: str | PathLike[str], notes: Mapping[str, Any] | None = None
) -> None:
    """Write a safetensors file for `load_network`. `notes` is any JSON, such as what it was trained on."""
    if network.is_accelerated:
        raise ValueError("An accelerated network cannot be saved. Save the network that it was made from.")
    header = {
        "format": 1,
        "network": network.name,
        "options": dict(network.options),
        "notes": dict(notes or {}),
    }
    tensors = {key: tensor.cpu().contiguous() for key, tensor in network.state_dict().items()}
    if network.template is not None:
        tensors[TEMPLATE_KEY] = network.template.contiguous()
    with replacing(Path(path)) as scratch:
        save_file(tensors, scratch, {HEADER_KEY: json.dumps(header)})


def _header(path: Path, metadata: Mapping[str, str]) -> Header | None:
    if HEADER_KEY not in metadata:
        return None
    try:
        return Header.model_validate_json(metadata[HEADER_KEY])
    except ValidationError as error:
        raise InputError(
            f"{path}: its header is damaged or from a newer version. Upgrade drivegaze, or save it again."
        ) from error
