"""A conversation with a backbone on this machine."""

from collections.abc import Iterator, Sequence

import numpy as np

from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import Backbone
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.families import Sight
from drivegaze_baselines.language.sources import Source


class LocalChat:
    def __init__(
        self, source: str, device: str | None, precision: str | None, batch_size: int, max_tokens: int
    ) -> None:
        self.backbone = Backbone(Source(source, Placement.chosen(device, precision, on_gpu="bfloat16")))
        self.batch_size, self.device, self._max_tokens = batch_size, str(self.backbone.device), max_tokens
        self.name, self.fingerprint = self.backbone.source.name, self.backbone.source.fingerprint
        self._opening: list[Turn[Sight]] = []

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        self._opening = list(map(self._seen, turns))

    def replies(self, questions: Sequence[Turn[np.ndarray]]) -> Iterator[str]:
        for start in range(0, len(questions), self.batch_size):
            batch = questions[start : start + self.batch_size]
            prompts = [self.backbone.prompt([*self._opening, self._seen(turn)]) for turn in batch]
            yield from self.backbone.generate(prompts, self._max_tokens)

    def _seen(self, turn: Turn[np.ndarray]) -> Turn[Sight]:
        return Turn(turn.role, turn.text, list(map(self.backbone.see, turn.pictures)))
