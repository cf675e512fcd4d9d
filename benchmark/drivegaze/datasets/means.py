"""What is learnt from a training split: mean maps, and the baseline and pool of the metrics."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.files import cached
from drivegaze.datasets.base import Dataset, evenly_spaced
from drivegaze.datasets.fingerprint import maps_digest
from drivegaze.datasets.reading import Block
from drivegaze.digests import digest
from drivegaze.metrics.maps.resize import resize

MOST_MAPS = 5_000
MOST_POOL_POINTS = 10_000
UNIFORM_SHARE = 0.001
"""How much of the uniform map `above_zero` mixes in."""


class Means(NamedTuple):
    maps: np.ndarray  # one per group, each summing to 1; zeros for a group with no truth
    counts: np.ndarray  # the maps in each mean
    pool: np.ndarray  # a draw of their fixations, as (x, y) in fractions of the frame


class Reference(NamedTuple):
    """What information gain and shuffled AUC measure against."""

    baseline: np.ndarray
    pool: np.ndarray | None
    digest: str


def reference_of(training: Dataset) -> Reference:
    """The mean training map with a little uniform mixed in, and a pool of training fixations."""
    means = mean_maps(training, [np.arange(len(training.frames))])
    if not means.counts[0]:
        raise InputError(f"Every training map of {training.name} is blank, so there is no baseline.")
    pool = means.pool if len(means.pool) else None
    identity = digest(maps_digest(training), MOST_MAPS, MOST_POOL_POINTS, UNIFORM_SHARE)
    return Reference(above_zero(means.maps[0]), pool, identity)


def above_zero(density: np.ndarray) -> np.ndarray:
    """Mix a little of the uniform map into a density, so that no pixel is zero."""
    return (1 - UNIFORM_SHARE) * density + UNIFORM_SHARE / density.size


def mean_maps(dataset: Dataset, groups: Sequence[np.ndarray], most: int = MOST_MAPS) -> Means:
    """For each group of rows of `dataset.frames`, the mean of at most `most` evenly spaced true maps.

    Every map counts alike, at the size of the first. All groups are read in one pass, and cached.
    """
    members = np.zeros((len(groups), len(dataset.frames)), bool)
    for member, rows in zip(members, groups, strict=True):
        member[rows[evenly_spaced(len(rows), most)]] = True

    def write(path: Path) -> None:
        np.savez(path, **_average(dataset, members)._asdict())

    def read(path: Path) -> Means:
        with np.load(path) as arrays:
            return Means(**arrays)

    return cached(
        f"means/1-{digest(maps_digest(dataset), members.shape, np.packbits(members).tobytes())}.npz",
        write,
        read,
    )


def _average(dataset: Dataset, members: np.ndarray) -> Means:
    shape = dataset.map_shape(dataset.videos[0])

    def densities_and_points(block: Block) -> tuple[list[np.ndarray | None], np.ndarray]:
        maps, fixations, _ = block.truth()
        densities = [_density(image, shape) if image.min() < image.max() else None for image in maps]
        if fixations is None:
            return densities, np.empty((0, 2))
        return densities, (np.floor(fixations[:, 1:]) + 0.5) / maps.shape[:0:-1]

    sums, counts = np.zeros((len(members), *shape)), np.zeros(len(members), np.int64)
    wanted, points = members.max(axis=0), []
    groups_of = iter(members.T[wanted])
    chosen = dataset.keeping(dataset.frames[wanted], "the maps to average")
    title = f"Averaging the maps of the {dataset.split} split"
    for densities, fixations in chosen.map_blocks(densities_and_points, title):
        points.append(fixations)
        for density, groups in zip(densities, groups_of, strict=False):
            for group in () if density is None else np.flatnonzero(groups):
                sums[group] += density
                counts[group] += 1
    pool = np.concatenate(points)
    pool = pool[((pool > 0) & (pool < 1)).all(axis=1)]
    # The legacy generator, because its stream is frozen across NumPy versions.
    drawn = np.random.RandomState(0).permutation(len(pool))[:MOST_POOL_POINTS]
    return Means(sums / counts.clip(1)[:, None, None], counts, pool[drawn])


def _density(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    sized = image if image.shape == shape else resize(image, shape)
    return sized / sized.sum(dtype=np.float64)
