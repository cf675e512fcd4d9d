"""Starts the training of a user's `nn.Module`."""

from typing import Any

import torch
from torch.utils.data import default_collate

from drivegaze import InputError
from drivegaze.plugins import clips_of, require_inputs
from drivegaze_baselines.own.model import OwnModel, card_of
from drivegaze_baselines.training import job


def train(target: Any, name: str, code: str, /, *arguments: Any, **settings: Any) -> dict[str, Any]:
    """Train the network `target`, whose source has the hash `code`. The rest is for `job.train`."""

    def open_for_training(name: str, start: job.Start) -> OwnModel:
        if start.backbones:
            raise InputError(f"--backbone is for the built-in models. Load yours as {name} is built.")
        if start.weights:
            model = OwnModel.load(target, name, start.weights, start.options)
        else:
            model = OwnModel(target, name, start.options)
        model.code = code
        _try_out(model, start)
        return model

    family = job.Family({name: card_of(target, name)}, {name: OwnModel}, open_for_training)
    return job.train(family, name, *arguments, **settings)


def _try_out(model: OwnModel, start: job.Start) -> None:
    """Run the network once, to find its faults before the data is prepared and to size any lazy layers."""
    require_inputs(model.card, start.training)
    video = start.training.videos[0]
    [clip] = clips_of(start.training, video, model.card, start.training.numbers(video)[:1].tolist())
    black = torch.zeros(model.card.frames, 3, *model.size, dtype=torch.uint8)
    model.network.to(start.placement.device).eval()
    with torch.enable_grad():
        logits = model.logits(default_collate([model.inputs(clip, black.unbind())] * 2), start.placement)
    if not logits.requires_grad:
        raise InputError(
            f"{model.card.name} has nothing to learn: no parameter with a gradient moves its maps."
        )
