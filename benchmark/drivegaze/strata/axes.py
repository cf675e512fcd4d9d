"""Axes and their strata."""

from dataclasses import dataclass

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


ACTION = Axis(("none", "acc", "dec", "lat", "latlon", "stop"))
CONTEXT = Axis(
    tuple(
        f"{kind}/{priority}"
        for kind in ("signalized", "unsignalized", "roundabout", "highway")
        for priority in ("row", "yield")
    ),
    overlapping=True,
)
