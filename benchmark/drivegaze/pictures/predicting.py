"""`predict`: a model's maps and texts for footage that has no truth."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError
from drivegaze.common.terms import Text
from drivegaze.datasets.base import MOST_RATE, Dataset
from drivegaze.datasets.footage import Footage
from drivegaze.digests import digest
from drivegaze.models.spec import ModelSpec
from drivegaze.pictures.overlays import check_overlay_path, write_overlay
from drivegaze.running.evaluation import training_split
from drivegaze.running.models import fitted, load
from drivegaze.running.runs import Executor, raise_faults, score_dataset
from drivegaze.running.saved_predictions import PredictionFolder


class Predicted(NamedTuple):
    """What `predict` saved. `texts` go by (video, frame)."""

    model: str
    folder: Path
    frames: int
    outputs: tuple[str, ...]
    texts: dict[tuple[str, int], Text]
    overlay: Path | None


def predict(
    model: Any,
    source: str | Path,
    output: str | Path,
    *,
    overlay: str | Path | None = None,
    every: int = 1,
    limit: int | None = None,
    rate: float | None = None,
    question: str = "",
    fit_on: Dataset | str | None = None,
    options: Mapping[str, Any] | None = None,
    values: str | None = None,
    seed: int = 0,
    replace: bool = False,
    workers: int | None = None,
) -> Predicted:
    """Run a model on a video or on pictures, and save its maps and texts as `score` reads them.

    Args:
        model: Whatever `evaluate` takes, but for files.
        source: A video, a picture, or a folder of either.
        output: A new or empty folder.
        overlay: A video to draw the maps and texts on, or a picture, which shows the first frame.
        rate: The frames per second of a folder of pictures.
        question: What to ask a language model about each frame, in place of its own question.
        fit_on: The dataset on which to fit a prior.
        replace: Whether the overlay may take the place of a file.
    """
    if rate is not None and not 0 < rate <= MOST_RATE:
        raise InputError(f"--rate takes the frames per second, above 0 and up to {MOST_RATE}.")
    whole = Footage(Path(source).expanduser(), rate, question)
    footage, folder = whole.subset(every=every, limit=limit), Path(output).expanduser()
    drawn = None if overlay is None else Path(overlay).expanduser()
    if drawn:
        check_overlay_path(drawn, whole, folder, replace)
    spec = ModelSpec(
        model, options or {}, seed, values, fit_on=None if fit_on is None else training_split(fit_on)
    )
    loaded = fitted(load(spec, footage, ("map", "text")), footage)
    owner = digest(loaded.identity or uuid4(), loaded.shown(footage), footage.subset_rule)
    saved = PredictionFolder(folder, loaded.card.name, owner, flag="--output")
    with saved.claimed(footage):
        scores = score_dataset(
            Executor(footage, thread_count(workers)), [loaded], [], [saved], verb="Predicting"
        )
        raise_faults(scores, footage)
        saved.finish(footage, scores[loaded], loaded.card.values)
    outputs, frames = scores[loaded].outputs, footage.frames
    texts = {
        (frames.at[row, "video"], int(frames.at[row, "frame"])): text
        for row, text in scores[loaded].texts.items()
    }
    if drawn:
        write_overlay(drawn, footage, saved if "map" in outputs else None, loaded.card.values, texts, every)
    return Predicted(loaded.card.name, folder, len(frames), outputs, texts, drawn)
