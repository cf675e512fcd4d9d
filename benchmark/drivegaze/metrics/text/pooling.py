"""Scores from summed statistics: the same formulas serve one item, a stratum and a corpus."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from drivegaze.common.errors import choose

ORDERS = (1, 2, 3, 4)
METRICS = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider_d", "cider_r")

SIDES = ("candidate", "reference")
STAGE_WEIGHTS = {"exact": 1.0, "stem": 0.6, "synonym": 0.8, "paraphrase": 0.6}
WORD_WEIGHTS = {"content": 0.75, "function": 0.25}
METEOR_COUNTS = (
    *(f"meteor_{side}_{count}" for count in ("length", "function") for side in SIDES),
    *(f"meteor_{side}_{kind}_{stage}" for stage in STAGE_WEIGHTS for kind in WORD_WEIGHTS for side in SIDES),
    "meteor_chunks",
)

# The COCO scorer's guards against zero. They show in the ninth decimal, so they are kept.
_TINY, _SMALL = 1e-15, 1e-9


class _Columns:
    """Statistics as float arrays. One that was not measured reads as NaN."""

    def __init__(self, sums: Mapping[str, ArrayLike]) -> None:
        self.sums = sums

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(self.sums.get(name, np.nan), dtype=np.float64)


def pooled(metric: str, sums: Mapping[str, ArrayLike]) -> np.ndarray:
    """Compute one of `METRICS`, or the mean of any other column, from sums of `TextScores.statistics`.

    Each column has been summed over some items; all have one shape, which the result keeps. The
    result is NaN where no item was summed, and everywhere if the metric's columns are absent.
    """
    metric = choose(metric, dict.fromkeys([*METRICS, "well_formed", *sums.keys()]), "text metric")
    columns = _Columns(sums)
    with np.errstate(divide="ignore", invalid="ignore"):
        if metric in METRICS[:4]:
            score = _bleu(columns, int(metric[-1]))
        elif metric == "meteor":
            score = _meteor(columns)
        else:
            score = columns[metric] / columns["items"]
    return np.where(columns["items"] == 0, np.nan, score)


def _bleu(sums: _Columns, order: int) -> np.ndarray:
    """Papineni et al., 2002, with the nearest reference length."""
    precisions = [
        (sums[f"bleu_matches{n}"] + _TINY) / (sums[f"bleu_ngrams{n}"] + _SMALL) for n in ORDERS[:order]
    ]
    ratio = (sums["bleu_ngrams1"] + _TINY) / (sums["bleu_reference_length"] + _SMALL)
    return np.prod(precisions, axis=0) ** (1 / order) * np.exp(np.minimum(0, 1 - 1 / ratio))


def _meteor(sums: _Columns) -> np.ndarray:
    """Denkowski and Lavie, 2014, with the English parameters of the ranking task."""
    precision, recall = (_matched_share(sums, side) for side in SIDES)
    matched = sum(sums[name] for name in METEOR_COUNTS if name.endswith(tuple(STAGE_WEIGHTS)))
    fragmentation = sums["meteor_chunks"] / (matched / 2)
    score = 1 / (0.15 / precision + 0.85 / recall) * (1 - 0.6 * fragmentation**0.2)
    return np.where(matched == 0, 0.0, score)


def _matched_share(sums: _Columns, side: str) -> np.ndarray:
    credit = sum(
        sums[f"meteor_{side}_{kind}_{stage}"] * stage_weight * word_weight
        for kind, word_weight in WORD_WEIGHTS.items()
        for stage, stage_weight in STAGE_WEIGHTS.items()
    )
    function = sums[f"meteor_{side}_function"]
    content = sums[f"meteor_{side}_length"] - function
    return credit / (WORD_WEIGHTS["content"] * content + WORD_WEIGHTS["function"] * function)
