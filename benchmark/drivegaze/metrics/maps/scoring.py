"""Scoring one map from Python."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from drivegaze.common.errors import InputError, choose
from drivegaze.media.arrays import VALUES, as_map, as_points
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.metric import Need
from drivegaze.metrics.protocols import find_protocol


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
            It is resized to the truth, or to the protocol's grid.
        truth: The true density, at any scale.
        fixations: (x, y) points in pixels of the truth. Those outside it are dropped.
        baseline: The mean training map, for information gain and `sauc_density`.
        pool: (x, y) fixations of other videos, as fractions of width and height, for `sauc`.
        protocol: Whose arithmetic to use.
        values: How to read the prediction: "density", "log" or "scores".
        metrics: The metrics to compute; by default all of the protocol's that the arguments allow.

    Returns:
        The scores by name. All are None if the truth is blank, and the point metrics are None if
        no fixation lies inside the frame. Under a paper's protocol, so is any that its script leaves
        undefined, such as the NSS of a constant map under "llada".

    Raises:
        ValueError: If the prediction is no map, is not finite, or is a density with negative values.
    """
    values = choose(values, VALUES, "kind of values")
    if pool is not None:
        pool = as_points(pool, "The pool")
        if (pool > 1).any(axis=1).sum() > len(pool) / 2:
            raise InputError("The pool looks like pixels. Divide x by the width and y by the height.")
    scorer = MapScorer(
        find_protocol(protocol), None if baseline is None else as_map(baseline, "The baseline"), pool
    )
    arguments: dict[Need, object] = {"map": truth, "fixations": fixations, "baseline": baseline, "pool": pool}
    keys = _wanted(metrics, scorer, {need for need, argument in arguments.items() if argument is not None})

    if fixations is not None:
        points = as_points(fixations, "The fixations")
        fixations = np.column_stack([np.zeros(len(points)), points])
    batch = scorer.prepare(as_map(truth, "The truth")[None], fixations)
    scores = scorer.blank_sheet(1)
    if not batch.blank[0]:
        scorer.score(scores, as_map(prediction, "The prediction")[None], values, batch, 0, keys)
    by_key = dict(zip(scorer.keys, scores[0].tolist(), strict=False))
    return {key: by_key[key] if math.isfinite(by_key[key]) else None for key in keys}


def _wanted(metrics: Iterable[str] | None, scorer: MapScorer, available: set[Need]) -> list[str]:
    lacking = scorer.lacking(available)
    if metrics is None:
        return [key for key in scorer.keys if key not in lacking]
    keys = [
        choose(name, scorer.keys, "metric") for name in ([metrics] if isinstance(metrics, str) else metrics)
    ]
    if faults := [
        f"The metric '{key}' needs the argument {lacking[key]}=." for key in keys if key in lacking
    ]:
        raise InputError(*faults)
    return keys
