"""Gathering texts by id from their files, and joining the ids to frames."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from drivegaze.common.errors import listing
from drivegaze.media.entries import FileEntry
from drivegaze.media.ids import Finder, Frame
from drivegaze.media.names import UNNAMED, split_name
from drivegaze.media.texts import TEXT_SUFFIXES, TextRow, read_texts


def text_files(entries: Iterable[FileEntry]) -> list[FileEntry]:
    return [entry for entry in entries if entry.suffix in TEXT_SUFFIXES and not entry.is_notice]


def gather_texts(
    entries: Iterable[FileEntry], *, references: bool, by_picture: bool = False
) -> tuple[dict[str, TextRow], list[str]]:
    """Read the rows of some files, by id or by the picture that each names. Also returns the faults."""
    rows: dict[str, TextRow] = {}
    faults, repeated = [], {}
    for entry in entries:
        read, unread = read_texts(entry, references=references)
        faults += unread
        for row in read:
            row = row._replace(id=row.picture) if by_picture and row.picture else row
            if (first := rows.setdefault(row.id, row)) is not row:
                if row.repeatable:
                    first.texts.extend(row.texts)
                else:
                    repeated[row.id] = first.place, row.place
    if repeated:
        first_place, second_place = next(iter(repeated.values()))
        remedy = (
            "List an item's references together."
            if references
            else "Keep one row each, and name each model's file on its own."
        )
        faults.append(
            f"These ids stand more than once: {listing(list(repeated))} (the first in {first_place} and "
            f"in {second_place}). {remedy}"
        )
    return rows, faults


def join_texts(
    rows: Mapping[str, TextRow], finder: Finder, shift: int, faults: list[str]
) -> tuple[dict[Frame, TextRow], list[str]]:
    """Key the rows by frame. Also returns the ids that name no video."""
    joined: dict[Frame, TextRow] = {}
    unknown, twice = [], []
    for name, row in rows.items():
        if (frame := finder.frame(name, shift)) is None:
            unknown.append(name)
        elif (first := joined.setdefault(frame, row)) is not row:
            twice.append(f"{first.id} and {name} ({row.place})")
    if twice:
        faults.append(f"Two ids name one frame: {listing(twice, 8)}. Keep one of each pair.")
    return joined, unknown


def frames_of_ids(ids: Collection[str]) -> dict[str, Frame]:
    """Split ids such as "12_0034" into a video and a frame. Any other is a video of its own."""
    named = {name: split_name(name) for name in ids}
    uses = Counter(named.values())
    # Bare numbers, as in COCO, are unrelated pictures. So is an id whose frame another id also spells.
    return {
        name: (name, 0) if frame[0] == UNNAMED or uses[frame] > 1 else frame for name, frame in named.items()
    }
