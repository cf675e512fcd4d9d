"""Each video's score over time, as coordinates for the gallery to draw."""

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from drivegaze.diagnostics.findings import Findings

MANOEUVRES = {
    "lat": "turn or lane change",
    "latlon": "the same, changing speed",
    "acc": "accelerating",
    "dec": "decelerating",
    "stop": "stopped",
}
_STEPS = 400  # across a plot. Where a video has more frames, each point is a mean.


class TimePlot(NamedTuple):
    """Coordinates run from 0 to 1,000 across and from 0 to 100 down."""

    video: str
    first: int
    last: int
    low: float
    high: float
    means: list[float]  # of each subject
    lines: list[str]  # an SVG path for each subject
    shades: list[tuple[str, float, float]]  # a manoeuvre, its left side and its width
    marks: list[tuple[float, str]]  # where each frame of the gallery is, and its anchor


def time_plots(subjects: list[Findings], anchors: Mapping[int, str]) -> list[TimePlot]:
    """Worst video first or, with two subjects, the one that lost most. A lone frame gets no plot."""
    frames, metric, plots = subjects[0].frames, subjects[0].metric, []
    all_scores = np.array([each.frames[metric] for each in subjects], float)
    all_numbers, all_rows = frames["frame"].to_numpy(), frames.index.to_numpy()
    actions = frames["action"].to_numpy(object) if "action" in frames else np.full(len(frames), "")
    for video, places in frames.groupby("video", observed=True, sort=False).indices.items():
        places = places[np.isfinite(all_scores[:, places]).all(axis=0)]
        if len(places) < 2:
            continue
        numbers, scores, rows = all_numbers[places], all_scores[:, places], all_rows[places]
        gap = max(float(np.median(np.diff(numbers))), 1)
        across = (numbers - numbers[0] + gap / 2) / (numbers[-1] - numbers[0] + gap)
        steps = min(round((numbers[-1] - numbers[0]) / gap) + 1, _STEPS)
        filled, starts, counts = np.unique(
            (across * steps).astype(int), return_index=True, return_counts=True
        )
        means = np.add.reduceat(scores, starts, axis=1) / counts
        low, high = float(means.min()), float(means.max())
        plots.append(
            TimePlot(
                video,
                int(numbers[0]),
                int(numbers[-1]),
                low,
                high,
                scores.mean(axis=1).tolist(),
                [_path(filled, steps, 96 - 92 * (line - low) / (high - low or 1)) for line in means],
                _shades(filled, steps, actions[places[starts + counts // 2]].tolist()),
                [
                    (round(1000 * across[at], 1), anchors[rows[at]])
                    for at in np.flatnonzero(np.isin(rows, [*anchors]))
                ],
            )
        )
    sign = subjects[0].result.record.metric(metric).sign
    return sorted(plots, key=lambda plot: sign * (plot.means[-1] - sum(plot.means[:-1])))


def _path(filled: np.ndarray, steps: int, down: np.ndarray) -> str:
    """The line breaks where frames are missing. "h0" makes a lone point show."""
    follows = np.diff(filled, prepend=-3) <= 2
    points = zip(follows, (1000 * (filled + 0.5) / steps).tolist(), down.tolist(), strict=True)
    return "".join(f"L{x:.0f} {y:.1f}" if joined else f"M{x:.0f} {y:.1f}h0" for joined, x, y in points)


def _shades(filled: np.ndarray, steps: int, actions: list[str]) -> list[tuple[str, float, float]]:
    shades = []
    # Within a run of consecutive steps, a step less its position stays the same.
    for (action, _), run in groupby(enumerate(filled.tolist()), lambda at: (actions[at[0]], at[1] - at[0])):
        if action in MANOEUVRES:
            covered = [step for _, step in run]
            shades.append(
                (action, round(1000 * covered[0] / steps, 1), round(1000 * len(covered) / steps, 1))
            )
    return shades
