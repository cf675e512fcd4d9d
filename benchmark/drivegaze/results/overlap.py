"""Whether a model may have been trained on the footage that it is tested on."""

import re

from drivegaze.results.record import Record

TRANSFERRED = "-from-"  # in the name of a prior that was fitted on another dataset
_SPLITS = {"": "train", "training": "train", "validation": "val"}
_ALIASES = {
    "dreyevegaze": "dreyeve",
    "lbwgaze": "lbw",
    "lookbothways": "lbw",
    "dada2000": "dada",
    "w3d": "w3da",
}
_MAAD_RUNS = {6, 7, 10, 11, 26, 35, 53, 60}  # one of its two splits trains on parts of all of them
_DREYEVE_RUNS = {"train": set(range(1, 38)), "val": set(range(35, 38)), "test": set(range(38, 75))}
_IN_W3DA = {"dreyeve", "maad", "lbw", "bdda", "dada"}


def footage(name: str) -> str:
    """The dataset whose videos a name stands for: "DR(eye)VE" and "dreyeve-gaze" are both "dreyeve"."""
    plain = re.sub(r"[^a-z0-9]", "", name.lower())
    return _ALIASES.get(plain, plain)


def overlaps(record: Record) -> list[str]:
    """A phrase for each entry of the card's training data that overlaps the videos scored."""
    tested, tested_split = footage(record.signature.dataset), record.signature.split
    found = []
    for entry in record.card.training_data:
        name, _, split = entry.partition(" (")[0].partition("/")
        trained, split = footage(name), _SPLITS.get(split.strip().lower(), split.strip().lower())
        if trained == tested:
            # DADA-2000's lists put five clips in both validation and test.
            if split in (tested_split, "all") or (trained, split, tested_split) == ("dada", "val", "test"):
                found.append(f"{entry} holds videos that are scored here")
        elif {trained, tested} == {"dreyeve", "maad"}:
            runs = _MAAD_RUNS if trained == "maad" else _DREYEVE_RUNS.get(split, set(range(1, 75)))
            scored = {
                int(number[0]) for video in record.cells.videos if (number := re.search(r"[0-9]+", video))
            }
            if shared := sorted(runs & scored):
                found.append(f"{entry} shares the footage of DR(eye)VE runs {', '.join(map(str, shared))}")
        elif "w3da" in (trained, tested) and {trained, tested} & _IN_W3DA:
            found.append(
                f"{entry} may share footage with these videos, since W3DA is cut from the other datasets"
            )
    return found
