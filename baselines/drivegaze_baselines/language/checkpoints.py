"""A trained language model on disk: what it learnt, and which backbone that belongs on."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ValidationError
from safetensors.torch import save_file
from torch import nn

from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.files import replacing
from drivegaze_baselines.gaze.models.opening import Origin
from drivegaze_baselines.language.sources import Source
from drivegaze_baselines.weight_files import read_checkpoint

if TYPE_CHECKING:
    from drivegaze_baselines.language.models.base import LanguageModel

HEADER_KEY = "drivegaze-language"


class Header(BaseModel, extra="forbid"):
    """`folder` leads from the checkpoint's own folder to the backbone, if that is not on the Hub."""

    format: Literal[1]
    model: str
    backbone: str
    folder: str | None
    digest: str
    switches: dict[str, Any]
    question: str
    follows_questions: bool
    notes: dict[str, Any]


class Checkpoint:
    def __init__(self, key: str, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._tensors, metadata = read_checkpoint(self.path)
        if HEADER_KEY not in metadata:
            raise InputError(
                f"{path}: not a checkpoint of {key}. Give the file that `drivegaze train {key}` wrote."
            )
        try:
            self.header = Header.model_validate_json(metadata[HEADER_KEY])
            self.origin = Origin.model_validate(self.header.notes)
        except ValidationError as error:
            raise InputError(
                f"{path}: its header is damaged or from a newer version. "
                "Upgrade drivegaze, or train it again."
            ) from error
        if self.header.model != key:
            raise InputError(f"{path}: holds weights for {self.header.model}, not {key}. Use another file.")

    @property
    def backbone(self) -> str:
        """Where the backbone was when it was trained."""
        if self.header.folder is None:
            return self.header.backbone
        folder = self.path.resolve().parent / self.header.folder
        if not folder.is_dir():
            raise InputError(
                f"{self.path}: was trained on the folder {self.header.backbone}, which is no longer at "
                f"{os.path.normpath(folder)}. Say where it is, with --option backbone=FOLDER."
            )
        return str(folder)

    def check(self, source: Source) -> None:
        if source.digest != self.header.digest:
            raise InputError(
                f"{self.path}: was trained on the backbone {self.header.backbone}, and {source.given} "
                "has other "
                "weights. Give the backbone that it was trained on, or train it again on this one."
            )

    def fill(self, network: nn.Module) -> None:
        """Give every tensor of `network` its value. Parts that are switched off are passed over."""
        wanted = network.state_dict()
        found = {key: self._tensors[key] for key in wanted if key in self._tensors}
        if unfit := [
            key
            for key, tensor in wanted.items()
            if key not in found or found[key].shape != tensor.shape or not found[key].isfinite().all()
        ]:
            raise InputError(
                f"{self.path}: has {counted(len(unfit), 'tensor')} missing, not finite or of the wrong "
                "shape: "
                f"{listing(unfit, 3)}. Use an unaltered checkpoint, with the options that it was "
                "trained with."
            )
        network.load_state_dict(found)


def save_checkpoint(model: "LanguageModel", path: Path, notes: Mapping[str, Any]) -> None:
    source = model.backbone.source
    header = Header(
        format=1,
        model=model.key,
        backbone=source.name,
        folder=os.path.relpath(source.folder.resolve(), path.resolve().parent) if source.is_local else None,
        digest=source.digest,
        switches=model.switches.model_dump(),
        question=model.question,
        follows_questions=model.follows_questions,
        notes=dict(notes),
    )
    tensors = {key: tensor.cpu().contiguous() for key, tensor in model.network.state_dict().items()}
    with replacing(path) as scratch:
        save_file(tensors, scratch, {HEADER_KEY: header.model_dump_json()})
