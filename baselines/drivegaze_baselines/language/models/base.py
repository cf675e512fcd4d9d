"""What LLada, FSDAM and GazeXplain share: a frozen backbone, LoRA, and heads of their own."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from pydantic import PositiveInt
from torch import Tensor, nn

from drivegaze import ModelCard
from drivegaze.models.cards import Strict
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.gaze import processing
from drivegaze_baselines.language.backbone import Backbone, Prompt
from drivegaze_baselines.language.checkpoints import save_checkpoint
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.families import Sight
from drivegaze_baselines.training.trainable import Example, Trainable, Window


class Switches(Strict):
    """A model's options. Those in `at_run` do not bear on training, so `run` may change them."""

    at_run: ClassVar[tuple[str, ...]] = ("max_tokens", "beams")
    max_tokens: PositiveInt = 256
    beams: PositiveInt = 1

    @property
    def writes(self) -> bool:
        return True

    @property
    def uses_language(self) -> bool:
        return True

    def for_maps(self) -> Self:
        """With every part switched off that the maps do not depend on."""
        return self


class Frames(NamedTuple):
    """A batch, as the backbone has seen it."""

    sights: Sequence[Sight]
    questions: Sequence[str]

    @property
    def patches(self) -> Tensor:
        """(frames, channels, rows, columns)"""
        return torch.stack([sight.patches for sight in self.sights]).float()


Answers = Sequence[tuple[str, str]]  # what, and why


class LanguageModel(Trainable):
    """The backbone is no part of `network`, so only what learns is saved, shared or put in training mode.

    Attributes:
        key: Its name in the registry.
        question: What it is asked where a frame has no question.
        follows_questions: False if it learnt from one question only. It is then always asked that one.
    """

    key: ClassVar[str]
    usual_switches: ClassVar[Switches]
    network: nn.ModuleDict

    def __init__(
        self, backbone: Backbone, card: ModelCard, switches: Switches, question: str, follows_questions: bool
    ) -> None:
        self.backbone, self.card, self.switches = backbone, card, switches
        self.question, self.follows_questions = question, follows_questions
        self.size = backbone.family.side, backbone.family.side
        self.see = backbone.see
        self.network = nn.ModuleDict()
        self.build()
        self.network.to(backbone.device, torch.float32).requires_grad_().eval()

    @abstractmethod
    def build(self) -> None:
        """Add the parts to `network`."""

    @abstractmethod
    def losses(self, frames: Frames, truths: Tensor, answers: Answers) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""

    @abstractmethod
    def predict(self, frames: Frames, with_texts: bool) -> tuple[Tensor, list[str]]:
        """A (frames, height, width) stack of maps, and a text for each or none."""

    @property
    def options(self) -> Mapping[str, Any]:
        return self.switches.model_dump() | {"backbone": self.backbone.source.digest}

    def resized(self, frames: Tensor) -> Tensor:
        return processing.resized(frames, self.size, "bicubic", antialias=True)

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        return Example([pictures[-1]], [target])

    def frames(self, pictures: Iterable[Tensor], questions: Sequence[str]) -> Frames:
        sights = [self.see(picture.cpu().permute(1, 2, 0).contiguous().numpy()) for picture in pictures]
        asked = questions if self.follows_questions and questions else [""] * len(sights)
        return Frames(sights, [question or self.question for question in asked])

    def batch_loss(self, batch: Example, placement: Placement) -> Tensor:
        (pictures, *questions), (truths, *parts) = batch
        frames = self.frames(pictures, questions[0] if questions else ())
        answers = [
            (self.backbone.plain(what), self.backbone.plain(why)) for what, why in zip(*parts, strict=True)
        ]
        with placement.autocast():
            return torch.stack(list(self.losses(frames, truths.to(placement.device), answers).values())).sum()

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        save_checkpoint(self, path, notes)

    def prompts(
        self, frames: Frames, parts: Sequence[Sequence[str]] = (), ended: bool = False
    ) -> list[Prompt]:
        """Each frame with its question, and any `parts` of its answer."""
        return [
            self.backbone.prompt([Turn("user", question, [sight])], own, ended)
            for sight, question, own in zip(*frames, parts or [()] * len(frames.sights), strict=True)
        ]

    def write(self, prompts: Sequence[Prompt]) -> list[str]:
        return self.backbone.generate(prompts, self.switches.max_tokens, self.switches.beams)

    def add_adapter(self, projections: str, rank: int, alpha: int, dropout: float) -> None:
        """LoRA on some of the language model's attention projections: "q", "k", "v" and "o"."""
        targets = [f"{letter}_proj" for letter in projections]
        config = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=targets)
        inject_adapter_in_model(config, self.backbone.decoder)
        self.network["lora"] = nn.ModuleList(
            nn.ModuleDict({"a": layer.lora_A, "b": layer.lora_B, "dropout": layer.lora_dropout})
            for layer in self._adapted()
        )

    def adapter_parameters(self) -> Iterable[nn.Parameter]:
        return self.network["lora"].parameters() if "lora" in self.network else ()

    def merge_adapter(self) -> None:
        """Quicker, and for prediction only. In half precision most of the change would be rounded away."""
        if self.backbone.placement.dtype == torch.float32:
            for layer in self._adapted():
                layer.merge()

    def _adapted(self) -> list[Any]:
        return [part for part in self.backbone.decoder.modules() if isinstance(part, LoraLayer)]


def pooled(patches: Tensor, weights: Tensor) -> Tensor:
    """The sum of the patches under each of (frames, maps, rows, columns), as (frames, maps, channels)."""
    return weights.flatten(2) @ patches.flatten(2).mT


def spatial_softmax(logits: Tensor) -> Tensor:
    return logits.float().flatten(-2).softmax(-1).view(logits.shape)
