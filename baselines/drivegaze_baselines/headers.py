"""The header of a checkpoint from `train`: JSON in the metadata of its safetensors file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, ValidationError
from torch import Tensor

from drivegaze import InputError
from drivegaze.plugins import Regime
from drivegaze_baselines.weight_files import write_safetensors

RELEASED = "released"  # given as --weights, it stands for a model's published weights


class Origin(BaseModel):
    """The input size, regime, training data and backbones that a checkpoint's notes record."""

    size: tuple[int, int] | None = None
    regime: Regime = "undeclared"
    training_data: tuple[str, ...] = ()
    hub_revisions: dict[str, str] = Field(default_factory=dict, exclude=True)  # a dump updates a card

    @classmethod
    def from_notes(cls, path: Path, notes: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(notes)
        except ValidationError as error:
            raise InputError(
                f"{path}: its notes are damaged or from a newer version. Upgrade drivegaze."
            ) from error


class CheckpointHeader(BaseModel, extra="forbid"):
    """The fields that every header has. A subclass adds what it takes to build its model again.

    Attributes:
        key: The entry of the file's metadata that holds this kind of header.
        notes: The account of the training.
    """

    key: ClassVar[str]
    remedy: ClassVar[str] = "train it again"

    format: Literal[1]
    notes: dict[str, Any]

    @classmethod
    def read(cls, path: Path, metadata: Mapping[str, str]) -> Self | None:
        """Parse the header in the metadata of the file `path`. Returns None if it has none of this kind."""
        try:
            return cls.model_validate_json(metadata[cls.key]) if cls.key in metadata else None
        except ValidationError as error:
            raise InputError(
                f"{path}: its header is damaged or from a newer version. Upgrade drivegaze, or {cls.remedy}."
            ) from error

    def write(self, path: Path, tensors: Mapping[str, Tensor]) -> None:
        """Write a checkpoint of `tensors` with this header."""
        write_safetensors(path, tensors, {self.key: self.model_dump_json()})
