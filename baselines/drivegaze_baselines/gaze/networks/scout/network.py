"""SCOUT and SCOUT+ (Kotseruba and Tsotsos, 2024): a Video Swin encoder queried by the task or the route."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.video.swin_transformer import SwinTransformer3d

from drivegaze import InputError
from drivegaze_baselines.gaze.layouts import CheckpointLayout, Rename, by_position
from drivegaze_baselines.gaze.network import ClipNetwork, require_frames
from drivegaze_baselines.gaze.video import DECODER_RENAME, Decoder
from drivegaze_baselines.imaging import size_of
from drivegaze_baselines.weight_files import State

FRAMES = 16
FRAMES_PER_STEP = 4
STEPS = FRAMES // FRAMES_PER_STEP
LABELS = 30
DEPTHS = (2, 2, 6, 2)
FUSED = (1, 2)


def _layout(marker: str, backbone: str = "backbone", **fields: Any) -> CheckpointLayout:
    renames: list[Rename] = [
        (r"^features\.([0246])\.", lambda stage: f"{backbone}.layers.{int(stage[1]) // 2}.blocks."),
        (r"^features\.([135])", lambda stage: f"{backbone}.downsamples.{int(stage[1]) // 2}"),
        ("^patch_embed", f"{backbone}.patch_embed"),
        *by_position("mlp", {0: "mlp.fc1", 3: "mlp.fc2"}),
        DECODER_RENAME,
        (r"stages\.([34])\.0", lambda stage: f"convtsp4.conv3_{int(stage[1]) - 2}"),
        ("output", "convtsp4.conv3_3"),
        (r"^fusions\.(\d)\.attention", r"multihead_attn.\1"),
        (r"^fusions\.(\d)\.norm", r"norm.\1"),
        ("^embedding", "task_context_model.embedding"),
        ("^queries", "task_context_model.dense"),
        ("^route_encoder", "map_encoder.convs"),
    ]
    return CheckpointLayout(
        marker,
        renames,
        ignored="relative_position_index$",
        seeded_ranges={
            r"map_encoder\.convs\.3\.bias": (0.5, 1),
            "relative_position_bias_table": (-2, 2),
            r"embedding\.weight": (-20, 20),
            r"\.dense\.\d\.weight": (-0.03162, 0.03162),
            r"(\.norm[12]?|^norm\.\d)\.weight$": (0.7, 1.3),
        },
        seeded_variances={"^decoder": 0.75, r"\.layers\.|\.downsamples\.|out_proj": 0.5},
        **fields,
    )


def _options_in(state: State) -> dict[str, Any]:
    """Read the fused levels off a file, as the released ones do not all follow their configuration."""
    options: dict[str, Any] = {}
    if fused := [level for level in range(4) if f"multihead_attn.{level}.in_proj_weight" in state]:
        options["fused"] = fused
        dense = state.get(f"task_context_model.dense.{fused[0]}.weight")
        if dense is not None and dense.ndim == 2:
            options["attributes"] = dense.shape[1]
    return options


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
    """Maps ImageNet-scaled clips of 16 frames to a map in 0..1 for the last.

    A smaller `width` (a multiple of 6) and `depths` make a model that trains on a CPU.
    Levels are numbered from the coarsest, 0, to the finest, 3.
    """

    layout = _layout(r"backbone\.patch_embed", unless="task_context_model|map_encoder")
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

    `measures` is (batch, 3, 16): per frame, acceleration in m/s^2, speed and metres to the next
    intersection. `labels` is (batch, 3) ids: the current action, the next action and the priority there.
    With `attributes=9` the ids of time of day, weather and location follow.
    """

    layout = _layout("task_context_model", options=_options_in)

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

    layout = _layout("map_encoder", "backbone_3d", options=_options_in)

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
