"""The part of `probe` that learns: from the features of a grid of patches to a density."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MAP_SIZE = (96, 128)
_DILATIONS = (1, 2, 4)
_GAIN = 0.3  # slows the projection's learning, as it has most of the weights that could overfit


class Head(nn.Module):
    """Projects each patch, adds its place and the driving context, and mixes it with its neighbours.

    `blur` is the sigma of the last step, as a share of the map's width.
    """

    def __init__(self, channels: int, frames: int, context: int, width: int, blur: float) -> None:
        super().__init__()
        self.blur = blur * MAP_SIZE[1]
        self.projection = nn.Linear(channels, width)
        self.motion = nn.Linear((frames - 1) * width, width, bias=False) if frames > 1 else None
        self.place = nn.Linear(4 + 2 * context, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GroupNorm(1, width),
                nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation),
                nn.GELU(),
                nn.Conv2d(width, width, 1),
            )
            for dilation in _DILATIONS
        )
        self.output = nn.Conv2d(width, 4, 3, padding=1)  # a logit for each quarter of a patch
        nn.init.zeros_(self.output.weight)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        """(batch, frames, rows, columns, channels) and (batch, 2 * context) to (batch, *MAP_SIZE)."""
        batch, _, rows, columns, channels = features.shape
        # Dropping a channel from the weights equals dropping it from every patch, and costs far less.
        kept = functional.dropout(features.new_ones(batch, channels, 1), 0.5, self.training)
        projected = features.flatten(1, 3) @ (self.projection.weight.T * kept * _GAIN)
        projected = projected.unflatten(1, features.shape[1:4])
        hidden = projected[:, -1] + self.projection.bias
        if self.motion:
            hidden = hidden + self.motion((projected[:, :-1] - projected[:, -1:]).movedim(1, 3).flatten(3))
        y, x = torch.meshgrid(torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns), indexing="ij")
        places = torch.stack([y, x, y * y, x * x], dim=-1).to(hidden).expand(batch, -1, -1, -1)
        hidden = hidden + self.place(
            torch.cat([places, context[:, None, None].expand(-1, rows, columns, -1)], -1)
        )
        hidden = functional.dropout(functional.gelu(hidden), 0.1, self.training).movedim(-1, 1)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        logits = functional.pixel_shuffle(self.output(hidden), 2)[:, 0]
        down, across = (
            _spreading(cells, side, self.blur).to(logits)
            for cells, side in zip(logits.shape[1:], MAP_SIZE, strict=True)
        )
        maps = down.T @ logits.flatten(1).softmax(1).view_as(logits) @ across + 1e-12
        return maps / maps.sum((1, 2), keepdim=True)


def _spreading(cells: int, side: int, sigma: float) -> Tensor:
    """(cells, side): one axis of linear resizing and then a Gaussian blur."""
    pixels = torch.arange(side)
    offsets = (pixels[:, None] - pixels) / sigma
    bells = (-0.5 * offsets**2).exp() * (offsets.abs() < 6)  # smaller tails would be slow subnormals
    return functional.interpolate(torch.eye(cells)[None], side, mode="linear")[0] @ (
        bells / bells.sum(1, True)
    )
