"""A conversation with a backbone on this machine."""

from collections.abc import Iterator, Sequence

import numpy as np

from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.backbone_files import BackboneFiles
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.families import EncodedImage


class LocalChat:
    """A `Chat` with the backbone `source`, which is a Hub id or a folder."""

    def __init__(
        self, source: str, device: str | None, precision: str | None, batch_size: int, max_tokens: int
    ) -> None:
        placement = Placement.chosen(device, precision, on_gpu="bfloat16")
        self.backbone = LanguageBackbone(BackboneFiles(source, placement))
        self.batch_size, self.device, self._max_tokens = batch_size, str(self.backbone.device), max_tokens
        self.name, self.fingerprint = self.backbone.files.name, self.backbone.files.fingerprint
        self.network = self.backbone.model
        self._examples: list[Turn[EncodedImage]] = []

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        self._examples = list(map(self._encoded, turns))

    def replies(self, questions: Sequence[Turn[np.ndarray]]) -> Iterator[str]:
        for start in range(0, len(questions), self.batch_size):
            batch = questions[start : start + self.batch_size]
            prompts = [self.backbone.prompt([*self._examples, self._encoded(turn)]) for turn in batch]
            yield from self.backbone.generate(prompts, self._max_tokens)

    def _encoded(self, turn: Turn[np.ndarray]) -> Turn[EncodedImage]:
        return Turn(turn.role, turn.text, list(map(self.backbone.encode, turn.pictures)))
