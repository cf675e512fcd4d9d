"""Frames of a video file, decoded once and in order."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.files import cached
from drivegaze.digests import digest, stamp
from drivegaze.media.arrays import check_size
from drivegaze.media.entries import FileEntry
from drivegaze.media.frames import Deferred, Frames
from drivegaze.media.images import GREY_TOLERANCE, NOT_GREY, decoding, to_grey

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset({".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v"})
# Only real containers: a playlist under a video's name could make FFmpeg open other files.
_CONTAINERS = {"format_whitelist": "mov,mp4,avi,matroska,webm"}
_WORTH_CACHING = 1 << 18  # bytes
_FULL_RANGE = 2  # AVCOL_RANGE_JPEG
_PLANAR = frozenset(
    f"yuv{range_}{layout}p" for range_ in ("", "j") for layout in (410, 411, 420, 422, 440, 444)
)


def grey_map(frame: "VideoFrame") -> np.ndarray:
    """Convert a frame to a map. Most videos store black as 16 and white as 235; those become 0 and 255."""
    if frame.format.name not in _PLANAR:
        deep = frame.format.components[0].bits > 8
        return np.ascontiguousarray(to_grey(frame.to_ndarray(format="rgb48le" if deep else "rgb24")))
    luma, *chroma = (
        np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: plane.height]
        for plane in frame.planes
    )
    for padded in chroma:
        plane = padded[:, : frame.planes[1].width]
        if max(int(plane.max()) - 128, 128 - int(plane.min())) > 3 * GREY_TOLERANCE * 255:
            raise InputError(NOT_GREY)
    if frame.color_range == _FULL_RANGE or "j" in frame.format.name:
        return luma[:, : frame.width].copy()
    from drivegaze.media.levels import to_full_range

    return to_full_range(luma, frame.width)


def rgb_picture(frame: "VideoFrame") -> np.ndarray:
    return frame.to_ndarray(format="rgb24")


class VideoFrames(Frames):
    """A video's frames, numbered from 0. Going back means decoding from the start."""

    positional = True

    def __init__(self, entry: FileEntry, convert: Callable[["VideoFrame"], np.ndarray] = grey_map) -> None:
        self.entry, self.convert, self.files = entry, convert, [entry.path]
        self.opened = ExitStack()
        self.decoded: Iterator[VideoFrame] | None = None
        self.position = -1
        self.current: VideoFrame | None = None

    @property
    def numbers(self) -> range:  # type: ignore[override]
        return range(self._measures[0])

    @property
    def rate(self) -> Fraction:
        """Frames per second."""
        return self._measures[1]

    @cached_property
    def _measures(self) -> tuple[int, Fraction]:
        """Counting reads the whole file, so that of a large one is cached."""

        def parse(text: str) -> tuple[int, Fraction]:
            count, rate = text.split()
            return int(count), Fraction(rate)

        if self.entry.size < _WORTH_CACHING:
            return parse(self._measure())
        name = f"videos/{digest(stamp(self.entry.path), self.entry.place)}"
        return cached(
            name, lambda path: path.write_text(self._measure()), lambda path: parse(path.read_text())
        )

    def _measure(self) -> str:
        """Frames are counted from the packets, since headers are often wrong."""
        with decoding(), ExitStack() as opened:
            container, stream = self.open_stream(opened)
            count = sum(bool(packet.size) and not packet.is_discard for packet in container.demux(stream))
            return f"{count} {stream.average_rate or stream.guessed_rate or 0}"

    def open_stream(self, opened: ExitStack) -> tuple["InputContainer", "VideoStream"]:
        import av

        source = (
            str(self.entry.path.absolute())
            if self.entry.member_size is None
            else opened.enter_context(self.entry.open())
        )
        container = opened.enter_context(av.open(source, "r", container_options=_CONTAINERS))
        if not container.streams.video:
            raise InputError("The file has no video stream.")
        stream = container.streams.video[0]
        check_size((stream.height, stream.width), "The video")
        return container, stream

    def fetch(self, number: int) -> Deferred:
        if number < self.position:
            self.close()
        with decoding():
            if self.decoded is None:
                container, stream = self.open_stream(self.opened)
                stream.thread_type = "AUTO"
                self.decoded = container.decode(stream)
            while self.position < number:
                self.current, self.position = None, self.position + 1
                self.current = next(self.decoded, None)
        if self.current is None:
            raise InputError("The video ends before this frame. It may be cut short: copy it again.")
        return partial(self.convert, self.current)

    def place(self, number: int) -> str:
        return f"{self.entry.place}, frame {number}"

    def close(self) -> None:
        self.decoded, self.current, self.position = None, None, -1
        self.opened.close()
