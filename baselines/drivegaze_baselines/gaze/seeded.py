"""Untrained weights that follow from a seed alone, the same on every machine and in every framework.

They exercise a network where its real weights are out of reach. Their scores mean nothing.
"""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from drivegaze_baselines.gaze.catalog import build_network
from drivegaze_baselines.gaze.checkpoints import load_state
from drivegaze_baselines.gaze.layouts import Range
from drivegaze_baselines.gaze.network import GazeNetwork

# The usual ranges, where a network's layout names no other. Kernels are He-uniform.
BATCH_NORM_SCALE: Range = (0.152, 0.228)
RUNNING_VARIANCE: Range = (0.02, 0.06)
SHIFT: Range = (-0.1, 0.1)


def uniform(name: str, shape: Sequence[int], seed: int = 0) -> np.ndarray:
    """Draw numbers in [0, 1) that depend only on the arguments. NumPy guarantees this generator's stream."""
    return np.random.RandomState(zlib.crc32(f"{seed}:{name}".encode())).random_sample(tuple(shape))


def seeded_tensor(key: str, shape: Sequence[int], low: float, high: float, seed: int = 0) -> Tensor:
    values = uniform(key, shape, seed)
    values *= high - low
    values += low
    return torch.from_numpy(np.asarray(values, np.float32))


def seeded_ranges(network: GazeNetwork) -> dict[str, tuple[tuple[int, ...], Range]]:
    """The shape and range of each tensor, under the authors' keys."""
    layout, state = network.layout, network.state_dict()

    def value_range(ours: str, theirs: str) -> Range:
        if named := _first_found(layout.seeded_ranges, theirs):
            return named
        if ours.endswith(".weight") and ours.removesuffix("weight") + "running_var" in state:
            return BATCH_NORM_SCALE
        if state[ours].ndim <= 1:
            return RUNNING_VARIANCE if ours.endswith("running_var") else SHIFT
        variance = _first_found(layout.seeded_variances, theirs) or 1
        bound = float(f"{math.sqrt(6 * variance / state[ours][0].numel()):.4g}")  # as in the parity cases
        return -bound, bound

    return {
        theirs: (layout.their_shape(state[ours]), value_range(ours, theirs))
        for theirs, ours in layout.required_keys(state).items()
    }


def seeded_network(name: str, /, seed: int = 0, **options: Any) -> GazeNetwork:
    """Build the network `name` with seeded weights, in evaluation mode. `options` are `build_network`'s."""
    network = build_network(name, **options)
    state = {
        key: seeded_tensor(key, shape, *span, seed) for key, (shape, span) in seeded_ranges(network).items()
    }
    load_state(network, state, network.layout, f"seed {seed}")
    return network.eval()


def _first_found(patterns: Mapping[str, Any], key: str) -> Any:
    return next((value for pattern, value in patterns.items() if re.search(pattern, key)), None)
