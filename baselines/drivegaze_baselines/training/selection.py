"""Which frames to train on, and which to validate on."""

from pathlib import Path

import pandas as pd

from drivegaze import Dataset, InputError
from drivegaze.plugins import counted, listed_frames, listing, log

HELD_OUT = 10  # one part in this many validates, where a dataset has no split for it


def listed(dataset: Dataset, path: Path) -> Dataset:
    """The frames that a file lists as `video/frame`, by id or by whole videos: in lines, or in a table."""
    wanted = list(listed_frames(dataset, path))
    scored = pd.MultiIndex.from_frame(dataset.frames[["video", "frame"]])
    if unscored := [f"{video}/{frame}" for video, frame in wanted if (video, frame) not in scored]:
        log.warning(
            "Passed over %s that %s/%s leaves out: %s. `drivegaze curate mine --subset` takes them too.",
            counted(len(unscored), "listed frame"),
            dataset.name,
            dataset.split,
            listing(unscored, 8),
        )
    return dataset.keeping(dataset.frames[scored.isin(wanted)], f"--subset {path.name}")


def with_validation(training: Dataset, validation: Dataset | None) -> tuple[Dataset, Dataset]:
    """The two as given or, with nothing separate to validate on, the training frames less their last part."""
    keys = ["video", "frame"]
    if validation is not None and not validation.whole.frames[keys].equals(training.whole.frames[keys]):
        return training, validation
    frames, videos = training.frames, training.videos
    if len(frames) < 2:
        raise InputError(f"{training.name} has no validation split, and one frame is too few to spare any.")
    if len(videos) > 1:
        first = training.spans[videos[-max(len(videos) // HELD_OUT, 1)]].start
    else:
        first = len(frames) - max(len(frames) // HELD_OUT, 1)
    log.warning(
        "%s has no separate validation split, so its last %s will validate and not train.",
        training.name,
        counted(len(frames) - first, "frame"),
    )
    return training.keeping(frames[:first], "less those held out"), training.keeping(
        frames[first:], "held out"
    )
