"""From files of reference texts to rows of a frame table."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from drivegaze.errors import InputError, listing
from drivegaze.media.entries import Entry
from drivegaze.media.layout import UNNAMED, natural_order, split_name
from drivegaze.media.texts import TextRow, read_texts


def gather_texts(entries: Iterable[Entry], *, references: bool) -> tuple[dict[str, TextRow], list[str]]:
    """The rows of some files by id, and their faults."""
    rows: dict[str, TextRow] = {}
    faults, repeated = [], {}
    for entry in entries:
        read, unread = read_texts(entry, references=references)
        faults += unread
        for row in read:
            if (first := rows.setdefault(row.id, row)) is not row:
                if row.repeatable:
                    first.texts.extend(row.texts)
                else:
                    repeated[row.id] = first.place, row.place
    if repeated:
        first_place, second_place = next(iter(repeated.values()))
        faults.append(
            f"These ids stand more than once: {listing(list(repeated))} (the first in {first_place} and "
            f"in {second_place}). "
            + (
                "List an item's references together."
                if references
                else "Keep one row each, and name each model's file on its own."
            )
        )
    return rows, faults


def reference_table(entries: Sequence[Entry]) -> pd.DataFrame:
    """A row per id. Ids such as "12_0034" give a video and a frame; any other is a video of its own."""
    rows, faults = gather_texts(entries, references=True)
    if faults or not rows:
        raise InputError(*faults or [f"{entries[0].place} holds no texts."])
    named = {name: split_name(name) for name in rows}
    uses = Counter(named.values())
    # Bare numbers, as in COCO, are unrelated pictures. So is an id whose frame another id also spells.
    located = {
        name: (name, 0) if place[0] == UNNAMED or uses[place] > 1 else place for name, place in named.items()
    }
    order = sorted(rows, key=lambda name: (natural_order(located[name][0]), *located[name]))
    columns = {
        "video": [located[name][0] for name in order],
        "frame": [located[name][1] for name in order],
        "id": order,
        "references": [rows[name].texts for name in order],
    }
    if all(row.question for row in rows.values()):
        columns["question"] = [rows[name].question for name in order]
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=None if name == "frame" else object)
            for name, values in columns.items()
        }
    )
