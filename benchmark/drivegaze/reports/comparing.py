"""`compare`: finding two results, and a comparison of them that prints as a report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError
from drivegaze.reports.changes import comparison_markdown, conclusion, gate_table
from drivegaze.results.comparison import Comparison, Gate
from drivegaze.results.entries import Entry, find_versions, only_benchmark
from drivegaze.results.record import Signature
from drivegaze.results.result import Result

Reference = Result | Entry | str | Path


class ComparisonReport(Comparison):
    """A comparison whose text is Markdown, fit for a comment on a pull request."""

    def __str__(self) -> str:
        return comparison_markdown(self)

    def _repr_html_(self) -> str:
        return replace(gate_table(self), caption=conclusion(self)).to_html()


def compare(
    old: Reference,
    new: Reference,
    *,
    results: str | Path = "results",
    dataset: str | None = None,
    split: str | None = None,
    protocol: str | None = None,
    signature: str | None = None,
    **gate: Any,
) -> Comparison:
    """Compare two results, paired by video.

    Each is a Result, the path of a record, or `model@version` in the folder `results`; a bare model
    means its latest version. `dataset`, `split`, `protocol` and `signature` choose among benchmarks.
    The other arguments are those of `Gate`.

    Raises:
        InputError: If they are not comparable, naming the field that differs.
    """

    def candidates(reference: Reference) -> dict[Signature, Entry]:
        if isinstance(reference, Path) or (isinstance(reference, str) and reference.endswith(".json")):
            if not Path(reference).is_file():
                raise InputError(f"{reference}: no such record. Give a record's path, or model@version.")
            reference = Result.load(reference)
        if isinstance(reference, str):
            found = find_versions(reference, results, dataset, split, protocol, signature)
            return {key: entries[-1] for key, entries in found.items()}
        entry = reference if isinstance(reference, Entry) else Entry([reference])
        return {entry.first.signature: entry}

    olds, news = candidates(old), candidates(new)
    if shared := [key for key in olds if key in news]:
        chosen = only_benchmark(shared, "Both results are")
        return ComparisonReport(olds[chosen], news[chosen], Gate(**gate))
    closest = min(
        ((one, other) for one in olds for other in news), key=lambda pair: len(pair[0].differences(pair[1]))
    )
    return ComparisonReport(olds[closest[0]], news[closest[1]], Gate(**gate))
