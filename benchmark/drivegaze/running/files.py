"""Prediction files as a predictor, so that `score` and `run` share one path."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from drivegaze.common.errors import InputError, counted, frame_ranges, listing
from drivegaze.common.progress import log
from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.references import gather_texts, join_texts, text_files
from drivegaze.datasets.truth import video_under
from drivegaze.digests import digest, stamp
from drivegaze.media.entries import FileEntry, list_entries
from drivegaze.media.frames import Deferred, Frames, Renumbered, fetch_or_fail_later
from drivegaze.media.ids import Finder, Frame, still_name
from drivegaze.media.layout import MAP_FILE_SUFFIXES, UNNAMED, find_frames, unwrapped
from drivegaze.media.texts import TEXT_SUFFIXES, read_texts
from drivegaze.models.cards import ModelCard, Output
from drivegaze.models.predictor import Clip
from drivegaze.running.saved_folder import declared_values

_CODE_AND_NOTES = {"", ".py", ".ipynb", ".sh", ".md", ".html", ".pdf", ".log", ".out", ".err"}
_READ_OR_NO_DATA = MAP_FILE_SUFFIXES | TEXT_SUFFIXES | _CODE_AND_NOTES | {".toml", ".yaml", ".yml", ".ini"}
_NAMED_AS_TEXTS = re.compile(r"text|pred|caption|answer|explanation|[0-9]$", re.IGNORECASE)
_RATES_ALIKE = 0.02


class Stored(NamedTuple):
    """One frame's prediction, with its map still to be decoded."""

    map: Deferred | None
    text: Text | None
    place: str


def expected_frames(dataset: Dataset) -> pd.DataFrame:
    """What prediction files must cover. It holds no truth and no label, so a model may be shown it."""
    return dataset.frames[[name for name in ("video", "frame", "id", "question") if name in dataset.frames]]


class PredictionFiles:
    """Maps and texts from a folder, an archive or one file, joined to a dataset by id.

    `shift` is added to each file's number to give its frame. `faults` lists what is wrong with the
    set as a whole; a missing or unreadable prediction is found when its frame is scored.
    """

    stateless = True

    def __init__(
        self, path: Path, dataset: Dataset, shift: int, values: str | None, wanted: Collection[Output]
    ) -> None:
        self.path, self.dataset, self.shift = Path(path).expanduser(), dataset, shift
        self.faults: list[str] = []
        self._finder = finder_of(dataset)
        self._entries = list_entries(self.path)
        values = declared_values(self._entries, values)
        self.maps = self._join_maps() if "map" in wanted else {}
        self.texts = self._join_texts() if "text" in wanted else {}
        found: dict[Output, object] = {"map": self.maps, "text": self.texts}
        self.faults += self._unread([kind for kind in found if kind in dataset.gives and not found[kind]])
        if not any(found.values()):
            kinds = " or ".join(f"{kind}s" for kind in found if kind in dataset.gives)
            raise InputError(
                *self.faults, f"{self.path} holds no {kinds} for {dataset.name}. {self._example()}"
            )
        resolved = self.path.resolve()
        name = "".join(filter(str.isprintable, resolved.name if resolved.is_dir() else resolved.stem))
        self.card = ModelCard(
            name=name[:100].strip() or "predictions",
            outputs=tuple(kind for kind in found if found[kind]),
            values=values,  # type: ignore[arg-type]
        )
        self.fingerprint = digest(
            [stamp(path) for path in dict.fromkeys(each.path for each in self._entries)], shift
        )
        self._open: Frames | None = None

    def start_video(self) -> None:
        if self._open:
            self._open.close()

    def predict(self, clips: Sequence[Clip]) -> Iterator[Stored]:
        video = clips[0].video_id
        maps = self._open = self.maps.get(video)
        for clip in clips:
            text = self.texts.get((video, clip.frame))
            if maps is not None and clip.frame in maps.originals:
                yield Stored(fetch_or_fail_later(maps, clip.frame), text, maps.place(clip.frame))
            else:
                yield Stored(None, text, "")

    def _unread(self, lacking: Sequence[Output]) -> list[str]:
        """Name the files of other formats that may hold a kind of prediction which none was read of."""
        unread = [
            entry
            for entry in self._entries
            if entry.suffix not in _READ_OR_NO_DATA
            and not entry.is_notice
            and ("map" in lacking or (lacking and _NAMED_AS_TEXTS.search(entry.stem)))
        ]
        if not unread:
            return []
        forms = "maps as .npy, .npz or images" if "map" in lacking else "texts as JSON or CSV"
        return [
            f"{listing([entry.place for entry in unread], 5)}: this may hold {lacking[0]}s, but "
            f"{listing(sorted({entry.suffix for entry in unread}))} files are not read. Save {forms}, "
            "or move it out."
        ]

    def _example(self) -> str:
        video = self.dataset.videos[0]
        frame = self.dataset.numbers(video)[0]
        name = self.dataset.frames["id"].iloc[0] if "id" in self.dataset.frames else still_name(video, frame)
        forms = {"map": f"a map is saved as {video}/{frame}.png or .npy", "text": f"a text has the id {name}"}
        shown = " and ".join(form for kind, form in forms.items() if kind in self.dataset.gives)
        return f"For example, {shown}."

    def _join_maps(self) -> dict[str, Renumbered]:
        entries = [entry for entry in self._entries if entry.suffix in MAP_FILE_SUFFIXES]
        found, faults = find_frames(unwrapped(entries, self._finder.named))
        self.faults += faults
        joined: dict[str, Renumbered] = {}
        strangers = []
        for name, maps in found.items():
            for video, label, number in self._videos_in(name, maps):
                if video is None:
                    strangers.append(label)
                elif video in joined:
                    self.faults.append(
                        f"{self.path} holds video {video} under two names, one of them {label}. Keep one."
                    )
                elif video in self.dataset.spans:
                    originals = self._numbering(video, maps) if number is None else {0: number}
                    joined[video] = Renumbered(maps, originals)
        if strangers == [UNNAMED]:
            self.faults.append(f"{self.path} has maps that name no video. {self._example()}")
        elif strangers:
            self.faults.append(
                f"{self.path} has extra videos, which the {self.dataset.split} split of {self.dataset.name} "
                f"lacks: {listing(strangers)}. Remove them, or check --dataset and --split."
            )
        return joined

    def _videos_in(self, name: str, maps: Frames) -> list[tuple[str | None, str, int | None]]:
        """The dataset's video, its name among the files, and the file's number if it is a still."""
        stills = [] if maps.positional else [self._finder.still(name, n + self.shift) for n in maps.numbers]
        if not any(stills):
            return [(self._finder.video(name), name, None)]
        return [(still, still_name(name, n), n) for still, n in zip(stills, maps.numbers, strict=True)]

    def _numbering(self, video: str, maps: Frames) -> dict[int, int]:
        """Each frame's number among the files."""
        if maps.positional:
            return self._positions(video, maps)
        originals = {number + self.shift: number for number in maps.numbers}
        self._check_frames("maps", video, originals)
        return originals

    def _check_frames(self, kind: str, video: str, frames: Iterable[int]) -> None:
        given, scored = set(frames), set(self.dataset.numbers(video).tolist())
        if given == scored:
            return
        known = self.dataset.known_frames(video)
        among = known if isinstance(known, range) else set(known)  # a range may hold millions
        if extra := sorted(frame for frame in given if frame not in among):
            self.faults.append(
                f"{self.path} has extra {kind}, for frames that video {video} lacks: "
                f"{frame_ranges(extra)}. Remove them."
            )
        if extra or not given >= scored:
            for offset in (-1, 1):
                moved = {frame + offset for frame in given}
                if scored <= moved and all(frame in among for frame in moved):
                    self.faults.append(
                        f"{self.path}: the numbering looks shifted by one. If number n is for frame "
                        f"n{self.shift + offset:+d}, declare it with --shift {self.shift + offset}."
                    )

    def _positions(self, video: str, maps: Frames) -> dict[int, int]:
        """An array or a video holds either the scored frames alone, or all frames from the first."""
        known, scored = self.dataset.known_frames(video), self.dataset.numbers(video).tolist()
        count = len(maps.numbers)
        for listed in (scored, self.dataset.whole.numbers(video).tolist()):
            if count == len(listed) and not self.shift:
                return dict(zip(listed, range(count), strict=True))
        originals = dict(zip(known[max(self.shift, 0) :], range(max(-self.shift, 0), count), strict=False))
        own, rate = float(file.rate) if (file := video_under(maps)) else 0, self.dataset.rate(video)
        if own and rate and abs(count * rate / own / len(known) - 1) < _RATES_ALIKE < abs(own / rate - 1):
            self.faults.append(
                f"{maps.files[0]} runs at {own:.4g} frames per second, and video {video} at {rate:.4g}. "
                "Save a map for each of its frames."
            )
            return {}
        if scored[-1] in originals and count + self.shift <= len(known):
            return originals
        self.faults.append(
            f"{maps.files[0]} holds {counted(count, 'map')} for video {video}, which has "
            f"{counted(len(known), 'frame')}, {len(scored):,} of them scored. Save one map for each of "
            "either, or declare the frames left off at the start with --shift."
        )
        return {}

    def _join_texts(self) -> dict[Frame, Text]:
        files = [
            entry for entry in text_files(self._entries) if not (self.maps and self._is_bystander(entry))
        ]
        rows, faults = gather_texts(unwrapped(files, self._finder.named), references=False)
        self.faults += faults
        joined, strangers = join_texts(rows, self._finder, self.shift, self.faults)
        if strangers:
            self.faults.append(
                f"{self.path} has extra ids, which {self.dataset.name} lacks: {listing(strangers)}. "
                "Remove them, or check --dataset and --split."
            )
        frames = defaultdict(list)
        for video, number in joined:
            frames[video].append(number)
        for video in self.dataset.spans:
            if video in frames:
                self._check_frames("texts", video, frames[video])
        return {frame: row.texts[0] for frame, row in joined.items()}

    def _is_bystander(self, entry: FileEntry) -> bool:
        """Whether a file beside the maps is a log or a configuration, going by its name and its content."""
        if _NAMED_AS_TEXTS.search(entry.stem):
            return False
        rows, _ = read_texts(entry, references=False)
        if any(self._finder.frame(row.id, self.shift) for row in rows):
            return False
        log.warning("Passed over %s, which holds no text for any frame.", entry.place)
        return True


def finder_of(dataset: Dataset) -> Finder:
    """What turns the ids in a user's files into a dataset's videos and frames."""
    whole = dataset.whole
    frames = zip(whole.frames["video"].tolist(), whole.frames["frame"].tolist(), strict=True)
    ids = dict(zip(whole.frames["id"].tolist(), frames, strict=True)) if "id" in whole.frames else {}
    lengths = {video: span.stop - span.start for video, span in whole.spans.items()}
    stills = [
        video
        for video in ([] if whole.has_clips else dataset.all_videos)
        if video not in lengths or (lengths[video] == 1 and whole.numbers(video)[0] == 0)
    ]
    return Finder(dataset.all_videos, ids, stills, dataset.videos[0] if len(dataset.spans) == 1 else None)
