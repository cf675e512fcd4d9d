"""From intersections to the context strata of the frames that lead up to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivegaze.strata.axes import CONTEXT, JOINER

KINDS = {
    "signalized": "signalized",
    "unsignalized": "unsignalized",
    "enter roundabout": "roundabout",
    "exit roundabout": "roundabout",
    "merge": "highway",
}
PRIORITIES = {"right-of-way": "row", "yield": "yield"}


class Intersection(NamedTuple):
    """An intersection entered on `frame`. Its context covers the frames from `first` to that one."""

    frame: int
    first: int
    kind: str
    priority: str

    @property
    def stratum(self) -> str:
        return f"{KINDS[self.kind]}/{PRIORITIES[self.priority]}"


def context_bits(frames: np.ndarray, intersections: Iterable[Intersection]) -> np.ndarray:
    """For one video's frames, in order, a bit for each stratum that covers them."""
    bits = np.zeros(len(frames), np.uint8)
    for event in intersections:
        start, stop = np.searchsorted(frames, (event.first, event.frame + 1))
        bits[start:stop] |= 1 << CONTEXT.strata.index(event.stratum)
    return bits


def context_labels(bits: np.ndarray) -> pd.Categorical:
    """A frame counts once in each of its strata, however many windows of that stratum cover it."""
    present = np.flatnonzero(np.bincount(bits))
    labels = [JOINER.join(name for i, name in enumerate(CONTEXT.strata) if mask >> i & 1) for mask in present]
    return pd.Categorical.from_codes(np.searchsorted(present, bits), labels)
