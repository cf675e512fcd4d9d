"""The comparisons and histories that the leaderboard page holds, since its script tests nothing."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise

from drivegaze.common.errors import InputError
from drivegaze.reports.boards import Board, Contest
from drivegaze.reports.changes import (
    change_cell,
    conclusion,
    differences_table,
    history_table,
    p_text,
    verdict_text,
)
from drivegaze.reports.page_data import Json, cell_data, table_data
from drivegaze.results.comparison import Comparison, Gate
from drivegaze.results.entries import Entry
from drivegaze.results.versions import Step, history_of

# Pairs grow with the square of the models, so only so many are tested ahead.
MOST_PAIRED = 20
MOST_COMPARISONS = 1000

Pair = tuple[str, Entry, Entry]  # a metric, the old entry and the new one


def pairs_data(board: Board, contest: Contest, entries: Sequence[Entry], keys: Sequence[str]) -> Json:
    """What `compare --metric` says, by "metric old new". Those two are places in `entries`."""
    places, pairs = {entry: place for place, entry in enumerate(entries)}, {}
    for key, old, new in _chosen_pairs(board, contest, entries, keys):
        if f"{key} {places[new]} {places[old]}" not in pairs:
            pairs[f"{key} {places[old]} {places[new]}"] = _pair(contest, key, old, new)
    return pairs


def _chosen_pairs(
    board: Board, contest: Contest, entries: Sequence[Entry], keys: Sequence[str]
) -> Iterator[Pair]:
    ranked = [entry for entry in contest.ranks if entry.is_ranked(contest.primary)]
    first = [entry for place, entry in enumerate(ranked) if place < MOST_PAIRED or entry is contest.prior]
    others = entries[len(contest.ranks) :]
    steps = [step for versions in board.versions.values() for step in pairwise(versions)]
    steps = [(old, new) for old, new in steps if old in entries and new in entries]

    def every(pairs: list[tuple[Entry, Entry]], keys: Sequence[str]) -> Iterator[Pair]:
        return ((key, *pair) for key in keys for pair in pairs if pair[0].has(key) and pair[1].has(key))

    def by_priority() -> Iterator[Pair]:
        yield from every([(old, new) for new, old in combinations(first, 2)] + steps, keys)
        for place, old in enumerate(others):
            yield from every([(old, new) for new in (*first, *others[:place])], keys[:1])

    bounded = list(islice(by_priority(), MOST_COMPARISONS))
    unbounded = every(steps + [(old, ranked[0]) for old in ranked[MOST_PAIRED:]], keys[:1])
    yield from dict.fromkeys([*bounded, *unbounded])


def _pair(contest: Contest, key: str, old: Entry, new: Entry) -> Json:
    """Both orders' conclusions and, for each stratum, the change, its p-value and both orders' verdicts."""
    try:
        orders = Comparison(old, new, Gate(key)), Comparison(new, old, Gate(key))
    except InputError as error:
        return {"conclusions": [str(error)] * 2}
    found = {
        (one.axis, one.stratum): [cell_data(change_cell(one)), p_text(one), *map(verdict_text, (one, other))]
        for one, other in zip(*(order.gated_differences for order in orders), strict=True)
    }
    # The page's strata are today's, which two older results may both lack.
    strata = [stratum if old.holds(stratum[:1]) else None for (stratum,) in contest.selections]
    return {
        "conclusions": list(map(conclusion, orders)),
        "changes": [stratum and found.get(stratum) for stratum in (("overall", "all"), *strata)],
    }


def history_data(versions: Sequence[Entry]) -> Json:
    """What `history` says of one model, with the regressions of each version."""
    history = history_of(versions, Gate())
    return {
        "model": versions[0].model,
        "table": table_data(history_table(history)),
        "steps": list(map(_step, history.steps)),
    }


def _step(step: Step) -> Json | None:
    if not isinstance(comparison := step.comparison, Comparison):
        return None
    found = step.regressions
    return {
        "old": comparison.old.name,
        "new": comparison.new.name,
        "metric": found[0].metric if found else comparison.gated[0],
        "regressions": table_data(differences_table(comparison, "", found)) if found else None,
    }
