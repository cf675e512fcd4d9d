"""A dataset under a protocol: its signature and its scorer."""

from collections.abc import Sequence
from dataclasses import dataclass

from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import frames_digest, labels_digest, maps_digest, texts_digest
from drivegaze.datasets.means import reference_of
from drivegaze.digests import digest
from drivegaze.metrics.catalog import Need
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.protocols import Protocol
from drivegaze.results.record import Signature

_REASONS: dict[Need, str] = {
    "fixations": "The dataset has no fixations.",
    "baseline": "The dataset has no training split to take a baseline map from.",
    "pool": "The dataset has no training fixations to take a pool from.",
}


@dataclass(frozen=True)
class Benchmark:
    dataset: Dataset
    protocol: Protocol
    signature: Signature
    scorer: MapScorer | None  # None if the dataset has no maps
    unavailable: dict[str, str]  # the map metrics that it cannot give, and why


def benchmarks(dataset: Dataset, protocols: Sequence[Protocol]) -> list[Benchmark]:
    has_maps = "map" in dataset.gives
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
    found = []
    for protocol in protocols:
        scorer = MapScorer(protocol, baseline, pool) if has_maps else None
        lacking = scorer.lacking(available) if scorer else {}  # type: ignore[arg-type]
        signature = Signature.model_validate(
            shared | {"protocol": protocol.name, "revision": protocol.revision}
        )
        found.append(
            Benchmark(
                dataset, protocol, signature, scorer, {key: _REASONS[need] for key, need in lacking.items()}
            )
        )
    return found
