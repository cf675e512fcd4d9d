"""Parsing and checking the options of the `folder` dataset."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError

from drivegaze.common.errors import InputError, choose
from drivegaze.media.arrays import check_size
from drivegaze.media.layout import canonical
from drivegaze.media.tables import column_name
from drivegaze.models.cards import Strict, explain

PARTS = ("frames", "maps", "fixations", "texts")
LIST_OPTIONS = ("size", "first_pixel", "fractions", "origin")
LAST_FRAME = 10_000_000  # where only a table or a range says how long a video is
_LABELS = re.compile(r"labels[0-9]*")
_RANGE = re.compile(r"(?:(.+):)?\s*([0-9]{1,15})\s*(?:-\s*([0-9]{1,15}))?")


def _items(value: Any) -> list[str]:
    written = value if isinstance(value, list | tuple) else str(value).split(",")
    return [str(item).strip() for item in written]


def _pairs(value: Any) -> list[tuple[str, str]]:
    written = (
        [f"{key}={item}" for key, item in value.items()] if isinstance(value, Mapping) else _items(value)
    )
    if not all("=" in pair for pair in written):
        raise ValueError("write it as NAME=VALUE,NAME=VALUE")
    return [(column_name(name), item) for name, _, item in (pair.partition("=") for pair in written)]


def _keyword(value: Any) -> str:
    return column_name(str(value)).replace("_", "-")


def _shape(value: Any) -> tuple[int, int]:
    if not (size := re.fullmatch(r"([0-9]{1,9})\s*[x,]\s*([0-9]{1,9})", ",".join(_items(value)).lower())):
        raise ValueError("write it as WIDTHxHEIGHT, such as 1920x1080")
    check_size(shape := (int(size[2]), int(size[1])), "The size")
    return shape


Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: list(map(column_name, _items(value))))]
Pairs = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)]


class PartOptions(Strict):
    """The options for reading one part of a dataset. All but `shift` are for tables."""

    shift: int = Field(default=0, ge=-LAST_FRAME, le=LAST_FRAME)
    header: Names = ()
    columns: Pairs = ()  # (meaning, the file's name for it)
    where: Pairs = ()  # (column, a value to keep)
    keep: Names = ()

    def __str__(self) -> str:
        words = [f"{meaning} from {column_name(name)}" for meaning, name in sorted(self.columns)]
        words += [f"{column}={canonical(value)}" for column, value in sorted(self.where)]
        return ", ".join(words + [f"shifted by {self.shift}"] * bool(self.shift))


class FolderOptions(Strict):
    """The options of `folder`. A path of None turns its part off."""

    given: set[str]  # the options that the user gave
    paths: dict[str, str | None]
    readings: dict[str, PartOptions]
    sigma: float | None = Field(default=None, ge=0.1, le=2048)
    window: int = Field(default=0, ge=0, le=10_000)
    size: Annotated[tuple[int, int] | None, BeforeValidator(_shape)] = None  # (height, width)
    first_pixel: Literal[0, 1] = 0
    fractions: bool = False
    origin: Annotated[Literal["top-left", "bottom-left"], BeforeValidator(_keyword)] = "top-left"
    align: Annotated[Literal["time", "number"] | None, BeforeValidator(_keyword)] = None
    stills: bool = False
    only: Annotated[tuple[str, ...], BeforeValidator(_items)] = ()
    unmatched: Annotated[Literal["error", "skip"], BeforeValidator(_keyword)] = "error"

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        labels = {"labels", *(found[0] for key in options if (found := _LABELS.match(key.lower())))}
        plain = [name for name in cls.model_fields if name not in ("given", "paths", "readings")]
        paths = [*PARTS, *sorted(labels), *(f"train_{part}" for part in PARTS)]
        readings = {f"{part}_shift": (part, "shift") for part in PARTS} | {
            f"{part}_{key}": (part, key)
            for part in ("fixations", *sorted(labels))
            for key in PartOptions.model_fields
            if (part, key) != ("fixations", "keep")
        }
        fields: dict[str, Any] = {"given": set(), "paths": {}, "readings": defaultdict(dict)}
        faults: list[str] = []
        for typed, value in options.items():
            try:
                key = choose(typed, [*paths, *plain, *readings], "option of the dataset 'folder':")
            except InputError as error:
                faults += error.faults
                continue
            if value is not None or key in paths:
                fields["given"].add(key)
            if key in readings:
                fields["readings"][readings[key][0]][readings[key][1]] = value
            elif key in paths:
                fields["paths"][key] = None if str(value).lower() == "none" else str(value)
            elif value is not None:
                fields[key] = value
        try:
            settings = cls(**fields)
        except ValidationError as error:
            named = (re.sub(r"^readings\.(\w+)\.", r"\1_", fault) for fault in explain(error))
            raise InputError(*faults, *(f"The option {fault.rstrip('.')}." for fault in named)) from error
        if settings.stills and settings.window:
            faults.append("Stills have no neighbours, so they take no window. Leave out one of the two.")
        if settings.fractions and settings.first_pixel:
            faults.append("Fractions of the frame have no first_pixel. Leave out one of the two.")
        if faults:
            raise InputError(*faults)
        return settings

    def reading(self, part: str) -> PartOptions:
        return self.readings.get(part, PartOptions())

    def advice(self, option: str, example: str) -> str:
        """Word the advice to give an option or, if it is given already, to change it."""
        return f"another value of {option}" if option in self.given else f"-D {option}={example}"

    def is_set(self, option: str) -> bool:
        """Whether an option has another value than its default."""
        return getattr(self, option) != type(self).model_fields[option].default

    @property
    def only_parts(self) -> list[str]:
        return sorted({item.lower() for item in self.only} & set(PARTS))

    @property
    def only_ranges(self) -> list[tuple[str | None, int, int]]:
        """The video, if one is named, and the first and last frame of each range in `only`."""
        ranges = []
        for item in self.only:
            if found := _RANGE.fullmatch(item):
                ranges.append((found[1], int(found[2]), int(found[3] or found[2])))
            elif item.lower() not in PARTS:
                raise InputError(
                    f"The option only has '{item}'. Give ranges such as 15-74 or drive:15-74, "
                    f"or one of {', '.join(PARTS)}."
                )
        return ranges

    def for_another_split(self) -> Self:
        """Return the options without the paths and ranges, which describe only the split asked for."""
        paths = {key: path for key, path in self.paths.items() if key.startswith("train_") or path is None}
        return self.model_copy(update={"paths": paths, "only": tuple(self.only_parts)})

    def limited_to(self, parts: Collection[str]) -> Self:
        """Return the options without those for parts that a split lacks."""
        unused = () if "fixations" in parts else ("sigma", "window", *LIST_OPTIONS)
        only = tuple(part for part in self.only_parts if part in parts)
        defaults = {name: type(self).model_fields[name].default for name in unused}
        return self.model_copy(update=defaults | {"only": only})
