"""The axes that DR(eye)VE's own two label files give."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset

DESIGN, SUBSEQUENCES = "dr(eye)ve_design.txt", "subsequences.txt"
KINDS = {"k": "attentive", "u": "uninteresting", "i": "inattentive", "e": "error"}


def add_dreyeve_axes(dataset: Dataset, root: Path) -> None:
    """Weather, time of day, location, driver and subsequence, as far as `root` has the files."""
    if (root / DESIGN).is_file():
        design = _read(root / DESIGN, dict.fromkeys(("time_of_day", "weather", "location", "driver"), str))
        if design.index.has_duplicates:
            raise InputError(f"{root / DESIGN} lists a run twice. Restore it from the download.")
        words = design[["weather", "time_of_day", "location"]].map(str.lower)
        dataset.add_video_axes(words.assign(driver=design["driver"]))
    if (root / SUBSEQUENCES).is_file():
        spans = _read(root / SUBSEQUENCES, {"first": int, "last": int, "kind": _kind})
        dataset.add_axis("subsequence", KINDS.values(), _subsequence_labels(dataset, spans))


def warn_of_absent_labels(root: Path) -> None:
    if absent := [name for name in (DESIGN, SUBSEQUENCES) if not (root / name).is_file()]:
        log.warning("%s lacks %s, so the axes that come from there are left off.", root, " and ".join(absent))


def _subsequence_labels(dataset: Dataset, spans: pd.DataFrame) -> pd.Categorical:
    """Frames join on the same number, like all of the run's text files. Of two spans, the later wins."""
    codes = np.zeros(len(dataset.frames), np.int8)
    for video, first, last, kind in spans.itertuples():
        if video in dataset.spans:
            start, stop = dataset.numbers(video).searchsorted((first, last + 1))
            codes[dataset.spans[video]][start:stop] = 1 + kind
    return pd.Categorical.from_codes(codes, ["", *KINDS.values()])


def _kind(letter: str) -> int:
    if letter not in KINDS:
        raise ValueError(f"{letter!r} is an unknown kind of subsequence")
    return list(KINDS).index(letter)


def _read(path: Path, columns: dict[str, Callable[[str], object]]) -> pd.DataFrame:
    """A table with no header, whose first column is the run."""
    try:
        table = pd.read_csv(
            path,
            sep=r"\s+",
            header=None,
            usecols=range(len(columns) + 1),
            names=["run", *columns],
            dtype=str,
        )
        if (blank := table.isna().any(axis=1)).any():
            raise ValueError(f"row {blank.idxmax() + 1} has an empty value")
        table = table.assign(
            **{name: table[name].map(read) for name, read in {"run": int, **columns}.items()}
        )
    except ValueError as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it from the download.") from error
    return table.set_index(table.pop("run").map("{:02d}".format))
