"""The contract between a model and the harness."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from drivegaze.common.errors import InputError
from drivegaze.common.terms import Text
from drivegaze.media.arrays import as_map
from drivegaze.models.cards import Layer, ModelCard, checked_name


class Telemetry(NamedTuple):
    """The car's motion."""

    speed: float  # m/s
    acceleration: float  # m/s²


class Task(NamedTuple):
    """What the driver is doing and means to do. Like a driver's plan, it may look ahead."""

    manoeuvre: str  # straight, turn left, turn right, lane change left, lane change right, U-turn, reverse
    longitudinal: str  # maintain, accelerate, decelerate, stopped, reverse
    next_manoeuvre: str | None  # at the next intersection; None, like the rest, if there is none
    intersection_type: str | None  # signalized, unsignalized, enter roundabout, exit roundabout, merge
    intersection_priority: str | None  # right-of-way, yield
    intersection_distance: float | None  # metres; None too where the dataset has no speed


class Route(NamedTuple):
    """Where the car is on a map of the streets around its drive."""

    map: np.ndarray  # (height, width) grey bytes, north up
    x: float  # pixels from the left
    y: float  # pixels from the top


class ClipSource(Protocol):
    """The inputs of one video, less those that the model's card does not declare."""

    video_id: str

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def rate(self) -> float | None: ...
    def history(self, frame: int) -> list[int]: ...
    def image(self, frame: int) -> np.ndarray: ...
    def fetch(self, layer: Layer, frame: int) -> Callable[[], np.ndarray]: ...
    def telemetry(self, frame: int) -> Telemetry: ...
    def task(self, frame: int) -> Task: ...
    def planned(self, frame: int) -> Telemetry | None: ...
    def approach(self, frame: int) -> Task: ...
    def route(self, frame: int) -> Route: ...
    def question(self, frame: int) -> str: ...


class Clip:
    """What a model sees for one frame. Inputs load on first use, and never include the truth."""

    __slots__ = ("_source", "frame")

    def __init__(self, source: ClipSource, frame: int) -> None:
        self._source = source
        self.frame = frame

    @property
    def video_id(self) -> str:
        """The video that the frame belongs to."""
        return self._source.video_id

    @property
    def shape(self) -> tuple[int, int]:
        """The (height, width) at which this video's maps are scored. A map of another size is resized."""
        return self._source.shape

    @property
    def rate(self) -> float | None:
        """This video's frames per second, if the dataset knows."""
        return self._source.rate

    @property
    def history(self) -> list["Clip"]:
        """The `card.frames` frames up to this one, oldest first. If too few, the earliest repeats."""
        return [Clip(self._source, frame) for frame in self._source.history(self.frame)]

    @property
    def image(self) -> np.ndarray:
        """This frame as (height, width, 3) RGB bytes."""
        return self._source.image(self.frame).copy()

    @property
    def video(self) -> np.ndarray:
        """The images of `history`, as (frames, height, width, 3)."""
        return np.stack([self._source.image(frame) for frame in self._source.history(self.frame)])

    def fetch(self, layer: Layer = "video") -> Callable[[], np.ndarray]:
        """For a model that decodes in threads of its own: fetch frames in order, and call the results there.

        Each gives (height, width, channels), not to be written to: RGB bytes for "video" and for
        colour-coded "flow", and 19 class scores for "segmentation".
        """
        return self._source.fetch(layer, self.frame)

    @property
    def telemetry(self) -> Telemetry:
        """The last speed measured, and its change over the second before. It never looks ahead."""
        return self._source.telemetry(self.frame)

    @property
    def task(self) -> Task:
        """The current manoeuvre and the next intersection."""
        return self._source.task(self.frame)

    @property
    def planned(self) -> Telemetry | None:
        """The annotations' speed and acceleration, which look ahead, and so belong to the input `task`.

        The acceleration is the mean over the whole manoeuvre. None where the dataset has no speeds.
        """
        return self._source.planned(self.frame)

    @property
    def approach(self) -> Task:
        """`task`, for the first intersection after the clip's first frame, even if it has just been passed.

        The distance is a straight line between GPS positions, where the dataset has them.
        """
        return self._source.approach(self.frame)

    @property
    def route(self) -> Route:
        """A map of the streets, and the car's place on it."""
        return self._source.route(self.frame)

    @property
    def question(self) -> str:
        """The prompt, where the dataset has one."""
        return self._source.question(self.frame)

    def __repr__(self) -> str:
        return f"Clip(video_id={self.video_id!r}, frame={self.frame})"


class FlaggedText(str):
    """A text with `flags` as a `Prediction` has them, for a captioner, which must give strings."""

    flags: tuple[str, ...]

    def __new__(cls, text: str, flags: Iterable[str] = ()) -> Self:
        flagged = super().__new__(cls, text)
        flagged.flags = _checked_flags(flags)
        return flagged


class Prediction:
    """A map, a text or both. The map is copied, so the model may reuse its buffer.

    Mark a map `fixed` if the same Prediction will be returned for many frames, as a prior's is.
    It is then analysed once. `flags`, such as "refused" or "cut off", change no score; the record counts
    the frames that have each.
    """

    __slots__ = ("fixed", "flags", "map", "text")

    def __init__(
        self,
        map: ArrayLike | None = None,
        text: Text | None = None,
        *,
        fixed: bool = False,
        flags: Iterable[str] = (),
    ) -> None:
        self.map = None if map is None else as_map(map, "The prediction").copy()
        self.text = text
        self.fixed = fixed
        self.flags = _checked_flags(flags) + (text.flags if isinstance(text, FlaggedText) else ())


def _checked_flags(flags: Iterable[str]) -> tuple[str, ...]:
    try:
        return tuple(map(checked_name, [flags] if isinstance(flags, str) else flags))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError("A flag is a line of 1 to 100 characters, as in flags=['cut off'].") from error


class Predictor(Protocol):
    """Predicts where a driver looks, why, or both.

    It may also have `start_video()`, called before each video; `fit(training_split)`, called once
    before a run; `batch_size`, the most clips that it wants at a time; `stateless`, true if each
    prediction depends on its clip alone; `fingerprint`, a string that changes whenever it does;
    `neutral_options`, the names of those that cannot change a prediction; `public_options`, the
    names of those whose text may be published; `hub_revisions`, the commit of each Hugging Face
    repository that it is built on, by id; and
    `want(outputs)`, told which of "map" and "text" can be scored.
    """

    card: ModelCard

    def predict(self, clips: Sequence[Clip]) -> Iterable[Any]:
        """Return a Prediction, array or string per clip. Clips come in time order within a video."""


class FunctionPredictor:
    """A plain function `clip -> array | str | Prediction`.

    Unless it has a `card` attribute, it is given one frame and the question, where the dataset has them.
    """

    def __init__(self, function: Callable[[Clip], Any], name: str | None = None) -> None:
        self.function = function
        declared = getattr(function, "card", None)
        self.takes_what_there_is = declared is None
        name = name or getattr(function, "__name__", type(function).__name__).strip("<>")
        self.card: ModelCard = declared or ModelCard(name=name, inputs=("video", "question"))

    def predict(self, clips: Sequence[Clip]) -> Iterable[Any]:
        return map(self.function, clips)  # lazily: each result is copied before the next call


def trait(predictor: object, name: str) -> Any:
    """An optional attribute of a predictor, or of the plain function behind it; None if it is absent."""
    return getattr(predictor.function if isinstance(predictor, FunctionPredictor) else predictor, name, None)
