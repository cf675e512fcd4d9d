"""Untrained weights that follow from a seed alone, the same on every machine and in every framework.

They exercise a network where its real weights are out of reach. Their scores mean nothing.
"""

import math
import re
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from drivegaze_baselines.gaze.catalog import build_network
from drivegaze_baselines.gaze.checkpoints.layouts import layout_of
from drivegaze_baselines.gaze.checkpoints.loading import fill, our_keys
from drivegaze_baselines.gaze.networks.base import GazeNetwork

Range = tuple[float, float]

# The ranges keep every layer's signal alive and no output saturated. The first pattern found in the
# authors' key applies.
RANGES: dict[str, Range] = {
    r"sigma$": (2, 9),
    r"center_bias_weight$|^prior$": (0.5, 1.5),
    r"^eltwiseproduct": (-0.5, 0.5),
    r"(convolution2d_15|/convolution2d_\d|refine_conv4|final_conv)(_b|\.bias)$": (1.5, 2),
    r"map_encoder\.convs\.3\.bias": (0.5, 1),
    r"time_distributed_1/kernel": (6, 10),
    r"relative_position_bias_table": (-2, 2),
    r"embedding\.weight": (-20, 20),
    r"\.dense\.\d\.weight": (-0.03162, 0.03162),
    r"_se_expand\.bias": (-1.5, 1.5),
    r"running_var$": (0.02, 0.06),
    r"(layernorm\w+|\.norm[12]?|^norm\.\d)\.weight$": (0.7, 1.3),
}
BATCH_NORM_SCALE: Range = (0.152, 0.228)
RESIDUAL_SCALE: Range = (0.056, 0.084)  # the last batch norm of a residual branch
SHIFT: Range = (-0.1, 0.1)

# Any other kernel is He-uniform, with its variance multiplied by:
VARIANCES = {
    r"^convolution2d_1_W|readout_conv1/": 1 / 3600,  # these see pixel values up to 255
    r"pre_final_conv": 0.1,
    r"_se_": 0.15,
    r"convolution2d_15|/convolution2d_|refine_conv4|final_conv": 0.25,
    r"\.layers\.|\.downsamples\.|out_proj": 0.5,
    r"fixation_selection_networks\.\d+\.conv2": 8,
}
SCOUT_DECODER_VARIANCE = 0.75


def uniform(name: str, shape: Sequence[int], seed: int = 0) -> NDArray[np.float64]:
    """Numbers in [0, 1) that depend only on the arguments. NumPy guarantees this generator's stream."""
    return np.random.RandomState(zlib.crc32(f"{seed}:{name}".encode())).random_sample(tuple(shape))


def seeded_tensor(key: str, shape: Sequence[int], low: float, high: float, seed: int = 0) -> Tensor:
    values = uniform(key, shape, seed)
    values *= high - low
    values += low
    return torch.from_numpy(np.asarray(values, np.float32))


def seeded_ranges(network: GazeNetwork) -> dict[str, tuple[tuple[int, ...], Range]]:
    """The shape and range of each tensor, under the authors' keys."""
    layout, state = layout_of(network), network.state_dict()

    def value_range(ours: str, theirs: str) -> Range:
        if ours.endswith(".weight") and ours.removesuffix("weight") + "running_var" in state:
            return RESIDUAL_SCALE if re.search(r"\.(bn3|_bn2)\.", theirs) else BATCH_NORM_SCALE
        for pattern, fixed in RANGES.items():
            if re.search(pattern, theirs):
                return fixed
        if state[ours].ndim == 1:
            return SHIFT
        variance = next((value for pattern, value in VARIANCES.items() if re.search(pattern, theirs)), 1.0)
        if network.name.startswith("scout") and ours.startswith("decoder"):
            variance = SCOUT_DECODER_VARIANCE
        bound = float(f"{math.sqrt(6 * variance / state[ours][0].numel()):.4g}")  # as in the parity cases
        return -bound, bound

    keys = our_keys(state, layout)
    return {
        theirs: (layout.their_shape(state[ours]), value_range(ours, theirs)) for theirs, ours in keys.items()
    }


def seeded_network(name: str, /, seed: int = 0, **options: Any) -> GazeNetwork:
    """The network `name` with seeded weights, in evaluation mode. `options` are `build_network`'s."""
    network = build_network(name, **options)
    state = {
        key: seeded_tensor(key, shape, *span, seed) for key, (shape, span) in seeded_ranges(network).items()
    }
    fill(network, state, layout_of(network), f"seed {seed}")
    return network.eval()
