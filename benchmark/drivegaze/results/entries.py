"""An entry is one version of a model on one benchmark, with all its seeds: a row of a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from drivegaze.common.errors import InputError, choose, counted, listing
from drivegaze.metrics.catalog import BUILT_IN, IG_SHARE, find_metric
from drivegaze.metrics.metric import Metric
from drivegaze.results.definitions import Definitions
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
        shared: The definitions of its whole benchmark; None if it stands alone.
    """

    results: Sequence[Result]
    ceiling: "Entry | None" = None
    shared: Definitions | None = None

    @cached_property
    def definitions(self) -> Definitions:
        return self.shared or Definitions(self.results)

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
        return self.definitions.metric(key)

    @cached_property
    def forfeits(self) -> dict[str, int]:
        """By metric, the frames that its predictions left without a score, which can flatter it."""
        return {key: count for result in self.results for key, count in result.record.forfeits.items()}

    def why_unranked(self, metric: str) -> str:
        """What about its predictions bars it from a rank and from the gate; empty if nothing does."""
        if self.record.spec.control:
            return "it is a control, whose clips were spoilt"
        if not self.metric(metric).is_text and any(each.record.negative_frames != 0 for each in self.results):
            is_known = any(each.record.negative_frames for each in self.results)
            return f"this protocol {'scored' if is_known else 'may have scored'} negative values of its maps"
        skipped = [
            f"{self.metric(key).label} on {counted(count, 'frame')}"
            for key, count in self.forfeits.items()
            if key == metric or key in BUILT_IN
        ]
        return f"its predictions made this protocol skip {listing(skipped)}" if skipped else ""

    def is_ranked(self, metric: str) -> bool:
        return not (self.first.is_ceiling or self.why_unranked(metric))

    @cached_property
    def outdated(self) -> list[str]:
        """Its metrics that other code computed than the latest."""
        return [
            key
            for key in self.record.metrics
            if any(
                key in each.record.metrics and each.record.metric(key) != self.metric(key)
                for each in self.results
            )
        ]

    @cached_property
    def metrics(self) -> list[str]:
        """Those that all its seeds have, by the latest code."""
        keys = [
            key
            for key in self.record.metrics
            if all(key in each.record.metrics for each in self.results) and key not in self.outdated
        ]
        return keys + [IG_SHARE.key] * ("ig" in keys and self.ceiling is not None)

    def holds(self, axes: Iterable[str]) -> bool:
        """Whether all its seeds have the latest labels on these axes."""
        return all(self.definitions.holds(result, [axis]) for axis in axes for result in self.results)

    def has(self, metric: str) -> bool:
        return metric in self.metrics

    def estimate(self, metric: str, selection: Selection = (), average: str = "frames") -> Estimate | None:
        """The mean over its seeds; None unless each of them has the metric there."""
        if not (self.has(metric) and self.holds(axis for axis, _ in selection)):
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
    return find_metric(key, (each for entry in entries for each in entry.definitions.added.values()))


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
        shared = Definitions(result for seeds in in_order for result in seeds)
        ceiling = next(
            (Entry(seeds, None, shared) for seeds in reversed(in_order) if seeds[0].is_ceiling), None
        )
        return [Entry(seeds, ceiling, shared) for seeds in in_order]

    return {signature: entries(grouped[signature]) for signature in sorted(grouped, key=place)}


def require_same_frames(one: Result, other: Result) -> None:
    if (one.sums.videos, one.frames) != (other.sums.videos, other.frames):
        raise InputError(
            f"{one.path or one.model} and {other.path or other.model} have one signature but different "
            "frames. One of the records was edited: restore it, or run its model again."
        )


def latest(entries: Sequence[Entry]) -> list[Entry]:
    """Each model's last version, but no controls. A submitted one gives way only to another that is."""
    in_order = sorted(
        (each for each in entries if not each.record.spec.control), key=lambda entry: entry.record.submitted
    )
    return list({(entry.model, entry.first.is_real): entry for entry in in_order}.values())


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


class Place(NamedTuple):
    """An entry's rank, if it has one.

    Attributes:
        close_to: The next better rank, if a paired test cannot tell the two entries apart.
    """

    rank: int | None = None
    close_to: int | None = None


def ranked(entries: Sequence[Entry], metric: str, average: str) -> dict[Entry, Place]:
    """Rank entries by value, best first. Only equal values share a rank."""
    estimates = {
        entry: estimate
        for entry in entries
        if (estimate := entry.estimate(metric, (), average)) and entry.is_ranked(metric)
    }
    losses = {entry: round(-entry.metric(metric).sign * each.value, 9) for entry, each in estimates.items()}
    order = sorted(estimates, key=lambda entry: (losses[entry], entry.name))
    places = dict.fromkeys(order[:1], Place(1))
    for rank, (above, entry) in enumerate(pairwise(order), 2):
        p_value = (estimates[entry] - estimates[above]).p_value
        is_close = p_value is None or p_value >= 1 - CONFIDENCE
        places[entry] = (
            places[above]
            if losses[entry] == losses[above]
            else Place(rank, places[above].rank if is_close else None)
        )
    others = sorted(set(entries) - set(estimates), key=lambda entry: (entry.first.is_ceiling, entry.name))
    return places | dict.fromkeys(others, Place())
