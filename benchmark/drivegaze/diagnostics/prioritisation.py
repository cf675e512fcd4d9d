"""How a predicted map fails: what it misses, what it adds, how wide it is, and the class that follows."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drivegaze.common.compiled import kernel, read_only, subkernel, vector_kernel, vector_subkernel
from drivegaze.common.errors import InputError, choose
from drivegaze.diagnostics.boxes import coverage
from drivegaze.diagnostics.cues import find_cues, overlap_with_cues_mended
from drivegaze.media.arrays import VALUES, as_map
from drivegaze.metrics.maps.inputs import Shape, read_values

FAILURES = ("missed cue", "distracted", "too diffuse", "too sharp")
_NONE, _MISSED_CUE, _DISTRACTED, _TOO_DIFFUSE, _TOO_SHARP = range(-1, len(FAILURES))

_MOST_CELLS = 54 * 96
_EDGE = 0.05  # of the width at either side, and of the height at top and bottom
_ATTENDED = 0.05  # of a map's peak. Where it is lower, the map does not look.
_SLIGHT = 0.15  # a smaller share of the attention is no failure
_SMALLEST_CUE = 0.08  # unless it is a whole cue that holds this much
_WIDER = 1.5  # a smaller ratio of areas is no failure


class MapDiagnosis(NamedTuple):
    """One prediction against its truth.

    Attributes:
        missed: The share of true attention that lies where the prediction does not look.
        spurious: The share of predicted attention that lies where the truth does not look.
        spread: The prediction's effective area over the truth's. Above 1 it is more diffuse.
        peak_distance: Between the two peaks, in diagonals of the picture.
        edge: The share of true attention in the outer 5% of the picture.
        failure: One of `FAILURES`, or None for a good prediction.
    """

    missed: float
    spurious: float
    spread: float
    peak_distance: float
    edge: float
    failure: str | None


FIGURES = MapDiagnosis._fields[:4]


def diagnose_map(prediction: ArrayLike, truth: ArrayLike, *, values: str = "density") -> MapDiagnosis:
    """Say how one predicted map differs from the truth. The arguments are read as `score_map` reads them.

    Raises:
        ValueError: If either is no map, or the truth is blank.
    """
    true_map = as_map(truth, "The truth")
    true = true_densities(true_map[None])
    if true_map.min() == true_map.max():
        raise InputError("The truth is blank, so there is nothing for a prediction to miss.")
    given, values = as_map(prediction, "The prediction")[None], choose(values, VALUES, "kind of values")
    [[*figures, code]] = compare_densities(densities(given, true_map.shape, values), true).tolist()
    failure = None if code == _NONE else FAILURES[int(code)]
    return MapDiagnosis._make([*figures, float(edge_shares(true)[0]), failure])


def densities(maps: np.ndarray, shape: Shape, values: str, subject: str = "The prediction") -> np.ndarray:
    """A stack read at the truth's `shape` as scoring reads it, then shrunk and scaled to sum to 1.

    A blank map becomes uniform.
    """
    block = math.ceil(math.sqrt(shape[0] * shape[1] / _MOST_CELLS))
    read = read_only(read_values(maps, shape, values, subject))
    return _shrunk(read, math.ceil(shape[0] / block), math.ceil(shape[1] / block))


def true_densities(maps: np.ndarray) -> np.ndarray:
    return densities(maps, (maps.shape[1], maps.shape[2]), "density", "The truth")


def edge_shares(true: np.ndarray) -> np.ndarray:
    return np.einsum("fyx,yx->f", true, _edge_band(true.shape[1:])).clip(0, 1)


@lru_cache(maxsize=8)
def _edge_band(shape: Shape) -> np.ndarray:
    return (1 - coverage((_EDGE, _EDGE, 1 - _EDGE, 1 - _EDGE), shape)).astype(np.float32)


@vector_kernel
def _shrunk(maps: np.ndarray, height: int, width: int) -> np.ndarray:
    """Means of blocks, which unlike a filter widen no blob, and cost far less."""
    count, rows, columns = maps.shape
    shrunk = np.empty((count, height, width), np.float32)
    line, means = np.empty(columns), np.empty((height, width))
    starts = np.arange(width + 1) * columns // width
    for frame in range(count):
        for y in range(height):
            top, bottom = y * rows // height, (y + 1) * rows // height
            line[:] = 0
            for row in range(top, bottom):
                for column in range(columns):
                    line[column] += maps[frame, row, column]
            for x in range(width):
                total = 0.0
                for column in range(starts[x], starts[x + 1]):
                    total += line[np.uint64(column)]
                means[y, x] = total / ((bottom - top) * (starts[x + 1] - starts[x]))
        total = means.sum()
        for y in range(height):
            for x in range(width):
                shrunk[frame, y, x] = means[y, x] / total if total else 1 / means.size
    return shrunk


@kernel
def compare_densities(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """A row per true map: the `FIGURES`, then an index into `FAILURES` or -1. One map may predict all."""
    rows, (height, width) = np.empty((len(true), 5)), true.shape[1:]
    for frame in range(len(true)):
        theirs = true[frame]
        if frame < len(predicted):
            ours = predicted[frame]
            our_cues = find_cues(ours)
            our_peak, our_y, our_x = _peak(ours)
        their_peak, their_y, their_x = _peak(theirs)
        overlap, missed, spurious, spread = _shares(ours.ravel(), theirs.ravel(), our_peak, their_peak)
        row = rows[frame]
        row[0], row[1], row[2] = missed, spurious, spread
        row[3] = math.hypot(our_y - their_y, our_x - their_x) / math.hypot(height, width)
        row[4] = _failure(ours, our_cues, theirs, overlap, missed, spurious, spread)
    return rows


@subkernel
def _peak(image: np.ndarray) -> tuple[float, float, float]:
    """The highest value, and the middle of the cells that have it."""
    highest, cells, down, across = 0.0, 1, 0, 0
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            if image[y, x] >= highest:
                if image[y, x] > highest:
                    highest, cells, down, across = image[y, x], 0, 0, 0
                cells, down, across = cells + 1, down + y, across + x
    return highest, down / cells, across / cells


@vector_subkernel
def _shares(
    predicted: np.ndarray, true: np.ndarray, predicted_peak: float, true_peak: float
) -> tuple[float, float, float, float]:
    overlap = missed = spurious = predicted_squares = true_squares = 0.0
    for i in range(true.size):
        ours, theirs = 1.0 * predicted[i], 1.0 * true[i]  # in float64, where tails do not underflow
        shared = min(ours, theirs)
        overlap += shared
        missed += (theirs - shared) * (ours < _ATTENDED * predicted_peak)
        spurious += (ours - shared) * (theirs < _ATTENDED * true_peak)
        predicted_squares += ours * ours
        true_squares += theirs * theirs
    # A density's effective area is 1 / sum(p²), which a faint floor barely moves.
    return overlap, min(missed, 1.0), min(spurious, 1.0), true_squares / predicted_squares


@subkernel
def _failure(
    predicted: np.ndarray,
    cues: np.ndarray,
    true: np.ndarray,
    overlap: float,
    missed: float,
    spurious: float,
    spread: float,
) -> int:
    """The figures alone cannot tell a lost cue from a narrow map, as both miss much and cover less area."""
    if overlap >= 1 - _SLIGHT and max(missed, spurious) < _SMALLEST_CUE:
        return _NONE
    looks_elsewhere = min(missed, spurious) > 0.5
    if looks_elsewhere and overlap < _SLIGHT:
        return _MISSED_CUE
    fewer_cues = overlap_with_cues_mended(true, find_cues(true), predicted)
    no_distractions = overlap_with_cues_mended(predicted, cues, true)
    # The overlap is about the product of what the cues' weights leave and what their shapes leave.
    shapes = max(fewer_cues, no_distractions)
    if overlap / shapes < shapes:
        if abs(fewer_cues - no_distractions) < (shapes - overlap) / 2:  # the same cues, at other weights
            return _MISSED_CUE if missed >= spurious else _DISTRACTED
        return _MISSED_CUE if fewer_cues > no_distractions else _DISTRACTED
    if looks_elsewhere:
        return _MISSED_CUE
    if spread >= _WIDER and spurious >= missed:
        return _TOO_DIFFUSE
    if spread <= 1 / _WIDER and missed >= spurious:
        return _TOO_SHARP
    if missed >= _SLIGHT:  # it is beside the cue
        return _MISSED_CUE
    if spurious >= _SLIGHT:  # on cues of its own, or in a haze
        return _DISTRACTED if no_distractions - overlap >= _SMALLEST_CUE or spread < 1 else _TOO_DIFFUSE
    return _NONE
