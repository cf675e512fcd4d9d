"""From texts to scores: choose each part's wording, tokenize it, and run the metrics."""

from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from drivegaze.common.cores import usable_cores
from drivegaze.common.errors import InputError, choose, listing
from drivegaze.common.garbage import collection_paused
from drivegaze.common.terms import Text
from drivegaze.metrics.custom import MetricFunction, load_metrics, with_facts
from drivegaze.metrics.text.answers import PARTS, SENTENCE_PARTS, layout_of
from drivegaze.metrics.text.functions import apply
from drivegaze.metrics.text.inputs import Items, checked_items
from drivegaze.metrics.text.meteor.counts import meteor_statistics
from drivegaze.metrics.text.ngrams import ngram_statistics
from drivegaze.metrics.text.pooling import METRICS
from drivegaze.metrics.text.protocols import TextProtocol, text_protocol
from drivegaze.metrics.text.ptb import Tokenizer
from drivegaze.metrics.text.rouge import rouge_l
from drivegaze.metrics.text.scores import TextScores
from drivegaze.metrics.text.tokens import Pairs, encode


def score_texts(
    candidates: Iterable[Text],
    references: Iterable[Iterable[Text]],
    *,
    protocol: str = "default",
    part: str = "all",
    groups: Iterable[Hashable] | None = None,
    metrics: Iterable[Any] = (),
) -> TextScores:
    """BLEU-1 to 4, METEOR, ROUGE-L, CIDEr-D, CIDEr-R and `facts`, per item and for the corpus.

    Args:
        candidates: One text per item: a string, or a mapping with the fields "what" and "why".
        references: A list of such texts per item.
        protocol: "default" (or "content"), "coco", "llada" or "fsdam".
        part: "all", or one of `parts_of(references)`.
        groups: One label per item. CIDEr then takes its document frequencies from each group apart.
        metrics: More metrics, such as "entailment": functions, or their names as `--metric` takes them.

    Raises:
        InputError: For unusable input, naming the items.
    """
    [scores] = score_parts(
        candidates, references, protocol=protocol, parts=[part], groups=groups, metrics=metrics
    ).values()
    return scores


def score_parts(
    candidates: Iterable[Text],
    references: Iterable[Iterable[Text]],
    *,
    protocol: str = "default",
    parts: Sequence[str] | None = None,
    groups: Iterable[Hashable] | None = None,
    metrics: Iterable[Any] = (),
) -> dict[str, TextScores]:
    """`score_texts` for several parts, parsing each text once. By default "all" and the references' parts."""
    rules, added = text_protocol(protocol), _text_functions(metrics)
    keys = [*METRICS, *(metric.key for each in added for metric in each.metrics)]
    wanted = None if parts is None else [choose(str(part), PARTS, "part") for part in parts]
    items = checked_items(candidates, references, groups, rules.keeps_scaffolding)
    with collection_paused():
        layout = () if wanted == ["all"] else layout_of(items.references)
        well_formed = np.array([answer.is_well_formed() for answer in items.candidates], np.int64)
    tallies = {"items": np.ones_like(well_formed), "well_formed": well_formed}
    tokenizer = Tokenizer()
    scores = {}
    with ThreadPoolExecutor(usable_cores()) as threads:
        for part in ("all", *layout) if wanted is None else wanted:
            if reason := _why_no_part(items, part, layout, rules):
                scores[part] = TextScores(tallies, dict.fromkeys(keys, reason), keys)
                continue
            with collection_paused():
                candidates, references = (
                    [answer.wording(rules, part, layout) for answer in side]
                    for side in (items.candidates, items.references)
                )
                texts = [*tokenizer.under(rules, candidates), *tokenizer.under(rules, references)]
                statistics = _measure(texts, items, rules, threads)
            for each in added:
                statistics |= apply(each, items, rules, part, layout)
            reason = _why_no_cider(items)
            unavailable = dict.fromkeys(("cider_d", "cider_r"), reason) if reason else {}
            measured = {name: column for name, column in statistics.items() if name not in unavailable}
            scores[part] = TextScores(tallies | measured, unavailable, keys)
    return scores


def _text_functions(metrics: Iterable[Any]) -> list[MetricFunction]:
    added = load_metrics(metrics)
    if others := [each.metric.key for each in added if not each.metric.is_text]:
        raise InputError(f"{others[0]} is a metric of maps. One of texts takes (candidate, references).")
    return with_facts(added)


def _measure(texts: list[str], items: Items, rules: TextProtocol, threads: Executor) -> dict[str, np.ndarray]:
    pairs = Pairs.of(items.reference_counts)
    # ROUGE-L's words end at the space character alone; those of the other metrics at any white space.
    spaced = encode(text.split(" ") for text in texts)
    ngrams = threads.submit(ngram_statistics, spaced.resplit(str.split), pairs, items.groups)
    rouge = rouge_l(spaced, pairs)
    if not rules.empty_texts_match:
        rouge[[not text for text in texts[: len(rouge)]]] = 0
    meteor = meteor_statistics(texts, pairs, threads)
    return ngrams.result() | meteor | {"rouge_l": rouge}


def _why_no_part(items: Items, part: str, layout: Sequence[str], rules: TextProtocol) -> str | None:
    if part == "all":
        return None
    if part not in layout:
        others = (
            f"their parts are {listing(layout)}"
            if layout
            else "they have no fields, labels or four sentences"
        )
        return f"The references have no '{part}' part: {others}."
    if layout == SENTENCE_PARTS:
        if any(
            answer.has_four_sentences() or (part == "why" and answer.has_what_and_why())
            for answer in items.candidates
        ):
            return None
        return f"No candidate is a four-sentence text, so none has a '{part}' part."
    by_marker = rules.why_starts_at == "marker"
    if any(
        answer.has_what_and_why() or (by_marker and "Reason" in answer.text) for answer in items.candidates
    ):
        return None
    return f"No candidate has fields or labels such as 'Reason 1:', so none has a '{part}' part."


def _why_no_cider(items: Items) -> str | None:
    alone = [items.group_labels[group] for group in np.flatnonzero(np.bincount(items.groups) == 1)]
    if not alone:
        return None
    which = "there is only one" if len(items.groups) == 1 else f"these groups have only one: {listing(alone)}"
    return f"CIDEr weighs words by how few items use them, which takes at least two items, and {which}."
