"""Facts about a model, readable without importing it."""

from collections.abc import Mapping
from typing import Annotated, Any, Final, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from drivegaze.common.errors import InputError, choose

Layer = Literal["video", "flow", "segmentation"]  # the inputs that are a picture per frame
Input = Literal[Layer, "telemetry", "task", "route", "question"]
Output = Literal["map", "text"]
Values = Literal["density", "log", "scores"]
Regime = Literal["full", "few-shot", "in-context", "zero-shot", "prior", "undeclared"]
CEILING: Final = "ceiling"  # stands for the regime of the human ceiling, and no model may declare it


def checked_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
        raise ValueError(
            f"{name[:110]!r} is no name: give 1 to 100 printable characters, with no space at either end"
        )
    return name


Name = Annotated[str, AfterValidator(checked_name)]


def explain(error: ValidationError) -> list[str]:
    """Each fault as "key: cause"."""
    return [
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for fault in error.errors()
    ]


class Strict(BaseModel):
    """A record that refuses unknown keys and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


Settings = TypeVar("Settings", bound=Strict)


def changed(usual: Settings, changes: Mapping[str, Any], kind: str) -> Settings:
    """`usual` with the user's changes, whose names may be in any letter case. `kind` says what one is."""
    spelled = {choose(key, type(usual).model_fields, f"{kind}:"): value for key, value in changes.items()}
    try:
        return usual.model_validate(usual.model_dump() | spelled)
    except ValidationError as error:
        raise InputError(*(f"The {kind} {fault}." for fault in explain(error))) from error


class ModelCard(Strict):
    """What a model reads and gives, and where it comes from.

    Attributes:
        inputs: All that its clips may hold. Leaderboards show it.
        frames: The frames in a clip, ending with the one that is scored.
        spacing: The seconds between those frames, as near as the video allows. At 0 they are consecutive.
        outputs: What every prediction holds. If empty, the first prediction decides.
        values: How to read its maps.
        training_data: Dataset names, each optionally with a split: "bdda" or "bdda/train".
        backbone: The pretrained model that it is built on, where there is a choice.
        needs: What must be installed or downloaded to run it.
        untrained: Its weights are random, so its results never enter a leaderboard of real ones.
    """

    name: Name
    summary: str = ""
    inputs: tuple[Input, ...] = ()
    frames: int = Field(default=1, ge=1, le=1024)
    spacing: float = Field(default=0, ge=0, le=10)
    outputs: tuple[Output, ...] = ()
    values: Values = "density"
    regime: Literal[Regime, "ceiling"] = "undeclared"
    training_data: tuple[str, ...] = ()
    backbone: str = ""
    citation: str = ""
    needs: str = ""
    untrained: bool = False
