"""Text floors: what a score is worth when the answer has nothing to do with the frame."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from drivegaze import Clip, Dataset, Prediction
from drivegaze.plugins import Text


class ShuffledText:
    def fit(self, training: Dataset) -> None:
        self.fitted_on = training
        self.answers = [references[0] for references in training.references()]

    def predict(self, clips: Sequence[Clip]) -> list[Prediction]:
        return [Prediction(text=random.choice(self.answers)) for _ in clips]  # the harness seeds each video


class ConstantText:
    def fit(self, training: Dataset) -> None:
        """Take the answer whose pairs of words are, on average, in the most answers."""
        self.fitted_on = training
        answers = [references[0] for references in training.references()]
        usage = Counter(pair for answer in answers for pair in _word_pairs(answer))

        def typicality(answer: Text) -> float:
            pairs = _word_pairs(answer)
            return sum(usage[pair] for pair in pairs) / max(len(pairs), 1)

        self.prediction = Prediction(text=max(answers, key=typicality))

    def predict(self, clips: Sequence[Clip]) -> list[Prediction]:
        return [self.prediction] * len(clips)


def _word_pairs(answer: Text) -> set[tuple[str, str]]:
    text = answer if isinstance(answer, str) else " ".join(answer.values())
    return set(pairwise(re.findall(r"\w+", text.lower())))
