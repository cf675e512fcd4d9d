"""The map metrics as a TorchMetrics metric. Nothing else in the harness imports this module."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from drivegaze.common.errors import InputError, choose
from drivegaze.metrics.maps.batched import chosen_metrics, score_maps
from drivegaze.strata.axes import Axis


class MapMetrics(Metric):
    """The means of `score_maps` over frames, overall and for each stratum, across batches and processes.

    `compute` gives keys such as "kld" and "kld/action/stop". A frame with blank truth counts for nothing,
    and a stratum with no frame is NaN.

    Args:
        metrics: The metrics to average, as `score_maps` takes them.
        values: How to read the predictions, as for `score_maps`.
        baseline: The mean training map, for information gain.
        pool: A map that counts the training fixations, for shuffled AUC.
        axes: Some or all of a dataset's `axes`. Each update must then be given the frames' `strata`.
        settings: Those of any `torchmetrics.Metric`.
    """

    is_differentiable = False  # for a loss, call `score_maps`
    full_state_update = False
    totals: Tensor
    counts: Tensor

    def __init__(
        self,
        metrics: Iterable[str] = ("kld", "cc", "sim"),
        *,
        values: str = "density",
        axes: Mapping[str, Axis] | None = None,
        baseline: Any = None,
        pool: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.keys = chosen_metrics(metrics, {"map", "fixations", "baseline", "pool"})
        self.values, self.axes, self.baseline, self.pool = values, dict(axes or {}), baseline, pool
        strata = [(name, stratum) for name, axis in self.axes.items() for stratum in axis.strata]
        self.rows = {pair: row for row, pair in enumerate([(), *strata])}
        shape = len(self.rows), len(self.keys)
        self.add_state("totals", torch.zeros(shape), dist_reduce_fx="sum")
        self.add_state("counts", torch.zeros(shape, dtype=torch.int64), dist_reduce_fx="sum")

    def update(
        self,
        predictions: Tensor,
        truths: Tensor,
        strata: Mapping[str, Sequence[str]] | None = None,
        fixations: Tensor | None = None,
    ) -> None:
        """Add a batch. `strata` has each frame's label on each axis, as a batch of samples does."""
        found = score_maps(
            predictions.detach(),
            truths,
            metrics=self.keys,
            values=self.values,
            fixations=fixations,
            baseline=self.baseline,
            pool=self.pool,
        )
        scores = torch.stack([found[key] for key in self.keys], dim=1).to(self.totals)
        counted = self._members(strata or {}, len(scores)).to(self.device)[..., None] & ~scores.isnan()
        self.totals += scores.where(counted, 0).sum(1)
        self.counts += counted.sum(1)

    def compute(self) -> dict[str, Tensor]:
        means = self.totals / self.counts
        return {
            "/".join([key, *pair]): means[row, column]
            for pair, row in self.rows.items()
            for column, key in enumerate(self.keys)
        }

    def _members(self, strata: Mapping[str, Sequence[str]], frames: int) -> Tensor:
        """Which frames count for each row."""
        members = [[not pair] * frames for pair in self.rows]
        for name, axis in self.axes.items():
            if len(strata.get(name, ())) != frames:
                raise InputError(
                    f"Each frame needs its label on the axis '{name}'. Make the samples with strata=True, "
                    "and pass batch['strata']."
                )
            for frame, label in enumerate(strata[name]):
                for stratum in axis.strata_in(label):
                    members[self.rows[name, choose(stratum, axis.strata, f"stratum of {name}:")]][frame] = (
                        True
                    )
        return torch.tensor(members)
