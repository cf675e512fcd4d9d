"""A model's versions in order, each compared with the one before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from drivegaze.common.errors import InputError
from drivegaze.results.comparison import Comparison, Difference, Gate
from drivegaze.results.entries import PRIMARY, Entry, find_versions, only_benchmark


class Step(NamedTuple):
    """A version and its comparison with the one before: None for the first, or why there can be none."""

    entry: Entry
    comparison: Comparison | str | None

    @property
    def regressions(self) -> list[Difference]:
        return self.comparison.regressions if isinstance(self.comparison, Comparison) else []


@dataclass(frozen=True)
class History:
    steps: list[Step]
    metrics: list[str]  # those gated on
    average: str

    def summary(self) -> list[dict[str, Any]]:
        """What `--json` prints."""
        return [
            {
                "version": step.entry.first.version,
                "time": step.entry.record.provenance.time,
                "overall": {
                    key: each.value
                    for key in step.entry.record.metrics
                    if (each := step.entry.estimate(key, (), self.average))
                },
                "regressions": [each._asdict() for each in step.regressions],
            }
            for step in self.steps
        ]


def history(
    model: str,
    *,
    results: str | Path = "results",
    dataset: str | None = None,
    split: str | None = None,
    protocol: str | None = None,
    signature: str | None = None,
    **gate: Any,
) -> History:
    """A model's versions on one benchmark, oldest first. The arguments are those of `compare`."""
    found, rules = find_versions(model, results, dataset, split, protocol, signature), Gate(**gate)
    return history_of(found[only_benchmark(found, f"{model} is")], rules)


def history_of(entries: Sequence[Entry], rules: Gate) -> History:
    """`entries` are the versions of one model on one benchmark, oldest first."""
    steps = [Step(entries[0], None)]
    for old, new in pairwise(entries):
        try:
            steps.append(Step(new, Comparison(old, new, rules)))
        except InputError as error:
            steps.append(Step(new, str(error)))
    metrics = (
        entries[-1].first.metric_keys(rules.metrics)
        if rules.metrics
        else [key for key in PRIMARY if any(entry.has(key) for entry in entries)]
    )
    return History(steps, metrics or [entries[-1].record.metrics[0]], rules.average)
