"""What each model's authors do to a frame before their network, and to its map afterwards.

Frames are (batch, 3, height, width) RGB bytes, and maps are (batch, height, width) floats. PyTorch's
resizing stands in for OpenCV's and Pillow's: it samples alike, and may round a byte the other way.
"""

import torch
from torch import Tensor
from torch.nn import functional

from drivegaze_baselines.gaze.networks.base import Size, size_of
from drivegaze_baselines.gaze.networks.finalizers import log_normalised
from drivegaze_baselines.gaze.networks.layers import blur, gaussian_kernel

VGG_BGR_MEAN = (103.939, 116.779, 123.68)


def resized(frames: Tensor, size: Size, mode: str = "bilinear", antialias: bool = False) -> Tensor:
    """Resize as OpenCV does or, with `antialias`, as Pillow does."""
    return functional.interpolate(frames, size, mode=mode, antialias=antialias)


def resized_maps(maps: Tensor, size: Size) -> Tensor:
    return resized(maps[:, None], size)[:, 0]


def letterboxed(frames: Tensor, size: Size, aspect: Size | None = None, antialias: bool = False) -> Tensor:
    """Fit into `size`, centred on black, at the proportions of `aspect` or else their own."""
    (height, width), (rows, columns) = aspect or size_of(frames), size
    fitted = max(min(rows, height * columns // width), 1), max(min(columns, width * rows // height), 1)
    below, right = rows - fitted[0], columns - fitted[1]
    margins = (right // 2, right - right // 2, below // 2, below - below // 2)
    return functional.pad(resized(frames, fitted, antialias=antialias), margins)


def deepgaze_center_bias(template: Tensor, size: Size) -> Tensor:
    """A (height, width) log density as a (1, *size) one."""
    return log_normalised(functional.interpolate(template[None, None], size)[0]).float()


def peak_scaled(maps: Tensor) -> Tensor:
    """Divide each map by its maximum. A blank map stays blank."""
    peaks = maps.amax((-2, -1), keepdim=True)
    return maps / torch.where(peaks > 0, peaks, 1)


def mlnet_output(maps: Tensor, size: Size) -> Tensor:
    """Undo the letterbox: cover a frame of `size`, crop to its centre, and scale to a peak of 1."""
    (rows, columns), (height, width) = size_of(maps), size
    covering = max(height, rows * width // columns), max(width, columns * height // rows)
    top, left = (covering[0] - height) // 2, (covering[1] - width) // 2
    return peak_scaled(resized_maps(maps, covering)[:, top : top + height, left : left + width])


def smoothed(maps: Tensor) -> Tensor:
    """ViNet's and SCOUT's 11x11 Gaussian. SCOUT applies it before resizing when it trains."""
    return blur(maps, gaussian_kernel(maps.new_tensor(2), radius=5), "reflect")


def vinet_output(maps: Tensor, size: Size) -> Tensor:
    """Resize, then smooth. SCOUT does the same when it is tested."""
    return smoothed(resized_maps(maps, size))
