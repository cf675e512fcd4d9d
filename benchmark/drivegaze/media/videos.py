"""Frames of a video file, decoded once and in order."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.files import cached
from drivegaze.digests import digest, stamp
from drivegaze.media.arrays import check_size
from drivegaze.media.entries import FileEntry
from drivegaze.media.frames import Deferred, Frames
from drivegaze.media.images import GREY_TOLERANCE, NOT_GREY, decoding, to_grey
from drivegaze.media.orientation import UPRIGHT, frame_orientation, upright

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
_inherited: list[object] = []  # decoders from before a fork, which would wait for ever for their threads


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


class VideoIndex(NamedTuple):
    """What one pass over a video file's packets tells."""

    times: np.ndarray  # of each frame, in seconds from the first; NaN if the file does not say
    rate: Fraction  # the mean number of frames per second, or 0
    orientation: int


class VideoFrames(Frames):
    """A video's upright frames, numbered from 0. Going back means decoding from the start."""

    positional = True

    def __init__(self, entry: FileEntry, convert: Callable[["VideoFrame"], np.ndarray] = grey_map) -> None:
        self.entry, self.convert, self.files = entry, convert, [entry.path]
        self.opened = ExitStack()
        self.decoded: Iterator[VideoFrame] | None = None
        self.position, self.process = -1, os.getpid()
        self.current: VideoFrame | None = None

    @property
    def numbers(self) -> range:  # type: ignore[override]
        return range(len(self.index.times))

    @property
    def rate(self) -> Fraction:
        """Frames per second."""
        return self.index.rate

    @cached_property
    def index(self) -> VideoIndex:
        """The frames' times, rate and orientation. They take a pass over the file, so are cached."""

        def write(path: Path) -> None:
            times, rate, orientation = self._scan()
            np.savez(path, times=times, rate=rate.as_integer_ratio(), orientation=orientation)

        def read(path: Path) -> VideoIndex:
            with np.load(path) as kept:
                return VideoIndex(kept["times"], Fraction(*kept["rate"].tolist()), int(kept["orientation"]))

        if self.entry.size < _WORTH_CACHING:
            return self._scan()
        return cached(f"videos/2-{digest(stamp(self.entry.path), self.entry.place)}.npz", write, read)

    def _scan(self) -> VideoIndex:
        """Index the video from its packets, since headers are often wrong."""
        from av import FFmpegError

        with decoding(), ExitStack() as opened:
            container, stream = self.open_stream(opened)
            stamps, orientation = [], None
            is_avi = container.format.name == "avi"  # which stores no times of presentation
            stream.codec_context.thread_count = 1  # starting threads costs more than one frame
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    stamps.append(packet.dts if is_avi else packet.pts)
                if orientation is None:
                    with suppress(FFmpegError):  # fetching the frame will report it
                        orientation = next(map(frame_orientation, stream.decode(packet)), None)
            times = np.sort(np.array(stamps, float)) * float(stream.time_base or np.nan)
            stated = stream.average_rate or stream.guessed_rate or 0
        rate = Fraction(stated.numerator, stated.denominator)
        if not (times[-1:] > times[:1]).any():
            times = np.arange(len(times)) / float(rate or np.nan)
        return VideoIndex(times - times[:1], rate, orientation or UPRIGHT)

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
        if number < self.position or self.process != os.getpid():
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
        return self.deferred(self.current)

    def deferred(self, frame: "VideoFrame") -> Deferred:
        """Return the function that converts a decoded frame and turns it upright."""
        orientation = self.index.orientation
        return lambda: upright(self.convert(frame), orientation)

    def place(self, number: int) -> str:
        return f"{self.entry.place}, frame {number}"

    def close(self) -> None:
        if self.process != os.getpid():
            _inherited.append((self.opened, self.decoded, self.current))
            self.opened, self.process = ExitStack(), os.getpid()
        self.decoded, self.current, self.position = None, None, -1
        self.opened.close()
