"""What a run is told about a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelSpec:
    """All that builds a model. It is what a worker is sent and, without secrets, what a record stores.

    Attributes:
        reference: A registered name, `file.py:name`, `module:name`, the `Path` of prediction files, or a
            predictor or function itself. A record holds just a name, without its folder.
        options: For a model that is given by name. They include `weights` and `device`.
        values: How to read its maps, in place of what its card says.
        shift: For files, what to add to a file's number to get its frame.
        declared: Other fields of its card, as the user gives them.
        fit_on: The `Dataset` to fit it on, in place of the benchmark's own training split.
        control: How its clips are spoilt, to show whether it uses them.
    """

    reference: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    values: str | None = None
    shift: int = 0
    declared: Mapping[str, Any] = field(default_factory=dict)
    fit_on: Any = None
    control: str = ""
