"""Two cheaper ways to read a video: few pixels of every frame, and every pixel of a few."""

import copy
from bisect import bisect
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from drivegaze.datasets.truth import TruthSource, inner_name, video_under
from drivegaze.media.frames import Deferred, Frames
from drivegaze.media.images import decoding
from drivegaze.media.videos import VideoFrames, grey_map

if TYPE_CHECKING:
    from av import VideoFrame

Source = TypeVar("Source", bound=Frames | TruthSource)
_FEWEST_LIT = 16  # points of a lattice that tell where a map's mass is
_FULL_RANGE = bytes(round(min(max(level - 16, 0), 219) * 255 / 219) for level in range(256))


class KeptFrames:
    """Frames that were decoded for sampling, set aside so that fetching them later decodes nothing."""

    def __init__(self) -> None:
        self._frames: dict[int, tuple[int, VideoFrame]] = {}
        self._added = 0

    def add(self, number: int, frame: "VideoFrame") -> None:
        self._frames[self._added] = number, frame
        self._added += 1

    def keep(self, positions: Container[int]) -> None:
        """Drop all frames but those at `positions`, which count them in the order that they were added."""
        self._frames = {position: each for position, each in self._frames.items() if position in positions}

    def get(self, number: int) -> "VideoFrame | None":
        return dict(self._frames.values()).get(number)


def sampled(truth: TruthSource, least: tuple[int, int], kept_frames: KeptFrames | None = None) -> TruthSource:
    """Read a video's maps as a grid of `least` pixels or more. Converting all costs more than decoding."""
    return _reading(truth, lambda video: _Sampling(video, least, kept_frames))


def seeking(source: Source, kept_frames: KeptFrames | None = None) -> Source:
    """Read the same frames by seeking, which is faster for a few that lie far apart."""
    return _reading(source, lambda video: _Seeking(video, kept_frames))


def _reading(source: Any, reader: Callable[[VideoFrames], VideoFrames]) -> Any:
    """Copy a source, with its crop and numbering, around another reader of its video."""
    if isinstance(source, VideoFrames):
        return reader(source)
    if not video_under(source):
        return source
    changed = copy.copy(source)
    setattr(changed, inner_name(source), _reading(getattr(source, inner_name(source)), reader))
    return changed


def _sparse_grid(least: tuple[int, int], frame: "VideoFrame") -> np.ndarray:
    stride = max(min(frame.height // least[0], frame.width // least[1]), 1)
    grid = _lattice(frame, stride)
    if stride == 1 or np.count_nonzero(grid > grid.min()) >= _FEWEST_LIT:
        return grid
    return grey_map(frame)  # what is lit may lie between the points of the lattice


def _lattice(frame: "VideoFrame", stride: int) -> np.ndarray:
    taken = slice(stride // 2, None, stride)
    if frame.format.name != "yuv420p" or frame.color_range > 1:  # not the usual 16 to 235
        return grey_map(frame)[taken, taken]
    plane = frame.planes[0]
    luma = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    grid = luma[: plane.height, : plane.width][taken, taken].copy()  # `tobytes` is slow on strides
    return np.frombuffer(grid.tobytes().translate(_FULL_RANGE), np.uint8).reshape(grid.shape)


class _Sampling(VideoFrames):
    """A video reader that returns a sparse grid of each frame's pixels."""

    def __init__(self, video: VideoFrames, least: tuple[int, int], kept_frames: KeptFrames | None) -> None:
        super().__init__(video.entry, partial(_sparse_grid, least))
        self.index, self.kept_frames = video.index, kept_frames

    def fetch(self, number: int) -> Deferred:
        grid = super().fetch(number)
        if self.kept_frames and self.current:
            self.kept_frames.add(number, self.current)
        return grid


class _Seeking(VideoFrames):
    """A video reader that seeks to the key frame before each frame, and skips unreferenced frames."""

    def __init__(self, video: VideoFrames, kept_frames: KeptFrames | None) -> None:
        super().__init__(video.entry, video.convert)
        self.index, self.kept_frames = video.index, kept_frames
        self.wanted = 0  # a time stamp

    @cached_property
    def stamps(self) -> tuple[list[int], list[int]]:
        """The timestamps of all frames and of the key frames; empty if they do not tell frames apart."""
        with ExitStack() as opened:
            container, stream = self.open_stream(opened)
            packets = [
                (each.pts, each.is_keyframe, each.is_discard) for each in container.demux(stream) if each.size
            ]
            stamps = {stamp for stamp, _, _ in packets if stamp is not None}
            if container.format.name == "avi" or len(stamps) < len(packets):  # AVI's are guesses
                return [], []
        return (
            sorted(stamps - {stamp for stamp, _, is_discarded in packets if is_discarded}),
            sorted(stamps & {stamp for stamp, is_key, _ in packets if is_key}),
        )

    def fetch(self, number: int) -> Deferred:
        if self.kept_frames and (frame := self.kept_frames.get(number)):
            return self.deferred(frame)
        with decoding():
            stamps, keys = self.stamps
            if number < len(stamps) and (before := bisect(keys, stamps[number])):
                if self.decoded is None or not keys[before - 1] <= self.wanted < stamps[number]:
                    self.close()
                    self.decoded = self._from(keys[before - 1])
                self.wanted = stamps[number]
                frame = next(
                    (each for each in self.decoded if each.pts is None or each.pts >= self.wanted), None
                )
                if frame is not None and frame.pts == self.wanted:
                    return self.deferred(frame)
        if stamps:  # they misled, so count the frames from the start
            self.close()
            self.stamps = [], []
        return super().fetch(number)

    def _from(self, key: int) -> Iterator["VideoFrame"]:
        container, stream = self.open_stream(self.opened)
        stream.thread_type = "AUTO"
        container.seek(key, stream=stream)
        for packet in container.demux(stream):
            is_early = packet.pts is not None and packet.pts < self.wanted
            stream.codec_context.skip_frame = "NONREF" if is_early else "DEFAULT"
            yield from stream.decode(packet)
