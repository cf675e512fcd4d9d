"""Starts the training of a gaze model, from a checkpoint or from a classifier's weights."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import nn

from drivegaze import InputError
from drivegaze.plugins import log
from drivegaze_baselines.gaze.catalog import find_entry
from drivegaze_baselines.gaze.checkpoints import load_network
from drivegaze_baselines.gaze.layers import Frozen
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.training import job
from drivegaze_baselines.weight_files import State, read_checkpoint


def train(name: str, /, *arguments: Any, **settings: Any) -> dict[str, Any]:
    """Train the gaze model `name`. The other arguments are those of `job.train`."""
    entry = find_entry(name)
    family = job.Family({name: entry.card}, {name: entry.model_class()}, open_for_training)
    return job.train(family, name, *arguments, **settings)


def open_for_training(name: str, start: job.Start) -> GazeModel:
    if start.weights and start.backbones:
        raise InputError("--weights sets the backbone too. Give either that or --backbone.")
    model = open_model(name, start.weights, **start.options)
    if not start.weights:
        start_from(model, start.backbones, is_trial=start.training.synthetic)
    return model


def start_from(model: GazeModel, sources: Sequence[str], is_trial: bool = False) -> None:
    """Load each source, a file or a Hub repository with torchvision's keys, into the backbone it fits.

    A frozen backbone that is given none comes from the authors' release, since it could never learn.
    In a trial on synthetic data it stays random, so that nothing is downloaded.
    """
    backbones, loaded = model.backbones(), []
    if sources and not backbones:
        raise InputError(f"{model.card.name} has no backbone that a classifier fits. Leave --backbone out.")
    for source in sources:
        state, _ = read_checkpoint(file := _file_of(source))
        if file != Path(source).expanduser():  # the Hub's cache has a folder for each commit
            model.hub_revisions[source] = file.parent.name
        for backbone in backbones:
            if _fits(state, backbone):
                backbone.load_state_dict(state, strict=False)
                backbones.remove(backbone)
                loaded.append(backbone)
                break
        else:
            raise InputError(
                f"{source}: fits no backbone of {model.card.name}. Give the classifier that the model is "
                "built on, at its full width and with torchvision's keys, once."
            )
    if sources:
        model.adapt_backbones()
    unfilled = [
        part for part in model.network.modules() if isinstance(part, Frozen) and part.layers not in loaded
    ]
    if unfilled and is_trial:
        log.warning("%s never trains its backbones. On synthetic data they stay random.", model.card.name)
    elif unfilled:
        log.info("%s never trains its backbones, so they come from its authors' weights.", model.card.name)
        released = [
            each.state_dict()
            for each in load_network(model.network.name).modules()
            if isinstance(each, Frozen)
        ]
        for part in unfilled:
            part.load_state_dict(next(state for state in released if _fits(state, part)))


def _fits(state: State, part: nn.Module) -> bool:
    """Whether `state` has every weight of `part`, in its shape. Counters may be missing."""
    wanted = {key: tensor.shape for key, tensor in part.state_dict().items() if tensor.is_floating_point()}
    return all(key in state and state[key].shape == shape for key, shape in wanted.items())


def _file_of(source: str) -> Path:
    """The file `source`, or the weights of the Hub repository of that name, downloaded."""
    path = Path(source).expanduser()
    if (
        path.exists()
        or path.suffix in (".pt", ".pth", ".safetensors")
        or not re.fullmatch(r"[\w-]+/[\w.-]+", source)
    ):
        return path
    from huggingface_hub import hf_hub_download  # slow to import

    try:
        return Path(hf_hub_download(source, "model.safetensors"))
    except Exception as error:  # its errors come from several HTTP libraries
        raise InputError(
            f"{source}: no such file, and the Hugging Face Hub did not give its model.safetensors "
            f"({type(error).__name__}). Check the name and the connection, or pass a downloaded file."
        ) from error
