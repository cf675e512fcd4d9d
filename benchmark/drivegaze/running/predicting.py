"""Asking a model for its predictions, and checking their form."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drivegaze.common.errors import DataError, InputError
from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.clips import ClipInputs
from drivegaze.datasets.controls import CONTROLS
from drivegaze.datasets.reading import VideoReader
from drivegaze.media.arrays import as_map
from drivegaze.models.modules import own_modules
from drivegaze.models.predictor import Clip, Prediction
from drivegaze.models.registry import describe
from drivegaze.running.faults import UNLIKE, Fault
from drivegaze.running.files import Stored
from drivegaze.running.models import Model
from drivegaze.running.seeding import Streams

_MOST_STACKED_PIXELS = 1 << 22
_MISSING = {
    "map": "The map is missing. Every scored frame needs one.",
    "text": "The text is missing. Every scored frame needs one, though it may be empty.",
}


@dataclass
class MapSpan:
    """The maps of consecutive frames of a batch: a stack, one fixed map for all, or one stored map."""

    start: int
    stop: int
    maps: np.ndarray | Prediction | Stored


@dataclass
class Predictions:
    """What a model gave for the first `count` of a batch's `rows`, and the error that ended it, if any."""

    rows: list[int]
    count: int = 0
    spans: list[MapSpan] = field(default_factory=list)
    texts: dict[int, Text] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    crash: Fault | None = None
    seconds: float = 0


class Caller:
    """Calls one model through one video, and learns what it gives and how large its maps are."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self.model, self._dataset, self.outputs = model, dataset, model.card.outputs
        self.largest_map: int | None = None  # in pixels; None until it has been asked
        self._video: str | None = None
        self._inputs_type = CONTROLS[model.spec.control][0] if model.spec.control else ClipInputs

    def predict(self, parts: Sequence[tuple[VideoReader, list[int]]], given: Predictions) -> None:
        """Add predictions to `given` one by one, so that a crash or Ctrl-C loses none that was made."""
        model, clips, began = self.model, [], time.perf_counter()
        self.largest_map = self.largest_map or 0
        try:
            with own_modules(model.predictor):
                for reader, frames in parts:
                    if is_new := reader.video != self._video:
                        self._video, self._inputs = (
                            reader.video,
                            self._inputs_type(self._dataset, reader, model.card),
                        )
                        self._streams, self._is_started = Streams(model.spec.seed, reader.video), not is_new
                    clips += self._inputs.clips(frames)
                    # Only a stateless model gets the clips of several videos at once.
                    if not (model.stateless and model.batch_size) or reader is parts[-1][0]:
                        self._ask(clips, given)
                        clips = []
        except (Exception, SystemExit) as error:
            cause = (
                describe(error) if isinstance(error, InputError) else f"The model raised {describe(error)}"
            )
            row = given.rows[min(given.count, len(given.rows) - 1)]
            given.crash = Fault(row, cause, is_of_data=isinstance(error, DataError))
        given.seconds = time.perf_counter() - began

    def _ask(self, clips: list[Clip], given: Predictions) -> None:
        predictor, size = self.model.predictor, self.model.batch_size or len(clips)
        with nullcontext() if self.model.is_files else self._streams.drawn_from():
            if not self._is_started:
                self._is_started = True
                getattr(predictor, "start_video", lambda: None)()
            for start in range(0, len(clips), size):
                self._take(predictor.predict(batch := clips[start : start + size]), len(batch), given)

    def _take(self, outputs: Any, wanted: int, given: Predictions) -> None:
        first, count, spans = given.count, 0, given.spans
        for count, output in enumerate(outputs, 1):
            if count > wanted:
                break
            if spans and output is spans[-1].maps and spans[-1].stop == given.count and not given.texts:
                spans[-1].stop += 1
            else:
                try:
                    self._accept(output, given)
                except InputError as error:
                    given.faults.append(Fault(given.rows[given.count], str(error)))
            given.count += 1
        if count != wanted:
            given.count = first  # there is no telling which clips those that came belong to
            raise InputError(
                f"predict() returned {'too many' if count > wanted else count} predictions for "
                f"{wanted} clips. Return one each."
            )

    def _accept(self, output: Any, given: Predictions) -> None:
        image: object
        if isinstance(output, np.ndarray):  # the commonest, and the test for a Mapping is slow
            image, text = output, None
        elif isinstance(output, Prediction | Stored):
            image, text = output.map, output.text
        else:
            image, text = (None, output) if isinstance(output, str | Mapping) else (output, None)
        held = ("map",) * (image is not None) + ("text",) * (text is not None)
        if not (self.outputs or held):
            raise InputError("The prediction is None. Return a map, a text or a Prediction.")
        self.outputs = self.outputs or held  # type: ignore[assignment]
        if held != self.outputs and set(held) != set(self.outputs):
            absent = [kind for kind in self.outputs if kind not in held]
            raise InputError(_MISSING[absent[0]] if absent else UNLIKE)
        if text is not None:
            given.texts[given.rows[given.count]] = _checked_text(text)
        if image is None:
            return
        if isinstance(output, Stored) or (isinstance(output, Prediction) and output.fixed):
            given.spans.append(MapSpan(given.count, given.count + 1, output))
        else:
            self._stack(as_map(image, "The prediction"), given)

    def _stack(self, image: np.ndarray, given: Predictions) -> None:
        """Copy a map at once, beside its like, so that one call of a kernel scores them all."""
        last, place = given.spans[-1] if given.spans else None, given.count
        if not (
            last
            and isinstance(last.maps, np.ndarray)
            and last.stop == place < last.start + len(last.maps)
            and (last.maps.shape[1:], last.maps.dtype) == (image.shape, image.dtype)
        ):
            room = min(len(given.rows) - place, max(_MOST_STACKED_PIXELS // image.size, 1))
            given.spans.append(last := MapSpan(place, place, np.empty((room, *image.shape), image.dtype)))
            self.largest_map = max(self.largest_map or 0, image.size)
        last.maps[place - last.start] = image  # type: ignore[index]
        last.stop += 1


def _checked_text(text: Any) -> Text:
    if isinstance(text, str):
        return text
    if (
        isinstance(text, Mapping)
        and text
        and all(key in ("what", "why") and isinstance(part, str) for key, part in text.items())
    ):
        return dict(text)
    raise InputError(
        "The text must be a string, or a dict of strings under 'what' and 'why'. "
        "For a map too, return a Prediction."
    )
