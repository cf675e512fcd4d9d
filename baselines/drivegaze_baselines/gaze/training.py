"""The gaze models, as `train` starts them."""

from functools import partial

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze.entries import CARDS
from drivegaze_baselines.gaze.models.base import GazeModel
from drivegaze_baselines.gaze.models.opening import MODELS, open_model
from drivegaze_baselines.gaze.pretrained import start_from
from drivegaze_baselines.training import job


def _open(name: str, start: job.Start) -> GazeModel:
    if start.weights and start.backbones:
        raise InputError("--weights sets the backbone too. Give either that or --backbone.")
    model = open_model(name, start.weights, **start.options)
    if not start.weights:
        start_from(model, start.backbones, is_trial=start.training.synthetic)
    return model


train = partial(job.train, job.Family(CARDS, MODELS, _open))
