"""One model in a run: asking it for predictions, and holding its scores and faults."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drivegaze.cards import ModelCard
from drivegaze.errors import InputError
from drivegaze.media.arrays import as_map
from drivegaze.predictor import Clip, Prediction, Predictor, Text
from drivegaze.registry import describe
from drivegaze.running.clips import DeclaredInputs, VideoInputs
from drivegaze.running.dependencies import Dependencies
from drivegaze.running.faults import Fault
from drivegaze.running.files import PredictionFiles, Stored
from drivegaze.running.keeping import Keeper
from drivegaze.running.seeding import Streams

MOST_FAULTS = 2_000  # of a model that is being run; files are cheap enough to check to the end
_MOST_STACKED_PIXELS = 1 << 22
_MISSING = {
    "map": "The map is missing. Every scored frame needs one.",
    "text": "The text is missing. Every scored frame needs one, though it may be empty.",
}


@dataclass
class Stretch:
    """The maps of consecutive rows: a stack of them, one fixed map for all, or one stored map."""

    start: int
    stop: int
    maps: np.ndarray | Prediction | Stored


@dataclass
class Entrant:
    """A model and its part of a run.

    Attributes:
        identity: What its saved work is valid for; None if that cannot be told, and then none is saved.
        reference: How a command would name it.
        stopped: Why it is asked for no more predictions.
    """

    predictor: Predictor
    card: ModelCard
    seed: int = 0
    identity: str | None = None
    reference: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    dependencies: Dependencies = field(default_factory=Dependencies)
    sheets: list[np.ndarray] = field(default_factory=list)  # one per protocol
    texts: dict[int, Text] = field(default_factory=dict)  # by row
    faults: list[Fault] = field(default_factory=list)
    stopped: str = ""
    keeper: Keeper | None = None
    largest_map: int = 0

    @property
    def is_files(self) -> bool:
        return isinstance(self.predictor, PredictionFiles)

    def start_video(self, inputs: VideoInputs) -> None:
        self._source = DeclaredInputs(inputs, self.card)
        if isinstance(self.predictor, PredictionFiles):
            self.predictor.start_video()
        self._streams, self._is_started = Streams(self.seed, inputs.video_id), False

    def predict(self, first_row: int, numbers: list[int], faults: list[Fault]) -> list[Stretch]:
        """Predict consecutive rows. Texts are kept here, and maps are returned for scoring."""
        stretches: list[Stretch] = []
        row, end = first_row, first_row + len(numbers)
        try:
            with nullcontext() if self.is_files else self._in_model():
                for output in self._outputs([Clip(self._source, number) for number in numbers]):
                    if (
                        stretches
                        and output is stretches[-1].maps
                        and row - 1 not in self.texts
                        and not self.keeper
                        and stretches[-1].stop == row
                    ):
                        stretches[-1].stop += 1
                    else:
                        try:
                            self._accept(output, row, end, stretches)
                        except InputError as error:
                            faults.append(Fault(row, str(error)))
                    row += 1
        except (Exception, SystemExit) as error:
            cause = (
                describe(error) if isinstance(error, InputError) else f"The model raised {describe(error)}"
            )
            self.faults.append(Fault(min(row, end - 1), cause))
            self.stopped = "it failed"
        if len(self.faults) + len(faults) > MOST_FAULTS and not self.is_files:
            self.stopped = f"it had over {MOST_FAULTS:,} faults"
        return stretches

    def _outputs(self, clips: list[Clip]) -> Iterator[Any]:
        size = getattr(self.predictor, "batch_size", None) or len(clips)
        for start in range(0, len(clips), size):
            batch, count = clips[start : start + size], 0
            for count, output in enumerate(self.predictor.predict(list(batch)), 1):
                if count > len(batch):
                    break
                yield output
            if count != len(batch):
                raise InputError(
                    f"predict() returned {'too many' if count > len(batch) else count} predictions for "
                    f"{len(batch)} clips. Return one each."
                )

    def _accept(self, output: Any, row: int, end: int, stretches: list[Stretch]) -> None:
        image: object
        if isinstance(output, Stored):
            image, text = output.load, output.text
        elif isinstance(output, Prediction):
            image, text = output.map, output.text
        else:
            image, text = (None, output) if isinstance(output, str | Mapping) else (output, None)
        given = ("map",) * (image is not None) + ("text",) * (text is not None)
        if not self.card.outputs:
            if not given:
                raise InputError("The prediction is None. Return a map, a text or a Prediction.")
            self.card = self.card.model_copy(update={"outputs": given})
        if text is not None:
            self.texts[row] = _checked_text(text)
        if image is not None and self.keeper and not isinstance(output, Stored):
            self.keeper.keep_map(row, as_map(image, "The prediction"))
        if image is not None and self.sheets:
            if isinstance(output, Stored) or (isinstance(output, Prediction) and output.fixed):
                stretches.append(Stretch(row, row + 1, output))
            else:
                self._stack(as_map(image, "The prediction"), row, end, stretches)
        if absent := [kind for kind in self.card.outputs if kind not in given]:
            raise InputError(_MISSING[absent[0]])
        if unexpected := [kind for kind in given if kind not in self.card.outputs]:
            raise InputError(
                f"The prediction has a {unexpected[0]}, unlike the first one or the model's card. "
                "Give the same for every frame."
            )

    def _stack(self, image: np.ndarray, row: int, end: int, stretches: list[Stretch]) -> None:
        """Copy a map at once, beside its like, so that one call of a kernel scores them all."""
        last = stretches[-1] if stretches else None
        if not (
            last
            and isinstance(last.maps, np.ndarray)
            and last.stop == row < last.start + len(last.maps)
            and (last.maps.shape[1:], last.maps.dtype) == (image.shape, image.dtype)
        ):
            room = min(end - row, max(_MOST_STACKED_PIXELS // image.size, 1))
            stretches.append(last := Stretch(row, row, np.empty((room, *image.shape), image.dtype)))
            self.largest_map = max(self.largest_map, image.size)
        last.maps[row - last.start] = image  # type: ignore[index]
        last.stop += 1

    @contextmanager
    def _in_model(self) -> Iterator[None]:
        with self._streams.drawn_from(), self.dependencies.watching():
            if not self._is_started:
                self._is_started = True
                getattr(self.predictor, "start_video", lambda: None)()
            yield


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
