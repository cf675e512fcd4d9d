"""From a model's per-frame scores to its results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import labels_digest
from drivegaze.digests import digest
from drivegaze.metrics.maps.inputs import BLANK, NEGATIVE
from drivegaze.results.record import FRAMES, Cost, Provenance, Record, StoredSpec, count_column
from drivegaze.results.result import Result
from drivegaze.running.benchmark import Benchmark, scorers_of
from drivegaze.running.models import Model
from drivegaze.running.provenance import loaded_versions, provenance_of, reference_of
from drivegaze.running.scores import Scores

_MOST_SIZES = 5


@dataclass
class _Measured:
    """Each entry of `shown` and `summed` has a value per scored frame."""

    shown: dict[str, np.ndarray] = field(default_factory=dict)  # by metric
    summed: dict[str, np.ndarray] = field(default_factory=dict)  # by column of the record
    unavailable: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    forfeits: dict[str, int] = field(default_factory=dict)
    negative_frames: int = 0


class Recorder:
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

        self.label_hashes = {axis: labels_digest(dataset, [axis])[:12] for axis in dataset.axes}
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

    def results(
        self,
        model: Model,
        scores: Scores,
        under: Sequence[Benchmark],
        versions: Mapping[str, str] | None = None,
        cost: Cost | None = None,
    ) -> list[Result]:
        """Make a result for each benchmark. `versions` are those of the process that ran the model."""
        sheets = dict(zip(scorers_of(under), scores.sheets, strict=True))
        results, seconds = [], None if model.is_files else scores.seconds
        cost = (cost or Cost()).model_copy(update={"seconds": seconds and float(f"{seconds:.3g}")})
        for benchmark in under:
            measured = _Measured(summed={FRAMES: np.ones(len(self.rows))})
            for scorer in benchmark.scorers if "map" in scores.outputs else ():
                self._add_maps(measured, benchmark, scorer.keys, sheets[scorer])
            if "text" in self.dataset.gives and "text" in scores.outputs:
                self._add_texts(measured, benchmark, scores.texts)
            provenance = provenance_of(model, benchmark, versions or loaded_versions(), cost)
            results.append(self._result(model, scores, benchmark, measured, provenance))
        return results

    def _result(
        self,
        model: Model,
        scores: Scores,
        benchmark: Benchmark,
        measured: _Measured,
        provenance: Provenance,
    ) -> Result:
        if not measured.shown:
            raise InputError(
                f"Every metric of {model.card.name} is undefined under the protocol "
                f"{benchmark.protocol.name}."
            )
        sums = np.column_stack(
            [np.bincount(self.cell_of, column) for column in measured.summed.values()]
        ).round(10)
        record = Record(
            card=model.card.model_copy(update={"outputs": scores.outputs}),
            version="1",
            order=1,
            seed=model.spec.seed,
            spec=StoredSpec(
                reference=reference_of(model),
                shift=model.spec.shift * model.is_files,
                code=digest(model.code, sorted(scores.sources.values()))[:12] * (not model.is_files),
                neutral_options=model.neutral_options,
                control=model.spec.control,
            ),
            subset=self.dataset.selection,
            origin="scored" if model.is_files else "measured",
            synthetic=self.dataset.synthetic,
            signature=benchmark.signature,
            provenance=provenance,
            options=dict(model.options),
            resized=_resized(scores.shapes[self.rows]),
            counts=self.left_out | {name: count for name, count in measured.counts.items() if count},
            unavailable=measured.unavailable,
            forfeits=measured.forfeits,
            metrics=tuple(measured.shown),
            added_metrics=tuple(
                each.metric
                for each in benchmark.added
                if ("text" if each.metric.is_text else "map") in scores.outputs
            ),
            axes={name: axis.strata for name, axis in self.dataset.axes.items()},
            label_hashes=self.label_hashes,
            all_labels=benchmark.signature.labels,
            home=self.dataset.training.long_origin if self.dataset.training else "",
            text_revision=benchmark.protocol.text_revision if "text" in scores.outputs else 1,
            negative_frames=measured.negative_frames,
            checksum="",
            columns=tuple(measured.summed),
            labels=tuple(self.labels),
            cells=[(*cell, row) for cell, row in zip(self.cells, (sums + 0.0).tolist(), strict=True)],  # type: ignore[arg-type]
        )
        shown = pd.DataFrame(measured.shown, copy=False)
        per_frame = pd.concat(
            [self.frames.reset_index(drop=True).drop(columns=list(shown), errors="ignore"), shown], axis=1
        )
        return Result(record.with_fields(), None, per_frame)

    def _add_maps(
        self, measured: _Measured, benchmark: Benchmark, keys: Sequence[str], sheet: np.ndarray
    ) -> None:
        *columns, flags = (sheet if len(sheet) == len(self.rows) else sheet[self.rows]).T.copy()
        measured.counts.setdefault("frames with a blank prediction", int(np.sum(flags == BLANK)))
        measured.negative_frames += int(np.sum(flags == NEGATIVE))
        measured.unavailable |= benchmark.unavailable
        for key, column in zip(keys, columns, strict=True):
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

    def _add_texts(self, measured: _Measured, benchmark: Benchmark, texts: Mapping[int, Text]) -> None:
        """Score all texts together, in id order, so that CIDEr weighs words by the whole set."""
        from drivegaze.metrics.text import score_parts
        from drivegaze.metrics.text.protocols import text_protocol

        rows, references = self.rows.tolist(), self.dataset.references()
        by_scenario = (
            text_protocol(benchmark.protocol.texts).cider_per_scenario and "scenario" in self.dataset.axes
        )
        parts = score_parts(
            [texts[row] for row in rows],
            [references[row] for row in rows],
            protocol=benchmark.protocol.texts,
            groups=self.frames["scenario"].tolist() if by_scenario else None,
            metrics=[each for each in benchmark.added if each.metric.is_text],
        )
        for part, scores in parts.items():
            prefix = "" if part == "all" else f"{part}."
            statistics = scores.statistics.drop(columns=["items", *["well_formed"] * bool(prefix)])
            measured.summed |= {prefix + name: column.to_numpy() for name, column in statistics.items()}
            measured.unavailable |= {prefix + key: reason for key, reason in scores.unavailable.items()}
            measured.shown |= {
                prefix + key: scores.per_item[key].to_numpy()
                for key in scores.corpus
                if key not in scores.unavailable
            }
        measured.shown["well_formed"] = measured.summed["well_formed"].astype(float)


def _resized(shapes: np.ndarray) -> dict[str, int]:
    """Count the frames whose map had another size than the truth, by "WxH to WxH"."""
    shapes = shapes[(shapes[:, :2] != shapes[:, 2:]).any(axis=1)]
    starts = np.flatnonzero(np.r_[len(shapes) > 0, (shapes[1:] != shapes[:-1]).any(axis=1)])
    counts: Counter[str] = Counter()
    for (height, width, true_height, true_width), count in zip(
        shapes[starts].tolist(), np.diff(starts, append=len(shapes)).tolist(), strict=False
    ):
        counts[f"{width}x{height} to {true_width}x{true_height}"] += count
    usual = dict(counts.most_common(_MOST_SIZES))
    return usual | ({"other sizes": others} if (others := counts.total() - sum(usual.values())) else {})
