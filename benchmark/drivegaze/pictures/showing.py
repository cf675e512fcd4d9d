"""`show`: choosing frames, and gathering each model's predictions of them for a figure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.metrics.catalog import find_metric
from drivegaze.metrics.custom import load_metrics
from drivegaze.metrics.maps.inputs import read_values
from drivegaze.metrics.protocols import find_protocol
from drivegaze.models.loading import as_source, is_registered
from drivegaze.models.registry import registered
from drivegaze.models.spec import ModelSpec
from drivegaze.pictures.grid import FrameRow, Panel, draw_grid
from drivegaze.pictures.picking import PickedFrame, checked_rule, named_frames, picked_frames, rule_text
from drivegaze.reports.saving import check_figure_path, save_figure
from drivegaze.results.entries import PRIMARY
from drivegaze.results.result import Names, split_names
from drivegaze.running.benchmark import Benchmark, benchmarks
from drivegaze.running.evaluation import options_for
from drivegaze.running.models import Model
from drivegaze.running.records import Recorder
from drivegaze.running.runs import Executor, raise_faults, score_dataset
from drivegaze.running.scoring import Observer, ScoredBlock

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FRAMES, MOST_MODELS = 60, 12
_USUAL_COUNT = 4


def show(
    models: Any,
    dataset: Dataset | str,
    output: str | Path | None = None,
    *,
    frames: Names = None,
    pick: str | None = None,
    by: str | None = None,
    count: int | None = None,
    metric: Any = None,
    names: Names = None,
    options: Mapping[str, Any] | None = None,
    values: str | None = None,
    shift: int = 0,
    seed: int = 0,
    workers: int | None = None,
) -> "Figure":
    """Draw a paper's figure: frames down, and across them the picture, the truth and each model.

    Args:
        models: One or a list, each as `evaluate` takes it.
        output: A .png, .pdf or .svg file to save it as.
        frames: The frames to show, each as `video/frame` or an id. Otherwise a rule picks them.
        pick: The rule: the first model's "typical" (the default), "best" or "worst" frames, or those on
            which the first two "differ" most.
        by: An axis, to pick in each of its strata.
        count: The frames to pick: by default 4, or 1 in each stratum.
        metric: What to pick by and print; by default KLD, or CIDEr-R where there are no maps.
        names: What to call the models' columns.

    The other arguments are those of `evaluate_all`.
    """
    given = list(map(as_source, models if isinstance(models, list | tuple) else [models]))
    dataset = open_dataset(dataset) if isinstance(dataset, str) else dataset
    if output is not None:
        check_figure_path(Path(output))
    if frames and (pick or by or count):
        raise InputError(
            "Name the frames with --frames, or pick them with --pick, --by and --count; not both."
        )
    named, rule = named_frames(dataset, split_names(frames)), checked_rule(pick or "typical", len(given))
    by, count = (
        by and choose(by, dataset.axes, "axis"),
        (1 if by else _USUAL_COUNT) if count is None else count,
    )
    rows = len(named) or count * (len(dataset.axes[by].strata) if by else 1)
    if not (0 < rows <= MOST_FRAMES and 0 < len(given) <= MOST_MODELS):
        raise InputError(f"A figure holds 1 to {MOST_FRAMES} frames of 1 to {MOST_MODELS} models.")
    if len(headings := split_names(names)) not in (0, len(given)):
        raise InputError(f"Give a name for each of the {len(given)} models, or none.")

    added = load_metrics(
        [metric] if callable(metric) or ":" in str(metric) or str(metric) in registered("metrics") else []
    )
    [benchmark] = benchmarks(dataset, [find_protocol("default")], added)
    executor = Executor(dataset, thread_count(workers))
    loaded = executor.load(
        [
            ModelSpec(
                each,
                options_for(each, given, options or {}),
                seed,
                None if is_registered(str(each)) else values,
                shift,
            )
            for each in given
        ]
    )
    headings = headings or [model.card.name for model in loaded]
    # A text's CIDEr depends on all the others, and a rule needs every score.
    is_scored = not named or (bool(metric) and "text" in dataset.gives) or not benchmark.scorers
    key, scores = _scores(
        executor, loaded, benchmark, added[0].metric.key if added else metric, None if is_scored else named
    )
    shown = find_metric(key, [each.metric for each in added])
    deciding = scores[: 2 if rule == "differ" else 1]
    if not (picked := named or picked_frames(dataset, deciding, shown, rule, by, count)):
        raise InputError(
            f"No frame has a {shown.label} for {headings[0]}. Put another model first, or name a --metric."
        )
    caption = (
        "The frames were named, not picked by a rule." if named else rule_text(rule, headings, shown, by)
    )
    title = benchmark.signature.title + " (synthetic data)" * dataset.synthetic
    figure = draw_grid(
        _gathered(executor, loaded, benchmark, picked, scores), headings, shown, f"{caption} {title}."
    )
    if output is not None:
        save_figure(figure, Path(output), dpi=300)
    return figure


def _scores(
    executor: Executor,
    models: Sequence[Model],
    benchmark: Benchmark,
    wanted: str | None,
    only: Sequence[PickedFrame] | None,
) -> tuple[str, np.ndarray]:
    """The metric to show, and each model's score on each frame; NaN where it has none or was not asked."""
    dataset = executor.dataset
    found = score_dataset(
        executor, models, benchmark.scorers, only=_needed(models, dataset, only) if only else None
    )
    raise_faults(found, dataset)
    tables = []
    for model, own in found.items():
        part = replace(benchmark, dataset=dataset.keeping(dataset.frames.iloc[own.rows], "the frames shown"))
        texts = {place: own.texts[row] for place, row in enumerate(own.rows.tolist()) if row in own.texts}
        [result] = Recorder(part.dataset, own.blank).results(model, replace(own, texts=texts), [part])
        assert result.scores is not None
        tables.append(result.scores[list(result.record.metrics)].set_axis(own.rows[~own.blank]))
    known = dict.fromkeys(key for table in tables for key in table)
    key = (
        choose(wanted, known, "metric")
        if wanted
        else next(each for each in (*PRIMARY, *known) if each in tables[0])
    )
    return key, np.array([table.reindex(range(len(dataset.frames)), columns=[key])[key] for table in tables])


def _needed(
    models: Sequence[Model], dataset: Dataset, picked: Sequence[PickedFrame]
) -> dict[Model, np.ndarray]:
    """The rows that each model must predict. One with state goes through a video from its start."""
    rows = np.unique([each.row for each in picked])
    starts = [dataset.spans[video].start for video in dataset.frames["video"].iloc[rows]]
    from_start = np.unique(np.concatenate(list(map(np.arange, starts, rows + 1))))
    return {model: rows if model.stateless else from_start for model in models}


class _MapsOfRows(Observer):
    def __init__(self, rows: Sequence[int]) -> None:
        self._rows = list(rows)
        self.maps: dict[tuple[Model | None, int], np.ndarray] = {}  # the truth is under None

    def see_block(self, block: ScoredBlock) -> None:
        for place in np.flatnonzero(np.isin(block.rows, self._rows)).tolist():
            row = int(block.rows[place])
            if block.truth is not None:
                self.maps[None, row] = block.truth[place].copy()
            for model, own in block.maps.items():
                for span, maps in (each for each in own if each[0].start <= place < each[0].stop):
                    image = maps[(place - span.start) % len(maps)]
                    self.maps[model, row] = read_values(image, image.shape, model.card.values).copy()


def _gathered(
    executor: Executor,
    models: Sequence[Model],
    benchmark: Benchmark,
    picked: Sequence[PickedFrame],
    scores: np.ndarray,
) -> list[FrameRow]:
    dataset, observer = executor.dataset, _MapsOfRows([each.row for each in picked])
    found = score_dataset(
        executor, models, benchmark.scorers, [observer], verb="Drawing", only=_needed(models, dataset, picked)
    )
    raise_faults(found, dataset)
    visits = dataset.visit({each.row for each in picked} if "video" in dataset.inputs else ())
    pictures = {row: reader.image(frame) for row, reader, frame in visits}
    rows = []
    for row, stratum in picked:
        facts = dataset.frames.iloc[row]
        is_still = len(dataset.whole.numbers(facts["video"])) == 1 and not dataset.has_clips
        name = facts.get("id", facts["video"] if is_still else f"{facts['video']}/{facts['frame']}")
        truth = Panel(
            observer.maps.get((None, row)), facts["references"][0] if "references" in facts else None
        )
        panels = [
            Panel(observer.maps.get((model, row)), found[model].texts.get(row), score)
            for model, score in zip(models, scores[:, row].tolist(), strict=True)
        ]
        rows.append(FrameRow(str(name), stratum, pictures.get(row), truth, panels))
    return rows
