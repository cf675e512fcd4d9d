"""Model-written cases of a reference, a true paraphrase and a false near-copy."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze import score_texts


class Case(NamedTuple):
    change: str
    reference: str
    paraphrase: str
    near_copy: str


def read_cases(name):
    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [Case(*line.replace("\\n", "\n").split(" | ")) for line in lines if not line.startswith("#")]


def margins(cases, metrics=()):
    """By how much each paraphrase beats its near-copy: a row per case, and a column per metric."""
    candidates = [text for case in cases for text in (case.paraphrase, case.near_copy)]
    references = [[case.reference] for case in cases for _ in range(2)]
    scores = score_texts(candidates, references, metrics=metrics).per_item
    return scores[::2] - np.array(scores[1::2])
