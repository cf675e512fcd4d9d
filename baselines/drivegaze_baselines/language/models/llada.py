"""LLada: the answer opens with a token, and the state before that token is decoded into a map."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from drivegaze_baselines.imaging import smoothed
from drivegaze_baselines.language import losses
from drivegaze_baselines.language.backbone import Prompt
from drivegaze_baselines.language.models.base import Answers, EncodedFrames, LanguageModel, Switches
from drivegaze_baselines.training.recipe import Recipe

TOKEN = "[ATTN]"
LEAD_IN = f"The driver's attention is {TOKEN}"  # given, never generated, so it is in no text that is scored
WIDTH = 1024
BLOCKS = (512, 256, 64, 32)


class QueryLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(WIDTH, 8, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, WIDTH))
        self.norms = nn.ModuleList([nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)])

    def forward(self, query: Tensor, tokens: Tensor) -> Tensor:
        query = self.norms[0](query + self.attention(query, tokens, tokens, need_weights=False)[0])
        return self.norms[1](query + self.mlp(query))


class MapDecoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.tokens = nn.Linear(width, WIDTH)
        self.layers = nn.ModuleList(QueryLayer() for _ in range(3))
        self.blocks = nn.Sequential()
        for before, after in pairwise((WIDTH, *BLOCKS)):
            convolution, norm = nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after, eps=1e-6)
            self.blocks.append(
                nn.Sequential(convolution, norm, nn.ReLU(), nn.UpsamplingBilinear2d(scale_factor=2))
            )
        self.read_out = nn.Sequential(
            nn.Conv2d(BLOCKS[-1], 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 1, 3, padding=1)
        )

    def forward(self, query: Tensor, grid: Tensor) -> Tensor:
        """Decode (frames, WIDTH) and (frames, rows, columns, width) to maps with 16 times the rows."""
        grid, query = self.tokens(grid), query[:, None]
        for layer in self.layers:
            query = layer(query, grid.flatten(1, 2))
        logits = self.read_out(self.blocks((grid + query[:, None]).permute(0, 3, 1, 2)))[:, 0]
        with torch.autocast(logits.device.type, enabled=False):
            return smoothed(logits.float().sigmoid()).clamp(max=1)  # rounding can pass 1


class Llada(LanguageModel):
    key = "llada"
    default_switches = Switches()
    recipe = Recipe(
        optimizer="adamw",
        learning_rate=3e-4,
        warm_up=100,
        fade=True,
        batch_size=2,
        accumulation=10,
        clip=1,
        epochs=10,
        clips_per_epoch=10_000,
        mix={"BDDA": 8, "DReyeVE": 5, "LBW": 2, "DADA": 7},
        validation_frames=500,
    )

    @cached_property
    def map_size(self) -> tuple[int, int]:
        grid = self.backbone.family.token_grid(self.encode(np.zeros((*self.size, 3), np.uint8)))
        return grid.shape[0] * 2 ** len(BLOCKS), grid.shape[1] * 2 ** len(BLOCKS)

    def build(self) -> None:
        model, tokenizer, width = self.backbone.model, self.backbone.tokenizer, self.backbone.width
        self.add_adapter("qv", rank=8, alpha=16, dropout=0.05)
        tokenizer.add_tokens([TOKEN], special_tokens=True)
        self._token = tokenizer.convert_tokens_to_ids(TOKEN)
        if self._token >= model.get_input_embeddings().num_embeddings:
            model.resize_token_embeddings(self._token + 1, mean_resizing=False)
        embeddings, head = model.get_input_embeddings(), model.get_output_embeddings()
        head.weight = nn.Parameter(head.weight.detach().clone())  # some backbones tie the two
        for table in (embeddings, head):
            table.weight.data[self._token] = table.weight.data[: self._token].mean(0)
        self.network["embeddings"], self.network["head"] = embeddings, head
        self.network["query"] = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, WIDTH))
        self.network["decoder"] = MapDecoder(width)

    def losses(self, frames: EncodedFrames, truths: Tensor, answers: Answers) -> dict[str, Tensor]:
        prompts = self.prompts(frames, [(LEAD_IN, f" {what}", why) for what, why in answers], ended=True)
        states = self.backbone.states(prompts)
        return {
            "map": losses.llada_map(self._maps(prompts, states), truths),
            "what": self.backbone.cross_entropy(prompts, states, 1),
            "why": self.backbone.cross_entropy(prompts, states, 2),
        }

    def predict(self, frames: EncodedFrames, with_texts: bool) -> tuple[Tensor, list[str]]:
        prompts = self.prompts(frames, [[LEAD_IN]] * len(frames.images))
        return self._maps(prompts, self.backbone.states(prompts)), self.write(prompts) if with_texts else []

    def _maps(self, prompts: Sequence[Prompt], states: Sequence[Tensor]) -> Tensor:
        # The token ends the lead-in, and the position before a token is the one that predicts it.
        before = torch.stack([own[each.parts[0].stop - 2] for each, own in zip(prompts, states, strict=True)])
        grids = torch.stack([self.backbone.family.token_grid(prompt.images[0]) for prompt in prompts])
        return self.network["decoder"](self.network["query"](before.float()), grids.float())
