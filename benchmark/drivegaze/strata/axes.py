"""Axes and their strata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

JOINER = "+"


@dataclass(frozen=True)
class Axis:
    """The strata of one axis, in the order shown. A frame's label is one of them, or "" for none.

    Where strata may overlap, a label joins all of the frame's strata with "+".
    """

    strata: tuple[str, ...]
    overlapping: bool = False

    def strata_in(self, label: str) -> tuple[str, ...]:
        if not label:
            return ()
        return tuple(label.split(JOINER)) if self.overlapping else (label,)

    def even_weights(self, labels: Sequence[str]) -> np.ndarray:
        """Each frame's chance, if first a stratum is drawn and then one of its frames. "" counts as one."""
        strata = {label: self.strata_in(label) or ("",) for label in set(labels)}
        sizes = Counter(stratum for label in labels for stratum in strata[label])
        chances = {label: sum(1 / sizes[each] for each in own) / len(sizes) for label, own in strata.items()}
        return np.array([chances[label] for label in labels])


ACTION = Axis(("none", "acc", "dec", "lat", "latlon", "stop"))
CONTEXT = Axis(
    tuple(
        f"{kind}/{priority}"
        for kind in ("signalized", "unsignalized", "roundabout", "highway")
        for priority in ("row", "yield")
    ),
    overlapping=True,
)
