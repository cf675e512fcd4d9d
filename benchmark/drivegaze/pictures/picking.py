"""Choosing the frames of a figure by a rule that the figure can state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.datasets.base import Dataset
from drivegaze.metrics.metric import Metric
from drivegaze.running.files import finder_of

RULES = ("typical", "best", "worst", "differ")
_APART = 60  # frame numbers, about two seconds: nearer frames show the same scene


class PickedFrame(NamedTuple):
    """A row of the dataset's frames, and the stratum that it stands for."""

    row: int
    stratum: str = ""


def named_frames(dataset: Dataset, names: Sequence[str]) -> list[PickedFrame]:
    """Find frames that are written as `video/frame`, `video_frame`, an id, or a still's name."""
    finder, picked = finder_of(dataset), []
    for name in names:
        video, frame = finder.frame(name) or ("", -1)
        own = np.flatnonzero(dataset.numbers(video) == frame) if video in dataset.spans else np.zeros(0)
        if not len(own):
            example = f"{dataset.videos[0]}/{dataset.numbers(dataset.videos[0])[0]}"
            raise InputError(
                f"'{name}' is not among the chosen frames of {dataset.name}. Name one as in {example}."
            )
        picked.append(PickedFrame(dataset.spans[video].start + int(own[0])))
    return picked


def picked_frames(
    dataset: Dataset, scores: np.ndarray, metric: Metric, rule: str, by: str | None, count: int
) -> list[PickedFrame]:
    """Pick `count` frames in all, or in each stratum of an axis. `scores` has a row for each model."""
    groups = {"": np.ones(len(dataset.frames), bool)}
    if by:
        labels, axis = dataset.frames[by], dataset.axes[by]
        groups = {
            stratum: labels.isin(
                [each for each in labels.unique() if stratum in axis.strata_in(each)]
            ).to_numpy()
            for stratum in axis.strata
        }
    picked: list[PickedFrame] = []
    for stratum, within in groups.items():
        rows = np.flatnonzero(within & np.isfinite(scores).all(axis=0))
        if rows.size:
            in_order = rows[np.argsort(_distances(scores[:, rows], metric, rule), kind="stable")]
            picked += [PickedFrame(row, stratum) for row in _spread(dataset, in_order, count)]
    return picked


def rule_text(rule: str, models: Sequence[str], metric: Metric, by: str | None) -> str:
    """The sentence by which a figure says how its frames were picked."""
    first = f"{metric.label} of {models[0]}"
    how = {
        "typical": f"nearest the median {first}",
        "best": f"with the best {first}",
        "worst": f"with the worst {first}",
        "differ": f"on which {listing(models[:2]).replace(', ', ' and ')} differ most in {metric.label}",
    }
    return f"Picked by the rule '{rule}': the frames {how[rule]}{f', in each stratum of {by}' * bool(by)}."


def checked_rule(rule: str, models: int) -> str:
    if (rule := choose(rule, RULES, "rule to pick frames by")) == "differ" and models < 2:
        raise InputError("The rule 'differ' compares the first two models. Name two.")
    return rule


def _distances(scores: np.ndarray, metric: Metric, rule: str) -> np.ndarray:
    """How far each frame is from what a rule asks for."""
    if rule == "differ":
        return -np.abs(scores[0] - scores[1])
    if rule == "typical":
        return np.abs(scores[0] - np.median(scores[0]))
    return scores[0] * metric.sign * (1 if rule == "worst" else -1)


def _spread(dataset: Dataset, rows: np.ndarray, count: int) -> list[int]:
    """The first rows, passing over any that shows the same moment as one before it, while others are left."""
    videos, numbers = (dataset.frames[name].to_numpy()[rows] for name in ("video", "frame"))
    is_new, is_left, chosen = np.ones(len(rows), bool), np.ones(len(rows), bool), []
    for _ in range(min(count, len(rows))):
        place = int((is_new if is_new.any() else is_left).argmax())
        chosen.append(int(rows[place]))
        is_left[place] = False
        is_new &= (videos != videos[place]) | (np.abs(numbers - numbers[place]) >= _APART)
    return chosen
