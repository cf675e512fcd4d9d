"""SCOUT and SCOUT+ (Kotseruba and Tsotsos, 2024): a Video Swin encoder queried by the task or the route."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.video.swin_transformer import SwinTransformer3d

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze.networks.base import ClipNetwork, require_frames, require_multiple, size_of
from drivegaze_baselines.gaze.networks.decoder import Decoder

FRAMES = 16
FRAMES_PER_STEP = 4
STEPS = FRAMES // FRAMES_PER_STEP
LABELS = 30
DEPTHS = (2, 2, 6, 2)
FUSED = (1, 2)


class Fusion(nn.Module):
    """Replaces a level with what a query, which may be constant along some axes, attends to in it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(channels, num_heads=2, batch_first=True)
        self.norm = nn.LayerNorm(channels)
        self.repeats_queries = True

    def faster(self) -> Self:
        self.repeats_queries = False  # equal queries get equal answers
        return self

    def forward(self, level: Tensor, query: Tensor) -> Tensor:
        grid = level.shape[2:] if self.repeats_queries else query.shape[2:]
        queries = query.expand(*level.shape[:2], *grid).flatten(2).mT
        tokens = level.flatten(2).mT
        answers, _ = self.attention(queries, tokens, tokens, need_weights=False)
        return self.norm(answers + queries).mT.unflatten(2, grid).expand_as(level)


class ScoutNoTask(ClipNetwork):
    """ImageNet-scaled clips of 16 frames to a map in 0..1 for the last. The authors use 224x224.

    A smaller `width` (a multiple of 6) and `depths` make a model that trains on a CPU.
    Levels are numbered from the coarsest, 0, to the finest, 3.
    """

    span = 8  # the first block attends within two steps of four frames

    def __init__(self, width: int = 96, depths: Sequence[int] = DEPTHS) -> None:
        super().__init__()
        if width <= 0 or width % 6 or len(depths) != 4 or min(depths) < 1:
            raise InputError(
                f"SCOUT cannot have width {width} and depths {list(depths)}. "
                "Give a positive multiple of 6, and four positive depths."
            )
        swin = SwinTransformer3d(
            patch_size=[FRAMES_PER_STEP, 4, 4],
            embed_dim=width,
            depths=list(depths),
            num_heads=[3, 6, 12, 24],
            window_size=[2, 7, 7],
            stochastic_depth_prob=0.2,
        )
        swin.patch_embed.norm = nn.Identity()
        self.patch_embed, self.features = swin.patch_embed, swin.features
        self.widths = (8 * width, 4 * width, 2 * width, width)
        self.decoder = Decoder((*self.widths, 2 * width // 3, width // 3), last_steps=1)

    def encode(self, frames: Tensor) -> Tensor:
        require_multiple(frames, 32, "SCOUT")
        return self.features[0][0](self.patch_embed(frames)).movedim(-1, 1)

    def levels(self, features: Tensor) -> list[Tensor]:
        require_frames(features.shape[2] * FRAMES_PER_STEP, FRAMES, "SCOUT")
        tokens = [self.features[0][1:](features.movedim(1, -1))]
        for merging, stage in zip(self.features[1::2], self.features[2::2], strict=True):
            tokens.append(stage(merging(tokens[-1])))
        return [level.movedim(-1, 1) for level in reversed(tokens)]

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        return self.decoder(self.levels(features))


class _Queried(ScoutNoTask):
    def __init__(self, width: int, depths: Sequence[int], fused: Sequence[int]) -> None:
        super().__init__(width, depths)
        if not fused or not set(fused) <= {0, 1, 2, 3}:
            raise InputError(f"SCOUT cannot fuse the levels {list(fused)}. Choose one or more of 0 to 3.")
        self.fusions = nn.ModuleDict({str(level): Fusion(self.widths[level]) for level in fused})

    def decode_fused(self, levels: list[Tensor], queries: dict[str, Tensor]) -> Tensor:
        for level, fusion in self.fusions.items():
            levels[int(level)] = fusion(levels[int(level)], queries[level])
        return self.decoder(levels)


class Scout(_Queried):
    """SCOUT with task: `network(clip, measures, labels)`.

    `measures` is (batch, 3, 16): per frame, acceleration in m/s^2, speed in km/h and metres to the next
    intersection. `labels` is (batch, 3) ids: the current action, the next action and the priority there.
    With `attributes=9` the ids of time of day, weather and location follow.
    """

    def __init__(
        self,
        width: int = 96,
        depths: Sequence[int] = DEPTHS,
        fused: Sequence[int] = FUSED,
        attributes: int = 6,
    ) -> None:
        super().__init__(width, depths, fused)
        self.embedding = nn.Embedding(LABELS, STEPS)
        self.queries = nn.ModuleDict(
            {str(level): nn.Linear(attributes, self.widths[level]) for level in fused}
        )

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        measures, labels = context
        task = torch.cat([measures[..., ::FRAMES_PER_STEP], self.embedding(labels)], dim=1).mT
        queries = {level: dense(task).relu().mT[..., None, None] for level, dense in self.queries.items()}
        return self.decode_fused(self.levels(features), queries)


class ScoutPlus(_Queried):
    """SCOUT+: `network(clip, route)`, where `route` is a (batch, 1, 128, 128) map in 0..1."""

    def __init__(self, width: int = 96, depths: Sequence[int] = DEPTHS, fused: Sequence[int] = FUSED) -> None:
        super().__init__(width, depths, fused)
        self.route_encoder = nn.ModuleList(
            [
                nn.Conv2d(1, 10, 5, stride=2),
                nn.Conv2d(10, 20, 3, stride=2),
                nn.Conv2d(20, 10, 3),
                nn.Conv2d(10, 1, 1),
            ]
        )

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        (route,) = context
        for conv in self.route_encoder:
            route = functional.leaky_relu(conv(route), 0.2)
        levels = self.levels(features)
        queries = {
            level: functional.interpolate(route, size_of(levels[int(level)]))[:, :, None]
            for level in self.fusions
        }
        return self.decode_fused(levels, queries)
