"""One version of one model on one benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivegaze.common.errors import InputError, choose
from drivegaze.common.notebooks import titled_html
from drivegaze.models.cards import CEILING
from drivegaze.results.record import Record, Signature, read_record
from drivegaze.results.statistics import AVERAGES, Selection
from drivegaze.results.sums import Sums

if TYPE_CHECKING:
    import pandas as pd

_HEADLINE = ("kld", "cc", "sim", "nss", "auc", "bleu4", "meteor", "rouge_l", "cider_r")

Names = str | Iterable[str] | None


@dataclass(eq=False, repr=False)
class Result:
    """The scores of one version of one model, with one seed, on one benchmark."""

    record: Record
    path: Path | None = None  # of the record, once it is stored
    _scores: "pd.DataFrame | None" = None

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Open a stored result by the path of its record."""
        return cls(read_record(Path(path)), Path(path))

    def with_fields(self, **fields: Any) -> "Result":
        """A copy with other values for some fields of its record. It is not stored."""
        return Result(self.record.with_fields(**fields), None, self.scores)

    @property
    def model(self) -> str:
        """The model's name."""
        return self.record.card.name

    @property
    def version(self) -> str:
        """The model's version."""
        return self.record.version

    @property
    def signature(self) -> Signature:
        """What identifies the benchmark. Results are compared only if theirs are equal."""
        return self.record.signature

    @property
    def is_real(self) -> bool:
        """False for synthetic data and for untrained weights."""
        return not (self.record.synthetic or self.record.card.untrained)

    @property
    def is_ceiling(self) -> bool:
        return self.record.card.regime == CEILING

    @cached_property
    def sums(self) -> Sums:
        return Sums(self.record)

    @property
    def frames(self) -> int:
        """How many frames were scored."""
        return self.sums.size()[0]

    @property
    def overall(self) -> dict[str, float | None]:
        """Each metric over all frames; None where `record.unavailable` gives the reason."""
        return self._values(())

    @property
    def scores(self) -> "pd.DataFrame | None":
        """A row per frame. None if their file, which is not committed with the record, is not here."""
        if self._scores is None and self.path is not None:
            from drivegaze.results.frame_scores import read_scores

            self._scores = read_scores(self.path.with_suffix(".parquet"), self.record.checksum)
        return self._scores

    def selections(self, by: Names) -> list[Selection]:
        """The strata of one axis, or the crossed strata of several, that hold frames."""
        axes = [choose(name, self.record.axes, "axis") for name in split_names(by)]
        present = {
            strata for label in self.record.labels for strata in product(*(label[axis] for axis in axes))
        }
        places = [{stratum: place for place, stratum in enumerate(self.record.axes[axis])} for axis in axes]
        in_order = sorted(present, key=lambda strata: list(map(getitem, places, strata)))
        return [tuple(zip(axes, strata, strict=True)) for strata in in_order]

    @cached_property
    def strata(self) -> dict[str, list[Selection]]:
        """For each axis, its strata that hold frames."""
        return {axis: self.selections([axis]) for axis in self.record.axes}

    def metric_keys(self, names: Names) -> list[str]:
        """The named metrics, in any letter case; by default all that the result has."""
        keys = [
            choose(name, (*self.record.metrics, *self.record.unavailable), "metric")
            for name in split_names(names)
        ]
        if absent := [
            f"{self.model} has no {key}: {self.record.unavailable[key]}"
            for key in keys
            if key not in self.record.metrics
        ]:
            raise InputError(*absent)
        return keys or list(self.record.metrics)

    def table(self, by: Names = None, metric: Names = None, average: str = "frames") -> "pd.DataFrame":
        """A row per stratum of the axis or crossed axes `by`, or one row "all".

        The columns are each metric, then `<metric>_low` and `<metric>_high` (the 95% interval over
        videos), then `frames` and `videos`. `average` is over "frames" or over the means of "videos".
        """
        import pandas as pd

        average, keys, selections = (
            choose(average, AVERAGES, "average"),
            self.metric_keys(metric),
            self.selections(by),
        )
        rows = []
        for selection in selections:
            estimates = {key: self.sums.estimate(key, selection, average) for key in keys}
            row = {key: estimate.value if estimate else np.nan for key, estimate in estimates.items()}
            for key, estimate in estimates.items():
                row[f"{key}_low"], row[f"{key}_high"] = (estimate and estimate.interval) or (np.nan, np.nan)
            row["frames"], row["videos"] = self.sums.size(selection)
            rows.append(row)
        index = pd.DataFrame([dict(selection) or {"stratum": "all"} for selection in selections])
        return pd.DataFrame(rows, index=index.set_index(list(index)).index if rows else None)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""

        def stratum(selection: Selection) -> dict[str, Any]:
            frames, videos = self.sums.size(selection)
            return {"frames": frames, "videos": videos, "metrics": self._values(selection)}

        return {
            "model": self.model,
            "version": self.version,
            "seed": self.record.seed,
            "path": self.path and str(self.path),
            "signature": str(self.signature),
            "origin": self.record.origin,
            "backbone": self.record.card.backbone,
            "hub_revisions": self.record.provenance.hub_revisions,
            "synthetic": self.record.synthetic,
            "untrained": self.record.card.untrained,
            "partial": bool(self.signature.subset),
            "frames": self.frames,
            "counts": self.record.counts,
            "flags": self.record.flags,
            "overall": self.overall,
            "unavailable": self.record.unavailable,
            "forfeits": self.record.forfeits,
            "resized": self.record.resized,
            "strata": {
                axis: {each[0][1]: stratum(each) for each in found} for axis, found in self.strata.items()
            },
        }

    def _values(self, selection: Selection) -> dict[str, float | None]:
        estimates = {
            key: self.sums.estimate(key, selection)
            for key in (*self.record.metrics, *self.record.unavailable)
        }
        return {key: estimate.value if estimate else None for key, estimate in estimates.items()}

    def _repr_html_(self) -> str:
        import pandas as pd

        keys = [key for key in self.record.metrics if key in _HEADLINE] or self.record.metrics[:6]
        selections = [(), *(each for found in self.strata.values() for each in found)]
        rows = {
            selection[0] if selection else ("overall", ""): {
                self.record.metric(key).heading: each.value
                for key in keys
                if (each := self.sums.estimate(key, selection))
            }
            | dict(zip(("frames", "videos"), self.sums.size(selection), strict=True))
            for selection in selections
        }
        return titled_html(repr(self)[1:-1], pd.DataFrame.from_dict(rows, "index"))

    def __repr__(self) -> str:
        kind = "synthetic " * self.record.synthetic + "untrained " * self.record.card.untrained
        key = self.record.metrics[0]
        headline = f"{self.record.metric(key).label} {self.overall[key]:.4f}"
        return (
            f"<{kind}result {self.model}@{self.version} on {self.signature.dataset}: "
            f"{self.frames:,} frames, {headline}>"
        )


def split_names(names: Names) -> list[str]:
    """From None, "a,b" or ["a", "b"] to a list."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names or ())
