"""BDD-A (Xia et al., ACCV 2018)."""

import re
from collections import defaultdict
from fractions import Fraction
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np

from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.readers.annotated import Annotated
from drivegaze.datasets.readers.finding import Missing, check_clip_length, frames_in, video_at
from drivegaze.datasets.scout.drives import BddaDrives
from drivegaze.datasets.scout.parsers import BDDA_SPLITS
from drivegaze.media.frames import Cropped, Frames, PathFrames, Renumbered, shifted
from drivegaze.media.images import decode_map, decode_picture

RATE = BddaDrives.rate
GAZE_HEIGHT = 768
CROPS = {"centre": (96, 672), "scout": (91, 667), "none": (0, GAZE_HEIGHT)}  # rows of the gaze video
_SPLIT = "[tv][rae][ails]*"  # training, validation or test
# In order of preference. The last three are folders of frames, named for whose script makes them.
_FORMS = {
    "videos": f"{_SPLIT}/gazemap_videos",
    "scout": f"{_SPLIT}/gazemap_frames",
    "xia": f"{_SPLIT}/gazemap_images",
    "mamba": "gazemap_frames/0[0-9][0-9][0-9]",
}
_ALREADY_CROPPED = {"scout": "SCOUT's frames, rows 91-666", "mamba": "SaliencyMamba's frames and crop"}
_CAMERA_RATES = (30, 60, 120)
_XIA_NAME = re.compile(r"([0-9]+)_(?:pure_hm_)?([0-9]+)\.(?:jpg|png)")


class Bdda(Annotated):
    """Frame n is at n/29 s, the rate of the gaze videos and of the labels, whatever the camera's.

    `form` is how the download is stored. `crop` chooses the rows of a gaze video that cover the picture.
    """

    title = "BDD-A"
    layout = (
        "  {training,validation,test}/camera_videos/<id>.mp4\n"
        "  {training,validation,test}/gazemap_videos/<id>_pure_hm.mp4\n"
        "  or frames made from them: {camera,gazemap}_frames/ or {camera,gazemap}_images/"
    )
    marks = (*_FORMS.values(), f"{_SPLIT}/camera_videos", f"{_SPLIT}/gps_jsons")
    slack = RATE  # the labels, the gaze and the camera seldom end together

    def __init__(
        self,
        split: str,
        root: Path | None = None,
        annotations: Path | None = None,
        crop: str | None = None,
        form: str | None = None,
        windows: str = "official",
        partial: bool = False,
    ) -> None:
        super().__init__(split, root, partial, annotations=annotations, crop=crop, windows=windows)
        found = [name for name, mark in _FORMS.items() if self.has(mark.replace(_SPLIT, BDDA_SPLITS[split]))]
        self.form = self.settings["form"] = choose(
            str(form or [*found, "videos"][0]), _FORMS, "value of form:"
        )
        self.folder = self.root if self.form == "mamba" else self.root / BDDA_SPLITS[split]
        self.rows = CROPS[choose(str(crop or "centre").replace("center", "centre"), CROPS, "value of crop:")]
        if self.form not in _ALREADY_CROPPED:
            stored = "gaze videos" if self.form == "videos" else "Xia's frames"
            self.variant = f"{stored}, rows {self.rows[0]}-{self.rows[1] - 1}"
        elif crop in (None, self.form):
            self.variant = _ALREADY_CROPPED[self.form]
        else:
            raise InputError(f"The maps in {self.folder} are already cropped. Drop -D crop={crop}.")
        self.has_clips = self.form != "xia"
        self.take_stock_of(BddaDrives(split, annotations, windows))

    def maps(self, video: str) -> Frames:
        if self.form in _ALREADY_CROPPED:
            return self._folder("gazemap_frames", video)
        if self.form == "xia":
            return Cropped(self._sampled("gazemap_images", video), self._window)
        gaze = video_at(path := self.folder / "gazemap_videos" / f"{video}_pure_hm.mp4")
        if gaze is None:
            raise Missing(path)
        return Cropped(_by_time(gaze, round(gaze.rate)), self._window)

    def pictures(self, video: str) -> Frames:
        if self.form == "xia":
            return self._sampled("camera_images", video)
        if camera := video_at(path := self.folder / "camera_videos" / f"{video}.mp4", pictures=True):
            return _by_time(camera, camera.rate)
        if self.form == "videos":
            raise Missing(path)
        frames = self._folder("camera_frames", video)
        if self.form == "scout":
            return frames
        # These are the camera's own frames, and nothing but their number tells its rate.
        rough = len(frames.numbers) * RATE / len(self.maps(video).numbers)
        return _by_time(frames, min(_CAMERA_RATES, key=lambda rate: abs(rate - rough)))

    def wanted(self, video: str, with_truth: np.ndarray, with_pictures: np.ndarray) -> np.ndarray:
        eligible = super().wanted(video, with_truth, with_pictures)
        if self.form == "xia":
            return np.intersect1d(eligible, np.union1d(with_truth, with_pictures))
        return eligible

    def telemetry_files(self) -> dict[str, Path]:
        folder = self.root / BDDA_SPLITS[self.split] / "gps_jsons"
        return {video: folder / f"{video}.json" for video in self.all_videos}

    def _window(self, height: int, width: int) -> tuple[slice, slice]:
        if self.rows != CROPS["none"] and abs(width / height - 4 / 3) > 0.02:
            raise InputError(
                f"The map is {width}x{height}, not 4:3 like the dataset's 1024x768. "
                "If its bars are already cut off, add -D crop=none."
            )
        return slice(*(round(row * height / GAZE_HEIGHT) for row in self.rows)), slice(None)

    def _folder(self, kind: str, video: str) -> Frames:
        name = video.zfill(4) if self.form == "mamba" else video
        frames = frames_in(self.folder / kind / name, pictures=kind == "camera_frames")
        # SaliencyMamba numbers pictures from 1, and shifts the maps to the middle of their range.
        counts_from_first = self.form == "mamba" or frames.numbers[0] == 1
        return shifted(frames, -frames.numbers[0] * counts_from_first)

    def _sampled(self, kind: str, video: str) -> Frames:
        if video not in self._samples[kind]:
            raise Missing(self.folder / kind / f"{video}_*.jpg")
        return PathFrames(self._samples[kind][video], decode_picture if "camera" in kind else decode_map)

    @cached_property
    def _samples(self) -> dict[str, dict[str, dict[int, str]]]:
        """Xia's files are named by millisecond, and hold the frame that was showing then."""
        found: dict[str, dict[str, dict[int, str]]] = {}
        for kind in ("camera_images", "gazemap_images"):
            found[kind] = defaultdict(dict)
            for path in sorted((self.folder / kind).glob("*")):
                if match := _XIA_NAME.fullmatch(path.name):
                    found[kind][str(int(match[1]))].setdefault(int(match[2]) * RATE // 1000, str(path))
        return found


def _by_time(frames: Frames, rate: Fraction | int) -> Frames:
    """For each frame at 29 per second, the one that is showing at that moment."""
    if not rate:
        raise InputError(f"{frames.files[0]} states no frame rate. Copy it again.")
    count, held = ceil((frames.numbers[-1] + 1) * RATE / rate), set(frames.numbers)
    check_clip_length(count, frames)
    showing = ((frame, frame * rate.numerator // (RATE * rate.denominator)) for frame in range(count))
    return Renumbered(frames, {frame: native for frame, native in showing if native in held})
