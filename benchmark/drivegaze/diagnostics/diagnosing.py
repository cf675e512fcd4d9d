"""From models, files or stored results to a diagnosis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError, choose
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.diagnostics.consistency import Grounder, measure_consistency
from drivegaze.diagnostics.detectors import Detector, Locator
from drivegaze.diagnostics.findings import OWN_COLUMNS, Findings
from drivegaze.diagnostics.folder import check_folder, write_folder
from drivegaze.diagnostics.gallery import gallery_page
from drivegaze.diagnostics.probing import Probe, Seen
from drivegaze.diagnostics.shortlist import Pick, Ranking, Shortlist
from drivegaze.diagnostics.subjects import Subject, as_source, same_subset, shared_benchmark
from drivegaze.diagnostics.tables import strata_table
from drivegaze.diagnostics.vocabulary import Vocabulary
from drivegaze.metrics.catalog import TEXT_METRICS, find_metric
from drivegaze.metrics.protocols import find_protocol
from drivegaze.metrics.text.answers import PARTS
from drivegaze.reports.table import Table
from drivegaze.results.entries import PRIMARY
from drivegaze.results.result import Names, Result, split_names
from drivegaze.running.benchmark import Benchmark, benchmarks
from drivegaze.running.entering import fit

MOST_SHOWN = 200


@dataclass(eq=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes:
        subjects: The findings on each subject, in the order given.
        shown: The frames of the gallery, under each of its headings.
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
    benchmark = _benchmark(subjects, dataset, protocol, signature, seed)
    opened, metric = benchmark.dataset, metric and _known_metric(metric, benchmark)
    axes = [choose(name, opened.axes, "axis") for name in split_names(by)] or list(opened.axes)
    own_options = options if isinstance(options, Sequence) else [options or {}] * len(subjects)
    placing = {"device": device} if device else {}
    # Beside the user's logits, a prior's maps are still densities.
    described = [each for each in subjects if not each.declares_values] or subjects
    entrants = [
        each.entered(opened, seed, {**own, **placing}, values if each in described else None, shift)
        for each, own in zip(subjects, own_options, strict=True)
    ]

    def grounder_if_needed() -> Grounder | None:
        has_texts = any("text" in entrant.card.outputs for entrant in entrants)
        return Grounder(words, Locator(opened, detector, device)) if has_texts else None

    grounder = grounder_if_needed()  # before the work, as far as the cards tell
    for entrant in entrants:
        fit(entrant, opened)
    ranked_by = metric or PRIMARY[0]
    ranking = Ranking(opened, len(subjects), count, find_metric(ranked_by).higher_is_better)
    probe = Probe(benchmark, entrants, ranking, ranked_by)
    seen = probe.run(threads)
    scored = [one.vouch_for(each.result) for one, each in zip(subjects, seen, strict=True)]
    grounder, metric = grounder or grounder_if_needed(), _shared_metric(scored, metric)

    findings = [
        _findings(name, result, each, grounder, metric)
        for name, result, each in zip(_names(subjects, scored), scored, seen, strict=True)
    ]
    rows = seen[0].rows
    if "text" in find_metric(metric).needs:
        ranking = Ranking(opened, len(subjects), count, higher_is_better=True)
        ranking.offer(rows, [each.frames[metric].to_numpy() for each in findings], probe.sketched)
    headings = ["Worst frames"] if against is None else ["Largest losses", "Largest gains"]
    shown = {heading: each.picks() for heading, each in zip(headings, ranking.shortlists, strict=True)}
    if "consistency" in (latest := findings[-1].frames):
        unsupported = Shortlist(opened, count)
        unsupported.offer(rows, -latest["consistency"].to_numpy(), probe.sketched)
        shown["Least consistent explanations"] = unsupported.picks()

    diagnosis = Diagnosis(findings, axes, shown, [grounder.locator.source] if grounder else [])
    if folder:
        page = gallery_page(findings, diagnosis.report(), shown, grounder)
        diagnosis.page = write_folder(folder, page, diagnosis.frames)
    return diagnosis


def _subjects(given: list[Any], predictions: Sequence[Any], results: str | Path) -> list[Subject]:
    subjects = [Subject.named(each, results) for each in given]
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
    subjects: list[Subject],
    dataset: Dataset | str | None,
    protocol: str | None,
    key: str | None,
    seed: int | None,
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
        opened, protocol = same_subset(opened, stored), protocol or stored.protocol
    [benchmark] = benchmarks(opened, [find_protocol(protocol or "default")])
    for subject in subjects:
        subject.settle(benchmark.signature, seed)
    return benchmark


def _known_metric(name: str, benchmark: Benchmark) -> str:
    keys = [
        key for key in (benchmark.scorer.keys if benchmark.scorer else ()) if key not in benchmark.unavailable
    ]
    if "text" in benchmark.dataset.gives:
        keys += [f"{part}.{each.key}".removeprefix("all.") for part in PARTS for each in TEXT_METRICS]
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


def _names(subjects: list[Subject], results: list[Result]) -> list[str]:
    names = [
        f"{result.model}@{result.version}" if subject.stored else result.model
        for subject, result in zip(subjects, results, strict=True)
    ]
    return names if len(set(names)) == len(names) else [f"{names[0]} (first)", f"{names[1]} (second)"]


def _findings(name: str, result: Result, seen: Seen, grounder: Grounder | None, metric: str) -> Findings:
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
    return Findings(name, result, seen.dataset, frames, metric, shuffled)
