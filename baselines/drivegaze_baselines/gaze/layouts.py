"""Describes how a network's tensors are named and arranged in its authors' checkpoints."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from torch import Tensor

from drivegaze_baselines.weight_files import State

Rename = tuple[str, str | Callable[[re.Match[str]], str]]  # a pattern, and its replacement
Range = tuple[float, float]

KERAS_SUFFIXES: list[Rename] = [(r"\.weight$", "_W"), (r"\.bias$", "_b")]
# What batch norms and TensorFlow's optimiser keep for training.
_COUNTERS = r"num_batches_tracked$|/Adam(_1)?$|^beta[12]_power$|^global_step$"


@dataclass(frozen=True)
class CheckpointLayout:
    """The format of one network's checkpoints, as its authors write them. Every pattern is of their keys.

    Attributes:
        marker, unless: A file is this network's if a key starts with `marker`, and none with `unless`.
        renames: From our keys to theirs, applied in turn.
        ignored: Keys that may be present or absent, as they have no bearing on the output.
        options: Reads the network's options off a file's tensors.
        seeded_ranges, seeded_variances: For seeded weights, where the usual ones would fade or saturate the
            signal: a tensor's range, or a factor on a kernel's He variance. The first pattern found applies.
    """

    marker: str
    renames: Sequence[Rename] = ()
    framework: Literal["torch", "tensorflow", "theano"] = "torch"
    unless: str = ""
    ignored: str = ""
    options: Callable[[State], dict[str, Any]] = lambda state: {}
    seeded_ranges: Mapping[str, Range] = field(default_factory=dict)
    seeded_variances: Mapping[str, float] = field(default_factory=dict)

    def matches(self, state: State) -> bool:
        def has(pattern: str) -> bool:
            return any(re.match(pattern, key) for key in state)

        return has(self.marker) and not (self.unless and has(self.unless))

    def ignores(self, key: str) -> bool:
        return bool(re.search(_COUNTERS, key) or (self.ignored and re.search(self.ignored, key)))

    def required_keys(self, ours: State) -> dict[str, str]:
        """Map each key that a checkpoint must have to the network's own."""
        return {self.their_key(key): key for key in ours if not self.ignores(key)}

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


def by_position(prefix: str, names: dict[int, str]) -> list[Rename]:
    """Rename the layers of the sequence `prefix`, which are given by their positions."""
    return [(rf"{prefix}\.{position}\.", f"{name}.") for position, name in names.items()]
