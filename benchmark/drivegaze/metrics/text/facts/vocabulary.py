"""The vocabulary of `facts`, as its files give it."""

import re
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from drivegaze.common.errors import InputError, listing
from drivegaze.models.cards import Strict, explain

BUILT_IN = Path(__file__).with_name("facts.toml")
_OF_DIAGNOSE = Path(__file__).parents[3] / "diagnostics" / "vocabulary.toml"

_TOKEN = re.compile(r"\d+(?:\.\d+)+|[^\W_]+|[.,;:!?]")
_NOT = re.compile(r"n['\N{RIGHT SINGLE QUOTATION MARK}]t\b")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_VERB = re.compile(r"(\w+)\*")

Words = tuple[str, ...]


def tokens(text: str) -> list[str]:
    """Words and punctuation in lower case, with "not" for "n't"."""
    return _TOKEN.findall(_NOT.sub(" not", text.casefold()))


def spellings(phrase: str) -> Iterator[Words]:
    """Every sequence of words that a phrase with `{one|other}` and `verb*` stands for."""
    for pieces in product(*_choices(phrase)):
        parts = _VERB.split("".join(pieces).casefold())
        forms = [_inflections(part) if place % 2 else [part] for place, part in enumerate(parts)]
        yield from (tuple(words) for each in product(*forms) if (words := tokens("".join(each))))


def plural(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh", "o")) else "s")


def _choices(phrase: str) -> list[list[str]]:
    return [part.split("|") if place % 2 else [part] for place, part in enumerate(_CHOICE.split(phrase))]


def _inflections(verb: str) -> list[str]:
    """The regular forms. The last consonant is given both single and doubled, as only one will occur."""
    stems = [
        verb.removesuffix("e"),
        *[verb + verb[-1]] * bool(re.search("[^aeiou][aeiou][^aeiouwxy]$", verb)),
    ]
    past = [plural(verb)[:-1] + "d"] if plural(verb).endswith("ies") else [f"{stem}ed" for stem in stems]
    return [verb, plural(verb), *past, *(f"{stem}ing" for stem in stems)]


def _checked(phrase: str) -> str:
    if {*"{|}"} & {*_CHOICE.sub("", phrase)}:
        raise ValueError(f"write the choices in '{phrase}' as {{one|other}}, with none inside another")
    if "." in phrase:
        raise ValueError(f"write '{phrase}' without a full stop, which always ends a sentence")
    return phrase


Phrases = tuple[Annotated[str, AfterValidator(_checked)], ...]


class Direction(Strict):
    words: Phrases = ()
    gives_way: bool = False
    box: Any = Field(default=None, exclude=True)  # this and other excluded fields are for `diagnose`


class Thing(Strict):
    words: Phrases = ()
    absent: Phrases = ()
    kind_of: str = ""
    acts: bool = True
    implied: bool = False
    labels: Any = Field(default=None, exclude=True)
    ignores: Any = Field(default=None, exclude=True)
    box: Any = Field(default=None, exclude=True)


class Attribute(Strict):
    """A state or an action."""

    words: Phrases = ()
    group: str = ""
    opposite: str = ""
    heading: str = ""
    directed: bool = False
    transitive: bool = False


GrammarClass = Literal[
    "definite",
    "indefinite",
    "conjunctions",
    "alternatives",
    "relatives",
    "pronouns",
    "auxiliaries",
    "prepositions",
    "towards",
    "to",
    "of",
    "awaiting",
    "others",
]


class Vocabulary(Strict):
    """One file. The built-in `facts.toml` explains each field."""

    format: Literal[1] = 1
    margin: Any = Field(default=None, exclude=True)
    joiners: Phrases = ()
    negations: Phrases = ()
    ignored: Phrases = ()
    unlisted: Phrases = ()
    grammar: dict[GrammarClass, Phrases] = Field(default_factory=dict)
    directions: dict[str, Direction] = Field(default_factory=dict)
    things: dict[str, Thing] = Field(default_factory=dict)
    regions: dict[str, Thing] = Field(default_factory=dict)
    states: dict[str, Attribute] = Field(default_factory=dict)
    actions: dict[str, Attribute] = Field(default_factory=dict)


def read_vocabulary(file: Path) -> Vocabulary:
    try:
        return Vocabulary.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        causes = explain(error)
    except (OSError, ValueError) as error:
        causes = [f"it cannot be read as TOML in UTF-8 ({error})"]
    raise refusal(file, listing(causes))


def built_in_vocabularies() -> list[Vocabulary]:
    return [read_vocabulary(_OF_DIAGNOSE), read_vocabulary(BUILT_IN)]


def refusal(file: Path, cause: str) -> InputError:
    return InputError(f"{file}: {cause}. The built-in vocabulary shows the form: {BUILT_IN}")
