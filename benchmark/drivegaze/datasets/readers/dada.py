"""DADA-2000 (Fang et al., IEEE T-ITS 2022)."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.readers.dada_lists import (
    RELEASES,
    SHEET,
    add_sheet_axes,
    clip_name,
    read_label_sheet,
    read_split_file,
    release_of,
)
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.readers.finding import check_clip_length, frames_in, numbered_files, video_at
from drivegaze.datasets.truth import MapTruth
from drivegaze.media.arrays import as_map, check_size
from drivegaze.media.frames import Frames, PathFrames, shifted
from drivegaze.media.images import decoding
from drivegaze.media.layout import natural_order

_SPLITS = ("train", "val", "test")
_CLIP_MARKS = ("[0-9]*/[0-9]*/maps", "[0-9]*/[0-9]*/images", "maps/maps_*", "videos/images_*")
_SERIAL_MARKS = tuple(f"{split}/[0-9]*/maps" for split in _SPLITS)
_RATE = 30  # frames per second, which its folders of pictures do not state
_CLIP = re.compile(r"([0-9]+)/([0-9]+)/\w+|\w+/[a-z]+_([0-9]+)_([0-9]+)\.\w+")


class Dada(Download):
    """A video is "<category>/<clip>", and its frames count from 1.

    `release` is "split", the 53 GB one that the split files describe, or "full", all of which is test.
    """

    title = "DADA-2000"
    layout = (
        "  <category>/<clip>/{images,maps,fixation}/0001.png ...\n"
        "  or videos/images_<category>_<clip>.<ext> and maps/maps_<category>_<clip>.<ext>\n"
        "  or {train,val,test}/<serial>/{images,maps,fixation}/0001.png ...\n"
        f"  with {{train,val,test}}_file.json for the 53 GB release, or {SHEET} for the full one"
    )
    marks = (*_CLIP_MARKS, *_SERIAL_MARKS, "test_file.json", SHEET)
    slack = 2  # a clip's two videos need not end on the same frame

    def __init__(
        self, split: str, root: Path | None = None, release: str | None = None, partial: bool = False
    ) -> None:
        super().__init__(split, root, partial, release=release)
        if root is None:
            raise InputError(self._needs_root)
        lists = {each: self._beside(f"{each}_file.json", root) for each in _SPLITS}
        serials = {each: read_split_file(path) for each, path in lists.items() if path}
        sheet = read_label_sheet(path) if (path := self._beside(SHEET, root)) else None
        clips, in_sheet = self._clips_on_disk(), set(() if sheet is None else sheet.index)
        if release is None and self.has(*_SERIAL_MARKS):
            release = "split"
        self.release = release_of(self.root, release, clips, set().union(*serials.values()), in_sheet)
        self.serials = serials.get(split, {}) if self.release == "split" else {}
        if self.release == "full":
            self.clips = list(in_sheet | clips) if split == "test" else []
        else:
            numbered = [path.parent.name for path in self.root.glob(f"{split}/[0-9]*/maps")]
            self.clips, self.ids_span_splits = list(self.serials or numbered), bool(self.serials)
        self.take_stock()
        self.variant = RELEASES[self.release]
        if self.videos and all(self._has_fixations(video) for video in self.videos):
            self.gives, self.variant = frozenset({"map", "fixations"}), f"{self.variant}, with fixations"
        if self.release == "full" and sheet is not None:
            add_sheet_axes(self, sheet)

    def listed(self) -> list[str]:
        return sorted(self.clips, key=natural_order)

    def maps(self, video: str) -> Frames:
        return self._frames(video, "maps", "maps")

    def pictures(self, video: str) -> Frames:
        return self._frames(video, "images", "videos")

    def rate(self, video: str) -> float:
        return super().rate(video) or _RATE

    def wanted(self, video: str, with_truth: np.ndarray, with_pictures: np.ndarray) -> np.ndarray:
        return np.arange(1, super().wanted(video, with_truth, with_pictures)[-1] + 1)

    def truth(self, video: str) -> MapTruth:
        if "fixations" not in self.gives:
            return MapTruth(self.maps(video))
        marked = self._fixation_maps(video)
        size = _fetched(marked, marked.numbers[0]).shape

        def points(frame: int) -> np.ndarray:
            image = _fetched(marked, frame)
            return np.argwhere(image > image.max() / 2)[:, ::-1].astype(np.float64)  # whatever marks them

        return MapTruth(self.maps(video), points, (size[1], size[0]))

    def truth_files(self, video: str) -> Sequence[Path]:
        marked = self._fixation_maps(video).files if "fixations" in self.gives else ()
        return [*super().truth_files(video), *marked]

    def _beside(self, name: str, given_root: Path) -> Path | None:
        return next(filter(Path.is_file, (self.root / name, given_root / name)), None)

    def _clips_on_disk(self) -> set[str]:
        paths = (
            path.relative_to(self.root).as_posix() for mark in _CLIP_MARKS for path in self.root.glob(mark)
        )
        return {
            clip_name(*filter(None, match.groups())) for path in paths if (match := _CLIP.fullmatch(path))
        }

    def _folder(self, video: str) -> Path:
        by_serial = self.root / self.split / self.serials.get(video, video)
        return by_serial if by_serial.is_dir() else self.root / video

    def _frames(self, video: str, kind: str, videos: str) -> Frames:
        """Unpacked frames come first, as the fixation maps pair with them by name."""
        folder, file = (
            self._folder(video) / kind,
            self.root / videos / f"{kind}_{video.replace('/', '_')}.mp4",
        )
        whole = None if numbered_files(folder) else video_at(file, pictures=kind == "images")
        frames = whole or frames_in(folder, pictures=kind == "images", or_video=file)
        check_clip_length(frames.numbers[-1], frames)
        return _from_one(frames)

    def _fixation_maps(self, video: str) -> Frames:
        folder = self._folder(video) / "fixation"
        matrices = PathFrames(numbered_files(folder / "maps", frozenset({".mat"})), _decode_matrix)
        return _from_one(matrices if matrices.numbers else PathFrames(numbered_files(folder)))

    def _has_fixations(self, video: str) -> bool:
        return bool(self._fixation_maps(video).numbers)


def _from_one(frames: Frames) -> Frames:
    return shifted(frames, int(0 in frames.numbers[:1]))


def _fetched(frames: Frames, number: int) -> np.ndarray:
    try:
        return frames.fetch(number)()
    except InputError as error:
        raise InputError(f"Its fixation map, {frames.place(number)}: {error}") from error


def _decode_matrix(data: bytes, suffix: str) -> np.ndarray:
    from scipy.io import loadmat, whosmat

    with decoding():
        shapes = {
            name: shape for name, shape, kind in whosmat(io.BytesIO(data)) if kind not in ("cell", "struct")
        }
        if len(shapes.get("I", ())) != 2:
            raise InputError("The file has no matrix called I. Copy it again.")
        check_size(shapes["I"], "The map")
        return as_map(loadmat(io.BytesIO(data), variable_names=["I"])["I"])
