"""Choosing the kernel for each prediction, and `score_map`."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from drivegaze.errors import InputError, choose
from drivegaze.media.arrays import VALUES, as_map, as_points
from drivegaze.metrics.catalog import MAP_KEYS, MAP_METRICS, Need
from drivegaze.metrics.maps.eight_bit import score_eight_bit
from drivegaze.metrics.maps.floats import FixedMap, score_changing, score_fixed, tabulate
from drivegaze.metrics.maps.inputs import read_values
from drivegaze.metrics.maps.truth import TruthBatch, chance_at
from drivegaze.metrics.protocols import find_protocol

_WITHOUT_RANKS = {"kld", "cc", "sim", "zero_mass", "nss_density", "ig_density"}
_KEY_TYPES = {np.dtype(np.float32): np.int32, np.dtype(np.float64): np.int64}
_INFINITE_KEYS = {dtype: int(np.array(np.inf, dtype).view(key)) for dtype, key in _KEY_TYPES.items()}


def score_map(
    prediction: ArrayLike,
    truth: ArrayLike,
    *,
    fixations: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    pool: ArrayLike | None = None,
    protocol: str = "default",
    values: str = "density",
    metrics: Iterable[str] | None = None,
) -> dict[str, float | None]:
    """Score one predicted map against the truth.

    Args:
        prediction: An array or CPU tensor that is (height, width) once axes of length 1 are dropped.
            It is resized to the truth.
        truth: The true density, at any scale.
        fixations: (x, y) points in pixels of the truth. Those outside it are dropped.
        baseline: The mean training map, for information gain and `sauc_density`.
        pool: (x, y) fixations of other videos, as fractions of width and height, for `sauc`.
        protocol: Whose arithmetic to use.
        values: How to read the prediction: "density", "log" or "scores".
        metrics: The metrics to compute; by default all that the arguments allow.

    Returns:
        The scores by name. All are None if the truth is blank, and the point metrics are None if
        no fixation lies inside the frame.

    Raises:
        ValueError: If the prediction is no map, is not finite, or is a density with negative values.
    """
    find_protocol(protocol)
    values = choose(values, VALUES, "kind of values")
    arguments: dict[Need, object] = {"map": truth, "fixations": fixations, "baseline": baseline, "pool": pool}
    keys = _wanted(metrics, {need for need, argument in arguments.items() if argument is not None})

    true_map = as_map(truth, "The truth")
    if pool is not None:
        pool = as_points(pool, "The pool")
        if (pool > 1).any(axis=1).sum() > len(pool) / 2:
            raise InputError("The pool looks like pixels. Divide x by the width and y by the height.")
    chance = chance_at(true_map.shape, None if baseline is None else as_map(baseline, "The baseline"), pool)
    if fixations is not None:
        fixations = np.insert(as_points(fixations, "The fixations"), 0, 0, axis=1)
    batch = TruthBatch(true_map[None], fixations, chance)

    scores = np.full(len(MAP_KEYS), np.nan)
    if not batch.blank[0]:
        image = as_map(prediction, "The prediction")
        score_frame(scores, image, values, batch, 0, with_ranks=not _WITHOUT_RANKS.issuperset(keys))
    by_key = dict(zip(MAP_KEYS, scores.tolist(), strict=True))
    return {key: None if np.isnan(by_key[key]) else by_key[key] for key in keys}


def allowed_metrics(available: set[Need]) -> list[str]:
    return [metric.key for metric in MAP_METRICS if available.issuperset(metric.needs)]


def _wanted(metrics: Iterable[str] | None, available: set[Need]) -> list[str]:
    allowed = allowed_metrics(available)
    if metrics is None:
        return allowed
    keys = [choose(name, MAP_KEYS, "metric") for name in ([metrics] if isinstance(metrics, str) else metrics)]
    if faults := [
        f"The metric '{metric.key}' needs the argument {need}=."
        for metric in MAP_METRICS
        for need in metric.needs
        if metric.key in keys and need not in available
    ]:
        raise InputError(*faults)
    return keys


def score_frame(
    out: np.ndarray, image: np.ndarray, values: str, truth: TruthBatch, frame: int, with_ranks: bool = True
) -> None:
    """Fill `out` with the scores of `image` against one frame of the batch, which must not be blank."""
    if image.dtype == truth.flat.dtype == np.uint8 and image.shape == truth.shape and values != "log":
        baseline_log = truth.baseline_log[frame]
        score_eight_bit(
            out, image.ravel(), truth.flat[frame], baseline_log, frame, truth.fixated, truth.chance
        )
    else:
        keyed = _keyed(image, values, truth)
        score_changing(out, *keyed, frame, truth.support, truth.fixated, truth.chance, with_ranks)


def prepare_fixed(image: np.ndarray, values: str, truth: TruthBatch) -> FixedMap:
    """Tabulate a map that many frames share. It serves every batch of the same size and dataset."""
    return tabulate(*_keyed(image, values, truth), truth.chance)


def score_frames_fixed(out: np.ndarray, frames: np.ndarray, fixed: FixedMap, truth: TruthBatch) -> None:
    score_fixed(out, frames, fixed, truth.support, truth.fixated, truth.chance)


def _keyed(image: np.ndarray, values: str, truth: TruthBatch) -> tuple[np.ndarray, np.ndarray, int, int]:
    """Flat non-negative floats at the truth's size, their bits, and the lowest and highest of those."""
    if image.dtype.kind == "f" and image.shape == truth.shape and values != "log":
        flat, keys, lowest, highest = _with_keys(image)
        # The usual case needs no other check: negative numbers, NaN and infinity all show in the bits.
        if lowest >= 0 and highest < _INFINITE_KEYS[flat.dtype] and _is_moderate(flat.dtype, highest):
            return flat, keys, lowest, highest
    image = read_values(image, truth.shape, values, "The prediction")
    keyed = _with_keys(image if image.dtype.kind == "f" else image.astype(np.float32))
    return keyed if keyed[2] >= 0 else _with_keys(np.abs(image))  # minus zero has its sign bit set


def _with_keys(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, int]:
    flat = image.ravel()
    keys = flat.view(_KEY_TYPES[flat.dtype])
    return flat, keys, int(keys.min()), int(keys.max())


def _is_moderate(dtype: np.dtype, highest_key: int) -> bool:
    return dtype == np.float32 or abs((highest_key >> 52) - 1023) < 300
