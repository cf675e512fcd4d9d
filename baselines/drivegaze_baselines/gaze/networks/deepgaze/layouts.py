"""The layouts of DeepGaze's checkpoints."""

import re

from drivegaze_baselines.gaze.layouts import CheckpointLayout, Range, Rename, by_position


def _deepgaze_head(key: re.Match[str]) -> str:
    head, position, tensor = key[1], int(key[2]), key[3]
    network, unit = divmod(position // 3, 3)
    layer = "layernorm" if position % 3 == 0 and position < 15 else "bias" if tensor == "bias" else "conv"
    # The second network's first unit was written to take several inputs.
    part = f".{layer}_part0" if (network, unit) == (1, 0) and layer != "bias" else ""
    return f"{('saliency', 'fixation_selection')[network]}_networks.{head}.{layer}{unit}{part}.{tensor}"


def _efficientnet_block(key: re.Match[str]) -> str:
    stage, block, unit, layer = int(key[1]), int(key[2]), int(key[3]), key[4]
    if stage == 1:  # its blocks do not expand
        unit += 1
    names = {
        "0": ("_expand_conv", "_depthwise_conv", "", "_project_conv")[unit],
        "1": ("_bn0", "_bn1", "", "_bn2")[unit],
        "fc1": "_se_reduce",
        "fc2": "_se_expand",
    }
    return f"_blocks.{sum((3, 5, 5, 7, 7, 9)[: stage - 1]) + block}.{names[layer]}"


_EFFICIENTNET = r"(?<=^members\.1\.backbone\.layers\.)"
_SHARED_RENAMES: list[Rename] = [(r"backbone\.layers", "features.features.1"), ("sigma", "gauss.sigma")]
_I_RENAMES: list[Rename] = [
    (r"^members\.0\.", ""),
    (r"readout\.conv", "readout_network.conv0"),
    (r"mixture\.finalizers\.0", "finalizer"),
    *_SHARED_RENAMES,
]
_IIE_RENAMES: list[Rename] = [
    (r"^members\.0\.backbone\.layers", r"\g<0>.module"),
    (rf"{_EFFICIENTNET}features\.(\d)\.(\d)\.block\.(\d)\.(\w+)", _efficientnet_block),
    *by_position(rf"{_EFFICIENTNET}features\.0", {0: "_conv_stem", 1: "_bn0"}),
    *by_position(rf"{_EFFICIENTNET}features\.8", {0: "_conv_head", 1: "_bn1"}),
    (rf"{_EFFICIENTNET}classifier\.1", "_fc"),
    (r"readout\.heads\.(\d+)\.(\d+)\.(\w+)", _deepgaze_head),
    (r"mixture\.", ""),
    ("^members", "models"),
    *_SHARED_RENAMES,
]
_CLASSIFIER = r"^(features\.features\.1|members\.0\.backbone\.layers)\.classifier\."  # which is never read
_FINALIZER_RANGES: dict[str, Range] = {"sigma$": (2, 9), "center_bias_weight$": (0.5, 1.5)}

DEEPGAZE_I = CheckpointLayout(
    r"readout_network\.",
    _I_RENAMES,
    ignored=_CLASSIFIER,
    seeded_ranges=_FINALIZER_RANGES,
)
DEEPGAZE_IIE = CheckpointLayout(
    r"models\.\d\.saliency_networks",
    _IIE_RENAMES,
    ignored=_CLASSIFIER,
    seeded_ranges={
        **_FINALIZER_RANGES,
        r"\.(bn3|_bn2)\.weight$": (0.056, 0.084),  # the last batch norm of a residual branch
        r"_se_expand\.bias": (-1.5, 1.5),
        r"layernorm\w+\.weight$": (0.7, 1.3),
    },
    seeded_variances={"_se_": 0.15, r"fixation_selection_networks\.\d+\.conv2": 8},
)
