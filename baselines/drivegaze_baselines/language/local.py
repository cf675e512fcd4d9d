"""A conversation with a model on this machine."""

from collections.abc import Iterator, Sequence

import numpy as np

from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.backbone_files import BackboneFiles
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.image_text import ImageTextModel


class LocalChat:
    """A `Chat` with any image-text model, by its Hub id or folder.

    If it is of a family that can be trained on, the examples' pictures are encoded only once.
    """

    def __init__(
        self, source: str, device: str | None, precision: str | None, batch_size: int, max_tokens: int
    ) -> None:
        files = BackboneFiles(source, Placement.chosen(device, precision, on_gpu="bfloat16"), any_family=True)
        self.backbone = LanguageBackbone(files) if files.family else ImageTextModel(files)
        self.batch_size, self.device, self._max_tokens = batch_size, str(self.backbone.device), max_tokens
        self.name, self.fingerprint, self.hub_revisions = files.name, files.fingerprint, files.hub_revisions
        self.network = self.backbone.model
        self._examples: list[Turn] = []

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        self._examples = list(map(self._encoded, turns))

    def replies(self, questions: Sequence[Turn[np.ndarray]]) -> Iterator[str]:
        model = self.backbone
        for start in range(0, len(questions), self.batch_size):
            batch = [
                [*self._examples, self._encoded(turn)] for turn in questions[start : start + self.batch_size]
            ]
            if isinstance(model, LanguageBackbone):
                yield from model.generate(list(map(model.prompt, batch)), self._max_tokens)
            else:
                yield from model.reply(batch, self._max_tokens)

    def _encoded(self, turn: Turn[np.ndarray]) -> Turn:
        if not isinstance(self.backbone, LanguageBackbone):
            return turn
        return Turn(turn.role, turn.text, list(map(self.backbone.encode, turn.pictures)))
