"""Rewrites a trained network for inference. The outputs change only by float32 rounding.

A layer that knows a quicker way to its result offers it through a `faster` method.
"""

from copy import deepcopy
from itertools import pairwise
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from drivegaze_baselines.gaze import winograd
from drivegaze_baselines.gaze.network import GazeNetwork

Network = TypeVar("Network", bound=GazeNetwork)


def accelerated(network: Network) -> Network:
    """Make a faster copy of `network` that can be neither trained nor saved. The original stays as it is."""
    copy = deepcopy(network).eval().requires_grad_(False)
    with torch.no_grad():
        _swap_in_faster_layers(copy)
        for module in list(copy.modules()):
            if isinstance(module, nn.Sequential):
                _fold_batch_norms(module)
        for module in copy.modules():
            if isinstance(module, nn.Conv2d | nn.Conv3d):
                # Activations take the layout of the kernels that produce them.
                layout = torch.channels_last if isinstance(module, nn.Conv2d) else torch.channels_last_3d
                module.weight.data = module.weight.to(memory_format=layout)
        for name, module in list(copy.named_modules()):
            if winograd.suits(module) and winograd.gains_here():
                copy.set_submodule(name, winograd.Winograd(module))
    copy.is_accelerated = True
    return copy.eval().requires_grad_(False)


def _swap_in_faster_layers(parent: nn.Module) -> None:
    for name, child in parent.named_children():
        if faster := getattr(child, "faster", None):
            setattr(parent, name, faster())
        else:
            _swap_in_faster_layers(child)


def _fold_batch_norms(layers: nn.Sequential) -> None:
    for position, (conv, norm) in enumerate(pairwise(list(layers))):
        if isinstance(conv, nn.Conv2d | nn.Conv3d) and isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
            layers[position], layers[position + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
