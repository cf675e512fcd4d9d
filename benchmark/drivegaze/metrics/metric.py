"""What is known of a metric without its code, and how a plain function declares that."""

import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

Need = Literal["map", "fixations", "baseline", "pool", "text"]
Keys = Collection[str]  # of metrics
Function = TypeVar("Function", bound=Callable[..., Any])

_NAMED: tuple[Need, ...] = ("fixations", "baseline", "pool")
_TEXT_PARAMETERS = {"candidate", "candidates", "reference", "references"}


@dataclass(frozen=True)
class Metric:
    """A metric's name, direction, range and needs.

    Attributes:
        lowest, highest: The ends of its range; None where there is none.
        code: For a metric that is not built in, a hash of its code. Scores of other code are not comparable.
        ranks: False if a model could gain on it by saying less. It is then shown, but never ranks or gates.
        tolerance: How far a score may move between machines and still be the same score.
    """

    key: str
    label: str
    needs: tuple[Need, ...]
    summary: str
    higher_is_better: bool = True
    lowest: float | None = None
    highest: float | None = None
    code: str = ""
    ranks: bool = True
    tolerance: float = 0

    @classmethod
    def of(cls, function: Callable[..., Any], key: str = "", code: str = "") -> Self:
        """Read a function's name, parameters, docstring and the attributes that `described` sets."""
        key = key or function.__name__
        lowest, highest = (None if math.isinf(end) else end for end in getattr(function, "range", _ANY))
        return cls(
            key,
            str(getattr(function, "label", key)),
            tuple(dict.fromkeys(needs_of(function).values())),
            (inspect.getdoc(function) or "").partition("\n")[0].removesuffix("."),
            not getattr(function, "lower_is_better", False),
            lowest,
            highest,
            code,
            bool(getattr(function, "ranks", True)),
            float(getattr(function, "tolerance", 0)),
        )

    @property
    def heading(self) -> str:
        return f"{self.label} {'↑' if self.higher_is_better else '↓'}"

    @property
    def range(self) -> tuple[float, float]:
        return (
            -math.inf if self.lowest is None else self.lowest,
            math.inf if self.highest is None else self.highest,
        )

    @property
    def sign(self) -> int:
        """1 if higher is better, else -1."""
        return 1 if self.higher_is_better else -1

    @property
    def is_text(self) -> bool:
        return "text" in self.needs


_ANY = (-math.inf, math.inf)


def needs_of(function: Callable[..., Any]) -> dict[str, Need]:
    """What each parameter after the first is given, by its name. One of any other name gets the truth."""
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.default is each.empty or each.name in _NAMED]
    if _TEXT_PARAMETERS & set(names):
        return dict.fromkeys(names[1:], "text")
    return {name: next((need for need in _NAMED if need == name), "map") for name in names[1:]}


def described(
    label: str, *, lower_is_better: bool = False, range: tuple[float, float] = _ANY, **more: object
) -> Callable[[Function], Function]:
    """Set the attributes by which a function says how it is called and shown. The manual lists `more`."""

    def decorate(function: Function) -> Function:
        vars(function).update(label=label, lower_is_better=lower_is_better, range=range, **more)
        return function

    return decorate
