"""3x3 convolutions with a quarter of the multiplications, for CPUs. PyTorch has this only on GPUs.

It is F(4x4, 3x3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016: a 6x6 tile
and the kernel are transformed, multiplied element by element, and transformed back to 4x4 outputs.
"""

from functools import cached_property
from typing import TypeGuard

import torch
from torch import Tensor, nn
from torch.nn import functional

TILE, STEP = 6, 4
# Below these, the transforms or the larger kernels cost more than the multiplications that are saved.
FEWEST_CHANNELS, FEWEST_TILES = 64, 24
TILES_AT_ONCE = 200  # enough for an efficient product, and few enough to stay in the cache


def _transforms() -> tuple[Tensor, Tensor, Tensor]:
    """Build the transforms of the kernel, the tile and the product, each for both axes at once.

    They evaluate and interpolate polynomials at five points and infinity. Points near 1 round least.
    """
    points = torch.tensor([0, 2 / 3, -2 / 3, 3 / 2, -3 / 2], dtype=torch.float64)

    def evaluation(terms: int) -> Tensor:
        return torch.cat([torch.linalg.vander(points, N=terms), torch.eye(terms)[-1:]])

    kernel, tile, product = (
        evaluation(3),
        evaluation(TILE).inverse().T.contiguous(),
        evaluation(STEP).T.contiguous(),
    )
    return kernel.kron(kernel).float(), tile.kron(tile).float(), product.kron(product).float()


_KERNEL, _TILE, _PRODUCT = _transforms()


def gains_here() -> bool:
    """Whether it is faster on this CPU. With AVX-512, torch's direct convolution is as fast or faster."""
    return torch.backends.cpu.get_cpu_capability() != "AVX512"


def suits(layer: nn.Module) -> TypeGuard[nn.Conv2d | nn.Conv3d]:
    """Whether `layer` is a 3x3 convolution that is wide enough to gain."""
    return (
        isinstance(layer, nn.Conv2d | nn.Conv3d)
        and (layer.kernel_size[-2:], layer.stride[-2:], layer.padding[-2:]) == ((3, 3), (1, 1), (1, 1))
        and (layer.groups, max(layer.dilation)) == (1, 1)
        and min(layer.in_channels, layer.out_channels) >= FEWEST_CHANNELS
    )


class Winograd(nn.Module):
    """Computes a convolution by Winograd's algorithm, or by the convolution itself where that is faster."""

    def __init__(self, conv: nn.Conv2d | nn.Conv3d) -> None:
        super().__init__()
        self.conv = conv

    @cached_property
    def kernels(self) -> Tensor:
        """The transformed kernels, (36, inputs, outputs). In 3-D, inputs are each time step's channels."""
        weight = self.conv.weight
        planes = weight.reshape(*weight.shape[:2], -1, 9).permute(3, 2, 1, 0).flatten(1)
        return (_KERNEL @ planes).view(TILE * TILE, -1, len(weight))

    def forward(self, features: Tensor) -> Tensor:
        tiles = features[0, 0].numel() // STEP**2
        if features.ndim == 5:
            tiles //= self.conv.stride[0]
        if not features.is_cpu or torch.is_autocast_enabled("cpu") or tiles < FEWEST_TILES:
            return self.conv(features)
        if features.ndim == 4:
            return self._convolve(features.movedim(1, -1)[..., None, :]).movedim(-1, 1)
        if margin := int(self.conv.padding[0]):
            features = functional.pad(features, (0, 0, 0, 0, margin, margin))
        windows = features.unfold(2, self.conv.kernel_size[0], self.conv.stride[0])
        return torch.stack([self._convolve(clip.movedim(0, -1)) for clip in windows]).movedim(-1, 1)

    def _convolve(self, planes: Tensor) -> Tensor:
        """Convolve (count, height, width, time steps, channels) to (count, height, width, outputs)."""
        count, height, width, *channels = planes.shape
        rows, columns = -(-height // STEP), -(-width // STEP)
        padded = planes.new_zeros(count, rows * STEP + 2, columns * STEP + 2, *channels)
        padded[:, 1 : height + 1, 1 : width + 1] = planes
        tiles = padded.flatten(3).unfold(1, TILE, STEP).unfold(2, TILE, STEP)
        result = planes.new_empty(count, rows, STEP, columns, STEP, self.conv.out_channels)
        # Whole planes at a time if they are small, and otherwise bands of one plane.
        bands = max(round(rows * columns / TILES_AT_ONCE), 1)
        together = max(TILES_AT_ONCE // (rows * columns), 1)
        for group, outputs in zip(tiles.split(together), result.split(together), strict=True):
            for band, output in zip(group.chunk(bands, 1), outputs.chunk(bands, 1), strict=True):
                spectra = _TILE @ band.permute(4, 5, 0, 1, 2, 3).reshape(TILE * TILE, -1)
                products = spectra.view(TILE * TILE, -1, band.shape[3]) @ self.kernels
                values = (_PRODUCT @ products.flatten(1)).view(STEP, STEP, *band.shape[:3], -1)
                output.copy_(values.permute(2, 3, 0, 4, 1, 5))
        if self.conv.bias is not None:
            result += self.conv.bias
        return result.view(count, rows * STEP, columns * STEP, -1)[:, :height, :width]
