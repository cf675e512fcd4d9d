"""What the gaze networks have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from drivegaze.common.errors import InputError

Size = tuple[int, int]  # height, width


class GazeNetwork(nn.Module):
    """`build_network` sets `name` and `options`, which are enough to build the network again."""

    name: str
    options: Mapping[str, Any]
    is_accelerated = False
    template: Tensor | None = None  # a mean of its training data: a centre bias, or a mean frame


class ClipNetwork(GazeNetwork):
    """A network over (batch, 3, time, height, width) clips, whose first layers overlapping clips can share.

    In evaluation mode, encoding a clip equals encoding each run of `span` frames on its own and joining
    the results along axis 2.
    """

    span: ClassVar[int] = 1

    def encode(self, frames: Tensor) -> Tensor:
        """The features that do not depend on where the clip starts or ends."""
        raise NotImplementedError

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        """The rest of the network."""
        raise NotImplementedError

    def forward(self, clip: Tensor, *context: Tensor) -> Tensor:
        return self.decode(self.encode(clip), *context)


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[-2], pictures.shape[-1]


def require_multiple(pictures: Tensor, step: int, model: str) -> None:
    """Refuse a size at which a decoder would not line up with its skip connections."""
    height, width = size_of(pictures)
    if height % step or width % step:
        raise InputError(f"{model} cannot take {height}x{width} frames. Make both sides multiples of {step}.")


def require_frames(frames: int, expected: int, model: str) -> None:
    if frames != expected:
        raise InputError(f"This {model} takes clips of {expected} frames, not {frames}.")
