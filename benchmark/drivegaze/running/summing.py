"""From an entrant's per-frame scores to its result."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.results.record import FRAMES, Provenance, Record, count_column
from drivegaze.results.result import Result
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.entrant import Entrant


@dataclass
class _Measured:
    """Each entry of `shown` and `summed` has a value per scored frame."""

    shown: dict[str, np.ndarray] = field(default_factory=dict)  # by metric
    summed: dict[str, np.ndarray] = field(default_factory=dict)  # by column of the record
    unavailable: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    forfeits: dict[str, int] = field(default_factory=dict)


class Summer:
    """Sorts a run's scored frames into cells, once for all its results."""

    def __init__(self, dataset: Dataset, blank: np.ndarray) -> None:
        if blank.all():
            raise InputError(
                f"Every true map of {dataset.name} is blank, so there is nothing to score. Check the truth."
            )
        self.dataset, self.rows = dataset, np.flatnonzero(~blank)
        self.frames = dataset.frames.drop(columns=["references", "question"], errors="ignore").iloc[self.rows]
        self.left_out = dict(dataset.left_out)
        if blank.any():
            self.left_out["frames with blank truth"] = self.left_out.get("frames with blank truth", 0) + int(
                blank.sum()
            )

        combination = np.zeros(len(self.rows), np.int64)
        for axis in dataset.axes:
            codes, labels = pd.factorize(self.frames[axis])
            combination = pd.factorize(combination * len(labels) + codes)[0]
        examples = self.frames.iloc[np.unique(combination, return_index=True)[1]]
        self.labels = [
            {
                name: axis.strata_in(label)
                for (name, axis), label in zip(dataset.axes.items(), labels, strict=True)
            }
            for _, *labels in examples[list(dataset.axes)].itertuples()
        ]
        video_of, videos = pd.factorize(self.frames["video"])
        self.cell_of, cells = pd.factorize(video_of * len(self.labels) + combination)
        names = videos.tolist()
        self.cells = [(names[cell // len(self.labels)], cell % len(self.labels)) for cell in cells.tolist()]

    def result(
        self,
        entrant: Entrant,
        benchmark: Benchmark,
        sheet: np.ndarray | None,
        provenance: Provenance,
        options: dict[str, str],
    ) -> Result:
        measured = _Measured(summed={FRAMES: np.ones(len(self.rows))})
        if sheet is not None and "map" in entrant.card.outputs:
            self._add_maps(measured, benchmark, sheet)
        if "text" in self.dataset.gives and "text" in entrant.card.outputs:
            self._add_texts(measured, benchmark, entrant)
        if not measured.shown:
            raise InputError(
                f"Every metric of {entrant.card.name} is undefined under the protocol "
                f"{benchmark.protocol.name}."
            )
        sums = np.column_stack(
            [np.bincount(self.cell_of, column) for column in measured.summed.values()]
        ).round(10)
        record = Record(
            card=entrant.card,
            version="1",
            order=1,
            seed=entrant.seed,
            origin="scored" if entrant.is_files else "measured",
            synthetic=self.dataset.synthetic,
            signature=benchmark.signature,
            provenance=provenance,
            options=options,
            counts=self.left_out | {name: count for name, count in measured.counts.items() if count},
            unavailable=measured.unavailable,
            forfeits=measured.forfeits,
            metrics=tuple(measured.shown),
            axes={name: axis.strata for name, axis in self.dataset.axes.items()},
            checksum="",
            columns=tuple(measured.summed),
            labels=tuple(self.labels),
            cells=[(*cell, row) for cell, row in zip(self.cells, (sums + 0.0).tolist(), strict=True)],  # type: ignore[arg-type]
        )
        shown = pd.DataFrame(measured.shown, copy=False)
        scores = pd.concat(
            [self.frames.reset_index(drop=True).drop(columns=list(shown), errors="ignore"), shown], axis=1
        )
        return Result(record.model_copy(update={"checksum": record.numbers_digest()}), None, scores)

    def _add_maps(self, measured: _Measured, benchmark: Benchmark, sheet: np.ndarray) -> None:
        assert benchmark.scorer
        *columns, blank = (sheet if len(sheet) == len(self.rows) else sheet[self.rows]).T.copy()
        measured.counts["frames with a blank prediction"] = int(np.nansum(blank))
        measured.unavailable |= benchmark.unavailable
        for key, column in zip(benchmark.scorer.keys, columns, strict=True):
            if key in benchmark.unavailable:
                continue
            defined = np.isfinite(column)
            if (forfeited := np.isinf(column)).any():
                measured.forfeits[key], column[forfeited] = int(forfeited.sum()), np.nan
            if not defined.any():
                measured.unavailable[key] = "It is undefined on every frame."
                continue
            measured.shown[key] = measured.summed[key] = column
            if not defined.all():
                measured.summed[key], measured.summed[count_column(key)] = (
                    np.where(defined, column, 0),
                    defined,
                )
                measured.counts[f"frames with no {key}"] = int((~defined).sum())

    def _add_texts(self, measured: _Measured, benchmark: Benchmark, entrant: Entrant) -> None:
        """All texts are scored together, in id order, so that CIDEr weighs words by the whole set."""
        from drivegaze.metrics.text import score_parts
        from drivegaze.metrics.text.pooling import METRICS
        from drivegaze.metrics.text.protocols import text_protocol

        rows, references = self.rows.tolist(), self.dataset.references()
        by_scenario = (
            text_protocol(benchmark.protocol.texts).cider_per_scenario and "scenario" in self.dataset.axes
        )
        parts = score_parts(
            [entrant.texts[row] for row in rows],
            [references[row] for row in rows],
            protocol=benchmark.protocol.texts,
            groups=self.frames["scenario"].tolist() if by_scenario else None,
        )
        for part, scores in parts.items():
            prefix = "" if part == "all" else f"{part}."
            statistics = scores.statistics.drop(columns=["items", *["well_formed"] * bool(prefix)])
            measured.summed |= {prefix + name: column.to_numpy() for name, column in statistics.items()}
            measured.unavailable |= {prefix + key: reason for key, reason in scores.unavailable.items()}
            measured.shown |= {
                prefix + key: scores.per_item[key].to_numpy()
                for key in METRICS
                if key not in scores.unavailable
            }
        measured.shown["well_formed"] = measured.summed["well_formed"].astype(float)
