"""Scores saved as they come, so that an interrupted run goes on where it stopped."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock, Timer
from uuid import uuid4

import numpy as np

from drivegaze.common.errors import counted
from drivegaze.common.files import cache_folder, locked, replacing
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset, evenly_spaced
from drivegaze.digests import digest_file
from drivegaze.running.models import Model
from drivegaze.running.saved_predictions import PredictionFolder
from drivegaze.running.scores import Scores
from drivegaze.running.scoring import Observer

TOLERANCE = 1e-4  # absolute and relative, between a saved score and the same frame's score now
_FRAMES_CHECKED = 4
_SECONDS_UNSAVED = 0.25  # so that a fast model writes few files
_KEPT_FOR = 30 * 24 * 3600  # seconds that the work of an abandoned run stays


class SavedWork(Observer):
    """One model's scores in a folder of the cache: whole videos or, if it is stateless, any frames."""

    def __init__(self, key: str, model: Model, dataset: Dataset) -> None:
        self.folder, self._model, self._dataset = cache_folder() / "work" / key, model, dataset
        self.frames = 0  # that are safely saved
        self._stops = np.array([span.stop for span in dataset.spans.values()])
        self._unsaved: list[Scores] = []
        self._lock, self._timer, self._has_warned = Lock(), Timer(0, self._save), False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep out a second process that does the same work. The work is deleted if the block succeeds."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        for old in self.folder.parent.iterdir():
            with suppress(OSError):
                if old.stem != self.folder.name and time.time() - old.stat().st_mtime > _KEPT_FOR:
                    shutil.rmtree(old) if old.is_dir() else old.unlink()
        with locked(self.folder.with_suffix(".lock"), "another run of the same model on the same data"):
            try:
                yield
            finally:
                self.flush()
            self._discard()

    def restore(self, score: Callable[[np.ndarray], Scores], kept: PredictionFolder | None) -> Scores:
        """Return what was saved, if the model still gives it. `score` predicts and scores some rows."""
        parts = []
        for path in self.folder.glob("[!.]*.npz"):
            with suppress(Exception):  # however a file is damaged, its frames are just done again
                parts.append(Scores.load(path))
        saved, name = Scores.join(parts), self._model.card.name
        if kept and "map" in saved.outputs:
            saved = saved.only(kept.holds_maps(self._dataset, saved))
        saved = saved.only(self._is_resumable(saved.rows))
        if not saved.rows.size:
            return Scores()
        if change := self._change_since(saved, parts, score):
            log.warning("%s: starting afresh, as %s.", name, change)
            self._discard()
            return Scores()
        self.frames, total = len(saved.rows), counted(len(self._dataset.frames), "frame")
        log.warning(
            "%s: going on after the %s of %s that an earlier run saved.", name, f"{self.frames:,}", total
        )
        return saved

    def see_scores(self, scores: Mapping[Model, Scores]) -> None:
        if self._model in scores:
            with self._lock:
                if not self._unsaved or self._timer.finished.is_set():
                    self._timer.cancel()
                    self._timer = Timer(_SECONDS_UNSAVED, self._save)
                    self._timer.start()
                self._unsaved.append(scores[self._model])

    def flush(self) -> None:
        """Save at once all that can be saved."""
        self._timer.cancel()
        self._save()

    def _save(self) -> None:
        with self._lock:
            self._timer.cancel()  # which marks it as finished
            unsaved = Scores.join(self._unsaved)
            if not (ready := self._is_resumable(unsaved.rows)).any():
                return
            try:
                with replacing(self.folder / f"{uuid4().hex}.npz", synced=False) as scratch:
                    unsaved.only(ready).save(scratch)
            except OSError as error:
                if not self._has_warned:
                    log.warning("The work so far cannot be saved in %s (%s).", self.folder, error.strerror)
                self._has_warned = True
            else:
                self.frames += int(ready.sum())
            self._unsaved = [unsaved.only(~ready)]

    def _discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _is_resumable(self, rows: np.ndarray) -> np.ndarray:
        if self._model.stateless:
            return np.ones(len(rows), bool)
        videos, place, counts = np.unique(self._videos_of(rows), return_inverse=True, return_counts=True)
        return (counts == self._stops[videos] - np.where(videos, self._stops[videos - 1], 0))[place]

    def _videos_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._stops, rows, "right")

    def _change_since(self, saved: Scores, parts: list[Scores], score: Callable[[np.ndarray], Scores]) -> str:
        for path, checksum in {source for part in parts for source in part.sources.items()}:
            if not Path(path).is_file() or digest_file(Path(path)) != checksum:
                return f"{path} has changed"
        if saved.faults:
            return "its saved predictions were not all of one kind"
        if self._model.has_fingerprint:
            return ""
        sample = saved.only(self._sample(saved))
        return "" if sample.agrees_with(score(sample.rows), TOLERANCE) else "it now gives other predictions"

    def _sample(self, saved: Scores) -> np.ndarray:
        """The positions of a few frames to predict again, among them some whose truth is not blank.

        A model with state must start each video from its first frame, with its usual batches.
        """
        telling = np.flatnonzero(~saved.blank) if not saved.blank.all() else np.arange(len(saved.rows))
        if self._model.stateless:
            return telling[evenly_spaced(len(telling), _FRAMES_CHECKED)]
        videos, size = self._videos_of(saved.rows), self._model.batch_size or 1
        chosen = []
        for video in videos[telling[[0, -1]]]:
            own = np.flatnonzero(videos == video)
            needed = int(np.argmin(saved.blank[own])) + _FRAMES_CHECKED // 2
            chosen.append(own[: -(-needed // size) * size])
        return np.unique(np.concatenate(chosen))
