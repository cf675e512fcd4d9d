"""Options that go together, declared once for all the verbs that take them."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Any

from drivegaze.cli import options as o

if TYPE_CHECKING:
    from drivegaze import Dataset


def with_groups(verb: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a dataclass as options of their own."""
    groups: dict[str, Any] = {}
    flat: list[Parameter] = []
    for name, parameter in signature(verb).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(verb)
    def flattened(**given: Any) -> None:
        gathered = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        verb(**gathered, **given)

    flattened.__signature__ = Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    flattened.__annotations__ = {each.name: each.annotation for each in flat}
    return flattened


@dataclass
class Data:
    """In the order that `chosen_dataset` takes them."""

    dataset: o.DatasetName = None
    truth: o.TruthPath = None
    root: o.Root = None
    annotations: o.Annotations = None
    split: o.Split = "test"
    data_options: o.DataOptions = None

    def opened(self) -> "Dataset":
        return o.chosen_dataset(*astuple(self))


@dataclass
class DataSubset(Data):
    videos: o.Videos = None
    every: o.Every = 1
    limit: o.Limit = None


@dataclass
class ModelSettings:
    weights: o.Weights = None
    device: o.Device = None
    options: o.ModelOptions = None

    def parsed(self) -> dict[str, Any]:
        return o.model_options(self.options, self.weights, self.device)
