"""The card that comes with a submission: a TOML file of facts about one version of a model."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, ValidationError

from drivegaze.common.errors import InputError
from drivegaze.common.limits import MOST_CARD_BYTES
from drivegaze.models.cards import Input, Name, Strict, Values, explain
from drivegaze.results.store import slug

FORMAT = 2  # which differs from 1 only where a block of predictions names its seed
_LARGEST = 10**15  # TOML has no bound on hexadecimal numbers, but Python has one on printing them

TEMPLATE = """\
# One version of one model. Fill in every line; unknown keys are refused.
format = 1
name = ""
version = "1"
authors = [""]
paper = ""                # an https:// address, or "" if there is none
code = ""                 # the same
licence = ""              # of the code and weights, such as "MIT"
regime = ""               # full, few-shot, in-context or zero-shot
training_data = []        # all of it, such as ["bdda/train", "dreyeve/all", "ImageNet"]
inputs = []               # any of video, flow, segmentation, telemetry, task, route, question
parameters = 0

# Where others can get your prediction files: one block per dataset. Not needed if you submit a model.
[[predictions]]
dataset = ""
address = ""              # an https:// address
sha256 = ""               # of the file at that address; left empty, it is filled in for you
values = "density"        # or "log" or "scores": how to read the maps
shift = 0                 # what to add to a file's number to get its frame
"""


def _address(text: str) -> str:
    if text and not (re.fullmatch(r"https?://\S{1,2000}", text, re.IGNORECASE) and text.isprintable()):
        raise ValueError(f"{text[:80]!r} is not an https:// address")
    return text


def _lower(value: Any) -> Any:
    return re.sub(r"[ _]", "-", value.strip().lower()) if isinstance(value, str) else value


def _version(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("put quotes around it, or 1.10 would be read as 1.1")
    return str(value) if type(value) is int else value


Address = Annotated[str, AfterValidator(_address)]
_AnyCase = BeforeValidator(_lower)


class Predictions(Strict):
    """Where the prediction files for one dataset and seed are, and how to read them."""

    dataset: Annotated[Name, _AnyCase]
    address: Address = Field(min_length=1)
    sha256: Annotated[str, _AnyCase] = Field(default="", pattern=r"^([0-9a-f]{64})?$")
    values: Annotated[Values, _AnyCase] = "density"
    shift: StrictInt = Field(default=0, gt=-_LARGEST, lt=_LARGEST)
    seed: StrictInt | None = Field(
        default=None, gt=-_LARGEST, lt=_LARGEST
    )  # None for any that no block names


class Submission(Strict):
    """The card of an entry to the leaderboard."""

    format: Literal[1, 2] = 1
    name: Name
    version: Annotated[Name, BeforeValidator(_version)]
    authors: tuple[Name, ...] = Field(min_length=1)
    paper: Address
    code: Address
    licence: Name
    regime: Annotated[Literal["full", "few-shot", "in-context", "zero-shot", "prior"], _AnyCase]
    training_data: tuple[Name, ...]
    inputs: tuple[Annotated[Input, _AnyCase], ...]
    parameters: int = Field(ge=0, lt=_LARGEST)
    predictions: tuple[Predictions, ...] = ()

    @property
    def file_name(self) -> str:
        return f"{slug(self.name)}@{slug(self.version)}.toml"

    @property
    def declared(self) -> dict[str, Any]:
        """What it says that a result's own card must repeat."""
        return {
            "name": self.name,
            "regime": self.regime,
            "training_data": self.training_data,
            "inputs": self.inputs,
        }

    def files_for(self, dataset: str, seed: int) -> Predictions | None:
        blocks = {each.seed: each for each in self.predictions if each.dataset == dataset}
        return blocks.get(seed) or blocks.get(None)

    def to_toml(self) -> str:
        import tomli_w

        fields = self.model_dump(mode="json", exclude={"predictions"})
        fields["format"] = FORMAT if any(each.seed is not None for each in self.predictions) else 1
        blocks = [
            f"\n[[predictions]]\n{tomli_w.dumps(each.model_dump(exclude_none=True))}"
            for each in self.predictions
        ]
        return tomli_w.dumps(fields) + "".join(blocks)


def cards_folder(results: str | Path, submissions: str | Path | None) -> Path:
    return Path(results).parent / "submissions" if submissions is None else Path(submissions)


def read_card(path: Path) -> Submission:
    """Raises an InputError with every fault of the card."""
    if not path.is_file():
        raise InputError(
            f"{path} is not a card. Write one to fill in with: drivegaze submit --template card.toml"
        )
    if path.stat().st_size > MOST_CARD_BYTES:
        raise InputError(
            f"{path} is over the limit of {MOST_CARD_BYTES >> 10} KiB for a card. Is it the right file?"
        )
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Mend it there.") from error
    if isinstance(stated := fields.get("format"), int) and FORMAT < stated < _LARGEST:
        raise InputError(
            f"{path} has format version {stated}, newer than the {FORMAT} that this drivegaze reads. "
            "Upgrade drivegaze."
        )
    blocks = fields.get("predictions", [])
    # People write [predictions] for [[predictions]], and leave the template's block empty.
    if isinstance(blocks, list | dict):
        listed = blocks if isinstance(blocks, list) else [blocks]
        fields["predictions"] = [
            each
            for each in listed
            if not isinstance(each, dict) or each.get("dataset") != "" or each.get("address")
        ]
    try:
        return Submission.model_validate(fields)
    except ValidationError as error:
        faults = [
            _remedied(fault["type"], str(fault["loc"][-1]), text)
            for fault, text in zip(error.errors(), explain(error), strict=True)
        ]
        raise InputError(*(f"{path}: {fault}" for fault in faults)) from error


def _remedied(kind: str, key: str, text: str) -> str:
    if kind == "extra_forbidden":
        nearest = get_close_matches(key.lower(), [*Submission.model_fields, *Predictions.model_fields], 1)
        return f"unknown key '{key}'. " + (f"Did you mean '{nearest[0]}'?" if nearest else "Remove it.")
    if kind == "missing":
        return f"the key '{key}' is missing. Add it."
    return f"{text.replace('valid tuple', 'list, in square brackets').replace('Tuple', 'The list')}."


def read_cards(folder: Path) -> dict[tuple[str, str], Submission]:
    """The cards of a submissions folder, by name and version."""
    cards = {}
    faults: list[str] = []
    for path in sorted(folder.glob("[!.]*.toml")):
        try:
            card = read_card(path)
        except InputError as error:
            faults += error.faults
            continue
        if path.name != card.file_name:
            faults.append(
                f"{path} is the card of {card.name}@{card.version}, so it belongs in {card.file_name}. "
                "Keep drafts elsewhere."
            )
        cards[card.name, card.version] = card
    if faults:
        raise InputError(*faults)
    return cards
