"""Starting a model's backbone from a classifier's weights."""

import re
from collections.abc import Sequence
from pathlib import Path

from torch import nn

from drivegaze.common.errors import InputError
from drivegaze.common.progress import log
from drivegaze_baselines.gaze.checkpoints import load_network
from drivegaze_baselines.gaze.checkpoints.loading import INERT
from drivegaze_baselines.gaze.models.base import GazeModel
from drivegaze_baselines.gaze.networks.layers import Frozen
from drivegaze_baselines.weight_files import State, read_checkpoint


def start_from(model: GazeModel, sources: Sequence[str], is_trial: bool = False) -> None:
    """Load each source, a file or a Hub repository with torchvision's keys, into the backbone it fits.

    A frozen backbone that is given none comes from the authors' release, since it could never learn.
    In a trial on synthetic data it stays random, so that nothing is downloaded.
    """
    backbones, loaded = model.backbones(), []
    if sources and not backbones:
        raise InputError(f"{model.card.name} has no backbone that a classifier fits. Leave --backbone out.")
    for source in sources:
        state, _ = read_checkpoint(_file_of(source))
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
    wanted = {key: tensor.shape for key, tensor in part.state_dict().items() if not INERT.search(key)}
    return all(key in state and state[key].shape == shape for key, shape in wanted.items())


def _file_of(source: str) -> Path:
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
