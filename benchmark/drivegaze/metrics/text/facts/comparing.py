"""The facts behind a score, for callers who have texts."""

from collections.abc import Iterable
from pathlib import Path

from drivegaze.common.errors import choose
from drivegaze.common.terms import Text
from drivegaze.metrics.text.answers import layout_of
from drivegaze.metrics.text.facts.lexicon import load_lexicon
from drivegaze.metrics.text.facts.scoring import FactComparison, FactScorer
from drivegaze.metrics.text.functions import texts_of
from drivegaze.metrics.text.inputs import checked_items


def compare_facts(
    candidates: Iterable[Text],
    references: Iterable[Iterable[Text]],
    *,
    part: str = "all",
    vocabulary: str | Path | None = None,
) -> list[FactComparison]:
    """For each item, the facts that its candidate matched, missed, contradicted and added.

    The arguments are those of `score_texts`. `vocabulary` is a file that adds to the built-in one.
    """
    items = checked_items(candidates, references, None)
    layout = layout_of(items.references)
    part = choose(part, ("all", *layout), "part of the references:")
    return FactScorer(load_lexicon(vocabulary)).compare(
        *texts_of(items, lambda each: each.lines(part, layout))
    )
