"""FSDAM: a gaze pathway and a caption pathway on one frozen backbone, aligned only in training."""

from collections.abc import Sequence
from math import gcd
from typing import Literal, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn

from drivegaze_baselines.imaging import resized
from drivegaze_baselines.language import losses
from drivegaze_baselines.language.backbone import Prompt
from drivegaze_baselines.language.models.base import (
    Answers,
    EncodedFrames,
    LanguageModel,
    Switches,
    pooled,
    spatial_softmax,
)
from drivegaze_baselines.training.recipe import Recipe

QUERIES, HEADS, PREFIX, SHARED_WIDTH = 16, 16, 8, 768
TEMPERATURE = 1.2


class FsdamSwitches(Switches):
    """FSDAM's options, mostly the paper's ablations. The authors' code has `generate_with_prefix` off."""

    at_run = (*Switches.at_run, "generate_with_prefix")
    max_tokens: PositiveInt = 128
    beams: PositiveInt = 3
    cross_attention: Literal["off", "shared", "dual"] = "dual"
    gaze: bool = True
    caption: bool = True
    alignment: bool = True
    blur_gap: bool = True
    prefix: bool = True
    lora: bool = True
    generate_with_prefix: bool = True

    @property
    def writes(self) -> bool:
        return self.caption

    @property
    def draws(self) -> bool:
        return self.gaze

    @property
    def uses_language(self) -> bool:
        return self.caption or self.alignment

    def for_maps(self) -> Self:
        return self.model_copy(update={"caption": False, "alignment": False}) if self.gaze else self

    def for_texts(self) -> Self:
        return self.model_copy(update={"gaze": False, "alignment": False}) if self.caption else self

    @model_validator(mode="after")
    def _something_learns(self) -> Self:
        if not self.gaze and (self.alignment or not (self.caption and (self.prefix or self.lora))):
            raise ValueError("gaze=false needs alignment=false, and the caption's prefix or lora to train")
        return self

    @model_validator(mode="before")
    @classmethod
    def _false_is_off(cls, given: dict) -> dict:
        return given | {"cross_attention": "off"} if given.get("cross_attention") is False else given


class CrossAttention(nn.Module):
    """Attends to the patches with queries made from the text, and averages the outputs."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.queries = nn.Linear(width, QUERIES * channels)
        self.attention = nn.MultiheadAttention(channels, gcd(channels, HEADS), bias=False, batch_first=True)

    def forward(self, text: Tensor, patches: Tensor) -> Tensor:
        keys, queries = patches.flatten(2).mT, self.queries(text).unflatten(1, (QUERIES, -1))
        return self.attention(queries, keys, keys, need_weights=False)[0].mean(1)


def _gaze_pathway(channels: int) -> nn.Sequential:
    """Build the map decoder. From LLaVA's 24 x 24 patches, it enlarges by the paper's 2 and 4/3."""
    return nn.Sequential(
        *(nn.Conv2d(channels, 256, 1), nn.ReLU(), nn.Dropout2d(0.1), nn.Upsample(48, mode="bilinear")),
        *(nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.Dropout2d(0.1), nn.Upsample(64, mode="bilinear")),
        *(nn.Conv2d(256, 128, 3, padding=1), nn.ReLU(), nn.Dropout2d(0.05)),
        nn.Conv2d(128, 1, 3, padding=1),
    )


def _projection(width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(width, SHARED_WIDTH), nn.ReLU(), nn.Dropout(0.2), nn.Linear(SHARED_WIDTH, SHARED_WIDTH)
    )


class Fsdam(LanguageModel):
    key = "fsdam"
    default_switches = FsdamSwitches()
    switches: FsdamSwitches
    map_size = 64, 64
    recipe = Recipe(
        optimizer="adamw",
        learning_rate=2e-4,
        adapter_rate=0.5,
        weight_decay=0.05,
        batch_size=4,
        accumulation=4,
        clip=1,
        epochs=12,
        plateau=1,
        drop=2,
        patience=5,
        validation_frames=20,
    )

    @property
    def least_batch(self) -> int:
        return 2 if self.switches.alignment else 1  # it tells each frame from the others

    def build(self) -> None:
        network, switches = self.network, self.switches
        width, channels = self.backbone.width, self.backbone.channels
        context = width if switches.cross_attention == "off" else channels
        if switches.gaze:
            network["gaze"] = _gaze_pathway(channels)
        for pathway, is_used in (
            ("caption", switches.caption and switches.prefix),
            ("gaze", switches.alignment),
        ):
            if is_used and (name := self._attention_of(pathway)):
                network[name] = CrossAttention(width, channels)
        if switches.caption and switches.prefix:
            network["prefix"] = nn.Sequential(
                nn.Linear(context, width), nn.Tanh(), nn.Linear(width, PREFIX * width)
            )
        if switches.caption and switches.lora:
            self.add_adapter("qkvo", rank=16, alpha=32, dropout=0.2)
        if switches.alignment:
            network["align_visual"], network["align_text"] = _projection(channels), _projection(context)

    def losses(self, frames: EncodedFrames, truths: Tensor, answers: Answers) -> dict[str, Tensor]:
        network, patches = self.network, frames.patches
        maps, terms = self._maps(patches), {}
        if self.switches.gaze:
            terms["gaze"] = (losses.blur_gap if self.switches.blur_gap else losses.divergence)(maps, truths)
        text = self._text(frames) if "prefix" in network or self.switches.alignment else torch.empty(0)
        if self.switches.caption:
            prompts = self.prompts(frames, [[what + why] for what, why in answers], ended=True)
            if "prefix" in network:
                prompts = self._prefixed(prompts, text, patches)
            terms["caption"] = self.backbone.cross_entropy(prompts, self.backbone.states(prompts), 0)
        if self.switches.alignment:
            weights = resized(maps[:, None], (patches.shape[2], patches.shape[3]))
            attended = pooled(patches, weights / weights.sum((2, 3), keepdim=True))[:, 0]
            terms["alignment"] = 0.2 * losses.info_nce(
                network["align_visual"](attended), network["align_text"](self._context("gaze", text, patches))
            )
        return terms

    def predict(self, frames: EncodedFrames, with_texts: bool) -> tuple[Tensor, list[str]]:
        patches = frames.patches
        if not with_texts:
            return self._maps(patches), []
        prompts = self.prompts(frames)
        if "prefix" in self.network and self.switches.generate_with_prefix:
            prompts = self._prefixed(prompts, self._text(frames), patches)
        return self._maps(patches), self.write(prompts)

    def _maps(self, patches: Tensor) -> Tensor:
        if not self.switches.gaze:
            return torch.empty(0)
        logits = self.network["gaze"](patches.contiguous(memory_format=torch.channels_last))
        return spatial_softmax(logits[:, 0] / TEMPERATURE)

    @torch.no_grad()
    def _text(self, frames: EncodedFrames) -> Tensor:
        """The language model's mean state over each picture and question, without the answer."""
        states = self.backbone.states(self.prompts(frames))
        torch.clear_autocast_cache()  # or older torch reuses the casts made here, which have no gradient
        return torch.stack([own.float().mean(0) for own in states])

    def _attention_of(self, pathway: str) -> str:
        return {"off": "", "shared": "attention", "dual": f"{pathway}_attention"}[
            self.switches.cross_attention
        ]

    def _context(self, pathway: str, text: Tensor, patches: Tensor) -> Tensor:
        name = self._attention_of(pathway)
        return self.network[name](text, patches) if name else text

    def _prefixed(self, prompts: Sequence[Prompt], text: Tensor, patches: Tensor) -> list[Prompt]:
        prefixes = self.network["prefix"](self._context("caption", text, patches)).unflatten(1, (PREFIX, -1))
        return list(map(self.backbone.prefixed, prompts, prefixes))
