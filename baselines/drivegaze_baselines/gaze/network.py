"""The base classes of the gaze networks."""

from typing import Any

from torch import Tensor, nn

from drivegaze import InputError
from drivegaze_baselines.gaze.layouts import CheckpointLayout


class GazeNetwork(nn.Module):
    """A network that takes its authors' input tensors, and returns maps without a channel axis.

    One that sees a single frame defines `forward`. One that sees clips derives from `ClipNetwork`.

    Attributes:
        layout: The format of its authors' checkpoints.
        name, options: The arguments of `build_network`, which sets them.
        template: A mean of its training data: a centre bias, or a mean frame.
        span: In evaluation mode, encoding a clip equals encoding each run of this many frames on its own
            and joining the results along axis 2. Overlapping clips then share that work.
    """

    layout: CheckpointLayout
    name: str
    options: dict[str, Any]
    template: Tensor | None = None
    span = 1
    is_accelerated = False

    def encode(self, frames: Tensor) -> Tensor:
        """Compute what does not depend on where a (batch, channels, time, height, width) clip starts."""
        return frames

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        """Compute the maps from the features of a whole clip."""
        return self(features[:, :, 0], *context)


class ClipNetwork(GazeNetwork):
    """A network over clips, which defines `encode` and `decode` in place of `forward`."""

    def forward(self, clip: Tensor, *context: Tensor) -> Tensor:
        return self.decode(self.encode(clip), *context)


def require_frames(frames: int, expected: int, model: str) -> None:
    if frames != expected:
        raise InputError(f"This {model} takes clips of {expected} frames, not {frames}.")
