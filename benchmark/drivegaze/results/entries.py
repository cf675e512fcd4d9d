"""An entry is one version of a model on one benchmark, with all its seeds: a row of a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.metrics.catalog import BUILT_IN, IG_SHARE, find_metric
from drivegaze.metrics.metric import Metric
from drivegaze.results.record import Record, Signature
from drivegaze.results.result import Result
from drivegaze.results.statistics import CONFIDENCE, Estimate, Selection, mean_of
from drivegaze.results.store import Store

PRIMARY = ("kld", "cider_r")  # what maps and texts are ranked and gated by


@dataclass(frozen=True, eq=False)
class Entry:
    """One version of a model on one benchmark.

    Attributes:
        results: By seed.
        ceiling: The latest human ceiling of its benchmark, if there is one.
        added: The added metrics of its benchmark, each as it was last computed. Scores that other code
            gave under the same name are hidden. By default they are those of its first seed.
    """

    results: Sequence[Result]
    ceiling: "Entry | None" = None
    added: Sequence[Metric] = ()

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def record(self) -> Record:
        return self.first.record

    @property
    def model(self) -> str:
        return self.first.model

    @property
    def name(self) -> str:
        return f"{self.model}@{self.first.version}"

    def metric(self, key: str) -> Metric:
        return find_metric(key, self.added or self.record.added_metrics)

    @cached_property
    def forfeits(self) -> dict[str, int]:
        """By metric, the frames that its predictions left without a score, which can flatter it."""
        return {key: count for result in self.results for key, count in result.record.forfeits.items()}

    def is_ranked(self, metric: str) -> bool:
        """Whether it may have a rank. A forfeit of an added metric bars it from that metric alone."""
        return not (self.first.is_ceiling or any(key == metric or key in BUILT_IN for key in self.forfeits))

    @cached_property
    def outdated(self) -> list[str]:
        """Its added metrics that other code computed."""
        own = (added for result in self.results for added in result.record.added_metrics)
        return list(
            dict.fromkeys(
                each.key
                for each in own
                if each != find_metric(each.key, (*self.added, *self.record.added_metrics, each))
            )
        )

    @cached_property
    def metrics(self) -> list[str]:
        """Those that all its seeds have."""
        keys = [
            key
            for key in self.record.metrics
            if all(key in each.record.metrics for each in self.results)
            and key.rpartition(".")[2] not in self.outdated
        ]
        return keys + [IG_SHARE.key] * ("ig" in keys and self.ceiling is not None)

    def has(self, metric: str) -> bool:
        return metric in self.metrics

    def estimate(self, metric: str, selection: Selection = (), average: str = "frames") -> Estimate | None:
        """The mean over its seeds; None unless each of them has the metric there."""
        if not self.has(metric):
            return None
        if metric == IG_SHARE.key and self.ceiling:
            gain, most = (each.estimate("ig", selection, average) for each in (self, self.ceiling))
            return gain / most if gain and most and most.value > 0 else None
        seeds = [
            each for result in self.results if (each := result.sums.estimate(metric, selection, average))
        ]
        return mean_of(seeds) if len(seeds) == len(self.results) else None


def metric_of(entries: Iterable[Entry], key: str) -> Metric:
    """The description of a metric that is built in, or that any of some entries has."""
    return find_metric(key, (each for entry in entries for each in entry.added or entry.record.added_metrics))


def improvement(new: Estimate, old: Estimate, metric: Metric) -> Estimate:
    """The paired difference, signed so that positive is better."""
    return new - old if metric.higher_is_better else old - new


def by_benchmark(results: Iterable[Result]) -> dict[Signature, list[Entry]]:
    """Entries by signature, each list oldest version first. Whole splits come before subsets."""
    grouped: dict[Signature, dict[tuple, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in sorted(results, key=lambda result: result.record.seed):
        grouped[result.signature][result.record.order, result.version, result.model, result.is_real].append(
            result
        )
    for versions in grouped.values():
        first, *others = (result for seeds in versions.values() for result in seeds)
        for other in others:
            require_same_frames(first, other)

    def place(signature: Signature) -> tuple:
        return (
            bool(signature.subset),
            signature.dataset,
            signature.split != "test",
            signature.protocol != "default",
            str(signature),
        )

    def entries(versions: dict[tuple, list[Result]]) -> list[Entry]:
        in_order = [seeds for _, seeds in sorted(versions.items())]
        ceiling = next((Entry(seeds) for seeds in reversed(in_order) if seeds[0].is_ceiling), None)
        records = sorted(
            (each.record for seeds in in_order for each in seeds), key=lambda each: each.provenance.time
        )
        added = {metric.key: metric for record in records for metric in record.added_metrics}
        return [Entry(seeds, ceiling, tuple(added.values())) for seeds in in_order]

    return {signature: entries(grouped[signature]) for signature in sorted(grouped, key=place)}


def require_same_frames(one: Result, other: Result) -> None:
    if (one.record.axes, one.sums.videos, one.frames) != (other.record.axes, other.sums.videos, other.frames):
        raise InputError(
            f"{one.path or one.model} and {other.path or other.model} have one signature but different "
            "frames. One of the records was edited: restore it, or run its model again."
        )


def latest(entries: Sequence[Entry]) -> list[Entry]:
    return list({(entry.model, entry.first.is_real): entry for entry in entries}.values())


def named(entries: Sequence[Entry], reference: str) -> list[Entry]:
    """The entries that `model@version` names, or every version of `model`, in any letter case."""
    for spelling in (str, str.casefold):
        for key in ("model", "name"):
            if found := [entry for entry in entries if spelling(getattr(entry, key)) == spelling(reference)]:
                return found
    return []


def require_named(entries: Sequence[Entry], reference: str) -> list[Entry]:
    known = sorted({entry.name if "@" in reference else entry.model for entry in entries})
    return named(entries, reference) or named(entries, choose(reference, known, "result"))


def find_versions(
    reference: str,
    results: str | Path,
    dataset: str | None = None,
    split: str | None = None,
    protocol: str | None = None,
    signature: str | None = None,
) -> dict[Signature, list[Entry]]:
    """The stored entries that `reference` names, by benchmark."""
    stored = by_benchmark(matching(Store(results).load(dataset, reference), split, protocol, signature))
    found = require_named([entry for entries in stored.values() for entry in entries], reference)
    return {
        key: chosen
        for key, entries in stored.items()
        if (chosen := [entry for entry in entries if entry in found])
    }


def matching(
    results: Sequence[Result],
    split: str | None = None,
    protocol: str | None = None,
    signature: str | None = None,
) -> list[Result]:
    """Narrow results down by their split, their protocol, or the eight-digit key of their signature."""
    for part, wanted in (("split", split), ("protocol", protocol), ("key", signature)):
        if wanted is not None:
            known = sorted({getattr(result.signature, part) for result in results})
            chosen = choose(
                {"validation": "val"}.get(wanted, wanted),
                known,
                f"{part.replace('key', 'signature')} among the results:",
            )
            results = [result for result in results if getattr(result.signature, part) == chosen]
    return list(results)


def only_benchmark(signatures: Iterable[Signature], subject: str) -> Signature:
    """The one benchmark meant. A whole split is preferred to its subsets."""
    candidates = list(signatures)
    whole = [signature for signature in candidates if not signature.subset]
    if len(whole or candidates) > 1:
        choices = listing([f"{signature.title} (--signature {signature.key})" for signature in candidates])
        raise InputError(
            f"{subject} on several benchmarks. Choose with --dataset, --split or --protocol: {choices}."
        )
    return (whole or candidates)[0]


def ranked(entries: Sequence[Entry], metric: str, average: str) -> list[tuple[Entry, int | None]]:
    """Best first. An entry shares the rank of its group's leader unless a paired test finds it worse."""
    estimates = {
        entry: estimate
        for entry in entries
        if entry.is_ranked(metric) and (estimate := entry.estimate(metric, (), average))
    }
    sign = -metric_of(entries, metric).sign
    order = sorted(estimates, key=lambda entry: (sign * round(estimates[entry].value, 9), entry.name))
    ranks: list[tuple[Entry, int | None]] = []
    leader = 0
    for place, entry in enumerate(order):
        p_value = (estimates[entry] - estimates[order[leader]]).p_value
        if p_value is not None and p_value < 1 - CONFIDENCE:
            leader = place
        ranks.append((entry, leader + 1))
    others = sorted(set(entries) - set(estimates), key=lambda entry: (entry.first.is_ceiling, entry.name))
    return ranks + [(entry, None) for entry in others]
