"""What was found of one subject, frame by frame and by stratum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drivegaze.datasets.base import Dataset
from drivegaze.diagnostics.consistency import separation
from drivegaze.diagnostics.prioritisation import FAILURES, FIGURES, MapDiagnosis
from drivegaze.results.result import Names, Result
from drivegaze.results.statistics import Estimate, Selection
from drivegaze.results.sums import POOLED

AT_THE_EDGE = 0.1  # a frame with a smaller edge share is "in view"
CONSISTENCY = ("named", "grounded", "consistency", "shuffled")
FACT_COLUMNS = {f"facts_{kind}": kind for kind in ("contradicted", "missed", "extra")}
OWN_COLUMNS = (*MapDiagnosis._fields, "text", *CONSISTENCY, *FACT_COLUMNS)


class Figure(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None


@dataclass(eq=False)
class Findings:
    """One subject's part of a diagnosis.

    Attributes:
        frames: A row per scored frame, indexed by its row of the dataset: its labels and scores, the
            fields of `MapDiagnosis`, and its `text` with the columns of `CONSISTENCY` and
            `FACT_COLUMNS`, as far as they apply.
        metric: The score that stands beside the figures.
        shuffled: The consistency of each frame under each shuffle.
        source: The model or the files that made its predictions.
    """

    name: str
    result: Result
    dataset: Dataset
    frames: pd.DataFrame
    metric: str
    shuffled: np.ndarray | None = None
    source: str = ""

    def figures(self, selection: Selection = ()) -> dict[str, Figure]:
        """Means over a stratum's frames, with 95% intervals over its videos. Undefined ones are left out."""
        frames, chosen = self.frames, np.ones(len(self.frames), bool)
        for axis, stratum in selection:
            chosen &= in_stratum(self.dataset, axis, stratum)[frames.index]
        estimates = {self.metric: self.result.sums.estimate(self.metric, selection)}
        videos = self._videos[chosen]
        estimates |= {key: _mean(column[chosen], videos) for key, column in self._columns.items()}
        found = {key: Figure(each.value, each.interval) for key, each in estimates.items() if each}
        if spread := found.get("spread"):  # it is a ratio, so its mean is geometric
            low_and_high = spread.interval and tuple(np.exp(spread.interval).tolist())
            found["spread"] = Figure(float(np.exp(spread.value)), low_and_high)
        if self.shuffled is not None:
            auc = separation(frames["consistency"].to_numpy()[chosen], self.shuffled[chosen])
            found |= {} if auc is None else {"consistency_auc": Figure(auc)}
        return found

    @cached_property
    def _videos(self) -> np.ndarray:
        return pd.factorize(self.frames["video"])[0]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        frames = self.frames
        columns = {
            key: frames[key].to_numpy(float) for key in (*FIGURES, "edge", *CONSISTENCY) if key in frames
        }
        if "failure" in frames:
            columns["spread"] = np.log(columns["spread"])
            columns |= {name: (frames["failure"] == name).to_numpy(float) for name in FAILURES}
            if self.metric.rpartition(".")[2] not in POOLED and self.metric in frames:  # a mean of frames
                columns["in_view"] = np.where(columns["edge"] < AT_THE_EDGE, frames[self.metric], np.nan)
        return columns

    def table(self, by: Names = None) -> pd.DataFrame:
        """The figures, with a row per stratum of the axis or crossed axes `by`, as in `Result.table`."""
        table = self.result.table(by, self.metric)[["frames", "videos"]]
        values = [
            {key: each.value for key, each in self.figures(one).items()} for one in self.result.selections(by)
        ]
        return pd.DataFrame(values, index=table.index).join(table)

    def summary(self, axes: list[str]) -> dict[str, Any]:
        def stratum(selection: Selection) -> dict[str, Any]:
            figures, (frames, videos) = self.figures(selection), self.result.sums.size(selection)
            return {
                "frames": frames,
                "videos": videos,
                "figures": {key: each.value for key, each in figures.items()},
                "intervals": {key: each.interval for key, each in figures.items() if each.interval},
            }

        return {
            "name": self.name,
            "path": self.result.path and str(self.result.path),
            "overall": stratum(()),
            "strata": {
                axis: {each[0][1]: stratum(each) for each in self.result.selections([axis])} for axis in axes
            },
        }


def in_stratum(dataset: Dataset, axis: str, stratum: str) -> np.ndarray:
    """Whether each row of a dataset is in a stratum."""
    labels, strata_in = dataset.frames[axis], dataset.axes[axis].strata_in
    return labels.isin([label for label in labels.unique() if stratum in strata_in(label)]).to_numpy()


def _mean(values: np.ndarray, videos: np.ndarray) -> Estimate | None:
    defined = ~np.isnan(values)
    sums, counts = np.bincount(videos[defined], values[defined]), np.bincount(videos[defined])
    if not counts.any():
        return None
    with np.errstate(invalid="ignore", divide="ignore"):
        left_out = ((sums.sum() - sums) / (counts.sum() - counts))[counts > 0]
    freedom = max(float(counts.sum() ** 2 / (counts @ counts)) - 1, 1)
    return Estimate.of(float(sums.sum() / counts.sum()), left_out, freedom)
