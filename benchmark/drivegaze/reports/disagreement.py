"""Where the metrics of meaning order a benchmark's models otherwise than its primary metric does."""

from collections.abc import Sequence
from itertools import combinations

from drivegaze.common.errors import counted, listing
from drivegaze.reports.scores import MEANING, headline
from drivegaze.results.entries import Entry, ranked
from drivegaze.results.statistics import CONFIDENCE

_MOST_NAMED = 5


def disagreements(entries: Sequence[Entry], primary: str) -> list[str]:
    """A statement for each metric of meaning that at least two ranked entries have."""
    keys = [key for key in headline(entries, MEANING) if key != primary]
    return list(filter(None, (_statement(entries, primary, key) for key in keys)))


def _statement(entries: Sequence[Entry], primary: str, key: str) -> str:
    both = [entry for entry in entries if all(entry.has(k) and entry.is_ranked(k) for k in (primary, key))]
    if len(both) < 2:
        return ""
    usual, own = (
        {entry: place.rank or 0 for entry, place in ranked(both, each, "frames").items()}
        for each in (primary, key)
    )
    label, primary_label = (both[0].metric(each).label for each in (key, primary))
    pairs = list(combinations(usual, 2))
    swapped = [
        (below, above) for above, below in pairs if usual[above] < usual[below] and own[below] < own[above]
    ]
    if not swapped:
        return f"{label} reverses no pair of the {len(both)} models that {primary_label} orders."
    swapped.sort(key=lambda pair: own[pair[0]] - own[pair[1]] + usual[pair[1]] - usual[pair[0]])
    clear = [pair for pair in swapped if _is_clear(*pair, key) and _is_clear(*pair, primary)]
    named = [
        f"{one.model} above {other.model}{' (clear)' * ((one, other) in clear)}"
        for one, other in dict.fromkeys([*clear, *swapped])
    ]
    first, leader = next(iter(own)), next(iter(usual))
    return (
        f"{label} reverses {len(swapped)} of the {counted(len(pairs), 'pair')} of models that "
        f"{primary_label} orders. "
        + f"It ranks {first.model} first, in place of {leader.model}. " * (own[leader] > 1)
        + f"It puts {listing(named, _MOST_NAMED)}. "
        + (
            "A reversal is clear if a paired test tells the two apart on both metrics."
            if clear
            else "No such pair is told apart on both metrics by a paired test."
        )
    )


def _is_clear(one: Entry, other: Entry, key: str) -> bool:
    ours, theirs = one.estimate(key), other.estimate(key)
    p_value = (ours - theirs).p_value if ours and theirs else None
    return p_value is not None and p_value < 1 - CONFIDENCE
