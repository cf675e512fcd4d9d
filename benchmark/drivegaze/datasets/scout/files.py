"""Finding the annotation files: in the user's folder, or downloaded at a pinned commit."""

from collections.abc import Sequence
from pathlib import Path

from drivegaze.common.errors import InputError, listing
from drivegaze.datasets.repositories import Repository

SCOUT = Repository(
    "scout",
    "ykotseruba/SCOUT",
    "771100cbda71b2401499933123b92bfd99faadf5",
    "extra_annotations",
    Path(__file__).with_name("checksums.txt"),
    "Downloading the SCOUT annotations (Kotseruba and Tsotsos, MIT licence). The gaze and telemetry in them "
    "remain under the terms of DR(eye)VE, BDD-A and LBW: "
    "use them for research, cite them, do not redistribute.",
    "--annotations",
)


class AnnotationFiles:
    def __init__(self, folder: Path | None) -> None:
        self.downloads = folder is None
        if folder is None:
            folder = SCOUT.local_folder
        elif (folder / SCOUT.folder).is_dir():
            folder /= SCOUT.folder
        self.folder = folder

    def get(self, names: Sequence[str]) -> list[Path]:
        """The paths of files named as within `extra_annotations`."""
        if self.downloads:
            SCOUT.download(names, "annotations")
        elif missing := [name for name in names if not (self.folder / name).is_file()]:
            raise InputError(
                f"{self.folder} lacks these annotation files: {listing(missing, 8)}. {SCOUT.how_to_supply}"
            )
        return [self.folder / name for name in names]
