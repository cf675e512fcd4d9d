"""Scoring an 8-bit map against 8-bit truth: one pass counts their pairs of levels, and all else follows."""

import numpy as np

from drivegaze.common.compiled import kernel, log, subkernel, vector_subkernel
from drivegaze.metrics.maps.bins import BELOW, TIED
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
from drivegaze.metrics.maps.truth import Chance, Fixated, points_of

_LEVELS = 256
_VALUES = np.arange(_LEVELS, dtype=np.float64)
_LANES = 8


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
    """Count each (true level, predicted level), reading eight pixels at a time."""
    pairs = np.zeros(_LEVELS * _LEVELS, np.int32)
    # Neighbours share levels, so one counter would make each increment wait for the last.
    off_truth = np.zeros(_LANES * _LEVELS, np.int32)
    whole = image.size // _LANES * _LANES
    words, true_words = image[:whole].view(np.uint64), truth[:whole].view(np.uint64)
    byte, every_byte = np.uint64(255), np.uint64(0x0101010101010101)
    empty_words = 0
    for i in range(words.size):
        word, true_word = words[i], true_words[i]
        if not word | true_word:
            empty_words += 1
        elif word == (word & byte) * every_byte and true_word == (true_word & byte) * every_byte:
            pairs[(true_word & byte) << np.uint64(8) | word & byte] += _LANES
        elif not true_word:
            for lane in range(_LANES):
                off_truth[np.uint64(lane * _LEVELS) + (word >> np.uint64(8 * lane) & byte)] += 1
        else:
            for lane in range(_LANES):
                shift = np.uint64(8 * lane)
                pairs[(true_word >> shift & byte) << np.uint64(8) | word >> shift & byte] += 1
    pairs[0] += empty_words * _LANES
    for i in range(off_truth.size):
        pairs[i % _LEVELS] += off_truth[i]
    for i in range(whole, image.size):
        pairs[np.int64(truth[i]) * _LEVELS + image[i]] += 1
    return pairs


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
