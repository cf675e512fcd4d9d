"""Prediction files as a predictor, so that `score` and `run` share one path."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze.cards import ModelCard, Output
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.references import gather_texts
from drivegaze.digests import digest, stamp
from drivegaze.errors import InputError, listing
from drivegaze.media.entries import Entry, list_entries
from drivegaze.media.frames import Deferred, Frames, Renumbered, fetch_or_fail_later
from drivegaze.media.layout import UNNAMED, Matcher, canonical, find_frames, unwrapped
from drivegaze.media.texts import TEXT_SUFFIXES, TextRow
from drivegaze.predictor import Clip, Text
from drivegaze.progress import log
from drivegaze.running.faults import frame_ranges


class Stored(NamedTuple):
    """One frame's prediction, with its map still to be decoded."""

    load: Deferred | None
    text: Text | None
    place: str


class PredictionFiles:
    """Maps and texts from a folder, an archive or one file, joined to a dataset by id.

    `shift` is added to each file's number to give its frame. `faults` lists what is wrong with the
    set as a whole; a missing or unreadable prediction is found when its frame is scored.
    """

    def __init__(self, path: str | Path, dataset: Dataset, shift: int = 0) -> None:
        self.path, self.dataset, self.shift = Path(path).expanduser(), dataset, shift
        self.faults: list[str] = []
        self._video_named = Matcher(dataset.all_videos)
        entries = unwrapped(list_entries(self.path), self._video_named)
        self.maps = self._join_maps(entries) if "map" in dataset.gives else {}
        self.texts = self._join_texts(entries) if "text" in dataset.gives else {}
        outputs: list[Output] = [kind for kind, found in (("map", self.maps), ("text", self.texts)) if found]  # type: ignore[misc]
        if not outputs:
            wanted = " or ".join(f"{kind}s" for kind in ("map", "text") if kind in dataset.gives)
            raise InputError(
                *self.faults, f"{self.path} holds no {wanted} for {dataset.name}. {self._example()}"
            )
        resolved = self.path.resolve()
        self.card = ModelCard(
            name=(resolved.name if resolved.is_dir() else resolved.stem).strip()[:100] or "predictions",
            outputs=tuple(outputs),
        )
        self.files = sorted({entry.path for entry in entries})
        self._open: Frames | None = None

    def identity(self) -> str:
        return digest(self.shift, [stamp(path) for path in self.files])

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

    def _example(self) -> str:
        video = self.dataset.videos[0]
        frame = self.dataset.numbers(video)[0]
        name = self.dataset.frames["id"].iloc[0] if "id" in self.dataset.frames else f"{video}_{frame}"
        forms = {"map": f"a map is saved as {video}/{frame}.png or .npy", "text": f"a text has the id {name}"}
        return (
            "For example, "
            f"{' and '.join(form for kind, form in forms.items() if kind in self.dataset.gives)}."
        )

    def _join_maps(self, entries: Sequence[Entry]) -> dict[str, Renumbered]:
        found, faults = find_frames(entries)
        self.faults += faults
        joined: dict[str, Renumbered] = {}
        strangers = []
        alone = len(found) == len(self.dataset.spans) == 1
        for name, maps in found.items():
            video = self._video_named(name)
            if video is None and alone and UNNAMED in (name, *self.dataset.videos):
                video = self.dataset.videos[0]
            if video is None:
                strangers.append(name)
            elif video in joined:
                self.faults.append(
                    f"{self.path} holds video {video} under two names, one of them {name}. Keep one."
                )
            elif video in self.dataset.spans:
                joined[video] = Renumbered(maps, self._numbering(video, maps))
        if strangers == [UNNAMED]:
            self.faults.append(f"{self.path} has maps that name no video. {self._example()}")
        elif strangers:
            self.faults.append(
                f"{self.path} has extra videos, which the {self.dataset.split} split of "
                f"{self.dataset.name} lacks: "
                f"{listing(strangers)}. Remove them, or check --dataset and --split."
            )
        return joined

    def _numbering(self, video: str, maps: Frames) -> dict[int, int]:
        """Each frame's number among the files."""
        known, scored = self.dataset.known_frames(video), self.dataset.numbers(video).tolist()
        if maps.positional:
            return self._positions(video, maps, known, scored)
        originals = {number + self.shift: number for number in maps.numbers}
        if extra := sorted(originals.keys() - set(known)):
            self.faults.append(
                f"{self.path} has extra maps, for frames that video {video} lacks: "
                f"{frame_ranges(extra)}. Remove them."
            )
        if extra or not originals.keys() >= set(scored):
            for offset in (-1, 1):
                moved = {frame + offset for frame in originals}
                if moved >= set(scored) and moved <= set(known):
                    self.faults.append(
                        f"{self.path}: the numbering looks shifted by one. If file n is for frame "
                        f"n{self.shift + offset:+d}, declare it with --shift {self.shift + offset}."
                    )
        return originals

    def _positions(self, video: str, maps: Frames, known: Sequence[int], scored: list[int]) -> dict[int, int]:
        """An array or a video holds either the scored frames alone, or all frames from the first."""
        count = len(maps.numbers)
        for listed in (scored, self.dataset.whole.numbers(video).tolist()):
            if count == len(listed) and not self.shift:
                return dict(zip(listed, range(count), strict=True))
        originals = dict(zip(known[max(self.shift, 0) :], range(max(-self.shift, 0), count), strict=False))
        if scored[-1] in originals and count + self.shift <= len(known):
            return originals
        self.faults.append(
            f"{maps.files[0]} holds {count:,} maps for video {video}, which has {len(known):,} frames, "
            f"{len(scored):,} of "
            "them scored. Save one map for each of either, or declare the frames left off at the start "
            "with --shift."
        )
        return {}

    def _join_texts(self, entries: Sequence[Entry]) -> dict[tuple[str, int], Text]:
        files = [
            entry
            for entry in entries
            if entry.suffix in TEXT_SUFFIXES and entry.stem.lower() not in ("readme", "license")
        ]
        rows, faults = gather_texts(files, references=False)
        if self.maps and not rows:
            for fault in faults:
                log.warning("Passed over: %s", fault)
            return {}
        self.faults += faults
        frames = self._frames_by_id()
        texts: dict[tuple[str, int], TextRow] = {}
        strangers, twice = [], []
        for name, row in rows.items():
            frame = (
                frames.get(name)
                or frames.get(canonical(name))
                or frames.get(canonical(name.rpartition("/")[2]))
            )
            if frame is None:
                strangers.append(name)
            elif texts.setdefault(frame, row) is not row:
                twice.append(f"{texts[frame].id} and {name}")
        if strangers:
            self.faults.append(
                f"{self.path} has extra ids, which {self.dataset.name} lacks: {listing(strangers)}. "
                "Remove them."
            )
        if twice:
            self.faults.append(
                f"{self.path} has two ids for one frame: {listing(twice)}. Keep one of each pair."
            )
        return {frame: row.texts[0] for frame, row in texts.items()}

    def _frames_by_id(self) -> dict[str, tuple[str, int] | None]:
        """Every way of naming a frame. A name that fits two frames names neither."""
        whole = self.dataset.whole
        if "id" in whole.frames:
            frames = list(zip(whole.frames["video"].tolist(), whole.frames["frame"].tolist(), strict=True))
            exact = dict(zip(whole.frames["id"].tolist(), frames, strict=True))
            spellings = [(canonical(name), frame) for name, frame in exact.items()]
        else:
            exact, spellings = {}, []
            for video in whole.videos:
                known, prefix = np.asarray(whole.known_frames(video)).tolist(), canonical(video)
                spellings += [(f"{prefix}_{number - self.shift}", (video, number)) for number in known]
                if self.dataset.videos == [video]:
                    spellings += [(str(number - self.shift), (video, number)) for number in known]
                if len(known) == 1:
                    spellings.append((prefix, (video, known[0])))
        loose: dict[str, tuple[str, int] | None] = {}
        for name, frame in spellings:
            loose[name] = frame if loose.get(name, frame) == frame else None
        return loose | exact
