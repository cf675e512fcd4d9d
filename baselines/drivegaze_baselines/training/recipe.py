"""How a model is trained."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from drivegaze.plugins import Strict


class Recipe(Strict):
    """Each model has its authors' values, and `train` can override any.

    Attributes:
        optimizer: "sgd" has a Nesterov momentum of 0.9. "adamw" has betas of 0.9 and 0.95, and decays
            only matrices.
        adapter_rate: The learning rate of LoRA's weights, as a multiple of `learning_rate`.
        decay: After n steps, the learning rate is divided by 1 + n * decay.
        warm_up: The steps over which the learning rate rises.
        fade: Whether it then falls in a straight line, to 0 after the last epoch.
        plateau, drop: After more than `plateau` epochs without gain, the learning rate is divided by `drop`.
        patience: After this many epochs without gain, training stops.
        batch_size: The clips of one batch, over all processes.
        accumulation: The batches of one step.
        clip: The most that the norm of a step's gradient may be.
        every: Train on every n-th frame of each video.
        clips_per_epoch: A number drawn at random, "all", or one from each of the "videos".
        mix: How often to draw from each stratum of the axis "source", where the dataset has just those.
        balance: An axis whose strata are all drawn from as often, in place of `mix`.
        validation_frames: The most frames to validate on, evenly spaced.
    """

    optimizer: Literal["adamw", "adam", "sgd"] = "adam"
    learning_rate: PositiveFloat
    adapter_rate: PositiveFloat = 1
    weight_decay: NonNegativeFloat = 0
    decay: NonNegativeFloat = 0
    warm_up: NonNegativeInt = 0
    fade: bool = False
    plateau: NonNegativeInt | None = None
    drop: PositiveFloat = 10
    patience: PositiveInt | None = None
    batch_size: PositiveInt
    accumulation: PositiveInt = 1
    clip: PositiveFloat | None = None
    epochs: PositiveInt
    every: PositiveInt = 1
    clips_per_epoch: PositiveInt | Literal["all", "videos"] = "all"
    mix: dict[str, PositiveFloat] = {}  # noqa: RUF012 (pydantic copies it)
    balance: str | None = None
    validation_frames: PositiveInt = 2_000

    def rate(self, step: int, steps: int, drops: int) -> float:
        """The learning rate of a step, counted from 0, in a run of `steps`."""
        rate = self.learning_rate / self.drop**drops / (1 + self.decay * step)
        if step < self.warm_up:
            return rate * (step + 1) / self.warm_up
        return rate * (steps - step) / (steps - self.warm_up) if self.fade else rate
