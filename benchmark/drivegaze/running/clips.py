"""Handing a model the inputs that its card declares, and no others."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.media.frames import Deferred, Frames, fetch_or_fail_later
from drivegaze.models.cards import Input, Layer, ModelCard
from drivegaze.models.predictor import Route, Task, Telemetry
from drivegaze.running.dependencies import unwatched
from drivegaze.strata.timeline import Timeline

_USUAL_RATE = 30  # frames per second, where a dataset does not say


class _Reel:
    """One model's pass through a layer. A video cannot go back, so the last `reach` frames stay at hand."""

    def __init__(self, frames: Frames, reach: int) -> None:
        self.frames, self._reach = frames, reach
        self._kept: dict[int, Deferred] = {}

    def fetch(self, frame: int) -> Deferred:
        if (decode := self._kept.get(frame)) is None:
            oldest, known = frame - self._reach, self.frames.numbers
            kept = {number: each for number, each in self._kept.items() if oldest <= number < frame}
            passed = known[bisect_left(known, max(kept, default=oldest - 1) + 1) : bisect_left(known, frame)]
            kept |= {number: fetch_or_fail_later(self.frames, number) for number in (*passed, frame)}
            self._kept, decode = kept, kept[frame]

        def placed() -> np.ndarray:
            try:
                with unwatched():
                    return decode()
            except InputError as error:
                raise InputError(f"{self.frames.place(frame)}: {error}") from error

        return placed


class VideoInputs:
    """The inputs of one video, loaded on first use and shared by all the models of a run."""

    def __init__(self, dataset: Dataset, video: str, pictures_kept: int = 1) -> None:
        self._dataset, self.video_id, self.pictures_kept = dataset, video, pictures_kept
        self.dataset_name, self.step = dataset.name, dataset.step
        self._images: OrderedDict[int, np.ndarray] = OrderedDict()
        self._reels: list[_Reel] = []

    @cached_property
    def offered(self) -> frozenset[Input]:
        return self._dataset.inputs  # only if need be, as a download looks at every video to tell

    @cached_property
    def shape(self) -> tuple[int, int]:
        with unwatched():
            return self._dataset.map_shape(self.video_id)

    @cached_property
    def known_frames(self) -> Sequence[int]:
        return self._dataset.known_frames(self.video_id)

    @cached_property
    def timeline(self) -> Timeline:
        return self._dataset.timeline(self.video_id)

    @cached_property
    def rate(self) -> float | None:
        rate = self._dataset.rate(self.video_id)
        return rate and rate / self.step

    @cached_property
    def route(self) -> tuple[np.ndarray, np.ndarray]:
        return self._dataset.route(self.video_id)

    @cached_property
    def questions(self) -> dict[int, str]:
        whole = self._dataset.whole
        asked = whole.frames["question"].array[whole.spans[self.video_id]]
        return dict(zip(whole.numbers(self.video_id).tolist(), asked, strict=True))

    @cached_property
    def _pictures(self) -> Frames:
        return self._dataset.pictures(self.video_id)

    def image(self, frame: int) -> np.ndarray:
        if frame not in self._images:
            try:
                with unwatched():
                    self._images[frame] = self._pictures.fetch(frame)()
            except InputError as error:
                raise InputError(f"{self._pictures.place(frame)}: {error}") from error
            if len(self._images) > self.pictures_kept:
                self._images.popitem(last=False)
        return self._images[frame]

    def reel(self, layer: Layer, reach: int) -> _Reel:
        dataset, video = self._dataset, self.video_id
        reel = _Reel(dataset.pictures(video) if layer == "video" else dataset.layer(video, layer), reach)
        self._reels.append(reel)
        return reel

    def close(self) -> None:
        for reel in self._reels:
            reel.frames.close()
        self._images.clear()
        if "_pictures" in vars(self):
            self._pictures.close()


class DeclaredInputs:
    """One model's view of a video: the `ClipSource` of its clips."""

    def __init__(self, inputs: VideoInputs, card: ModelCard) -> None:
        self._inputs, self._card, self.video_id = inputs, card, inputs.video_id
        self._reels: dict[Layer, _Reel] = {}

    def shape(self) -> tuple[int, int]:
        return self._inputs.shape

    def rate(self) -> float | None:
        return self._inputs.rate

    @cached_property
    def _stride(self) -> int:
        spacing = self._card.spacing
        return max(round(spacing * (self.rate() or _USUAL_RATE)), 1) if spacing else 1

    def history(self, frame: int) -> list[int]:
        """Goes back until the clip is full, or the video starts or has a gap."""
        frames = [frame]
        if self._card.frames > 1:
            known = self._inputs.known_frames
            position = bisect_left(known, frame)
            for earlier in reversed(
                known[max(position - (self._card.frames - 1) * self._stride, 0) : position]
            ):
                if frames[-1] - earlier > self._inputs.step:
                    break
                frames.append(earlier)
        frames = frames[:: self._stride]
        return [frames[-1]] * (self._card.frames - len(frames)) + frames[::-1]

    def image(self, frame: int) -> np.ndarray:
        return self._declared("video").image(frame)

    def fetch(self, layer: Layer, frame: int) -> Deferred:
        if layer not in self._reels:
            # Only spaced clips come back for frames that an earlier clip passed over.
            reach = (self._card.frames - 1) * self._stride * self._inputs.step if self._stride > 1 else 0
            self._reels[layer] = self._declared(layer).reel(layer, reach)
        return self._reels[layer].fetch(frame)

    def telemetry(self, frame: int) -> Telemetry:
        return self._declared("telemetry").timeline.telemetry(frame)

    def task(self, frame: int) -> Task:
        return self._declared("task").timeline.task(frame)

    def planned(self, frame: int) -> Telemetry | None:
        return self._declared("task").timeline.planned(frame)

    def approach(self, frame: int) -> Task:
        return self._declared("task").timeline.approach(self.history(frame)[0], frame)

    def route(self, frame: int) -> Route:
        streets, places = self._declared("route").route
        return Route(streets, *places[self._inputs.timeline.row(frame)].tolist())

    def question(self, frame: int) -> str:
        return self._declared("question").questions.get(frame, "")

    def _declared(self, name: Input) -> VideoInputs:
        if name in self._card.inputs:
            return self._inputs
        if name not in self._inputs.offered:
            raise InputError(
                f"The model reads the input '{name}', which the dataset {self._inputs.dataset_name} lacks."
            )
        raise InputError(
            f"The model reads the input '{name}', which its card does not declare. "
            f"Give it a card such as ModelCard(name=..., inputs=['{name}'])."
        )
