"""Each video's score over time, as coordinates for the gallery to draw."""

from collections.abc import Collection
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from drivegaze.diagnostics.findings import Findings
from drivegaze.diagnostics.terms import MANOEUVRES

_STEPS = 400  # across a plot. Where a video has more frames, each point is the worst of its frames.


class Mark(NamedTuple):
    """A frame of the gallery, on the line of the last subject."""

    row: int
    frame: int
    score: float
    across: float
    down: float


class TimePlot(NamedTuple):
    """One video's plot. Coordinates are percentages, across and down."""

    video: str
    means: list[float]  # of each subject
    lines: list[str]  # an SVG path for each subject, in tenths of those coordinates
    shades: list[tuple[str, float, float]]  # a manoeuvre, its left side and its width
    frame_ticks: list[tuple[float, str]]  # each is a coordinate and its label
    score_ticks: list[tuple[float, str]]
    marks: list[Mark]


def time_plots(subjects: list[Findings], marked: Collection[int], most: int) -> list[TimePlot]:
    """Plot the `most` worst videos or, with two subjects, those that lost most. A lone frame gets no plot."""
    frames, metric = subjects[0].frames, subjects[0].metric
    sign, scores = (
        subjects[0].result.record.metric(metric).sign,
        np.array([each.frames[metric] for each in subjects], float),
    )
    is_scored = np.isfinite(scores).all(axis=0)
    videos = {
        video: scored
        for video, places in frames.groupby("video", observed=True, sort=False).indices.items()
        if len(scored := places[is_scored[places]]) > 1
    }
    worth = sign * (scores[-1] - scores[:-1].sum(axis=0))
    numbers, rows = frames["frame"].to_numpy(), frames.index.to_numpy()
    actions = frames["action"].to_numpy(object) if "action" in frames else np.full(len(frames), "")
    is_marked = np.isin(rows, list(marked))
    return [
        _plot(video, numbers[at], scores[:, at], sign, actions[at], np.where(is_marked[at], rows[at], -1))
        for video, at in sorted(videos.items(), key=lambda item: worth[item[1]].mean())[:most]
    ]


def _plot(
    video: str, numbers: np.ndarray, scores: np.ndarray, sign: int, actions: np.ndarray, marked: np.ndarray
) -> TimePlot:
    """`marked` holds the row of each frame that gets a mark, and otherwise -1."""
    gap = max(float(np.median(np.diff(numbers))), 1)
    first, last = numbers[0] - gap / 2, numbers[-1] + gap / 2
    steps, across = min(round((last - first) / gap), _STEPS), (numbers - first) / (last - first)
    filled, starts, counts = np.unique((across * steps).astype(int), return_index=True, return_counts=True)
    worst = sign * np.minimum.reduceat(sign * scores, starts, axis=1)
    drawn = np.append(worst, scores[-1, marked >= 0])
    low, high = drawn.min(), drawn.max()

    def down(values: Any) -> Any:
        return 94 - 86 * (values - low) / (high - low or 1)

    return TimePlot(
        video,
        scores.mean(axis=1).tolist(),
        [_path(filled, steps, down(line)) for line in worst],
        _shades(filled, steps, actions[starts + counts // 2].tolist()),
        [
            (100 * (tick - first) / (last - first), f"{tick:,.0f}")
            for tick in _ticks(numbers[0], numbers[-1], 5, True)
        ],
        [(float(down(tick)), f"{tick:z.4g}") for tick in _ticks(low, high, 4, False)],
        [
            Mark(int(marked[at]), int(numbers[at]), scores[-1, at], 100 * across[at], down(scores[-1, at]))
            for at in np.flatnonzero(marked >= 0)
        ],
    )


def _ticks(low: float, high: float, most: int, whole: bool) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator  # slow to import

    if high - low < 1e-9:
        return np.array([low])
    ticks = np.asarray(MaxNLocator(most, integer=whole, steps=[1, 2, 5, 10]).tick_values(low, high))
    return ticks[(low <= ticks) & (ticks <= high)]


def _path(filled: np.ndarray, steps: int, down: np.ndarray) -> str:
    """The line breaks where frames are missing. "h0" makes a lone point show."""
    follows = np.diff(filled, prepend=-3) <= 2
    points = zip(follows, (1000 * (filled + 0.5) / steps).tolist(), (10 * down).tolist(), strict=True)
    return "".join(f"L{x:.0f} {y:.0f}" if joined else f"M{x:.0f} {y:.0f}h0" for joined, x, y in points)


def _shades(filled: np.ndarray, steps: int, actions: list[str]) -> list[tuple[str, float, float]]:
    shades = []
    # Within a run of consecutive steps, a step less its position stays the same.
    for (action, _), run in groupby(enumerate(filled.tolist()), lambda at: (actions[at[0]], at[1] - at[0])):
        if action in MANOEUVRES:
            covered = [step for _, step in run]
            shades.append((action, round(100 * covered[0] / steps, 2), round(100 * len(covered) / steps, 2)))
    return shades
