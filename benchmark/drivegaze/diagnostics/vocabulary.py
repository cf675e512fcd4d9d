"""Finding the things, regions and directions that an explanation names."""

import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from drivegaze.common.errors import InputError, listing
from drivegaze.common.terms import Text
from drivegaze.diagnostics.boxes import Box
from drivegaze.metrics.text.answers import Answer
from drivegaze.metrics.text.four_sentences import cut_by_position, parse_four_sentences
from drivegaze.metrics.text.markers import without_markers
from drivegaze.models.cards import Strict, explain

BUILT_IN = Path(__file__).with_suffix(".toml")
_TOKEN = re.compile(r"\w+|[.,;:!?\n]")
Fraction = Annotated[float, Field(ge=0, le=1)]


class Mention(NamedTuple):
    name: str  # of a thing or a region; "" for a direction alone
    direction: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.direction})" if all(self) else self.name or self.direction


def _inside_the_picture(box: Box) -> Box:
    left, top, right, bottom = box
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ValueError("give left, top, right and bottom as fractions of the picture, from 0 to 1")
    return box


class Area(Strict):
    words: tuple[str, ...]
    box: Annotated[Box, AfterValidator(_inside_the_picture)]


class Thing(Strict):
    words: tuple[str, ...]
    labels: tuple[Annotated[str, AfterValidator(str.casefold)], ...]
    ignores: tuple[str, ...] = ()


class _Term(NamedTuple):
    kind: str  # the field of the vocabulary that lists it; "" for any other word
    name: str = ""


class Vocabulary(Strict):
    """The built-in file, `vocabulary.toml`, explains each field."""

    format: Literal[1]
    margin: tuple[Fraction, Fraction] = (0.04, 0.07)
    joiners: tuple[str, ...] = ()
    negations: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    directions: dict[str, Area] = Field(default_factory=dict)
    things: dict[str, Thing] = Field(default_factory=dict)
    regions: dict[str, Area] = Field(default_factory=dict)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        file = Path(path or BUILT_IN).expanduser()
        try:
            return cls.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            causes = explain(error)
        except (OSError, ValueError) as error:
            causes = [f"it cannot be read as TOML in UTF-8 ({error})"]
        raise InputError(f"{file}: {listing(causes)}. A vocabulary to copy is {BUILT_IN}")

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if shared := self.things.keys() & self.regions.keys():
            raise ValueError(f"'{min(shared)}' is both a thing and a region")
        if unknown := {name for thing in self.things.values() for name in thing.ignores} - {*self.directions}:
            raise ValueError(f"'{min(unknown)}' is under `ignores`, but is no direction")
        meanings: dict[tuple[str, ...], _Term] = {}
        for words, term in self._listed():
            if meanings.setdefault(words, term) != term:
                raise ValueError(f"'{' '.join(words)}' is listed under two meanings")
        return self

    def mentions(self, text: Text) -> tuple[Mention, ...]:
        """What the part of an answer that tells of the present gaze names, in order and once each."""
        phrases = self._phrases(attended_part(text))
        return tuple(dict.fromkeys(mention for phrase in phrases for mention in self._named_in(phrase)))

    def _listed(self) -> Iterator[tuple[tuple[str, ...], _Term]]:
        lists = {_Term(kind): getattr(self, kind) for kind in ("joiners", "negations", "ignored")}
        for kind in ("directions", "things", "regions"):
            lists |= {_Term(kind, name): entry.words for name, entry in getattr(self, kind).items()}
        for term, phrases in lists.items():
            yield from ((words, term) for phrase in phrases if (words := _tokens(phrase)))

    @cached_property
    def _terms(self) -> dict[tuple[str, ...], _Term]:
        listed = dict(self._listed())
        plurals = {
            (*words[:-1], words[-1] + ("es" if words[-1].endswith(("s", "x", "ch", "sh")) else "s")): term
            for words, term in listed.items()
            if term.kind in ("things", "regions", "ignored")
        }
        return {(mark,): _Term("joiners") for mark in ".,;:!?\n"} | plurals | listed

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._terms))

    def _phrases(self, text: str) -> Iterator[list[_Term]]:
        tokens, start, is_negated = (*_tokens(text), "."), 0, False
        phrase: list[_Term] = []
        while start < len(tokens):
            runs = (tokens[start : start + length] for length in range(self._longest, 0, -1))
            run = next((run for run in runs if run in self._terms), tokens[start : start + 1])
            term, start = self._terms.get(run, _Term("")), start + len(run)
            if term.kind == "joiners":
                yield phrase
                phrase, is_negated = [], False
            elif not (is_negated := is_negated or term.kind == "negations"):
                phrase.append(term)

    def _named_in(self, phrase: list[_Term]) -> list[Mention]:
        """A region after a thing only says where that thing is, as in "the van in the left lane"."""
        kinds = [term.kind for term in phrase]
        first_thing = kinds.index("things") if "things" in kinds else len(kinds)
        nouns = {
            place: ""
            for place, kind in enumerate(kinds)
            if kind == "things" or (kind == "regions" and place < first_thing)
        }
        directions = [(place, term.name) for place, term in enumerate(phrase) if term.kind == "directions"]
        if not nouns:
            return [Mention("", name) for _, name in directions[-1:]]
        for place, name in directions:
            earlier = (noun for noun in range(place, -1, -1) if noun in nouns)
            owner = place + 1 if place + 1 in nouns else next(earlier, next(iter(nouns)))
            # Of "ahead on the left" and "front left", the last word says more.
            if name not in getattr(self.things.get(phrase[owner].name), "ignores", ()):
                nouns[owner] = name
        return [Mention(phrase[place].name, direction) for place, direction in nouns.items()]


def attended_part(text: Text) -> str:
    """The regions of a W3DA answer, FSDAM's sentence on the present gaze, or else the whole text.

    Scene, reasons and the next gaze name much that is not looked at now.
    """
    answer = Answer(without_markers(text if isinstance(text, str) else {"what": "", "why": "", **text}))
    what = answer.fields.get("what") or answer.text
    if (labelled := Answer(what).labelled).labels:
        regions = zip(labelled.labels, labelled.wording[1:], strict=True)
        return "\n".join(words for label, words in regions if label.casefold().startswith("region"))
    scene, now, following, why = cut_by_position(what)
    # The reason may be a clause of the third sentence, or run to several.
    return now if why and parse_four_sentences(f"{scene} {now} {following.rstrip('.,')}. Why.") else what


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold()))
