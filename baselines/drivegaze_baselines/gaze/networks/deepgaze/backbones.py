"""DeepGaze's frozen ImageNet classifiers, read at named layers."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, fx, nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision import models
from torchvision.ops import Conv2dNormActivation

from drivegaze_baselines.gaze.layers import Frozen


class FeatureExtractor(Frozen):
    """Runs a classifier and returns the raw outputs of the layers `taps`, `channels` in all."""

    def __init__(self, classifier: nn.Module, taps: Sequence[str], channels: int) -> None:
        super().__init__(classifier)
        self.taps, self.channels = taps, channels
        layers = dict(classifier.named_modules())
        for name, following in zip(layers, list(layers.values())[1:], strict=False):
            if name in taps and isinstance(following, nn.ReLU):
                following.inplace = False  # it would overwrite the tapped values

    def forward(self, pictures: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = {}

        def keep(tap: str, layer: nn.Module, inputs: object, output: Tensor) -> None:
            outputs[tap] = output

        with ExitStack() as hooks:
            for tap in self.taps:
                hooks.enter_context(self.layers.get_submodule(tap).register_forward_hook(partial(keep, tap)))
            self.layers(pictures)
        return outputs

    def faster(self) -> nn.Module:
        """Stop at the last tap, and fold each batch norm whose convolution is not tapped."""
        traced = fx.symbolic_trace(self.layers)
        calls = {node.target: node for node in traced.graph.nodes if node.op == "call_module"}
        *_, output = traced.graph.nodes
        output.args = ({tap: calls[tap] for tap in self.taps},)
        traced.graph.eliminate_dead_code()
        layers = dict(traced.named_modules())
        for node in [node for node in traced.graph.nodes if node.op == "call_module"]:
            [before] = node.all_input_nodes
            conv, norm = layers.get(before.target), layers[node.target]
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d) and len(before.users) == 1:
                traced.set_submodule(before.target, fuse_conv_bn_eval(conv, norm))
                node.replace_all_uses_with(before)
                traced.graph.erase_node(node)
        return fx.GraphModule(traced, traced.graph)  # which keeps only the layers that are called


def alexnet() -> FeatureExtractor:
    """Build AlexNet without its dense layers, which are never read and hold 96% of its weights."""
    with torch.device("meta"):
        features = models.alexnet().features
    for layer in features.to_empty(device="cpu"):
        if isinstance(layer, nn.Conv2d):
            layer.reset_parameters()
    return FeatureExtractor(nn.Sequential(OrderedDict(features=features)), ["features.10"], 256)


def resnet() -> FeatureExtractor:
    taps = ["3.0.conv2", "3.3.conv2", "3.5.conv1", "3.5.conv2", "4.1.conv2", "4.2.conv2"]
    return FeatureExtractor(models.resnet50(), [f"layer{tap}" for tap in taps], 2048)


def efficientnet() -> FeatureExtractor:
    classifier = models.efficientnet_b5()
    for name, unit in list(classifier.named_modules()):
        if isinstance(unit, Conv2dNormActivation):
            classifier.set_submodule(name, _padded_as_in_tensorflow(unit))
    taps = ["features.5.4.block.1.0", "features.5.6.block.1.0", "features.6.8.block.3.0"]
    return FeatureExtractor(classifier, taps, 2416)


def densenet() -> FeatureExtractor:
    taps = [f"features.denseblock4.denselayer{tap}" for tap in ("32.norm1", "32.conv1", "31.conv2")]
    return FeatureExtractor(models.densenet201(), taps, 2048)


def resnext() -> FeatureExtractor:
    taps = ["layer3.5.conv1", "layer3.5.conv2", "layer3.4.conv2", "layer4.2.conv2"]
    return FeatureExtractor(models.resnext50_32x4d(), taps, 2560)


def _padded_as_in_tensorflow(unit: Conv2dNormActivation) -> nn.Sequential:
    """Pad a strided unit one pixel less on the top and left, in a plain sequence that can be traced."""
    conv, layers = unit[0], OrderedDict(unit.named_children())
    if conv.stride == (2, 2):
        after, conv.padding = conv.padding[0], (0, 0)
        layers = OrderedDict(pad=nn.ZeroPad2d((after - 1, after, after - 1, after)), **layers)
    return nn.Sequential(layers)


ENSEMBLE: dict[str, Callable[[], FeatureExtractor]] = {
    "resnet50": resnet,
    "efficientnet-b5": efficientnet,
    "densenet201": densenet,
    "resnext50": resnext,
}
