"""Scaling, resizing and blurring of pictures and maps, in torch.

Pictures are (..., channels, height, width), and maps are (..., height, width). PyTorch's resizing stands in
for OpenCV's and Pillow's: it samples alike, and may round a byte the other way.
"""

import torch
from torch import Tensor
from torch.nn import functional

Size = tuple[int, int]  # height, width

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
VGG_BGR_MEAN = (103.939, 116.779, 123.68)


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[-2], pictures.shape[-1]


def per_channel(values: tuple[float, ...], pictures: Tensor) -> Tensor:
    """Shape `values` to broadcast over the channels of `pictures`."""
    return torch.tensor(values, device=pictures.device).view(-1, 1, 1)


def imagenet_scaled(pictures: Tensor) -> Tensor:
    """Standardise RGB in 0..255 as ImageNet classifiers expect."""
    return (pictures / 255 - per_channel(IMAGENET_MEAN, pictures)) / per_channel(IMAGENET_DEVIATION, pictures)


def peak_scaled(maps: Tensor) -> Tensor:
    """Divide each map by its maximum. A blank map stays blank."""
    peaks = maps.amax((-2, -1), keepdim=True)
    return maps / torch.where(peaks > 0, peaks, 1)


def resized(pictures: Tensor, size: Size, mode: str = "bilinear", antialias: bool = False) -> Tensor:
    """Resize a batch of pictures as OpenCV does or, with `antialias`, as Pillow does."""
    return functional.interpolate(pictures, size, mode=mode, antialias=antialias)


def resized_maps(maps: Tensor, size: Size) -> Tensor:
    return resized(maps[:, None], size)[:, 0]


def gaussian_kernel(sigma: Tensor, radius: int) -> Tensor:
    """A Gaussian of 2 * radius + 1 weights that sum to 1."""
    offsets = torch.arange(-radius, radius + 1, device=sigma.device)
    return (-0.5 * (offsets / sigma) ** 2).softmax(0)


def blur_rows(maps: Tensor, kernel: Tensor, border: str) -> Tensor:
    """Convolve along the last axis. `border` is a mode of `torch.nn.functional.pad`."""
    radius = len(kernel) // 2
    rows = functional.pad(maps.reshape(-1, 1, maps.shape[-1]), (radius, radius), mode=border)
    return functional.conv1d(rows, kernel.view(1, 1, -1)).view(maps.shape)


def blur(maps: Tensor, kernel: Tensor, border: str) -> Tensor:
    """Convolve along the last two axes."""
    return blur_rows(blur_rows(maps.mT, kernel, border).mT, kernel, border)


def smoothed(maps: Tensor) -> Tensor:
    """Blur with the 11x11 Gaussian of sigma 2 that ViNet, SCOUT and LLada use."""
    return blur(maps, gaussian_kernel(maps.new_tensor(2), radius=5), "reflect")
