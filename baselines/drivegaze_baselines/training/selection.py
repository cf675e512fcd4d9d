"""Which frames to train on, and which to validate on."""

import re
from pathlib import Path

import numpy as np

from drivegaze import Dataset
from drivegaze.errors import InputError, counted, listing
from drivegaze.media.layout import Matcher
from drivegaze.progress import log

HELD_OUT = 10  # one part in this many validates, where a dataset has no split for it


def listed(dataset: Dataset, path: Path) -> Dataset:
    """The frames that a file lists, one to a line: `video/frame`, `video,frame`, an id, or a `video`."""
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not a text file. List one video/frame on each line.") from error
    ids = {str(name): row for row, name in enumerate(dataset.frames.get("id", ()))}
    match, chosen, unknown = Matcher(dataset.videos), np.zeros(len(dataset.frames), bool), []
    for line in lines:
        if not line or line.lower().replace(" ", "") in ("video,frame", "video", "id"):
            continue
        pair = re.fullmatch(r"(.+?)\s*[/,]\s*(\d+)", line)
        if line in ids:
            chosen[ids[line]] = True
        elif video := match(line):
            chosen[dataset.spans[video]] = True
        elif pair and (video := match(pair[1])) and (found := dataset.numbers(video) == int(pair[2])).any():
            chosen[dataset.spans[video]] |= found
        else:
            unknown.append(line)
    if unknown:
        raise InputError(
            f"{path}: {counted(len(unknown), 'line')} with no frame in {dataset.name}/{dataset.split}: "
            f"{listing(unknown, 5)}. Write each as video/frame, such as "
            f"{dataset.videos[0]}/{dataset.frames['frame'].iloc[0]}."
        )
    return dataset.keeping(dataset.frames[chosen], f"--subset {path.name}")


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


def thinned(dataset: Dataset, most: int) -> Dataset:
    """At most `most` evenly spaced frames."""
    rows = evenly_spaced(len(dataset.frames), most)
    return dataset.keeping(dataset.frames.iloc[rows], f"at most {most} frames")


def evenly_spaced(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
