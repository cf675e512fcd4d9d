"""The checkpoint of a language model: its trained tensors, and which backbone they belong on."""

import os
from pathlib import Path
from typing import Any

from torch import nn

from drivegaze import InputError
from drivegaze.plugins import counted, listing
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.headers import CheckpointHeader, Origin
from drivegaze_baselines.language.backbone_files import BackboneFiles
from drivegaze_baselines.weight_files import read_checkpoint


class LanguageHeader(CheckpointHeader):
    """The header of a language model's checkpoint.

    `folder` leads from the checkpoint's own folder to the backbone, if that is not on the Hub.
    """

    key = "drivegaze-language"

    model: str
    backbone: str
    folder: str | None
    digest: str
    switches: dict[str, Any]
    question: str
    follows_questions: bool


class LanguageCheckpoint:
    """A file that `train` wrote for the model `key`, read and checked."""

    def __init__(self, key: str, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._tensors, metadata = read_checkpoint(self.path)
        if not (header := LanguageHeader.read(self.path, metadata)):
            raise InputError(
                f"{path}: not a checkpoint of {key}. Give the file that `drivegaze train {key}` wrote."
            )
        if header.model != key:
            raise InputError(f"{path}: holds weights for {header.model}, not {key}. Use another file.")
        self.header, self.origin = header, Origin.from_notes(self.path, header.notes)

    @property
    def backbone(self) -> str:
        """The Hub id or folder of the backbone that it was trained on."""
        if self.header.folder is None:
            return self.header.backbone
        folder = self.path.resolve().parent / self.header.folder
        if not folder.is_dir():
            raise InputError(
                f"{self.path}: was trained on the folder {self.header.backbone}, which is no longer at "
                f"{os.path.normpath(folder)}. Say where it is, with --option backbone=FOLDER."
            )
        return str(folder)

    def backbone_files(self, given: str, placement: Placement, language: bool) -> BackboneFiles:
        """The files of the backbone that it was trained on, which `given` may say where to find."""
        given = given or self.backbone
        files = BackboneFiles(given, placement, language, self.origin.hub_revisions.get(given))
        files.hub_revisions = files.hub_revisions or self.origin.hub_revisions
        if files.digest != self.header.digest:
            raise InputError(
                f"{self.path}: was trained on the backbone {self.header.backbone}, and {files.given} has "
                "other weights. Give the backbone that it was trained on, or train it again on this one."
            )
        return files

    def load_into(self, network: nn.Module) -> None:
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
                f"shape: {listing(unfit, 3)}. Use an unaltered checkpoint, with the options that it was "
                "trained with."
            )
        network.load_state_dict(found)
