"""The contract of a model that answers any question about pictures."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.models.cards import ModelCard
from drivegaze.models.predictor import Clip, FlaggedText

__all__ = ["Captioner", "FlaggedText", "Question", "question_of"]


class Question(NamedTuple):
    pictures: Sequence[np.ndarray]  # each (height, width, 3) RGB bytes
    text: str


@runtime_checkable
class Captioner(Protocol):
    """What `curate` drafts with, and what follows the plus in `mlnet+llava`."""

    card: ModelCard
    batch_size: int

    def answer(self, questions: Sequence[Question]) -> Iterator[str]:
        """Yield the answers in order, so that those before a failure can be kept. Any may be flagged."""


def question_of(clip: Clip) -> str:
    """Empty where the dataset has no questions."""
    try:
        return clip.question
    except InputError:
        return ""
