"""Which pretrained model a metric uses."""

from pathlib import Path
from typing import NamedTuple

from drivegaze import InputError
from drivegaze.digests import digest_files

FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
Pair = tuple[str, str]


class Source(NamedTuple):
    """A folder, or a Hub id with the commit to load."""

    name: str
    revision: str | None = None

    @property
    def signature(self) -> str:
        """What tells it from any other model. It needs no network, and loads nothing."""
        if (folder := Path(self.name).expanduser()).is_dir() and not self.revision:
            files = sorted(path for pattern in FILES for path in folder.glob(pattern))
            return f"folder@{digest_files(files)[:12]}"
        if len(self.revision or "") != 40:
            raise InputError(
                f"{self.name} is no folder. For a model on the Hugging Face Hub, give the 40 digits of a "
                "commit as its revision, since a branch can change."
            )
        return f"{self.name}@{self.revision}"
