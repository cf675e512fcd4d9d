"""Finding the videos and frames among the arrays of `.npz` files, in the usual forms of `numpy.savez`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from drivegaze.common.errors import InputError, counted, listing
from drivegaze.media.entries import FileEntry, faults_of, members
from drivegaze.media.frames import ArrayFrames, FileFrames, Frames, Renumbered, is_stack
from drivegaze.media.images import any_array_header, decoding, map_arrays
from drivegaze.media.names import split_name
from drivegaze.media.tables import FRAME_COLUMNS, VIDEO_COLUMNS, column_name

_UNNAMED = re.compile(r"arr_([0-9]+)")  # numpy's name for a positional argument
_ONLY_A_NUMBER = re.compile(r"(frame[-_ ]?)?[0-9]+", re.IGNORECASE)
# The arrays that say which frame each map is for, in the singular.
_KEYS = {
    "frame": (*FRAME_COLUMNS, "frame_idx", "frame_indice", "frame_num", "index", "indice", "idx", "number"),
    "video": VIDEO_COLUMNS,
    "id": ("id", "image_id", "name", "file", "filename", "file_name", "key"),
}

Found = FileEntry | tuple[str, Frames]  # an array to be read like a file of that name, or a whole video


class _Arrays(NamedTuple):
    """The arrays of one file, as maps and the rest."""

    entry: FileEntry
    maps: list[FileEntry]
    others: list[FileEntry]
    shapes: Mapping[str, tuple[int, ...]]


def npz_contents(entries: Sequence[FileEntry], faults: list[str]) -> Iterator[Found]:
    """Yield what each file holds, and add what is wrong with any to `faults`."""
    files = []
    for entry in entries:
        try:
            arrays = list(members(entry))
        except InputError as error:
            faults += error.faults
            continue
        with faults_of(entry.place, faults):
            files.append(_sorted(entry, arrays))
    # A name that stands in several files says what the array is, and not which video it is of.
    uses = Counter(array.name for file in files if file.maps[1:] for array in file.maps)
    for file in files:
        with faults_of(file.entry.place, faults):
            yield from _contents(file, any(uses[array.name] > 1 for array in file.maps))


def _sorted(entry: FileEntry, arrays: list[FileEntry]) -> _Arrays:
    headers = {}
    for array in arrays:
        with decoding(), array.open() as file:
            headers[array.name] = any_array_header(file)
    names = set(map_arrays(headers))
    maps, others = ([array for array in arrays if (array.name in names) == kind] for kind in (True, False))
    return _Arrays(entry, maps, others, {name: header[0] for name, header in headers.items()})


def _contents(file: _Arrays, shares_names: bool) -> Iterator[Found]:
    entry, maps, video = file.entry, file.maps, file.entry.video or file.entry.stem
    names, stacked = [array.stem for array in maps], is_stack(maps[0])
    if len(maps) == 1 and not stacked:
        is_list = len(file.shapes[maps[0].name]) > 2 and "frame" in _keys(file, None)
        yield from _keyed(file, FileFrames({0: maps[0]}), video) if is_list else [entry]
    elif len(maps) == 1:
        yield from _keyed(file, ArrayFrames(maps[0]), video)
    elif not stacked and all(map(_UNNAMED.fullmatch, names)):
        in_order = sorted(maps, key=lambda array: int(array.stem[4:]))
        yield from _keyed(file, FileFrames(dict(enumerate(in_order)), positional=True), video)
    elif not (shares_names or entry.video or (not stacked and all(map(_ONLY_A_NUMBER.fullmatch, names)))):
        yield from maps
    elif not stacked and len({re.sub(r"[0-9]+", "#", name) for name in names}) == 1:
        yield from (array._replace(parts=(video, *array.parts)) for array in maps)
    else:
        raise InputError(
            f"The maps could be in {listing(names, 8)}. Keep one of these arrays, or name each by its frame."
        )


def _keyed(file: _Arrays, maps: Frames, video: str) -> Iterator[tuple[str, Frames]]:
    """Number maps by the arrays of frames, videos or ids beside them, or else leave them in their order."""
    keys = _keys(file, len(maps.numbers))
    if "id" in keys and keys["id"].dtype.kind != "U":
        keys.setdefault("frame", keys["id"])
    if "frame" in keys:
        numbers = keys["frame"]
        if numbers.dtype.kind == "U" or not ((abs(numbers) < 1e15) & (numbers == numbers.round())).all():
            raise InputError("Its frames are not whole numbers. Save the number of each map's frame.")
        frames = [(video, int(number)) for number in numbers]
    elif "id" in keys:
        ids = [re.sub(r"\.[a-zA-Z]{3,4}$", "", name) for name in keys["id"].tolist()]
        frames = [split_name(f"{video}/{name}" if name.isdecimal() else name) for name in ids]
    elif "video" in keys and len(set(keys["video"].tolist())) > 1:
        raise InputError("It names each map's video but not its frame. Add an array called frames.")
    else:
        yield video, maps
        return
    videos = list(map(str, keys["video"].tolist())) if "video" in keys else [name for name, _ in frames]
    if file.entry.video and set(videos) != {video}:
        raise InputError(f"It names other videos than {video}, which its path gives. Leave out {{video}}.")
    positions: dict[str, dict[int, int]] = defaultdict(dict)
    for position, (name, (_, number)) in enumerate(zip(videos, frames, strict=True)):
        if positions[name].setdefault(number, position) != position:
            raise InputError(f"It has two maps for frame {number} of video {name}. Keep one.")
    for name, originals in positions.items():
        yield name, Renumbered(ArrayFrames(maps.entry) if isinstance(maps, ArrayFrames) else maps, originals)


def _keys(file: _Arrays, count: int | None) -> dict[str, np.ndarray]:
    """Load the arrays that give each map's frame, video or id. They must have `count` values, if given."""
    keys = {}
    for array in file.others:
        name, shape = column_name(array.stem).removesuffix("s"), file.shapes[array.name]
        if _UNNAMED.fullmatch(name) and shape == (count,):
            raise InputError(
                f"Its array {name} could be the frames' numbers. Call it frames, or leave it out."
            )
        if not shape or not (kinds := [kind for kind, known in _KEYS.items() if name in known]):
            continue
        if math.prod(shape) != (count or 1):
            if count is None:
                continue
            raise InputError(
                f"It has {counted(count, 'map')} but {math.prod(shape):,} values in {array.stem}. "
                "Save one for each map, and the maps as (frames, height, width)."
            )
        with decoding(), array.open() as stored:
            if any_array_header(stored)[2].kind not in "iufUS":
                raise InputError(f"Its array {array.stem} is not numbers or text. Save it as one of those.")
            stored.seek(0)
            values = np.lib.format.read_array(stored).ravel()
            keys[kinds[0]] = values.astype(str) if values.dtype.kind == "S" else values
    return keys
