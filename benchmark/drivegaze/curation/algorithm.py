"""FSDAM's Algorithm 1, on the histograms of one video. Frames go by their position in it."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BeforeValidator, Field, model_validator

from drivegaze.models.cards import Strict

PAPER_RATE = 30
_LEVELS_EPSILON = 1e-8
_lower = BeforeValidator(lambda value: str(value).lower())


class Rules(Strict):
    """The paper's parameters. Lengths are in frames at 30 a second.

    Attributes:
        per_video: K, the most pairs from one video.
        spacing: r, the least distance between two anchors.
        smoothing: The width of the moving mean.
        min_frames: A video with fewer usable frames is passed over.
        histogram: "spatial" is the map on a coarse grid. "levels" counts its grey levels, as the
            authors' code does, and so cannot see a spot move.
        anchor: "peak" is the strict peak of the moving mean, as printed. That may lie after the shift,
            and a lone shift has none. "shift" is the frame before the largest step under the peak.
    """

    per_video: int = Field(default=2, ge=1)
    min_delta: int = Field(default=3, ge=1)
    max_delta: int = Field(default=18, ge=1, le=900)
    spacing: int = Field(default=25, ge=1)
    smoothing: int = Field(default=5, ge=1, le=900)
    min_frames: int = Field(default=50, ge=2)
    histogram: Annotated[Literal["spatial", "levels"], _lower] = "spatial"
    anchor: Annotated[Literal["shift", "peak"], _lower] = "shift"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min_delta > self.max_delta:
            raise ValueError("min_delta: it is over max_delta")
        if not self.smoothing % 2:
            raise ValueError("smoothing: give an odd width, so that the mean has a middle")
        return self

    def at(self, rate: float) -> Self:
        """The same durations, in frames that come `rate` times a second."""
        scale = rate / PAPER_RATE
        lengths = {
            name: max(int(getattr(self, name) * scale + 0.5), 1)
            for name in ("min_delta", "max_delta", "spacing", "min_frames")
        }
        return self.model_copy(update=lengths | {"smoothing": int(self.smoothing * scale) // 2 * 2 + 1})


class Curves(NamedTuple):
    """All that is remembered of each frame t."""

    usable: np.ndarray  # its map is not blank
    runs: np.ndarray  # equal for frames with no gap and no blank map between them
    steps: np.ndarray  # KL(h_t || h_t-1), or 0 at the start of a run
    deltas: np.ndarray  # the delta with the largest KL(h_t+delta || h_t), or 0 if there is no room for one
    divergences: np.ndarray  # that KL


def measure(
    blocks: Iterable[np.ndarray],
    after_gap: np.ndarray,
    rules: Rules,
    watch: Callable[[Curves], object] | None = None,
) -> Curves:
    """Lines 4-6, and 12-15 for every frame, holding only the histograms that are still needed.

    `blocks` have a histogram in each row, all zeros for a blank map. After each block, `watch` is shown
    the curves of the frames so far.
    """
    count = len(after_gap)
    usable, runs, deltas = np.zeros(count, bool), np.zeros(count, int), np.zeros(count, int)
    steps, divergences = np.zeros(count), np.zeros(count)
    curves, held, stop = Curves(usable, runs, steps, deltas, divergences), np.empty(0), 0
    for block in blocks:
        start, stop = stop, stop + len(block)
        usable[start:stop] = block.any(axis=1)
        new = np.arange(start, stop)
        runs[new] = runs[start - 1] + np.cumsum(after_gap[new] | ~usable[new] | ~usable[new - 1])
        logs = np.log(block + _LEVELS_EPSILON * (rules.histogram == "levels") + ~usable[new, None])
        held = np.concatenate([held[-rules.max_delta :], logs]) if start else logs
        for delta in sorted({1, *range(rules.min_delta, rules.max_delta + 1)}):
            later = new[new >= delta]
            if not (size := len(later)):
                continue
            kl = np.einsum("ij,ij->i", block[-size:], logs[-size:] - held[-size - delta : -delta])
            joined, anchors = runs[later] == runs[later - delta], later - delta
            if delta == 1:
                steps[later] = np.where(joined, kl, 0)
            if delta >= rules.min_delta:
                better = joined & ((kl > divergences[anchors]) | (deltas[anchors] == 0))
                deltas[anchors[better]], divergences[anchors[better]] = delta, kl[better]
        if watch:
            watch(Curves(*(curve[:stop] for curve in curves)))
    return curves


def moving_mean(steps: np.ndarray, width: int) -> np.ndarray:
    """Line 7, with zeros beyond the ends."""
    return sliding_window_view(np.pad(steps, width // 2), width).mean(axis=1)


def find_anchors(curves: Curves, rules: Rules) -> list[int]:
    """Lines 7-9, highest peak first."""
    bounds = [0, *(np.flatnonzero(np.diff(curves.runs)) + 1).tolist(), len(curves.runs)]
    peaks = [
        (-height, start + position)
        for start, stop in pairwise(bounds)
        if stop - start > 1
        for position, height in _peaks(curves.steps[start + 1 : stop], rules)
    ]
    kept: list[int] = []
    anchors = []
    for _, anchor in sorted(peaks):
        place = bisect(kept, anchor)
        if all(abs(anchor - other) >= rules.spacing for other in kept[max(place - 1, 0) : place + 1]):
            kept.insert(place, anchor)
            anchors.append(anchor)
    return anchors


def best_anchors(curves: Curves, rules: Rules) -> list[int]:
    """Lines 18 and 19, in time order. Line 9 has already spaced them."""
    anchors = [t for t in find_anchors(curves, rules) if curves.divergences[t] > 0]
    return sorted(sorted(anchors, key=lambda t: (-curves.divergences[t], t))[: rules.per_video])


def likely_frames(so_far: Curves, rules: Rules) -> set[int]:
    """Those that may end up in a pair: the last few, and the best pairs yet, with one to spare."""
    anchors = best_anchors(so_far, rules.model_copy(update={"per_video": rules.per_video + 1}))
    count = len(so_far.runs)
    return {*range(count - rules.max_delta, count), *anchors, *(t + int(so_far.deltas[t]) for t in anchors)}


def _peaks(steps: np.ndarray, rules: Rules) -> Iterator[tuple[int, float]]:
    """The anchor and height of each peak of a run, where `steps[i]` leads from frame i to frame i + 1."""
    mean = moving_mean(steps, rules.smoothing)
    if rules.anchor == "peak":
        strict = np.flatnonzero((mean[1:-1] > mean[:-2]) & (mean[1:-1] > mean[2:])) + 1
        return zip((strict + 1).tolist(), mean[strict].tolist(), strict=True)
    around = np.pad(mean, 1)
    tops = np.flatnonzero((mean > around[:-2]) & (mean >= around[2:]))
    reach = rules.smoothing // 2
    under = sliding_window_view(np.pad(steps, reach, constant_values=-np.inf), rules.smoothing)[tops]
    return zip((tops - reach + under.argmax(axis=1)).tolist(), mean[tops].tolist(), strict=True)
