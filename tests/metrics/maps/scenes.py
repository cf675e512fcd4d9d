"""Seeded maps for tests and benchmarks."""

import numpy as np


def blobs(random, shape, sigma, count=4):
    """A few Gaussians near the middle, with a peak of 1. `sigma` is a share of the width."""
    y, x = (np.arange(side) for side in shape)
    total = np.zeros(shape)
    for row, column in random.normal(0.5, 0.08, (count, 2)) * shape:
        spread = sigma * shape[1]
        total += np.outer(
            np.exp(-(((y - row) / spread) ** 2) / 2), np.exp(-(((x - column) / spread) ** 2) / 2)
        )
    return total / total.max()


def eight_bit(image):
    return np.round(image / image.max() * 255).astype(np.uint8)


def fixations_from(random, truth, count):
    chosen = random.choice(truth.size, count, p=(truth / truth.sum(dtype=np.float64)).ravel())
    return np.column_stack(np.unravel_index(chosen, truth.shape)[::-1]) + random.random((count, 2))
