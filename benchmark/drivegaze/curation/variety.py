"""Thinning the pairs of several scenarios to a balanced and varied few."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

_THUMBNAIL = (8, 6)
_UNLIKE = 64  # two thumbnails that differ by this many grey levels on average have nothing in common


class Candidate(NamedTuple):
    name: str
    video: str
    strata: tuple[str, ...]
    look: np.ndarray


def look_of(image: np.ndarray) -> np.ndarray:
    """Enough of a picture to tell day from night, and one street from another."""
    grey_or_colour = image if image.dtype == np.uint8 else (image >> 8).astype(np.uint8)
    return np.asarray(Image.fromarray(grey_or_colour).resize(_THUMBNAIL, Image.Resampling.BOX), float).ravel()


def thin(scenarios: Mapping[str, Sequence[Candidate]], target: int, kept: Collection[str]) -> list[str]:
    """Add to those `kept` until there are `target`, always to the scenario that has fewest.

    A scenario's candidates come best first. It takes the one that repeats least: each chosen pair of the
    same video counts 1, and each of the same scenario up to 1 for its strata and up to 1 for its look.
    """
    chosen: list[str] = []
    videos: Counter[str] = Counter()
    groups = [_Group(candidates) for candidates in scenarios.values()]

    def take(group: _Group, position: int) -> None:
        candidate = group.take(position)
        chosen.append(candidate.name)
        videos[candidate.video] += 1

    for group in groups:
        for position, candidate in enumerate(group.candidates):
            if candidate.name in kept:
                take(group, position)
    while len(chosen) < target and (open_ := [group for group in groups if group.left]):
        group = min(open_, key=lambda each: (each.taken, -each.left))
        take(group, int(np.argmin(group.likeness + [videos[each.video] for each in group.candidates])))
    return chosen


class _Group:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates, self.taken, self.left = candidates, 0, len(candidates)
        self.strata = np.array([candidate.strata for candidate in candidates])
        self.looks = np.array([candidate.look for candidate in candidates])
        self.likeness = np.zeros(len(candidates))  # to all that were taken

    def take(self, position: int) -> Candidate:
        self.likeness += (self.strata == self.strata[position]).sum(axis=1) / max(self.strata.shape[1], 1)
        self.likeness += (1 - np.abs(self.looks - self.looks[position]).mean(axis=1) / _UNLIKE).clip(0)
        self.likeness[position] = np.inf
        self.taken, self.left = self.taken + 1, self.left - 1
        return self.candidates[position]
