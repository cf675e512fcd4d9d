"""Faults that show only once the frames are decoded."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from drivegaze.audit.findings import Finding
from drivegaze.common.cores import usable_cores
from drivegaze.common.errors import InputError, listing
from drivegaze.common.progress import track
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fixations import FixationTruth
from drivegaze.datasets.readers.download import Download

# A picture is overexposed if this share of it is at least this bright, and likewise for the dark.
BRIGHT, BRIGHT_SHARE = 250, 0.4
DARK, DARK_SHARE = 15, 0.9
BLANK = "blank truth"
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SAMPLES_DOWN = 120  # exposure is measured on about this many rows


class Seen(NamedTuple):
    """What decoding one video showed."""

    findings: list[Finding]
    checked: np.ndarray
    blank: list[int]


def decode_all(split: Dataset, every: int) -> dict[str, Seen]:
    seen = {}
    if split.videos:
        with (
            track(f"Decoding the {split.split} split", len(split.videos)) as advance,
            ThreadPoolExecutor(usable_cores()) as threads,
        ):
            for video, found in zip(
                split.videos, threads.map(partial(_decode, split, every), split.videos), strict=True
            ):
                seen[video] = found
                advance(1)
    return seen


def _decode(split: Dataset, every: int, video: str) -> Seen:
    numbers = split.numbers(video)[::every]
    filmed = split.holdings[video].has_pictures if isinstance(split, Download) else "video" in split.inputs
    frames: dict[str, list[int]] = defaultdict(list)
    causes: dict[str, str] = {}
    for kind, frame, cause in (
        *(_truth_faults(split, video, numbers) if "map" in split.gives else ()),
        *(_picture_faults(split, video, numbers) if filmed else ()),
    ):
        frames[kind].append(frame)
        causes.setdefault(kind, cause)
    findings = [
        Finding(kind, split.split, video, len(where), causes[kind] or f"at {listing(where, 3)}")
        for kind, where in frames.items()
    ]
    return Seen(findings, numbers, frames[BLANK])


def _truth_faults(split: Dataset, video: str, numbers: np.ndarray) -> Iterator[tuple[str, int, str]]:
    try:
        reader = split.read(video, numbers)
    except InputError as error:
        yield "corrupt maps", int(numbers[0]), str(error)
        return
    if isinstance(reader.truth, FixationTruth):  # no need to draw the maps
        yield from (
            (BLANK, frame, "") for frame in numbers[np.equal(*reader.truth.samples(numbers))].tolist()
        )
        return
    for block in reader:
        try:
            blank = block.frames[np.ptp(block.truth().maps, axis=(1, 2)) == 0]
            yield from ((BLANK, frame, "") for frame in blank.tolist())
        except InputError as error:
            yield from (("corrupt maps", frame, str(error)) for frame in block.frames.tolist())


def _picture_faults(split: Dataset, video: str, numbers: np.ndarray) -> Iterator[tuple[str, int, str]]:
    blocks, previous = split.read(video, numbers, ["video"]), np.empty(0)
    decoders = (decode for block in blocks for decode in block.pictures["video"])
    for frame, decode in zip(numbers.tolist(), decoders, strict=True):
        try:
            image = decode()
        except InputError as error:
            yield "corrupt pictures", frame, str(error)
            continue
        stride = max(len(image) // _SAMPLES_DOWN, 1)
        brightness = image[::stride, ::stride] @ _LUMA
        if np.mean(brightness >= BRIGHT) >= BRIGHT_SHARE:
            yield "overexposed pictures", frame, ""
        if np.mean(brightness <= DARK) >= DARK_SHARE:
            yield "underexposed pictures", frame, ""
        if np.array_equal(image, previous):
            yield "repeated pictures", frame, ""
        previous = image
