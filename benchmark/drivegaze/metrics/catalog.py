"""The built-in metrics. It imports no array library, so that listing them is instant."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from drivegaze.metrics.maps.definitions import DEFINITIONS
from drivegaze.metrics.metric import Metric

MAP_METRICS = tuple(DEFINITIONS)

_share = partial(Metric, lowest=0, highest=1)
TEXT_METRICS = (
    *(
        _share(f"bleu{n}", f"BLEU-{n}", ("text",), f"Precision of runs of 1 to {n} words")
        for n in (1, 2, 3, 4)
    ),
    _share("meteor", "METEOR", ("text",), "Words aligned by form, stem, synonym and paraphrase (1.5)"),
    _share("rouge_l", "ROUGE-L", ("text",), "Longest common subsequence"),
    _share("cider_d", "CIDEr-D", ("text",), "Agreement on rare runs of words", highest=10),
    _share("cider_r", "CIDEr-R", ("text",), "CIDEr with penalties suited to long texts", highest=10),
    _share("well_formed", "Well formed", ("text",), "Share of answers that have all their parts"),
)

# Not stored: a table derives it from a model's result and the human ceiling's.
IG_SHARE = Metric(
    "ig_share", "IG share", ("fixations", "baseline"), "Share of the human ceiling's information gain"
)

BUILT_IN = {metric.key: metric for metric in (*MAP_METRICS, IG_SHARE, *TEXT_METRICS)}

FACTS = "facts"


def fact_metrics(key: str = FACTS, code: str = "") -> tuple[Metric, ...]:
    """F1, precision and recall of driving facts. Records carry them as added metrics, with their `code`."""
    label = "Facts" if key == FACTS else key
    return tuple(
        _share(key + suffix, label + suffix.replace("_", " "), ("text",), summary, code=code)
        for suffix, summary in (
            ("", "F1 of the road users and signals named, with their sides, states and actions"),
            ("_precision", "Share of the answer's driving facts that the reference has"),
            ("_recall", "Share of the reference's driving facts that the answer has"),
        )
    )


ALWAYS_COMPUTED = BUILT_IN | {metric.key: metric for metric in fact_metrics()}


def find_metric(key: str, added: Iterable[Metric] = (), text_revision: int = 1) -> Metric:
    """A built-in or `added` metric, by a key such as "kld" or, for part of a text, "why.cider_r"."""
    part, _, name = key.rpartition(".")
    metric = BUILT_IN.get(name) or next(each for each in added if each.key == name)
    if metric.is_text and text_revision > 1:
        metric = replace(metric, code=f"{metric.code} revision {text_revision}".strip())
    return replace(metric, key=key, label=f"{metric.label} ({part})") if part else metric
