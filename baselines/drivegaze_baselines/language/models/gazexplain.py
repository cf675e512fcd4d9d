"""Our adaptation of GazeXplain, whose queries were the fixations of a scanpath. Here they are regions.

The backbone's vision tower, word embeddings and language model stand in for ResNet-50, RoBERTa and BLIP.
"""

from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.imaging import resized
from drivegaze_baselines.language import losses
from drivegaze_baselines.language.backbone import Prompt
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.models.base import (
    Answers,
    EncodedFrames,
    LanguageModel,
    Switches,
    pooled,
    spatial_softmax,
)
from drivegaze_baselines.training.recipe import Recipe

WIDTH = 256
GRID = 24  # patches are averaged to this many a side


def on_grid(patches: Tensor) -> Tensor:
    """Average patches onto the grid. Torch's own pooling needs sides that divide evenly on MPS."""
    down, across = (
        functional.adaptive_avg_pool1d(torch.eye(side), GRID).to(patches) for side in patches.shape[-2:]
    )
    return down.T @ patches @ across


class GazeXplainSwitches(Switches):
    regions: PositiveInt = 4


class Regions(nn.Module):
    def __init__(self, channels: int, width: int, regions: int) -> None:
        super().__init__()
        self.patches = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, WIDTH))
        self.question = nn.Linear(width, WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(GRID * GRID, WIDTH))
        self.queries = nn.Parameter(torch.randn(regions, WIDTH))
        sizes = {"d_model": WIDTH, "nhead": 4, "dim_feedforward": 2 * WIDTH, "batch_first": True}
        self.encoder = nn.ModuleList(nn.TransformerEncoderLayer(**sizes) for _ in range(2))  # type: ignore[arg-type]
        self.decoder = nn.ModuleList(nn.TransformerDecoderLayer(**sizes) for _ in range(2))  # type: ignore[arg-type]
        self.keys, self.shares = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 1)

    def forward(self, patches: Tensor, question: Tensor) -> tuple[Tensor, Tensor]:
        """Each region's (GRID, GRID) logits, and its share of the attention."""
        cells = self.patches(patches.flatten(2).mT) + self.places
        memory = torch.cat([self.question(question)[:, None], cells], dim=1)
        for layer in self.encoder:
            memory = layer(memory)
        regions = self.queries.expand(len(memory), -1, -1)
        for layer in self.decoder:
            regions = layer(regions, memory)
        logits = regions @ self.keys(memory[:, 1:]).mT / WIDTH**0.5
        return logits.unflatten(2, (GRID, GRID)), self.shares(regions).float().softmax(1)


class GazeXplain(LanguageModel):
    key = "gazexplain"
    default_switches = GazeXplainSwitches()
    switches: GazeXplainSwitches
    map_size = 64, 64
    recipe = Recipe(
        optimizer="adamw",
        learning_rate=4e-4,
        weight_decay=5e-5,
        warm_up=20,
        fade=True,
        batch_size=16,
        clip=1,
        epochs=10,
        validation_frames=500,
    )

    def build(self) -> None:
        width, channels = self.backbone.width, self.backbone.channels
        self.add_adapter("qkvo", rank=16, alpha=32, dropout=0.1)
        self.network["regions"] = Regions(channels, width, self.switches.regions)
        self.network["prefix"] = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, width))
        self.network["align"] = nn.Linear(channels, WIDTH)

    def losses(self, frames: EncodedFrames, truths: Tensor, answers: Answers) -> dict[str, Tensor]:
        maps, features = self._attend(frames)
        prompts = self._prompts(frames, features, [[what + why] for what, why in answers])
        states = self.backbone.states(prompts)
        said = [own[each.parts[0].start :].mean(0) for each, own in zip(prompts, states, strict=True)]
        return {
            "map": losses.divergence(maps, truths),
            "text": self.backbone.cross_entropy(prompts, states, 0),
            "alignment": losses.similarity_gap(self.network["align"](features[:, 0]), torch.stack(said)),
        }

    def predict(self, frames: EncodedFrames, with_texts: bool) -> tuple[Tensor, list[str]]:
        maps, features = self._attend(frames)
        return maps, self.write(self._prompts(frames, features, [()] * len(maps))) if with_texts else []

    def _attend(self, frames: EncodedFrames) -> tuple[Tensor, Tensor]:
        """The maps, and the patches pooled under each map and then under each of its regions."""
        embed, device = self.backbone.model.get_input_embeddings(), self.backbone.device
        texts = list(map(self.backbone.without_special_tokens, frames.questions))
        asked = self.backbone.tokenizer(texts)["input_ids"]
        questions = torch.stack([embed(torch.tensor(ids, device=device)).float().mean(0) for ids in asked])
        # Torch's quick path for these layers overlooks a CPU's autocast.
        with torch.autocast(device.type, enabled=False):
            patches = on_grid(frames.patches)  # in here, so that it stays in float32 like the layers
            logits, shares = self.network["regions"](patches, questions)
        fine, coarse = spatial_softmax(resized(logits, self.map_size)), spatial_softmax(logits)
        features = pooled(patches, coarse).float()
        whole = (shares * features).sum(1, keepdim=True)
        return (shares[..., None] * fine).sum(1), torch.cat([whole, features], dim=1)

    def _prompts(
        self, frames: EncodedFrames, features: Tensor, parts: Sequence[Sequence[str]]
    ) -> list[Prompt]:
        """Make prompts that hold the pooled features in place of the picture."""
        backbone = self.backbone
        return [
            backbone.prefixed(backbone.prompt([Turn("user", question)], own, ended=bool(own)), prefix)
            for question, own, prefix in zip(
                frames.questions, parts, self.network["prefix"](features), strict=True
            )
        ]
