"""How a model is trained."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from drivegaze.cards import Strict


class Recipe(Strict):
    """Each model has its authors' values, and `train` can override any.

    Attributes:
        optimizer: "sgd" has a Nesterov momentum of 0.9.
        decay: After n steps, the learning rate is divided by 1 + n * decay.
        plateau: After more than this many epochs without gain, the learning rate falls tenfold.
        patience: After this many epochs without gain, training stops.
        batch_size: The clips of one step, over all processes.
        every: Train on every n-th frame of each video.
        clips_per_epoch: A number drawn at random, "all", or one from each of the "videos".
        validation_frames: The most frames to validate on, evenly spaced.
    """

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0
    decay: NonNegativeFloat = 0
    plateau: NonNegativeInt | None = None
    patience: PositiveInt | None = None
    batch_size: PositiveInt
    epochs: PositiveInt
    every: PositiveInt = 1
    clips_per_epoch: PositiveInt | Literal["all", "videos"] = "all"
    validation_frames: PositiveInt = 2_000
