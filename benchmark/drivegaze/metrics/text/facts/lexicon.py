"""Vocabularies as the arrays that the kernels read."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from drivegaze.digests import digest
from drivegaze.metrics.text.facts.vocabulary import (
    Attribute,
    Direction,
    Thing,
    Vocabulary,
    Words,
    built_in_vocabularies,
    plural,
    read_vocabulary,
    refusal,
    spellings,
)

REVISION = 2  # raised whenever a change to this package's code moves a score
_MOST_SPELLINGS = 10_000  # of one phrase

# What a phrase can be. The names in lower case are the vocabulary's.
Kind = IntEnum(
    "Kind",
    "unknown things directions states actions stops joiners negations definite indefinite conjunctions "
    "alternatives relatives pronouns auxiliaries prepositions towards to of awaiting others",
    start=0,
)
# A mention is a row: the thing, how it was named, then a value for each group. A negated value is negative.
THING, SENTENCE, IS_NEW, IS_PLURAL, PRESENCE, SIDE = range(6)
Entry = TypeVar("Entry", Direction, Thing, Attribute)


class _Term(NamedTuple):
    """What a phrase is. `meaning` is the number of its thing or value."""

    kind: int
    meaning: int = 0
    absent: bool = False
    ends_in_s: bool = False
    participle: bool = False
    passive: bool = False


class _Thing(NamedTuple):
    acts: bool = False
    implied: bool = False
    region: bool = False
    viewer: bool = False  # the driver or the gaze


class _Value(NamedTuple):
    """A side, state or action."""

    column: int = 0
    negated: int = 0
    heading: int = 0  # of a side, the action of going there
    gives_way: bool = False
    directed: bool = False
    transitive: bool = False


class Phrases(NamedTuple):
    """A tree of phrases. `steps[k]`, which is `node * width + word`, leads to the node `k + 1`."""

    steps: np.ndarray
    width: int
    terms: np.ndarray  # by node; the kind is -1 where no phrase ends


class Meanings(NamedTuple):
    """Things, and the values that they take: sides, states and actions. Number 0 of each is none."""

    things: np.ndarray
    values: np.ndarray
    is_a: np.ndarray  # [one, other]: whether the first thing is the second, or a kind of it
    columns: int
    driver: int
    gaze: int
    absent: int


class Lexicon:
    """Several vocabularies in one. Later ones add words, and their settings and meanings win.

    Attributes:
        code: A hash of all that moves a score.
        words: The number of each word of any phrase, from 1.
        thing_names, value_names: By number.
    """

    def __init__(self, vocabularies: Sequence[Vocabulary]) -> None:
        self.code = digest(REVISION, *(each.model_dump_json() for each in vocabularies))[:12]
        things, regions, directions, states, actions = (
            _merged([getattr(each, name) for each in vocabularies])
            for name in ("things", "regions", "directions", "states", "actions")
        )
        self.thing_names, self.value_names = ["", *things, *regions], ["", *directions, *states, *actions]
        for names in (self.thing_names, self.value_names):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"'{twice[0]}' is the name of two entries")
        flags = [
            _Thing(each.acts and name in things, each.implied, name in regions, name in ("driver", "gaze"))
            for name, each in (things | regions).items()
        ]
        values = [_Value(), *self._values(directions, states | actions)]
        self.meanings = Meanings(
            _records([_Thing(), *flags]),
            _records(values),
            self._is_a(things | regions),
            max(each.column for each in values) + 1,
            self._thing("driver"),
            self._thing("gaze"),
            self._value("absent"),
        )
        terms: dict[Words, _Term] = {(): _Term(Kind.unknown)}
        for vocabulary in vocabularies:
            terms |= self._terms(vocabulary)
            for words in _spelled(vocabulary.unlisted):
                terms.pop(words, None)
        terms |= {(mark,): _Term(Kind.stops) for mark in ".;:!?"}
        self.words = {word: n for n, word in enumerate(dict.fromkeys(chain.from_iterable(terms)), 1)}
        self.phrases = self._tree(terms)

    def _thing(self, name: str) -> int:
        return _number(name, self.thing_names, "thing or region")

    def _value(self, name: str) -> int:
        return _number(name, self.value_names, "state or action")

    def _values(self, directions: dict[str, Direction], attributes: dict[str, Attribute]) -> Iterator[_Value]:
        columns = {"presence": PRESENCE, "side": SIDE}
        headings = {
            _number(each.heading, [*directions], "direction"): self._value(name)
            for name, each in attributes.items()
            if each.heading
        }
        for place, (name, side) in enumerate(directions.items()):
            yield _Value(SIDE, -self._value(name), headings.get(place, 0), side.gives_way)
        for name, each in attributes.items():
            column = columns.setdefault(each.group or name, PRESENCE + len(columns))
            negated = self._value(each.opposite) or -self._value(name)
            yield _Value(column, negated, directed=each.directed, transitive=each.transitive)

    def _is_a(self, nouns: dict[str, Thing]) -> np.ndarray:
        is_a = np.eye(len(self.thing_names), dtype=bool)
        for number, name in enumerate(nouns, 1):
            while name := nouns[name].kind_of:
                if is_a[number, self._thing(name)]:
                    raise ValueError(f"'{name}' is a kind of itself")
                is_a[number, self._thing(name)] = True
        return is_a

    def _listed(self, vocabulary: Vocabulary) -> Iterator[tuple[Sequence[str], _Term]]:
        yield vocabulary.ignored, _Term(Kind.unknown)
        yield vocabulary.joiners, _Term(Kind.joiners)
        yield vocabulary.negations, _Term(Kind.negations)
        yield from ((phrases, _Term(Kind[name])) for name, phrases in vocabulary.grammar.items())
        for name, thing in (vocabulary.things | vocabulary.regions).items():
            yield thing.words, _Term(Kind.things, self._thing(name))
            yield thing.absent, _Term(Kind.things, self._thing(name), absent=True)
        for kind in (Kind.directions, Kind.states, Kind.actions):
            for name, each in getattr(vocabulary, kind.name).items():
                yield each.words, _Term(kind, self._value(name))

    def _terms(self, vocabulary: Vocabulary) -> dict[Words, _Term]:
        listed: dict[Words, _Term] = {}
        derived: dict[Words, _Term] = {}  # plurals and passives
        for phrases, plain in self._listed(vocabulary):
            is_noun = plain.kind in (Kind.things, Kind.unknown)
            for words in _spelled(phrases):
                term = plain if is_noun else _inflected(plain, words)
                if listed.setdefault(words, term)[:2] != term[:2]:
                    raise ValueError(f"'{' '.join(words)}' is listed under two meanings")
                if is_noun:
                    derived[*words[:-1], plural(words[-1])] = term._replace(ends_in_s=True)
                elif term.participle and self.meanings.values[term.meaning]["transitive"]:
                    derived[*words, "by"] = _inflected(plain, (*words, "by"))
        return derived | listed

    def _tree(self, terms: dict[Words, _Term]) -> Phrases:
        """Nodes are numbered level by level and in order, so that the steps come out sorted."""
        nodes: dict[Words, int] = {(): 0}
        steps, width = [], len(self.words) + 1
        for length in range(1, max(map(len, terms)) + 1):
            starts = {words[:length] for words in terms if len(words) >= length}
            for step, start in sorted(
                (nodes[each[:-1]] * width + self.words[each[-1]], each) for each in starts
            ):
                nodes[start] = len(nodes)
                steps.append(step)
        return Phrases(np.array(steps), width, _records([terms.get(each, _Term(-1)) for each in nodes]))


def load_lexicon(file: str | Path | None = None) -> Lexicon:
    """The built-in vocabularies, with a user's file if there is one."""
    if file is None:
        return _built_in()
    path = Path(file).expanduser()
    own = read_vocabulary(path)
    try:
        return _extended(own.model_dump_json(exclude_unset=True))
    except ValueError as error:
        raise refusal(path, str(error)) from error


@cache
def _built_in() -> Lexicon:
    return Lexicon(built_in_vocabularies())


@lru_cache(maxsize=4)
def _extended(vocabulary: str) -> Lexicon:
    return Lexicon([*built_in_vocabularies(), Vocabulary.model_validate_json(vocabulary)])


def _merged(tables: list[dict[str, Entry]]) -> dict[str, Entry]:
    """Each entry with the settings that the last file to give them gives."""
    merged: dict[str, Entry] = {}
    for name, entry in (each for table in tables for each in table.items()):
        merged[name] = merged.get(name, entry).model_copy(update=entry.model_dump(exclude_unset=True))
    return merged


def _number(name: str, names: list[str], kind: str) -> int:
    if name not in names:
        raise ValueError(f"'{name}' is no {kind} of the vocabulary")
    return names.index(name)


def _spelled(phrases: Sequence[str]) -> Iterator[Words]:
    for phrase in phrases:
        if len(found := list(islice(spellings(phrase), _MOST_SPELLINGS + 1))) > _MOST_SPELLINGS:
            raise ValueError(f"'{phrase}' has more than {_MOST_SPELLINGS:,} combinations")
        yield from found


def _inflected(term: _Term, words: Words) -> _Term:
    """A term with the form of its first word, as far as the ending shows it."""
    first, is_past = words[0], words[0].endswith(("ed", "en"))
    ends_in_s, is_participle = first.endswith("s") and not first.endswith("ss"), first.endswith("ing")
    return _Term(*term[:3], ends_in_s, is_past or is_participle, is_past and words[-1] == "by")


def _records(rows: Sequence[_Term | _Thing | _Value]) -> np.ndarray:
    fields = [(name, "?" if isinstance(value, bool) else "i4") for name, value in rows[0]._asdict().items()]
    return np.array(rows, np.dtype(fields, align=True))
