"""Every metric's name, direction and needs. Free of heavy imports, so that listing them is instant."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

Need = Literal["map", "fixations", "baseline", "pool", "text"]
Keys = Collection[str]  # of metrics


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    needs: tuple[Need, ...]
    summary: str
    higher_is_better: bool = True

    @property
    def heading(self) -> str:
        return f"{self.label} {'↑' if self.higher_is_better else '↓'}"


# The map kernels fill their columns in this order.
MAP_METRICS = (
    Metric("kld", "KLD", ("map",), "Kullback-Leibler divergence from the truth, in nats", False),
    Metric("cc", "CC", ("map",), "Pearson correlation with the truth"),
    Metric("sim", "SIM", ("map",), "Probability mass shared with the truth"),
    Metric("zero_mass", "Zero mass", ("map",), "Share of the truth on pixels predicted as 0", False),
    Metric("nss_density", "NSS (density)", ("map",), "Expected NSS of fixations drawn from the truth"),
    Metric("auc_density", "AUC (density)", ("map",), "Expected AUC of fixations drawn from the truth"),
    Metric("sauc_density", "sAUC (density)", ("map", "baseline"), "AUC of the truth against the baseline"),
    Metric("ig_density", "IG (density)", ("map", "baseline"), "Expected information gain, in bits"),
    Metric("nss", "NSS", ("fixations",), "Mean standardised prediction at the fixations"),
    Metric("auc", "AUC", ("fixations",), "Chance that a fixation outranks a random pixel"),
    Metric("auc_judd", "AUC-Judd", ("fixations",), "ROC area with thresholds at the fixations"),
    Metric("auc_borji", "AUC-Borji", ("fixations",), "ROC area with thresholds a tenth apart"),
    Metric("sauc", "sAUC", ("fixations", "pool"), "Chance that a fixation outranks other videos' fixations"),
    Metric("ig", "IG", ("fixations", "baseline"), "Information gain over the baseline, in bits"),
)
MAP_KEYS = tuple(metric.key for metric in MAP_METRICS)

TEXT_METRICS = (
    *(
        Metric(f"bleu{n}", f"BLEU-{n}", ("text",), f"Precision of runs of 1 to {n} words")
        for n in (1, 2, 3, 4)
    ),
    Metric("meteor", "METEOR", ("text",), "Words aligned by form, stem, synonym and paraphrase (1.5)"),
    Metric("rouge_l", "ROUGE-L", ("text",), "Longest common subsequence"),
    Metric("cider_d", "CIDEr-D", ("text",), "Agreement on rare runs of words"),
    Metric("cider_r", "CIDEr-R", ("text",), "CIDEr with penalties suited to long texts"),
    Metric("well_formed", "Well formed", ("text",), "Share of answers that have all their parts"),
)
# Not stored: a table derives it from a model's result and the human ceiling's.
IG_SHARE = Metric(
    "ig_share", "IG share", ("fixations", "baseline"), "Share of the human ceiling's information gain"
)

_BY_KEY = {metric.key: metric for metric in (*MAP_METRICS, IG_SHARE, *TEXT_METRICS)}


def find_metric(key: str) -> Metric:
    """A metric by its key, which for one part of a text is such as "why.cider_r"."""
    part, _, name = key.rpartition(".")
    metric = _BY_KEY[name]
    return replace(metric, key=key, label=f"{metric.label} ({part})") if part else metric
