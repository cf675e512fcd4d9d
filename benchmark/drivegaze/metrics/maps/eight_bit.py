"""Scoring an 8-bit map against 8-bit truth: one pass counts their pairs of levels, and all else follows."""

import numpy as np

from drivegaze.common.compiled import kernel, log, subkernel, trailing_zeros, vector_subkernel
from drivegaze.metrics.maps.bins import BELOW, TIED, add_by_bin
from drivegaze.metrics.maps.definitions import EPSILON
from drivegaze.metrics.maps.formulas import (
    AUC_DENSITY,
    SAUC_DENSITY,
    Moments,
    Sums,
    counted_moments,
    score_density,
)
from drivegaze.metrics.maps.points import count_below_levels, rank_in_pool, score_points
from drivegaze.metrics.maps.stretches import LONGEST_STRETCH
from drivegaze.metrics.maps.truth import Chance, Fixated, points_of

_LEVELS = 256
_VALUES = np.arange(_LEVELS, dtype=np.float64)
_LANES = 8
_SAMPLE_STEP = 173
_BYTES_TO_BITS = np.uint64(0x0102040810204080)  # moves the low bit of each byte into the top byte


@kernel
def score_eight_bit(
    out: np.ndarray,
    image: np.ndarray,
    truth: np.ndarray,
    baseline_kld: float,
    frame: int,
    fixated: Fixated,
    chance: Chance,
) -> None:
    pairs = _count_pairs(image, truth)
    counts, level_mass, true_counts = _marginals(pairs)
    shape, true = counted_moments(_VALUES, counts), counted_moments(_VALUES, true_counts)
    score_density(out, _sums(pairs, level_mass, shape, true_counts, true), shape, true, baseline_kld)
    out[AUC_DENSITY] = _auc(level_mass, counts) / image.size
    out[SAUC_DENSITY] = _auc(level_mass, _baseline_by_level(image, chance.baseline))

    points = points_of(fixated, frame)
    if points.size:
        below, below_level = np.zeros(_LEVELS), count_below_levels(_VALUES, counts, shape)
        for level in range(1, _LEVELS):
            below[level] = below[level - 1] + counts[level - 1]
        standings = np.empty((points.size, 2))
        for i, pixel in enumerate(points):
            standings[i, BELOW], standings[i, TIED] = below[image[pixel]], counts[image[pixel]]
        score_points(
            out, image, frame, standings, rank_in_pool(image, points, chance), below_level, shape, fixated
        )


@subkernel
def _count_pairs(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Count each (true level, predicted level): a run at a time, or in noise a pixel at a time."""
    pairs, codes = np.zeros(_LEVELS * _LEVELS, np.int32), np.zeros(LONGEST_STRETCH + 1, np.uint16)
    ends_run = np.empty(LONGEST_STRETCH, np.uint8)
    for first in range(0, image.size, LONGEST_STRETCH):
        size, changes = min(image.size - first, LONGEST_STRETCH), 0
        for i in range(size):
            codes[i] = np.uint16(truth[np.uint64(first + i)]) << 8 | image[np.uint64(first + i)]
        for i in range(0, size, _SAMPLE_STEP):
            changes += codes[i] != codes[np.uint64(i + 1)]
        if size < LONGEST_STRETCH or 2 * changes * _SAMPLE_STEP > size:
            add_by_bin(pairs, codes[:size], None)
        else:
            for i in range(size):
                ends_run[i] = codes[i] != codes[np.uint64(i + 1)]
            ends_run[-1] = 1
            _add_runs(pairs, codes, ends_run.view(np.uint64))
    return pairs


@subkernel
def _add_runs(pairs: np.ndarray, codes: np.ndarray, ends_run: np.ndarray) -> None:
    """`ends_run` has a byte for each pixel. Packed into bits, they spare a branch for each."""
    start = np.uint64(0)
    for group in range(ends_run.size // 8):
        ends = np.uint64(0)
        for word in range(8):
            eight = ends_run[np.uint64(8 * group + word)] * _BYTES_TO_BITS >> np.uint64(56)
            ends |= eight << np.uint64(8 * word)
        while ends:
            last = np.uint64(64 * group) + trailing_zeros(ends)
            pairs[codes[last]] += np.int32(last + np.uint64(1) - start)
            start, ends = last + np.uint64(1), ends & ends - np.uint64(1)


@vector_subkernel
def _marginals(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels and true probability by predicted level, and pixels by true level."""
    counts, level_mass, true_counts = np.zeros(_LEVELS), np.zeros(_LEVELS), np.empty(_LEVELS)
    total = 0.0
    for true_level in range(_LEVELS):
        row, pixels = pairs[true_level * _LEVELS :], 0.0
        for level in range(_LEVELS):
            counts[level] += row[level]
            level_mass[level] += row[level] * _VALUES[true_level]
            pixels += row[level]
        true_counts[true_level] = pixels
        total += pixels * true_level
    for level in range(_LEVELS):
        level_mass[level] /= total
    return counts, level_mass, true_counts


@vector_subkernel
def _sums(
    pairs: np.ndarray, level_mass: np.ndarray, shape: Moments, true_counts: np.ndarray, true: Moments
) -> Sums:
    """Only the overlap needs the pairs. The KLD is sum(q ln q) - sum(q ln p), a logarithm for each level."""
    divergence = overlap = height = 0.0
    for level in range(_LEVELS):
        q, p = _VALUES[level] * true.per_total, _VALUES[level] * shape.per_total
        divergence += true_counts[level] * q * log(q + 1e-300) - level_mass[level] * log(p + EPSILON)
        height += level_mass[level] * (_VALUES[level] - shape.lowest)
    for true_level in range(_LEVELS):
        row, q = pairs[true_level * _LEVELS :], true_level * true.per_total
        for level in range(_LEVELS):
            p = _VALUES[level] * shape.per_total
            overlap += row[level] * (p if p < q else q)
    return Sums(divergence, overlap, height, level_mass[int(shape.lowest)])


@subkernel
def _baseline_by_level(image: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    lanes = np.zeros(_LANES * _LEVELS)
    for i in range(baseline.size):
        lanes[np.uint64(i % _LANES * _LEVELS + image[i])] += baseline[i]
    for i in range(_LEVELS, lanes.size):
        lanes[i % _LEVELS] += lanes[i]
    return lanes[:_LEVELS]


@subkernel
def _auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    area = below = 0.0
    for level in range(_LEVELS):
        area += positives[level] * (below + negatives[level] / 2)
        below += negatives[level]
    return area
