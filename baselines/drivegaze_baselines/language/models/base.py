"""The base class of LLada, FSDAM and GazeXplain: a frozen backbone, LoRA, and heads of their own."""

import os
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
from drivegaze.plugins import Strict
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.imaging import resized
from drivegaze_baselines.language.backbone import LanguageBackbone, Prompt
from drivegaze_baselines.language.checkpoints import LanguageHeader
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.families import EncodedImage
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
    def draws(self) -> bool:
        return True

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("map",) * self.draws + ("text",) * self.writes

    @property
    def uses_language(self) -> bool:
        return True

    def for_maps(self) -> Self:
        """A copy with every part switched off that the maps do not depend on."""
        return self

    def for_texts(self) -> Self:
        """A copy with every part switched off that needs true maps to learn, if the model allows that."""
        return self


class EncodedFrames(NamedTuple):
    """A batch of frames that the backbone has encoded, with their questions."""

    images: Sequence[EncodedImage]
    questions: Sequence[str]

    @property
    def patches(self) -> Tensor:
        """The patch features, as (frames, channels, rows, columns)."""
        return torch.stack([image.patches for image in self.images]).float()


Answers = Sequence[tuple[str, str]]  # what, and why


class LanguageModel(Trainable):
    """A model that learns to give a map and a text, on a frozen backbone.

    The backbone is no part of `network`, so only what learns is saved, shared or put in training mode.

    Attributes:
        key: Its name in the registry.
        question: What it is asked where a frame has no question.
        follows_questions: False if it learnt from one question only. It is then always asked that one.
    """

    key: ClassVar[str]
    default_switches: ClassVar[Switches]
    network: nn.ModuleDict

    def __init__(
        self,
        backbone: LanguageBackbone,
        card: ModelCard,
        switches: Switches,
        question: str,
        follows_questions: bool,
    ) -> None:
        self.backbone, self.card, self.switches = backbone, card, switches
        self.question, self.follows_questions = question, follows_questions
        self.size = backbone.family.side, backbone.family.side
        self.encode = backbone.encode
        self.network = nn.ModuleDict()
        self.build()
        self.network.to(backbone.device, torch.float32).requires_grad_().eval()

    @abstractmethod
    def build(self) -> None:
        """Add the parts to `network`."""

    @abstractmethod
    def losses(self, frames: EncodedFrames, truths: Tensor, answers: Answers) -> dict[str, Tensor]:
        """The weighted terms of the loss, by name."""

    @abstractmethod
    def predict(self, frames: EncodedFrames, with_texts: bool) -> tuple[Tensor, list[str]]:
        """Predict (frames, height, width) maps or none, and a text for each frame or none."""

    @property
    def options(self) -> Mapping[str, Any]:
        return self.switches.model_dump() | {"backbone": self.backbone.files.digest}

    def resized(self, frames: Tensor) -> Tensor:
        return resized(frames, self.size, "bicubic", antialias=True)

    def example(
        self, window: Window, pictures: Sequence[Tensor | None], target: Tensor, random: Random | None
    ) -> Example:
        return Example([pictures[-1]], [target])

    def frames(self, pictures: Iterable[Tensor], questions: Sequence[str]) -> EncodedFrames:
        images = [self.encode(picture.cpu().permute(1, 2, 0).contiguous().numpy()) for picture in pictures]
        asked = questions if self.follows_questions and questions else [""] * len(images)
        return EncodedFrames(images, [question or self.question for question in asked])

    def batch_loss(self, batch: Example, placement: Placement) -> Tensor:
        (pictures, *questions), (truths, *parts) = batch
        frames = self.frames(pictures, questions[0] if questions else ())
        clean = self.backbone.without_special_tokens
        answers = [(clean(what), clean(why)) for what, why in zip(*parts, strict=True)]
        with placement.autocast():
            return torch.stack(list(self.losses(frames, truths.to(placement.device), answers).values())).sum()

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        files = self.backbone.files
        LanguageHeader(
            format=1,
            model=self.key,
            backbone=files.name,
            folder=os.path.relpath(files.folder.resolve(), path.resolve().parent) if files.is_local else None,
            digest=files.digest,
            switches=self.switches.model_dump(),
            question=self.question,
            follows_questions=self.follows_questions,
            notes={**notes, "hub_revisions": files.hub_revisions},
        ).write(path, self.network.state_dict())

    def prompts(
        self, frames: EncodedFrames, parts: Sequence[Sequence[str]] = (), ended: bool = False
    ) -> list[Prompt]:
        """Make a prompt of each frame with its question, and any `parts` of its answer."""
        return [
            self.backbone.prompt([Turn("user", question, [image])], own, ended)
            for image, question, own in zip(*frames, parts or [()] * len(frames.images), strict=True)
        ]

    def write(self, prompts: Sequence[Prompt]) -> list[str]:
        return self.backbone.generate(prompts, self.switches.max_tokens, self.switches.beams)

    def add_adapter(self, projections: str, rank: int, alpha: int, dropout: float) -> None:
        """Add LoRA to some of the language model's attention projections: "q", "k", "v" and "o"."""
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
        """Merge LoRA into the backbone for faster prediction, unless half precision would round it away."""
        if self.backbone.placement.dtype == torch.float32:
            for layer in self._adapted():
                layer.merge()

    def _adapted(self) -> list[Any]:
        return [part for part in self.backbone.decoder.modules() if isinstance(part, LoraLayer)]


def pooled(patches: Tensor, weights: Tensor) -> Tensor:
    """Sum the patches under each of (frames, maps, rows, columns), as (frames, maps, channels)."""
    return weights.flatten(2) @ patches.flatten(2).mT


def spatial_softmax(logits: Tensor) -> Tensor:
    return logits.float().flatten(-2).softmax(-1).view(logits.shape)
