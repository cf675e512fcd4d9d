"""Faults that show in a dataset's lists, labels and telemetry, with no frame decoded."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivegaze.audit.makeup import lost_after, recorded_frames
from drivegaze.audit.splits import drives_of
from drivegaze.common.errors import InputError, counted, listing
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.readers.download import Download
from drivegaze.datasets.scout.drives import FASTEST, BddaDrives
from drivegaze.digests import digest_files
from drivegaze.media.layout import UNNAMED
from drivegaze.strata.telemetry_files import read_track

_FLAWS = {
    "missing": "missing truth",
    "unreadable": "corrupt files",
    "incomplete": "missing frames",
    "without pictures": "missing pictures",
}
_FRAME_RANGES = re.compile(r"(?<=frame)s.*|\s*\(.*")  # as in "skipped frames (3-4, 9-10)"


class Finding(NamedTuple):
    kind: str
    split: str
    video: str
    times: int = 1  # how many frames, rows or files of the video have the fault
    detail: str = ""


def file_findings(split: Dataset) -> Iterator[Finding]:
    if isinstance(split, Download):
        for flaw in split.flaws:
            yield Finding(
                _FLAWS[flaw.kind],
                split.split,
                flaw.video,
                detail=flaw.detail.replace(f"{split.root}{os.sep}", ""),
            )


def label_findings(split: Dataset) -> Iterator[Finding]:
    """Videos that the annotations leave out or remark on, and their junk speeds."""
    if (drives := drives_of(split)) is None:
        return
    for video, reason in drives.omitted.items():
        yield Finding(f"left out: {reason}", split.split, video)
    for video, sheet in drives.sheets.items() if drives.videos else ():
        if "speed" in sheet and (junk := int((sheet["speed"] * drives.speed_unit > FASTEST).sum())):
            yield Finding("labels: junk speeds", split.split, video, junk)
    if isinstance(drives, BddaDrives):
        for video, written in drives.listed["issues"].items():
            for remark in filter(None, map(str.strip, written.split(";"))):
                kind = "duplicate video" if "duplicate of" in remark else _FRAME_RANGES.sub("", remark)
                yield Finding(f"annotated: {kind}", split.split, video, detail=remark)


def telemetry_findings(split: Dataset) -> Iterator[Finding]:
    """The faults of the raw speed files. A download with none of them lacks nothing that is scored."""
    if not (isinstance(split, Download) and split.has_root):
        return
    paths = split.telemetry_files()
    present = {video for video, path in paths.items() if path.is_file()}
    for video, path in paths.items() if present else ():
        if video not in present:
            yield Finding("telemetry: missing file", split.split, video, detail=f"there is no {path.name}")
            continue
        try:
            for fault, times in read_track(path).faults.items():
                yield Finding(f"telemetry: {fault}", split.split, video, times)
        except InputError as error:
            yield Finding("telemetry: corrupt file", split.split, video, detail=str(error))


def shared_ids(splits: Sequence[Dataset]) -> Iterator[Finding]:
    homes = defaultdict(list)
    for split in splits:
        drives = drives_of(split)
        if getattr(split, "ids_span_splits", True):
            for video in dict.fromkeys([*split.all_videos, *(drives.omitted if drives else ())]):
                homes[video].append(split.split)
    for video, names in homes.items():
        if len(names) > 1 and video != UNNAMED:
            yield Finding("id in two splits", names[-1], video, detail=f"also in {listing(names[:-1])}")


def duplicates(splits: Sequence[Dataset]) -> Iterator[Finding]:
    """Videos whose truth, or whose pictures, come from the same bytes."""
    first: dict[tuple[str, str], str] = {}
    for split in splits:
        for video in split.videos:
            digests = {"truth": split.source_digest(video)} if "map" in split.gives else {}
            if isinstance(split, Download) and split.holdings[video].has_pictures:
                digests["pictures"] = digest_files(split.pictures(video).files)
            name = f"{video} in {split.split}"
            for key in digests.items():
                if (original := first.setdefault(key, name)) != name:
                    yield Finding(f"duplicate {key[0]}", split.split, video, detail=f"the same as {original}")


def gaps(split: Dataset) -> Iterator[Finding]:
    for video, frames in recorded_frames(split).items() if split.has_clips else ():
        if (lost := lost_after(frames, split.step)).any():
            detail = f"{counted(int(lost.sum()), 'frame')} lost"
            yield Finding("gaps", split.split, video, int(np.count_nonzero(lost)), detail)
