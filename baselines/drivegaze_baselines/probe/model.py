"""`probe` as it is trained, saved and opened.

It sees each picture twice: at `size`, and smaller and mirrored. Its map is the mean over both views and all
its heads. In training, half the pictures are mirrored first.
"""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from torch import Tensor, nn

from drivegaze import Clip, InputError
from drivegaze.plugins import Strict, changed
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.driving import FEATURE_COUNTS, driving_features
from drivegaze_baselines.gaze.losses import VINET_EPSILON, kl_divergence
from drivegaze_baselines.headers import RELEASED, Origin
from drivegaze_baselines.probe import CARD
from drivegaze_baselines.probe.backbone import LEVELS, Backbone
from drivegaze_baselines.probe.head import MAP_SIZE, Head
from drivegaze_baselines.training import job
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example, Trainable, Window
from drivegaze_baselines.weight_files import read_checkpoint, write_safetensors

SHIPPED = Path(__file__).with_name("traffic-stills.safetensors")
HEADER_KEY = "drivegaze-probe"
_SMALLER = 0.72  # the second view's share of each side

Side = Annotated[int, Field(ge=28, le=2048)]


class Architecture(Strict):
    """The options of `train probe`, as docs/probe.md lists them."""

    size: tuple[Side, Side] = (476, 616)
    width: int = Field(default=96, ge=1, le=1024)
    heads: int = Field(default=2, ge=1, le=16)
    blur: float = Field(default=0.018, ge=0.001, le=0.2)
    frames: int = Field(default=1, ge=1, le=32)
    spacing: float = Field(default=0, ge=0, le=10)
    inputs: Annotated[
        frozenset[Literal["video", "task", "telemetry"]],
        BeforeValidator(
            lambda given: given.lower().replace(",", " ").split() if isinstance(given, str) else given
        ),
    ] = frozenset()


class Header(BaseModel, extra="forbid"):
    """`folder` leads from the checkpoint's own folder to the backbone, if that is not on the Hub."""

    format: Literal[1]
    backbone: str
    revision: str | None
    folder: str | None
    digest: str
    architecture: Architecture
    notes: dict[str, Any]


class Probe(Trainable):
    network: nn.ModuleList
    map_size = MAP_SIZE
    recipe = Recipe(
        optimizer="adamw",
        learning_rate=3e-3,
        weight_decay=0.05,
        warm_up=20,
        fade=True,
        batch_size=4,
        epochs=26,
    )

    def __init__(self, backbone: Backbone, architecture: Architecture) -> None:
        self.backbone, self.architecture, self.size = backbone, architecture, architecture.size
        self.context_inputs = sorted(architecture.inputs - {"video"})
        context = sum(FEATURE_COUNTS[name] for name in self.context_inputs)
        self.network = nn.ModuleList(
            Head(backbone.channels, architecture.frames, context, architecture.width, architecture.blur)
            for _ in range(architecture.heads)
        )
        rows, columns = (max(side // backbone.patch, 1) for side in self.size)
        self.grids = [(rows, columns), (round(rows * _SMALLER), round(columns * _SMALLER))]
        # A variant has a name of its own, and so a row of its own.
        variant = [
            *[backbone.name.rpartition("/")[2]] * (backbone.name != CARD.backbone),
            *self.context_inputs,
        ]
        variant += ["clips"] * (architecture.frames > 1)
        self.card = CARD.model_copy(
            update={
                "name": "-".join([CARD.name, *variant]),
                "backbone": backbone.name,
                "inputs": ("video", *self.context_inputs),
                "frames": architecture.frames,
                "spacing": architecture.spacing,
            }
        )

    @property
    def options(self) -> Mapping[str, Any]:
        return self.architecture.model_dump(mode="json") | {"inputs": self.context_inputs}

    @property
    def picture_key(self) -> object:
        return self.backbone.digest, LEVELS, self.backbone.placement.dtype, self.card.spacing

    def views(self, pictures: Tensor) -> Tensor:
        """From (batch, 3, height, width) bytes to the features of both views' patches, end to end."""
        upright, mirrored = self.grids
        return torch.cat(
            [self.backbone.features(pictures, upright), self.backbone.features(pictures.flip(-1), mirrored)],
            1,
        )

    def resized(self, frames: Tensor) -> Tensor:
        """What training caches of a picture: its views, and those of its mirror image."""
        return self.views(torch.cat([frames, frames.flip(-1)])).cpu()[None]

    def context(self, clip: Clip, side: int = 1) -> Tensor:
        """The task and telemetry, then the same times `side`, which is -1 for a mirror image."""
        features = driving_features(clip, self.context_inputs)
        return torch.from_numpy(np.stack([features, side * features]))

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        assert window[-1]
        mirrored = bool(random and random.random() < 0.5)
        features = torch.stack([each[int(mirrored)] for each in pictures if each is not None])
        context = self.context(window[-1], -1 if mirrored else 1)
        return Example([features, context], [target.flip(-1) if mirrored else target])

    def maps(self, features: Tensor, context: Tensor) -> Tensor:
        """From (batch, frames, patches, channels) to an upright batch of maps for each view and head."""
        views = features.float().split([rows * columns for rows, columns in self.grids], dim=2)
        upright, mirrored = (view.unflatten(2, grid) for view, grid in zip(views, self.grids, strict=True))
        reflected = torch.cat([context[:, 0], -context[:, 1]], dim=1)
        return torch.stack(
            [
                *(head(upright, context.flatten(1)) for head in self.network),
                *(head(mirrored, reflected).flip(-1) for head in self.network),
            ]
        )

    def batch_loss(self, batch: Example, placement: Placement) -> Tensor:
        """Each view and head learns alone, and their mean is what is validated."""
        maps = self.maps(*(each.to(placement.device) for each in batch.inputs))
        truth = batch.targets[0].to(placement.device)
        return kl_divergence(maps if self.network.training else maps.mean(0), truth, VINET_EPSILON)

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        backbone = self.backbone
        header = Header(
            format=1,
            backbone=backbone.name,
            revision=backbone.revision,
            folder=None if backbone.revision else os.path.relpath(backbone.folder, path.resolve().parent),
            digest=backbone.digest,
            architecture=self.architecture,
            notes=dict(notes),
        )
        tensors = {key: tensor.half() for key, tensor in self.network.state_dict().items()}
        write_safetensors(path, tensors, {HEADER_KEY: header.model_dump_json()})


def load_probe(weights: str | Path, placement: Placement, backbone: str | None = None) -> Probe:
    """A trained probe. `weights` may be "released", for the head that ships. `backbone` may be a folder."""
    path = SHIPPED if weights == RELEASED else Path(str(weights)).expanduser()
    tensors, metadata = read_checkpoint(path)
    try:
        header = Header.model_validate_json(metadata.get(HEADER_KEY, ""))
        origin = Origin.model_validate(header.notes)
    except ValidationError as error:
        raise InputError(
            f"{path}: not a checkpoint of probe, or one from a newer version. Give the file that "
            "`drivegaze train probe` wrote, or upgrade drivegaze."
        ) from error
    if backbone is None and header.folder is None:
        frozen = Backbone(header.backbone, placement, header.revision)
    else:
        frozen = Backbone(backbone or str(path.resolve().parent / str(header.folder)), placement)
    if frozen.digest != header.digest:
        raise InputError(
            f"{path}: was trained on the backbone {header.backbone}, and {frozen.name} has other weights. "
            "Give that backbone, or train a head on this one: drivegaze train probe --backbone NAME"
        )
    frozen.name = header.backbone
    probe = Probe(frozen, header.architecture)
    probe.card = probe.card.model_copy(update=origin.model_dump(exclude={"size"}))
    try:
        probe.network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(
            f"{path}: its tensors do not fit its header. Use an unaltered checkpoint."
        ) from error
    return probe


def _open(name: str, start: job.Start) -> Probe:
    if len(start.backbones) > 1:
        raise InputError("probe has one backbone. Give --backbone once.")
    backbone = start.backbones[0] if start.backbones else None
    if not start.weights:
        architecture = changed(Architecture(), start.options, "option of probe")
        return Probe(Backbone(backbone or CARD.backbone, start.placement), architecture)
    if start.options:
        raise InputError(f"The checkpoint decides the network, so it takes no option {min(start.options)}.")
    return load_probe(start.weights, start.placement, backbone)


train = partial(job.train, job.Family({CARD.name: CARD}, {CARD.name: Probe}, _open), CARD.name)
