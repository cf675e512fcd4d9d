"""One model in a run: asking it for predictions, and holding its scores and faults."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.terms import Text
from drivegaze.media.arrays import as_map
from drivegaze.models.cards import ModelCard
from drivegaze.models.predictor import Clip, FunctionPredictor, Prediction, Predictor
from drivegaze.models.registry import describe
from drivegaze.running.clips import DeclaredInputs, VideoInputs
from drivegaze.running.dependencies import Dependencies
from drivegaze.running.faults import Fault
from drivegaze.running.files import PredictionFiles, Stored
from drivegaze.running.keeping import Keeper
from drivegaze.running.seeding import Streams

MOST_FAULTS = 2_000  # of a model that is being run; files are cheap enough to check to the end
_MOST_STACKED_PIXELS = 1 << 22
UNLIKE = (
    "The prediction has a map or a text, unlike the first one or the model's card. "
    "Give the same for every frame."
)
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
class Answers:
    """What a model has given for the rows from `start` to `stop`, which rises as it answers."""

    start: int
    stop: int
    stretches: list[Stretch] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


class _KeepingFailed(BaseException):
    """Carries an error of the disk past the handler of the model's errors."""


@dataclass(eq=False)
class Entrant:
    """A model and its part of a run.

    Attributes:
        identity: What its saved work is valid for; None if that cannot be told, and then none is saved.
        reference: How a command would name it.
        done: The rows that are scored without fault, and need never be predicted again.
        stopped: It is asked for no more predictions, as it has too many faults or has `crashed`.
        versions: Of the libraries that it runs on, if that is in another process.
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
    done: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    stopped: bool = False
    crashed: bool = False
    is_fitted: bool = False
    versions: dict[str, str] = field(default_factory=dict)
    keeper: Keeper | None = None
    largest_map: int = 0

    @property
    def is_files(self) -> bool:
        return isinstance(self.predictor, PredictionFiles)

    @property
    def stateless(self) -> bool:
        """Whether any frame can be predicted without those before it."""
        return self.is_files or bool(trait(self.predictor, "stateless"))

    @property
    def batch_size(self) -> int:
        """0 if the model has no wish."""
        return getattr(self.predictor, "batch_size", None) or 0

    def start_video(self, inputs: VideoInputs) -> None:
        self._source = DeclaredInputs(inputs, self.card)
        if isinstance(self.predictor, PredictionFiles):
            self.predictor.start_video()
        self._streams, self._is_started = Streams(self.seed, inputs.video_id), False

    def clips(self, numbers: Iterable[int]) -> list[Clip]:
        """Of the video last started."""
        return list(map(Clip, repeat(self._source), numbers))

    def answer(self, clips: list[Clip], answers: Answers) -> None:
        """Add the next rows to `answers` one by one, so that a crash or Ctrl-C loses none that was given."""
        end, size = answers.stop + len(clips), self.batch_size or len(clips)
        try:
            with nullcontext() if self.is_files else self._in_model():
                for start in range(0, len(clips), size):
                    self._answer_batch(clips[start : start + size], answers, end)
        except _KeepingFailed as failure:
            raise failure.args[0] from None
        except (Exception, SystemExit) as error:
            cause = (
                describe(error) if isinstance(error, InputError) else f"The model raised {describe(error)}"
            )
            self.faults.append(Fault(min(answers.stop, end - 1), cause))
            self.stopped = self.crashed = True
        self.check_faults(len(answers.faults))

    def check_faults(self, pending: int = 0) -> None:
        if len(self.faults) + pending > MOST_FAULTS and not self.is_files:
            self.stopped = True

    def _answer_batch(self, clips: list[Clip], answers: Answers, end: int) -> None:
        first, wanted, count, stretches = answers.stop, len(clips), 0, answers.stretches
        for count, output in enumerate(self.predictor.predict(clips), 1):
            if count > wanted:
                break
            row = answers.stop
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
                    answers.faults.append(Fault(row, str(error)))
            answers.stop += 1
        if count != wanted:
            answers.stop = first  # there is no telling which clips those that came belong to
            raise InputError(
                f"predict() returned {'too many' if count > wanted else count} predictions for "
                f"{wanted} clips. Return one each."
            )

    def _accept(self, output: Any, row: int, end: int, stretches: list[Stretch]) -> None:
        image: object
        if isinstance(output, np.ndarray):  # the commonest, and the test for a Mapping is slow
            image, text = output, None
        elif isinstance(output, Stored):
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
            try:
                self.keeper.keep_map(row, as_map(image, "The prediction"))
            except OSError as error:
                raise _KeepingFailed(error) from error
        if image is not None and self.sheets:
            if isinstance(output, Stored) or (isinstance(output, Prediction) and output.fixed):
                stretches.append(Stretch(row, row + 1, output))
            else:
                self._stack(as_map(image, "The prediction"), row, end, stretches)
        if given == self.card.outputs:
            return
        if absent := [kind for kind in self.card.outputs if kind not in given]:
            raise InputError(_MISSING[absent[0]])
        if any(kind not in self.card.outputs for kind in given):
            raise InputError(UNLIKE)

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


def trait(predictor: Predictor, name: str) -> Any:
    """An optional attribute of a predictor, or of the plain function behind it."""
    return getattr(predictor.function if isinstance(predictor, FunctionPredictor) else predictor, name, None)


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
