"""Gathering what went wrong in a run, to report it all at once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from drivegaze.common.errors import counted, frame_ranges

MOST_PLACES = 20
UNLIKE = (
    "The prediction has a map or a text, unlike the first one or the model's card. "
    "Give the same for every frame."
)


class Fault(NamedTuple):
    """Why one frame has no score."""

    row: int  # of the dataset's frames
    cause: str
    place: str = ""  # the file, if there is one
    is_of_data: bool = False  # the dataset's files are to blame, not the model


def report(subject: str, faults: Iterable[Fault], frames: pd.DataFrame, is_all: bool = True) -> list[str]:
    """Word a message per cause, naming the files or frames. `is_all` is false if the run ended early."""
    by_cause: dict[str, list[Fault]] = defaultdict(list)
    for fault in sorted(set(faults)):
        by_cause[fault.cause].append(fault)
    messages = []
    for cause, group in list(by_cause.items())[: 2 * MOST_PLACES]:
        rows = frames.iloc[[fault.row for fault in group]]
        if all(fault.place for fault in group):
            places = list(dict.fromkeys(fault.place for fault in group))
        elif "id" in rows:
            places = [f"id {name}" for name in rows["id"]]
        else:
            videos = rows.groupby("video", observed=True, sort=False)["frame"]
            places = [
                f"video {video}, frame{'s' * (len(numbers) > 1)} {frame_ranges(numbers.tolist())}"
                for video, numbers in videos
            ]
        shown = [f"\n    {place}" for place in places[:MOST_PLACES]]
        more = f"\n    and {len(places) - MOST_PLACES:,} more" if len(places) > MOST_PLACES else ""
        count = "at least " * (not is_all) + counted(len(group), "frame")
        messages.append(f"{subject}, {count}: {cause}{''.join(shown)}{more}")
    if len(by_cause) > len(messages):
        messages.append(f"{subject}: and {counted(len(by_cause) - len(messages), 'other fault')}.")
    return messages
