"""What the entry point of a gaze model names: its card, its class and its authors' weights.

This module imports no torch. No author states a licence for weights, so they are linked to and never shipped.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drivegaze import InputError, ModelCard, ModelEntry
from drivegaze.plugins import Regime, cache_folder, cached, checksum_path, imported, log


@dataclass(frozen=True)
class Release:
    """A file that a model's authors published.

    Attributes:
        filename: Empty where they published several, from which the user must choose.
        url: Empty where they published none. It is the file itself if `direct`, and else a page about it.
        trained_on, regime: For the card, where the authors say what that very file was trained on.
        directions, flag: How to get it by hand, and how to pass it.
        other_name: The name under which the authors' code loads it.
    """

    filename: str = ""
    url: str = ""
    trained_on: str = ""
    regime: Regime = "full"
    direct: bool = False
    directions: str = "Download it"
    flag: str = "--weights"
    other_name: str = ""

    @property
    def path(self) -> Path:
        """The file's place in the cache."""
        path = cache_folder() / "weights" / self.filename
        other = path.with_name(self.other_name or self.filename)
        return other if other.exists() and not path.exists() else path

    def training_data(self, path: Path) -> str:
        """The training data of the released file that has this name. It must go only on the card."""
        return self.trained_on if path.name in (self.filename, self.other_name) else ""

    def fetch(self, model: str) -> Path:
        """Return the local copy, downloading it if need be. If it has no direct link, say how to get it."""
        if not self.url:
            raise InputError(
                f"{model}: its authors released no weights. Train it, and pass the result as --weights."
            )
        if not self.filename:
            raise InputError(
                f"{self.directions} at {self.url} and pass it as {self.flag}. "
                "Keep its name, which says what it was trained on."
            )
        # A file with no checksum beside it was put there by the user.
        if (path := self.path).exists() and not (self.direct and checksum_path(path).exists()):
            return path
        remedy = f"{self.directions} at {self.url} and save it as {path}, or pass its path as {self.flag}."
        if not self.direct:
            raise InputError(f"{self.filename}: not found, and it has no direct link. {remedy}")

        import pooch  # slow to import

        def download(scratch: Path) -> None:
            log.info("Downloading %s", self.url)
            pooch.retrieve(self.url, None, scratch.name, scratch.parent)  # no author publishes a checksum

        try:
            cached(f"weights/{path.name}", download, Path)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.filename}: the download failed ({error}). {remedy}") from error
        return path


@dataclass(frozen=True, kw_only=True)
class GazeEntry(ModelEntry):
    """A `ModelEntry` that also has the "module:name" of a `GazeModel`, and its authors' weights."""

    model: str
    release: Release

    def model_class(self) -> Any:
        """Import the subclass of `GazeModel`."""
        return imported(self.model, self.card.name, self.extra)


def gaze_entry(name: str, model: str, release: Release | None = None, **card: Any) -> GazeEntry:
    """Make the entry for the entry point `name`. `card` has any fields of its `ModelCard`."""
    release = release or Release()
    weights = f"weights ({'downloaded' if release.direct else 'by hand'})" if release.url else "training"
    usual = {"name": name, "inputs": ["video"], "outputs": ["map"], "needs": f"the models extra; {weights}"}
    return GazeEntry(
        ModelCard.model_validate(usual | card),
        "drivegaze_baselines.gaze.predictor:GazePredictor",
        "drivegaze_baselines.gaze.training:train",
        arguments=(name,),
        extra="models",
        model=model,
        release=release,
    )
