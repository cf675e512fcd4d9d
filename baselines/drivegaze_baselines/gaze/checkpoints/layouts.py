"""How each network's tensors are named and arranged in its authors' checkpoints."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from drivegaze_baselines.gaze.networks.base import GazeNetwork
from drivegaze_baselines.weight_files import State

Rename = tuple[str, str | Callable[[re.Match[str]], str]]


@dataclass(frozen=True)
class Layout:
    """`marker` matches a key that tells this model's files from those of the models after it in `LAYOUTS`."""

    marker: str
    renames: Sequence[Rename] = ()  # from our keys to the authors', applied in turn
    framework: str = "torch"
    options: Callable[[State], dict[str, Any]] = lambda state: {}  # what a file says about the architecture

    def their_key(self, key: str) -> str:
        for pattern, replacement in self.renames:
            key = re.sub(pattern, replacement, key)
        return key

    def their_shape(self, tensor: Tensor) -> tuple[int, ...]:
        if self.framework == "tensorflow" and tensor.ndim == 4:
            tensor = tensor.permute(2, 3, 1, 0)
        return tuple(tensor.shape)

    def our_tensor(self, tensor: Tensor) -> Tensor:
        if tensor.ndim < 4 or self.framework == "torch":
            return tensor
        if self.framework == "tensorflow":
            return tensor.permute(3, 2, 0, 1)
        return tensor.flip(list(range(2, tensor.ndim)))  # Theano convolves where the others correlate


def _numbered(prefix: str, names: dict[int, str]) -> list[Rename]:
    """Name the layers of a sequence, given by position."""
    return [(rf"{prefix}\.{position}\.", f"{name}.") for position, name in names.items()]


_KERAS_SUFFIXES: list[Rename] = [(r"\.weight$", "_W"), (r"\.bias$", "_b")]
_VGG_CONVS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)

_MLNET: list[Rename] = [
    *_numbered("^features", {at: f"convolution2d_{number}" for number, at in enumerate(_VGG_CONVS, 1)}),
    *_numbered("^head", {1: "convolution2d_14", 3: "convolution2d_15"}),
    ("^prior", "eltwiseproduct_1_W"),
    *_KERAS_SUFFIXES,
]

_CDNN: list[Rename] = [
    (r"^down\.(\d)", lambda block: f"convd{int(block[1]) + 1}"),
    (r"^up\.(\d)", lambda block: f"convu{3 - int(block[1])}"),
    ("^output", "convu0"),
]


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
_DEEPGAZE: list[Rename] = [(r"backbone\.layers", "features.features.1"), ("sigma", "gauss.sigma")]
_DEEPGAZE_I: list[Rename] = [
    (r"^members\.0\.", ""),
    (r"readout\.conv", "readout_network.conv0"),
    (r"mixture\.finalizers\.0", "finalizer"),
    *_DEEPGAZE,
]
_DEEPGAZE_IIE: list[Rename] = [
    (r"^members\.0\.backbone\.layers", r"\g<0>.module"),
    (rf"{_EFFICIENTNET}features\.(\d)\.(\d)\.block\.(\d)\.(\w+)", _efficientnet_block),
    *_numbered(rf"{_EFFICIENTNET}features\.0", {0: "_conv_stem", 1: "_bn0"}),
    *_numbered(rf"{_EFFICIENTNET}features\.8", {0: "_conv_head", 1: "_bn1"}),
    (rf"{_EFFICIENTNET}classifier\.1", "_fc"),
    (r"readout\.heads\.(\d+)\.(\d+)\.(\w+)", _deepgaze_head),
    (r"mixture\.", ""),
    ("^members", "models"),
    *_DEEPGAZE,
]


def _s3d_layer(key: re.Match[str]) -> str:
    position = int(key[1])
    group, start = max((group, start) for group, start in enumerate((0, 5, 8, 14), 1) if start <= position)
    return f"backbone.base{group}.{position - start}"


_DECODER: list[Rename] = [(r"stages\.([0-2])", lambda stage: f"convtsp{int(stage[1]) + 1}")]
_SEPARABLE = r"^(features\.[03]|.*branch[12]\.1)"


def _vinet(output_position: int) -> list[Rename]:
    return [
        *_numbered(rf"{_SEPARABLE}\.0", {0: r"\1.conv_s", 1: r"\1.bn_s"}),
        *_numbered(rf"{_SEPARABLE}\.1", {0: r"\1.conv_t", 1: r"\1.bn_t"}),
        (r"branch0", "branch0.0"),
        (r"^(features.*)\.([01])(?=\.\w+$)", lambda key: f"{key[1]}.{('conv', 'bn')[int(key[2])]}"),
        (r"^features\.(\d+)", _s3d_layer),
        *_DECODER,
        *_numbered(r"stages", {3: "convtsp4"}),
        (r"stages\.4\.0", "convtsp4.3"),
        (r"merge\.0", "convtsp4.6"),
        ("output", f"convtsp4.{output_position}"),
    ]


def _scout(backbone: str) -> list[Rename]:
    return [
        (r"^features\.([0246])\.", lambda stage: f"{backbone}.layers.{int(stage[1]) // 2}.blocks."),
        (r"^features\.([135])", lambda stage: f"{backbone}.downsamples.{int(stage[1]) // 2}"),
        ("^patch_embed", f"{backbone}.patch_embed"),
        *_numbered("mlp", {0: "mlp.fc1", 3: "mlp.fc2"}),
        *_DECODER,
        (r"stages\.([34])\.0", lambda stage: f"convtsp4.conv3_{int(stage[1]) - 2}"),
        ("output", "convtsp4.conv3_3"),
        (r"^fusions\.(\d)\.attention", r"multihead_attn.\1"),
        (r"^fusions\.(\d)\.norm", r"norm.\1"),
        ("^embedding", "task_context_model.embedding"),
        ("^queries", "task_context_model.dense"),
        ("^route_encoder", "map_encoder.convs"),
    ]


def _scout_options(state: State) -> dict[str, Any]:
    """The released files do not all fuse the levels that the authors' configuration names."""
    options: dict[str, Any] = {}
    if fused := [level for level in range(4) if f"multihead_attn.{level}.in_proj_weight" in state]:
        options["fused"] = fused
        dense = state.get(f"task_context_model.dense.{fused[0]}.weight")
        if dense is not None and dense.ndim == 2:
            options["attributes"] = dense.shape[1]
    return options


def _alexnet_variable(key: re.Match[str]) -> str:
    number = 2 * (1, 5, 9, 11, 13).index(int(key[1])) + (key[2] == "bias")
    return f"encoder/Variable_{number}".removesuffix("_0")


_BDDANET: list[Rename] = [
    (r"^encoder\.layers\.(\d+)\.(\w+)", _alexnet_variable),
    *_numbered("^readout", {0: "readout_conv1", 3: "readout_conv2", 6: "readout_conv3"}),
    (r"^lstm\.input", "conv_lst_m2d_1"),
    (r"^lstm\.recurrent\.weight", "conv_lst_m2d_1.recurrent_kernel"),
    ("^output", "time_distributed_1"),
    ("weight", "kernel"),
    (r"\.", "/"),
]

_DREYEVENET: list[Rename] = [
    *_numbered("c3d", {0: "conv1", 3: "conv2", 6: "conv3a", 8: "conv3b", 11: "conv4a", 13: "conv4b"}),
    *_numbered(r"^(\w+)\.refine", {2 * layer: rf"\1.\1_refine_conv{layer + 1}" for layer in range(4)}),
    (r"^(\w+)\.crop\.0", r"\1.\1_crop_final_conv"),
    *(
        (rf"(?<=^{branch}\.)coarse\.0", f"convolution2d_{number}")
        for number, branch in enumerate(("image", "optical_flow", "segmentation"), 1)
    ),
    (r"^(\w+)\.", r"\1_saliency_branch/"),
    *_KERAS_SUFFIXES,
]


def _vinet_options(state: State) -> dict[str, Any]:
    return {"frames": 16 if "decoder.convtsp4.6.bias" in state else 32}


LAYOUTS = {
    "deepgaze1": Layout(r"readout_network\.", _DEEPGAZE_I),
    "deepgaze2e": Layout(r"models\.\d\.saliency_networks", _DEEPGAZE_IIE),
    "mlnet": Layout("eltwiseproduct_", _MLNET, "theano"),
    "mlnet-port": Layout("pre_final_conv", _numbered("^head", {1: "int_conv", 3: "pre_final_conv"})),
    "cdnn": Layout(r"convd1\.", _CDNN),
    "vinet": Layout(r"backbone\.base1", _vinet(8), options=_vinet_options),
    "scout": Layout("task_context_model", _scout("backbone"), options=_scout_options),
    "scout-plus": Layout("map_encoder", _scout("backbone_3d"), options=_scout_options),
    "scout-notask": Layout(r"backbone\.patch_embed", _scout("backbone")),
    "bddanet": Layout("conv_lst_m2d", _BDDANET, "tensorflow"),
    "dreyevenet": Layout("image_saliency_branch", _DREYEVENET, "theano"),
}
_VINET_16 = Layout(LAYOUTS["vinet"].marker, _vinet(6))  # with one layer fewer, its output comes earlier

OWN = Layout(marker="")


def layout_of(network: GazeNetwork) -> Layout:
    return _VINET_16 if network.options.get("frames") == 16 else LAYOUTS[network.name]


def recognise(state: State) -> str | None:
    """The network whose authors' keys these look like."""
    found = (name for name, layout in LAYOUTS.items() if any(re.match(layout.marker, key) for key in state))
    return next(found, None)
