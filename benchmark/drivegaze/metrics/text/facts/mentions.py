"""Reads the mentions in a text's terms: which thing each side, state and action belongs to.

A clause is read from left to right, with three of its mentions at hand: its `subject`, the `topic` that a
verb would be about, and the `last` one named. After "the driver sees a van behind the bus", these are the
driver, the van and the bus. Every text ends with a full stop, so a word always has a term after it.
"""

from typing import Any

import numpy as np

from drivegaze.common.compiled import subkernel
from drivegaze.metrics.text.facts.lexicon import (
    IS_NEW,
    IS_PLURAL,
    PRESENCE,
    SENTENCE,
    SIDE,
    THING,
    Kind,
    Meanings,
)

# Every text starts with these rows. The first holds the values that wait for the next thing.
WAITING, DRIVER, GAZE = range(3)
NONE = WAITING
ROWS_PER_TERM = 5  # at most
_LONGEST_PHRASE = 5  # terms between a word and the one that it goes with
CLAUSE = np.dtype(
    [
        *((name, "i8") for name in ("rows", "sentence", "subject", "topic", "last", "awaited", "antecedent")),
        ("first_in_list", "i8"),  # of things joined by commas and "and", with no side between them
        *((name, "?") for name in ("negated", "was_negated", "after_preposition", "after_for", "after_and")),
    ],
    align=True,
)


@subkernel
def read_mentions(terms: np.ndarray, meanings: Meanings, rows: np.ndarray, state: np.ndarray) -> int:
    """Write a row for each mention in one text, and count them. `state` is room for one `CLAUSE`."""
    clause = state[0]
    clause.rows = clause.sentence = clause.antecedent = 0
    for thing in (0, meanings.driver, meanings.gaze):
        _add_row(rows, clause, thing)
    _start_clause(clause)
    for place in range(len(terms)):
        kind = terms[place].kind
        if kind == Kind.things or kind == Kind.pronouns:
            _read_noun(terms, place, meanings, rows, clause)
        elif kind == Kind.directions or kind == Kind.states or kind == Kind.actions:
            _read_value(terms, place, meanings, rows, clause)
        elif kind != Kind.unknown:
            _read_grammar(terms, place, meanings, rows, clause)
    return clause.rows


@subkernel
def _read_grammar(terms: np.ndarray, place: int, meanings: Meanings, rows: np.ndarray, clause: Any) -> None:
    kind = terms[place].kind
    is_and = kind == Kind.conjunctions or kind == Kind.alternatives
    ends_clause = kind == Kind.stops or kind == Kind.joiners
    if ends_clause or ((is_and or kind == Kind.awaiting) and clause.topic == GAZE):
        if rows[WAITING, SIDE]:
            _give(rows, clause, GAZE, rows[WAITING, SIDE], meanings)  # "the driver looks left"
        rows[WAITING] = 0
    if ends_clause:
        clause.sentence += kind == Kind.stops
        _start_clause(clause)
    elif is_and:
        clause.negated = kind == Kind.alternatives and clause.was_negated
        clause.after_and, clause.after_preposition = True, False
    elif kind == Kind.negations:
        clause.negated = True
    elif kind == Kind.relatives:
        clause.subject = clause.topic = clause.last if clause.last > GAZE else NONE
        clause.after_and = clause.after_preposition = False
    elif kind == Kind.auxiliaries:
        clause.last = clause.topic = clause.subject if clause.after_and else clause.topic
        clause.after_and = clause.after_preposition = False
    elif kind == Kind.awaiting:
        clause.after_for = True
    elif kind >= Kind.prepositions and kind <= Kind.of:
        clause.after_preposition = True


@subkernel
def _read_noun(terms: np.ndarray, place: int, meanings: Meanings, rows: np.ndarray, clause: Any) -> None:
    term, has_topic = terms[place], clause.topic > GAZE and not clause.after_and
    is_region = meanings.things[term.meaning].region
    # It only says where the topic is, as in "the van behind the bus" and "the van crosses the road".
    is_landmark = has_topic and (
        is_region or (clause.after_preposition and not meanings.things[rows[clause.topic, THING]].region)
    )
    # The same before the topic, as in "in the left lane, a van" and "behind the bus is a van".
    is_fronted = clause.after_preposition and clause.topic == NONE and clause.subject == NONE
    is_fronted &= is_region or _introduces_next(terms, place)
    is_landmark |= is_fronted
    clause.after_preposition = False
    if meanings.things[term.meaning].viewer:
        row = DRIVER if term.meaning == meanings.driver else GAZE
        if has_topic and not clause.after_for:
            return
    elif term.kind == Kind.things:
        row = _add_row(rows, clause, term.meaning)
        rows[row, IS_PLURAL], rows[row, IS_NEW] = term.ends_in_s, _article(terms, place) == Kind.indefinite
        rows[row, PRESENCE] = meanings.absent if clause.negated or term.absent else 0
        clause.was_negated, clause.negated = clause.negated, False
        if not (clause.after_and and clause.first_in_list and rows[row - 1, SIDE] == 0):
            clause.first_in_list = NONE if is_landmark else row
    elif clause.antecedent != NONE and _article(terms, place) != Kind.unknown:  # "the white one"
        row = _add_row(rows, clause, rows[clause.antecedent, THING])
    else:
        row = clause.antecedent if clause.antecedent != NONE else DRIVER
    if row > GAZE and not is_fronted:
        for column in range(SIDE, rows.shape[1]):
            if rows[WAITING, column]:
                rows[row, column], rows[WAITING, column] = rows[WAITING, column], 0
    if clause.after_for:
        clause.awaited, clause.after_for = row, False
    if not (is_fronted or (is_landmark and is_region)):
        clause.last = row
    if not is_landmark:
        clause.topic = row
        if clause.subject == NONE or (clause.after_and and row != GAZE):
            clause.subject = row
        if row > GAZE and (clause.subject <= GAZE or clause.subject == row):
            clause.antecedent = row
    clause.after_and = False


@subkernel
def _read_value(terms: np.ndarray, place: int, meanings: Meanings, rows: np.ndarray, clause: Any) -> None:
    term, value = terms[place], terms[place].meaning
    if term.kind == Kind.directions and clause.topic != GAZE and _is_heading(terms, place, meanings):
        return  # the action took it as its heading
    noun = _modifies_next(terms, place, meanings)
    is_where = clause.after_preposition and clause.last > GAZE and term.kind == Kind.directions
    if noun and not (is_where and meanings.things[terms[noun].meaning].region):
        _give(rows, clause, WAITING, value, meanings)
        return
    if term.kind == Kind.states and _article(terms, place) and terms[place + 1].kind == Kind.unknown:
        return  # it describes something that the vocabulary lacks
    owner = clause.last if clause.last > GAZE else WAITING
    if term.kind == Kind.actions:
        owner = _actor(terms, place, meanings, rows, clause)
        if owner != WAITING and not meanings.things[rows[owner, THING]].acts:
            clause.negated = False
            return
        value = _heading(terms, place, meanings) or value
        if owner != WAITING:
            clause.last = clause.topic = owner
    if clause.negated:
        value = meanings.values[value].negated
    if term.kind == Kind.directions and owner != WAITING:
        _give_to_list(rows, clause, owner, value, meanings, (ROWS_PER_TERM - 1) * len(terms))
    else:
        _give(rows, clause, owner, value, meanings)
    clause.was_negated, clause.negated, clause.after_and = clause.negated, False, False
    # What follows "behind" or "overtakes" is no new topic.
    clause.after_preposition = term.kind == Kind.directions or meanings.values[term.meaning].transitive


@subkernel
def _actor(terms: np.ndarray, place: int, meanings: Meanings, rows: np.ndarray, clause: Any) -> int:
    """The row that an action belongs to."""
    term = terms[place]
    before = terms[place - 1].kind if place else Kind.stops.value
    if term.passive:
        clause.topic = NONE  # the one who does it is yet to come
        return WAITING
    if before == Kind.to and not (place > 1 and terms[place - 2].kind == Kind.actions):
        if clause.awaited != NONE and clause.awaited == clause.last:
            return clause.awaited
        return clause.subject if meanings.things[rows[clause.subject, THING]].acts else DRIVER
    if clause.topic == NONE:
        after = terms[place + 1].kind
        is_fronted = term.participle and (after == Kind.prepositions or after == Kind.directions)
        return WAITING if is_fronted and before != Kind.joiners else DRIVER  # "parked on the left is a van"
    owner = clause.last if term.participle else clause.subject if clause.after_and else clause.topic
    for row in (owner, clause.topic):
        if meanings.things[rows[row, THING]].acts:
            return row
    return clause.subject


@subkernel
def _modifies_next(terms: np.ndarray, place: int, meanings: Meanings) -> int:
    """The place of the noun that a value stands before, as in "a parked delivery van"; 0 if there is none."""
    term, has_article = terms[place], _article(terms, place) != Kind.unknown
    if term.kind == Kind.actions and not has_article:
        after_noun = place > 0 and terms[place - 1].kind == Kind.things
        after_noun = after_noun and terms[place - 1].meaning != meanings.gaze
        is_verb = term.ends_in_s or (place > 0 and terms[place - 1].kind == Kind.to and not term.participle)
        if after_noun or is_verb or meanings.values[term.meaning].transitive:
            return 0
    reaches_far = has_article and term.kind != Kind.directions
    for following in range(place + 1, len(terms)):
        kind = terms[following].kind
        if kind == Kind.things or (kind == Kind.pronouns and has_article):
            return 0 if meanings.things[terms[following].meaning].viewer else following
        is_adjective = kind == Kind.states or kind == Kind.directions
        is_adjective |= kind == Kind.actions and not terms[following].ends_in_s
        is_of_the = kind == Kind.of or terms[following - 1].kind == Kind.of
        if not (is_adjective or (reaches_far and (kind == Kind.unknown or is_of_the))):
            break
        if following > place + _LONGEST_PHRASE:
            break
    return 0


@subkernel
def _introduces_next(terms: np.ndarray, place: int) -> bool:
    """Whether "is a", "there is the" or the like follows a noun."""
    for following in range(place + 1, len(terms)):
        kind = terms[following].kind
        if not (kind == Kind.auxiliaries or kind == Kind.others or kind == Kind.conjunctions):
            return following > place + 1 and (kind == Kind.definite or kind == Kind.indefinite)
    return False


@subkernel
def _article(terms: np.ndarray, place: int) -> int:
    """The kind of the article that opens the phrase around a place; 0 if there is none."""
    for earlier in range(place - 1, max(place - _LONGEST_PHRASE, -1), -1):
        kind = terms[earlier].kind
        if kind == Kind.definite or kind == Kind.indefinite:
            return kind
        is_side = kind == Kind.directions and terms[place].kind != Kind.actions
        if not (kind == Kind.unknown or kind == Kind.states or kind == Kind.actions or is_side):
            break
    return 0


@subkernel
def _heading(terms: np.ndarray, place: int, meanings: Meanings) -> int:
    """The action that a directed one becomes with the side after it; 0 if there is none."""
    if meanings.values[terms[place].meaning].directed:
        for following in range(place + 1, min(place + 1 + _LONGEST_PHRASE, len(terms))):
            kind = terms[following].kind
            if kind == Kind.directions:
                return meanings.values[terms[following].meaning].heading
            if not (kind == Kind.unknown or kind == Kind.definite or kind == Kind.to or kind == Kind.towards):
                break
    return 0


@subkernel
def _is_heading(terms: np.ndarray, place: int, meanings: Meanings) -> bool:
    """Whether a side is the heading of an action before it."""
    for earlier in range(place - 1, max(place - 1 - _LONGEST_PHRASE, -1), -1):
        if terms[earlier].kind == Kind.directions:
            break
        if terms[earlier].kind == Kind.actions:
            return _heading(terms, earlier, meanings) != 0
    return False


@subkernel
def _give_to_list(
    rows: np.ndarray, clause: Any, last: int, side: int, meanings: Meanings, most_rows: int
) -> None:
    """Give a side to a thing. Its whole list gets it in "cars and vans ahead", and if sides are listed."""
    earlier = rows[last, SIDE] if clause.after_and else 0
    is_list = 0 < clause.first_in_list < last and (earlier or rows[last, IS_PLURAL])
    for row in range(clause.first_in_list if is_list else last, last + 1):
        if row == last or clause.rows < most_rows:
            rows[row, SIDE] = rows[row, SIDE] or earlier
            _give(rows, clause, row, side, meanings)


@subkernel
def _give(rows: np.ndarray, clause: Any, row: int, value: int, meanings: Meanings) -> None:
    """Give a mention a value. A second value of one group makes a second mention, so hedging costs."""
    given = meanings.values[abs(value)]
    held = rows[row, given.column]
    if held > 0 and held != value:
        one_gives_way = given.gives_way != meanings.values[held].gives_way and not clause.after_and
        if value < 0 or (one_gives_way and given.gives_way):
            return
        if row != WAITING and not one_gives_way:
            row = _add_row(rows, clause, rows[row, THING])
    rows[row, given.column] = value


@subkernel
def _add_row(rows: np.ndarray, clause: Any, thing: int) -> int:
    row = clause.rows
    rows[row] = 0
    rows[row, THING], rows[row, SENTENCE], clause.rows = thing, clause.sentence, row + 1
    return row


@subkernel
def _start_clause(clause: Any) -> None:
    clause.subject = clause.topic = clause.last = clause.awaited = clause.first_in_list = NONE
    clause.negated = clause.was_negated = False
    clause.after_preposition = clause.after_for = clause.after_and = False
