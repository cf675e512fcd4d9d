"""A user's `nn.Module` as a model that the loop can train: from pictures in 0..1 to logits."""

import inspect
import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

import torch
from pydantic import Field
from torch import Tensor

from drivegaze import Clip, InputError, ModelCard, score_maps
from drivegaze.plugins import Strict, accepted_options, changed, describe, listing
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.driving import driving_features
from drivegaze_baselines.headers import CheckpointHeader, Origin
from drivegaze_baselines.imaging import Size, resized
from drivegaze_baselines.own import HEADER_KEY
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example, Trainable, Window
from drivegaze_baselines.weight_files import read_checkpoint

_DRIVING = ("task", "telemetry")
_Side = Annotated[int, Field(ge=1, le=4096)]


class OwnHeader(CheckpointHeader):
    """The header of such a model's checkpoint, with the arguments of its class."""

    key = HEADER_KEY

    options: dict[str, Any]


class _Settings(Strict):
    size: tuple[_Side, _Side] = (144, 256)


class OwnModel(Trainable):
    """The network `target`, which is a module or a class that is called with `options`.

    Its pictures have the size of the option `size`, or else `size`, or else the network's own attribute.
    """

    recipe = Recipe(learning_rate=3e-3, batch_size=16, epochs=10, plateau=1, patience=3)

    def __init__(self, target: Any, name: str, options: Mapping[str, Any], size: Size | None = None) -> None:
        arguments, is_class = dict(options), inspect.isclass(target)
        takes_size = is_class and "size" in inspect.signature(target).parameters
        size = arguments.get("size", size) if takes_size else arguments.pop("size", size)
        if is_class:
            arguments = accepted_options(target, arguments, f"network {name}")
        elif arguments:
            raise InputError(f"{name} is not a class, so it cannot take the options {listing([*arguments])}.")
        try:
            self.network = target(**arguments) if is_class else deepcopy(target)
        except Exception as error:
            raise InputError(f"{name} could not be built: {describe(error)}") from error
        size = getattr(self.network, "size", _Settings().size) if size is None else size
        settings = changed(_Settings(), {"size": size}, "option")
        try:
            self._arguments = json.loads(json.dumps(arguments))
        except (TypeError, ValueError) as error:
            raise InputError(f"A checkpoint holds the options of {name} as JSON. {error}.") from error
        self.size, self.card = settings.size, card_of(self.network, name)
        self.driving_inputs = [each for each in _DRIVING if each in self.card.inputs]

    @classmethod
    def load(cls, target: Any, name: str, weights: str | Path, options: Mapping[str, Any]) -> Self:
        """The network with a checkpoint from `train`, which brings its options, or a plain state_dict."""
        path = Path(str(weights)).expanduser()
        state, metadata = read_checkpoint(path)
        header = OwnHeader.read(path, metadata)
        origin = Origin.from_notes(path, header.notes) if header else Origin()
        model = cls(target, name, {**(header.options if header else {}), **options}, origin.size)
        try:
            model.network.load_state_dict(state)
        except RuntimeError as error:
            cause = " ".join(str(error).partition("\n")[2].split())[:600]
            raise InputError(
                f"{path}: does not fit {name}. {cause} Use the code and options that it was trained with."
            ) from error
        if header:
            model.card = model.card.model_copy(update=origin.model_dump(exclude={"size"}))
        return model

    @property
    def map_size(self) -> Size:
        return self.size

    @property
    def options(self) -> Mapping[str, Any]:
        return self._arguments

    def resized(self, frames: Tensor) -> Tensor:
        return resized(frames, self.size, antialias=True)

    def inputs(self, clip: Clip, pictures: Sequence[Tensor]) -> list[Tensor]:
        """One clip's bytes, and then its task and telemetry if the card declares them."""
        pixels = torch.stack(list(pictures), dim=1) if len(pictures) > 1 else pictures[0].contiguous()
        return [pixels, *(torch.from_numpy(driving_features(clip, [each])) for each in self.driving_inputs)]

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        assert window[-1]
        return Example(self.inputs(window[-1], [each for each in pictures if each is not None]), [target])

    def logits(self, inputs: Sequence[Tensor], placement: Placement) -> Tensor:
        """Run the network on a batch of `inputs`, and return (batch, height, width)."""
        pixels, *driving = (each.to(placement.device) for each in inputs)
        try:
            with placement.autocast():
                logits = self.network(pixels / 255, **dict(zip(self.driving_inputs, driving, strict=True)))
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.card.name} failed on pictures of the shape {tuple(pixels.shape)}: {describe(error)}"
            ) from error
        shape = tuple(logits.shape) if isinstance(logits, Tensor) else ()
        if not (len(shape) >= 3 and shape[0] == len(pixels) and set(shape[1:-2]) <= {1}):
            found = f"the shape {shape}" if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
            raise InputError(
                f"{self.card.name} returned {found}. Return one tensor of logits: "
                f"({len(pixels)}, height, width), with or without a channel."
            )
        return logits.flatten(0, -3).float()

    def batch_loss(self, batch: Example, placement: Placement) -> Tensor:
        logits = self.logits(batch.inputs, placement)
        if not logits.isfinite().all():  # which the loop reports
            return logits.sum() * torch.nan
        # A target that resizing has left constant has no score.
        return score_maps(logits, batch.targets[0], metrics=["kld"], values="log")["kld"].nan_to_num().mean()

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        OwnHeader(format=1, options=self._arguments, notes=dict(notes)).write(path, self.network.state_dict())


def card_of(network: object, name: str) -> ModelCard:
    """The card of a module or of its class, with what holds for every such network filled in."""
    declared = getattr(network, "card", None)
    card = declared if isinstance(declared, ModelCard) else ModelCard(name=name)
    if others := [each for each in card.inputs if each not in ("video", *_DRIVING)]:
        raise InputError(
            f"{card.name} declares the input {listing(others)}, but a plain module is given only video, task "
            "and telemetry. For more, train on `dataset.samples` and write a class with `predict`."
        )
    inputs = tuple(dict.fromkeys(("video", *card.inputs)))
    return card.model_copy(update={"inputs": inputs, "outputs": ("map",), "values": "log"})
