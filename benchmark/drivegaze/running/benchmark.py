"""A dataset under a protocol: its signature and its scorers."""

from collections.abc import Sequence
from dataclasses import dataclass

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import frames_digest, labels_digest, maps_digest, texts_digest
from drivegaze.datasets.means import reference_of
from drivegaze.digests import digest
from drivegaze.metrics.custom import MetricFunction, with_facts
from drivegaze.metrics.maps.functions import FunctionScorer
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.metric import Need
from drivegaze.metrics.protocols import Protocol
from drivegaze.results.record import Signature

_REASONS: dict[Need, str] = {
    "fixations": "The dataset has no fixations.",
    "baseline": "The dataset has no training split to take a baseline map from.",
    "pool": "The dataset has no training fixations to take a pool from.",
}


@dataclass(frozen=True)
class Benchmark:
    """A dataset under a protocol.

    Attributes:
        scorers: The protocol's, then one for the added map metrics, if any. There are none if it has no maps.
        unavailable: The map metrics that it cannot give, and why.
        added: The metrics that the user added, and `facts` if it has texts.
    """

    dataset: Dataset
    protocol: Protocol
    signature: Signature
    scorers: tuple[MapScorer, ...]
    unavailable: dict[str, str]
    added: Sequence[MetricFunction] = ()


def scorers_of(under: Sequence[Benchmark]) -> list[MapScorer]:
    """The scorers of some benchmarks, each once, in the order of a run's sheets."""
    return list(dict.fromkeys(scorer for benchmark in under for scorer in benchmark.scorers))


def benchmarks(
    dataset: Dataset, protocols: Sequence[Protocol], added: Sequence[MetricFunction] = ()
) -> list[Benchmark]:
    """The dataset under each protocol."""
    if useless := [
        each.metric for each in added if ("text" if each.metric.is_text else "map") not in dataset.gives
    ]:
        kind = "texts" if useless[0].is_text else "maps"
        raise InputError(
            f"The metric {useless[0].key} scores {kind}, and {dataset.name} has none. Leave it out."
        )
    has_maps, added = "map" in dataset.gives, with_facts(added) if "text" in dataset.gives else added
    training = dataset.training
    reference = reference_of(training) if training and "map" in dataset.gives & training.gives else None
    learnt = [reference.digest] if reference else []
    if training and "text" in dataset.gives & training.gives:
        learnt.append(texts_digest(training))  # the floors come from these
    baseline, pool = (reference.baseline, reference.pool) if reference else (None, None)
    available = {*dataset.gives, *(["baseline"] * (baseline is not None)), *(["pool"] * (pool is not None))}
    sources = digest(
        maps_digest(dataset) if has_maps else "", texts_digest(dataset) if "text" in dataset.gives else ""
    )
    shared = {
        "dataset": dataset.name,
        "split": dataset.split,
        "subset": dataset.subset_rule,
        "truth": dataset.variant,
        "strata": dataset.strata_variant,
        "frames": frames_digest(dataset)[:12],
        "labels": labels_digest(dataset)[:12],
        "sources": sources[:12],
        "baseline": digest(*learnt)[:12] if learnt else "",
    }
    of_maps = [each for each in added if not each.metric.is_text]
    extra = [FunctionScorer(of_maps, baseline, pool)] if of_maps else []
    found = []
    for protocol in protocols:
        scorers = (MapScorer(protocol, baseline, pool), *extra) if has_maps else ()
        lacking = {key: _REASONS[need] for each in scorers for key, need in each.lacking(available).items()}  # type: ignore[arg-type]
        signature = Signature.model_validate(
            shared
            | {
                "protocol": protocol.name,
                "revision": protocol.revision if has_maps else protocol.text_revision,
            }
        )
        found.append(Benchmark(dataset, protocol, signature, scorers, lacking, added))
    return found
