"""The error that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can mend. Each fault names its place, its cause and a remedy."""

    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(faults))
        self.faults = faults


class DataError(InputError):
    """A fault in a dataset's own files, for which no model is to blame."""


def choose(name: str, known: Iterable[str], kind: str) -> str:
    """Return the known name that `name` spells in any letter case, or suggest the nearest."""
    names = list(known)
    if name in names:
        return name
    spellings = {candidate.casefold(): candidate for candidate in names}
    typed = name.strip().casefold()
    if typed in spellings:
        return spellings[typed]
    nearest = get_close_matches(typed, spellings, n=1)
    hint = f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
    raise InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {listing(names, 30) or 'none'}.")


def listing(items: Sequence[object], most: int = 20) -> str:
    """Join the first `most` items with commas, and count the rest."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(number: int, noun: str) -> str:
    """'1 frame', '1,200 frames'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


def frame_ranges(frames: Sequence[int]) -> str:
    """From 1, 2, 3, 7 to "1-3, 7"."""
    runs: list[list[int]] = []
    for frame in frames:
        if runs and frame == runs[-1][1] + 1:
            runs[-1][1] = frame
        else:
            runs.append([frame, frame])
    return listing([str(first) if first == last else f"{first}-{last}" for first, last in runs])
