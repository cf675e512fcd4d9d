"""Finding the files of each part of a split: by their conventional names, or where an option points."""

import glob
import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from drivegaze.common.errors import InputError, listing
from drivegaze.common.terms import SPLITS
from drivegaze.datasets.folder.manifest import MANIFEST, Manifest
from drivegaze.datasets.folder.settings import PARTS, FolderOptions
from drivegaze.datasets.references import text_files
from drivegaze.media.entries import FileEntry, encodable, list_entries
from drivegaze.media.ids import still_name
from drivegaze.media.images import IMAGE_SUFFIXES
from drivegaze.media.layout import MAP_FILE_SUFFIXES, unwrapped
from drivegaze.media.names import split_name
from drivegaze.media.tables import LIST_SUFFIXES
from drivegaze.media.texts import JSON_SUFFIXES, TEXT_SUFFIXES
from drivegaze.media.videos import VIDEO_SUFFIXES

_CONVENTIONAL = {name: name for name in (*PARTS, "labels")} | {"videos": "frames", "images": "frames"}
_AS_ONE_FILE = {
    "frames": VIDEO_SUFFIXES,
    "maps": MAP_FILE_SUFFIXES,
    "fixations": MAP_FILE_SUFFIXES | LIST_SUFFIXES,
    "texts": TEXT_SUFFIXES,
    "labels": LIST_SUFFIXES,
}
_OTHER = ""

Parts = dict[str, list[FileEntry]]


class FolderIndex:
    """The files under the root, listed once for all splits."""

    def __init__(self, root: Path | None) -> None:
        self.root = root
        entries = [entry for entry in list_entries(root) if not entry.is_notice] if root else []
        if root and root.suffix.lower() == ".zip":
            entries = unwrapped(entries, lambda name: name.lower() in _CONVENTIONAL.keys() | SPLITS.keys())
        by_split: Parts = defaultdict(list)
        for entry in entries:
            by_split[SPLITS.get(entry.parts[0].lower(), _OTHER) if entry.parts[1:] else _OTHER].append(entry)
        outside = by_split.pop(_OTHER, [])
        self.splits = {split: _by_part([_inside(entry) for entry in own]) for split, own in by_split.items()}
        # One folder called "test" among others like it is a video.
        if [set(parts) for parts in self.splits.values()] == [{_OTHER}] and any(map(_is_map, outside)):
            self.splits, outside = {}, entries
        self.top = _by_part(outside)
        if root and root.is_file() and list(self.top) == ["labels"]:  # whatever its name, it is the truth
            self.top = {_OTHER: outside}

    def has(self, split: str, settings: FolderOptions) -> bool:
        return split in self.splits or (split == "train" and bool(_training_paths(settings)))

    def parts(self, split: str, settings: FolderOptions) -> Parts:
        """Find the files of each part that the split has, but for its `labels`."""
        paths = {part: path for part, path in settings.paths.items() if part in PARTS}
        if split == "train" and (training := _training_paths(settings)):
            found = dict(self.splits.get(split, {}))
            paths = {part: None for part in paths if paths[part] is None} | training
        else:
            found = self.as_fsdam(split, settings) or dict(self._own(split))
        laid_out = "frames" in found
        found |= {part: self._pointed_at(path) if path else [] for part, path in paths.items()}
        others = self._unclaimed(found.pop(_OTHER, []), found, settings)
        if "maps" not in found:  # a plain folder is the maps themselves, unless fixations are to make them
            blurred = found.get("fixations") and (settings.sigma or found.get("frames"))
            found["maps"] = [] if laid_out or blurred else list(filter(_is_map, others))
        if "texts" not in found and not found.get("fixations"):
            names = {entry.name for entry in found["maps"]}
            plain = not (names or laid_out)
            found["texts"] = [entry for entry in text_files(others) if entry.name in names or plain]
        parts = {part: found[part] for part in PARTS if found.get(part)}
        return _as_stills(parts) if settings.stills else parts

    def _unclaimed(self, others: list[FileEntry], found: Parts, settings: FolderOptions) -> list[FileEntry]:
        """Drop the files that an option points at, so that none is taken for maps or texts as well."""
        claimed = []
        for option, path in settings.paths.items() if others else ():
            part = option.removeprefix("train_").rstrip("0123456789")
            suffixes = _AS_ONE_FILE[part] | IMAGE_SUFFIXES if part == "frames" else _AS_ONE_FILE[part]
            with suppress(InputError):  # reported where the part is read
                pointed = found.get(option) or (self._pointed_at(path) if path else [])
                claimed += [entry for entry in pointed if entry.suffix in suffixes]
        if not claimed:
            return others
        real_folder = cache(os.path.realpath)

        def key(entry: FileEntry) -> tuple[str, str]:
            folder, name = os.path.split(entry.place)
            return real_folder(folder), name

        taken = set(map(key, claimed))
        return [entry for entry in others if key(entry) not in taken]

    def labels(self, split: str, settings: FolderOptions) -> list[tuple[str, list[FileEntry], bool]]:
        """List each source of labels: its option's name, its files, and whether other splits share it."""
        paths = {part: path for part, path in settings.paths.items() if part.startswith("labels")}
        sources = [(part, self._pointed_at(path), True) for part, path in sorted(paths.items()) if path]
        if "labels" not in paths:
            sources.append(("labels", self.top.get("labels", []), True))
            sources.append(("labels", self.splits.get(split, {}).get("labels", []), False))
        return [source for source in sources if source[1]]

    def as_fsdam(self, split: str, settings: FolderOptions) -> Parts:
        """Find the parts of a split in FSDAM's layout: `camera/`, `gaze/` and a JSON list of texts."""
        own = self.splits.get(split, {}) if self.splits else self.top
        if {"frames", "maps", "fixations"} & {*own, *settings.paths}:
            return {}
        images = [entry for entry in own.get(_OTHER, []) if entry.suffix in IMAGE_SUFFIXES]
        found = {
            part: [_inside(entry) for entry in images if entry.parts[0].lower() == name]
            for part, name in (("frames", "camera"), ("maps", "gaze"))
        }
        if not all(found.values()):
            return {}
        if "texts" in settings.paths or "texts" in own:
            return found | {"texts": own.get("texts", [])}
        beside = _lists(own)
        named = [entry for entry in beside if split in _splits_named(entry)]
        if not beside:  # the authors keep bdda_train.json next to train/
            named = [entry for entry in _lists(self.top) if split in _splits_named(entry)]
        if len(texts := named or beside) > 1:
            raise InputError(
                f"The texts of the {split} split could be in {listing([entry.place for entry in texts])}. "
                "Choose one with -D texts=FILE."
            )
        return found | {"texts": texts}

    def manifest(self, split: str) -> Manifest | None:
        found = (self.splits.get(split, {}) if self.splits else self.top).get(MANIFEST)
        return Manifest.read(found[0]) if found else None

    def _own(self, split: str) -> Parts:
        if not self.splits:
            return self.top
        if misplaced := [part for part in PARTS if part in self.top]:
            raise InputError(
                f"{self.root} has {listing(misplaced)} beside the folders of its splits. "
                "Move each split's share into its folder."
            )
        if split not in self.splits:
            raise InputError(
                f"{self.root} has no folder for the {split} split. "
                f"Add one, or give --split {' or '.join(self.splits)}."
            )
        return self.splits[split]

    def _pointed_at(self, written: str) -> list[FileEntry]:
        """List the files at an option's path, which starts from the root or else from the current folder."""
        base = self.root if self.root and self.root.is_dir() else Path()
        for path in dict.fromkeys(start / Path(written).expanduser() for start in (base, Path())):
            if entries := _matching(path) if "{video}" in written else path.exists() and list_entries(path):
                return [entry for entry in entries if not entry.is_notice]
        raise InputError(f"{written}: there is no such file, or the folder is empty. Check the path.")


def _matching(pattern: Path) -> list[FileEntry]:
    """List the files of a pattern such as runs/{video}/maps, as if each video were a folder or a file."""
    first, *rest = str(pattern).split("{video}")
    name = re.compile(re.escape(first) + "(.+)" + r"\1".join(map(re.escape, rest)))
    entries = []
    for path in sorted(glob.glob("*".join(map(glob.escape, (first, *rest))))):  # noqa: PTH207 (may be absolute)
        if found := name.fullmatch(path):
            for entry in list_entries(Path(path)):
                whole = str(entry.path) == entry.place == path
                video = encodable(found[1])
                parts = (video + entry.suffix,) if whole else (video, *entry.parts)
                entries.append(entry._replace(parts=parts, video=video))
    return entries


def _as_stills(parts: Parts) -> Parts:
    """Read files that are stills as a flat folder's are, if that gives each the name of its `{video}`."""
    entries = [entry for own in parts.values() for entry in own if entry.video]
    if not entries or any(
        entry.parts[1:]
        or (
            split_name(entry.video) != (entry.video, 0)
            and still_name(*split_name(entry.video)) != entry.video
        )
        for entry in entries
    ):
        return parts
    return {part: [entry._replace(video="") for entry in own] for part, own in parts.items()}


def _training_paths(settings: FolderOptions) -> dict[str, str | None]:
    return {part: path for part in PARTS if (path := settings.paths.get(f"train_{part}"))}


def _by_part(entries: list[FileEntry]) -> Parts:
    parts: Parts = defaultdict(list)
    for entry in entries:
        nested = len(entry.parts) > 1
        part = _CONVENTIONAL.get((entry.parts[0] if nested else entry.stem).lower(), _OTHER)
        if part and not nested and entry.suffix not in {*_AS_ONE_FILE[part], ".zip"}:
            part = _OTHER
        if entry.parts == (MANIFEST,):
            part = MANIFEST
        if part and not nested and entry.suffix == ".zip":
            parts[part] += unwrapped(list_entries(entry.path), lambda name: False)
        else:
            parts[part].append(_inside(entry) if part and nested else entry)
    return dict(parts)


def _lists(parts: Parts) -> list[FileEntry]:
    return [entry for entry in parts.get(_OTHER, []) if not entry.parts[1:] and entry.suffix in JSON_SUFFIXES]


def _splits_named(entry: FileEntry) -> set[str]:
    return {SPLITS[word] for word in re.findall("[a-z]+", entry.stem.lower()) if word in SPLITS}


def _inside(entry: FileEntry) -> FileEntry:
    return entry._replace(parts=entry.parts[1:])


def _is_map(entry: FileEntry) -> bool:
    return entry.suffix in MAP_FILE_SUFFIXES
