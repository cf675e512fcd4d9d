"""From models, files or stored results to a diagnosis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.diagnostics.consistency import Grounder, measure_consistency
from drivegaze.diagnostics.detectors import Detector, Locator
from drivegaze.diagnostics.findings import FACT_COLUMNS, OWN_COLUMNS, Findings
from drivegaze.diagnostics.folder import check_folder, write_folder
from drivegaze.diagnostics.gallery import gallery_page
from drivegaze.diagnostics.probing import MapObserver, Seen
from drivegaze.diagnostics.shortlist import Offer, Pick, Shortlists
from drivegaze.diagnostics.subjects import Diagnosed, same_subset, shared_benchmark
from drivegaze.diagnostics.tables import strata_table
from drivegaze.diagnostics.vocabulary import Vocabulary
from drivegaze.metrics.catalog import TEXT_METRICS, find_metric
from drivegaze.metrics.custom import MetricFunction, is_vocabulary, load_metrics
from drivegaze.metrics.protocols import find_protocol
from drivegaze.metrics.text.answers import PARTS
from drivegaze.metrics.text.facts.comparing import compare_facts
from drivegaze.models.loading import as_source
from drivegaze.models.registry import registered
from drivegaze.reports.table import Table
from drivegaze.results.entries import PRIMARY
from drivegaze.results.result import Names, Result, split_names
from drivegaze.running.benchmark import Benchmark, benchmarks
from drivegaze.running.models import Model, fitted
from drivegaze.running.runs import Executor, raise_faults, score_dataset

MOST_SHOWN = 200
_INCONSISTENT = "Least consistent explanations"


@dataclass(eq=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes:
        subjects: The findings on each subject, in the order given.
        shown: The frames of the gallery, under each of its headings, with no filter.
        page: The gallery, if it was written.
    """

    subjects: list[Findings]
    axes: list[str]
    shown: dict[str, list[Pick]]
    notes: list[str]
    page: Path | None = None

    @property
    def frames(self) -> pd.DataFrame:
        """A row per frame and subject. The column `diagnosed` names the subject."""
        parts = [findings.frames.assign(diagnosed=findings.name) for findings in self.subjects]
        return pd.concat(parts, ignore_index=True)

    def table(self, by: Names = None) -> pd.DataFrame:
        """The figures of each stratum of the axis or crossed axes `by`. Two subjects are the outer index."""
        tables = {findings.name: findings.table(by) for findings in self.subjects}
        return pd.concat(tables, names=["diagnosed"]) if len(tables) > 1 else tables.popitem()[1]

    def report(self) -> Table:
        """What the command prints."""
        return strata_table(self.subjects, self.axes, self.notes)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        first = self.subjects[0]
        return {
            "signature": str(first.result.signature),
            "synthetic": first.dataset.synthetic,
            "metric": first.metric,
            "subjects": [findings.summary(self.axes) for findings in self.subjects],
            "gallery": {
                heading: first.frames.loc[[pick.row for pick in picks], ["video", "frame"]].to_dict("records")
                for heading, picks in self.shown.items()
            },
            "notes": self.notes,
            "path": self.page and str(self.page),
        }


def diagnose(
    subject: Any,
    dataset: Dataset | str | None = None,
    *,
    against: Any = None,
    predictions: Sequence[Any] = (),
    results: str | Path = "results",
    protocol: str | None = None,
    signature: str | None = None,
    metric: str | None = None,
    by: Names = None,
    count: int = 12,
    output: str | Path | None = None,
    detector: Detector | str | None = None,
    vocabulary: str | Path | None = None,
    options: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    device: str | None = None,
    values: str | None = None,
    shift: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
) -> Diagnosis:
    """Measure how a model fails, and choose the frames that show it best.

    Args:
        subject: Whatever `evaluate` takes, or a stored result as `compare` takes it.
        dataset: A stored result supplies its own, if that needs no paths.
        against: An earlier subject. The gallery then shows the largest changes from it.
        predictions: For each stored result, earlier one first, its prediction files or its model. Without
            them a registered model is run again. Either way they must give the stored scores.
        metric: What the frames are ranked by; by default KLD, or CIDEr-R where there are no maps.
            A metric of your own is named as `--metric` names it.
        by: The axes to report; by default all.
        count: The frames under each heading of the gallery.
        output: A folder for the gallery and the figures of each frame. Without it nothing is written.
        detector: A Hub id, a folder, a plug-in's name, a `Detector` or "none". By default the dataset's true
            boxes if it has them, and otherwise facebook/detr-resnet-50.
        vocabulary: A file to use in place of the built-in one.
        options: For the models that are run; or a mapping for each subject, earlier one first.

    The other arguments are those of `evaluate_all` and `compare`.
    """
    if not 0 <= count <= MOST_SHOWN:
        raise InputError(f"--count takes a whole number from 0 to {MOST_SHOWN}.")
    threads = thread_count(workers)
    folder = None if output is None else check_folder(Path(output).expanduser(), Path(results))
    words = Vocabulary.load(vocabulary)
    subjects = _subjects([subject] if against is None else [against, subject], predictions, results)
    added = _added_metric(metric)
    benchmark = _benchmark(subjects, dataset, protocol, signature, seed, added)
    opened = benchmark.dataset
    fact_words = metric if is_vocabulary(metric) else None
    is_file = added and (fact_words or ":" in str(metric))
    metric = added[0].metric.key if is_file else metric and _known_metric(metric, benchmark)
    axes = [choose(name, opened.axes, "axis") for name in split_names(by)] or list(opened.axes)
    own_options = options if isinstance(options, Sequence) else [options or {}] * len(subjects)
    placing = {"device": device} if device else {}
    # Beside the user's logits, a prior's maps are still densities.
    described = [each for each in subjects if not each.declares_values] or subjects
    models = [
        each.loaded(opened, seed, {**own, **placing}, values if each in described else None, shift)
        for each, own in zip(subjects, own_options, strict=True)
    ]

    def grounder_for(outputs: Iterable[Sequence[str]]) -> Grounder | None:
        has_texts = any("text" in own for own in outputs)
        return Grounder(words, Locator(opened, detector, device)) if has_texts else None

    grounder = grounder_for(
        model.card.outputs for model in models
    )  # before the work, as far as the cards tell
    models, shortlists = [fitted(model, opened) for model in models], Shortlists(opened, axes, count)
    ranked_by = find_metric(metric or PRIMARY[0], [one for each in benchmark.added for one in each.metrics])
    observer = MapObserver(benchmark, models, shortlists, ranked_by)
    scores = score_dataset(
        Executor(opened, threads), models, benchmark.scorers, [observer], verb="Diagnosing"
    )
    raise_faults(scores, opened)
    seen = observer.seen(list(scores.values()))
    scored = [one.vouch_for(each.result) for one, each in zip(subjects, seen, strict=True)]
    grounder, metric = (
        grounder or grounder_for(each.outputs for each in scores.values()),
        _shared_metric(scored, metric),
    )

    findings = [
        _findings(name, result, each, grounder, metric, model, fact_words)
        for name, result, each, model in zip(_names(subjects, scored), scored, seen, models, strict=True)
    ]
    _offer_texts(findings, shortlists, observer)
    shown = {heading: lists[(), ""] for heading, lists in shortlists.picks().items()}
    diagnosis = Diagnosis(findings, axes, shown, [grounder.locator.source] if grounder else [])
    if folder:
        page = gallery_page(findings, axes, diagnosis.report(), shortlists, grounder)
        diagnosis.page = write_folder(folder, page, diagnosis.frames)
    return diagnosis


def _offer_texts(findings: list[Findings], shortlists: Shortlists, observer: MapObserver) -> None:
    """Choose the frames by what is known only after the run: the scores of texts, and their consistency."""
    frames, metric = findings[-1].frames, findings[-1].result.record.metric(findings[-1].metric)
    failures = frames["failure"].cat.codes.to_numpy() if "failure" in frames else np.full(len(frames), -1)

    def offer(merits: pd.Series, ties: pd.Series) -> Offer:
        values = merits.to_numpy(float), ties.fillna(0).to_numpy(float)
        return Offer(frames.index.to_numpy(), *values, failures, observer.sketched)

    if metric.is_text:
        *earlier, losses = (-metric.sign * each.frames[metric.key] for each in findings)
        # Many answers score exactly 0, and ROUGE-L still tells them apart.
        shortlists.add_scores(offer(losses, -frames.get("rouge_l", 0 * losses)), *map(np.asarray, earlier))
    if "consistency" in frames:
        shortlists.add(_INCONSISTENT, offer(-frames["consistency"], frames["shuffled"]))


def _subjects(given: list[Any], predictions: Sequence[Any], results: str | Path) -> list[Diagnosed]:
    subjects = [Diagnosed.named(each, results) for each in given]
    stored = [subject for subject in subjects if subject.candidates]
    predictions = [predictions] if isinstance(predictions, str | Path) else predictions
    if predictions and len(predictions) != len(stored):
        raise InputError(
            "Give --predictions once for each stored result, such as model@version. You named "
            f"{len(stored)}. Files or a model alone are diagnosed by naming them."
        )
    for subject, source in zip(stored, predictions, strict=False):
        subject.source = as_source(source)
    return subjects


def _benchmark(
    subjects: list[Diagnosed],
    dataset: Dataset | str | None,
    protocol: str | None,
    key: str | None,
    seed: int | None,
    added: Sequence[MetricFunction],
) -> Benchmark:
    opened = dataset if isinstance(dataset, Dataset) else None
    name = dataset.name if isinstance(dataset, Dataset) else dataset
    split, subset = (opened.split, opened.subset_rule or None) if opened else (None, None)
    stored = shared_benchmark(subjects, key, dataset=name, split=split, subset=subset, protocol=protocol)
    if opened is None:
        if not (name := name or (stored.dataset if stored else None)):
            raise InputError("Name the dataset to diagnose on, with --dataset or --truth.")
        opened = open_dataset(name, split=stored.split if stored else "test")
    if stored:
        opened, protocol = (
            same_subset(opened, next(each.candidates[stored] for each in subjects if each.candidates).record),
            protocol or stored.protocol,
        )
    [benchmark] = benchmarks(opened, [find_protocol(protocol or "default")], added)
    for subject in subjects:
        subject.settle(benchmark.signature, seed)
    return benchmark


def _added_metric(name: str | None) -> list[MetricFunction]:
    """Load the metric to rank by, if it is not built in."""
    if name and (":" in name or is_vocabulary(name)):
        return load_metrics([name])
    whole = (name or "").rpartition(".")[2].casefold()  # of "why.entailment"
    return load_metrics([key for key in registered("metrics") if key.casefold() == whole])


def _known_metric(name: str, benchmark: Benchmark) -> str:
    keys = [key for scorer in benchmark.scorers for key in scorer.keys if key not in benchmark.unavailable]
    if "text" in benchmark.dataset.gives:
        of_texts = (*TEXT_METRICS, *(one for each in benchmark.added for one in each.metrics if one.is_text))
        keys += [f"{part}.{each.key}".removeprefix("all.") for part in PARTS for each in of_texts]
    return choose(name, keys, "metric")


def _shared_metric(results: list[Result], wanted: str | None) -> str:
    if wanted:
        for result in results:
            result.metric_keys([wanted])  # says why, if it lacks it
        return wanted
    for key in (*PRIMARY, *results[0].record.metrics):
        if all(key in result.record.metrics for result in results):
            return key
    raise InputError("One subject gives only maps and the other only texts. Diagnose them one at a time.")


def _names(subjects: list[Diagnosed], results: list[Result]) -> list[str]:
    names = [
        f"{result.model}@{result.version}" if subject.stored else result.model
        for subject, result in zip(subjects, results, strict=True)
    ]
    return names if len(set(names)) == len(names) else [f"{names[0]} (first)", f"{names[1]} (second)"]


def _findings(
    name: str,
    result: Result,
    seen: Seen,
    grounder: Grounder | None,
    metric: str,
    model: Model,
    fact_words: str | None,
) -> Findings:
    assert result.scores is not None
    rows, shuffled = seen.rows, None
    frames = result.scores.drop(columns=list(OWN_COLUMNS), errors="ignore")  # an axis may have any name
    frames = frames.set_axis(rows).assign(**seen.figures)
    if grounder and seen.texts:
        found = measure_consistency(seen.dataset, rows.tolist(), seen.texts, seen.sketches, grounder)
        frames["text"] = pd.Series(seen.texts, dtype=object)
        frames["named"], frames["grounded"] = found.named[rows], found.grounded[rows]
        if seen.sketches is not None:
            shuffled = found.shuffled[rows]
            frames["consistency"] = found.own[rows]
            frames["shuffled"] = pd.DataFrame(shuffled, rows).mean(axis=1)
    if seen.texts and "text" in seen.dataset.gives:
        references = seen.dataset.references()
        facts = compare_facts(
            [seen.texts[row] for row in rows], [references[row] for row in rows], vocabulary=fact_words
        )
        for column, kind in FACT_COLUMNS.items():
            frames[column] = ["; ".join(getattr(each, kind)) for each in facts]
    return Findings(name, result, seen.dataset, frames, metric, shuffled, _source(model))


def _source(model: Model) -> str:
    if isinstance(given := model.spec.reference, Path):
        return f"the files in {given}"
    return f"the model {given}" if isinstance(given, str) else "an object in Python"
