"""The verbs that score: demo, run and score."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import note, print_json, show

if TYPE_CHECKING:
    from drivegaze import Dataset, Result

_DEMO_MODELS = ("uniform", "center", "mean-map", "task-prior", "constant-text", "shuffled-text")


def demo(results: o.Results = o.RESULTS, workers: o.Workers = None, as_json: o.Json = False) -> None:
    """Score the priors on synthetic drives. It works offline, and prints their leaderboard."""
    scored = drivegaze.evaluate_all(_DEMO_MODELS, "demo", results=results, workers=workers)
    drivegaze.write_leaderboard(results)
    if as_json:
        print_json([result.summary() for result in scored])
    else:
        maps, texts = (
            [result for result in scored if kind in result.record.card.outputs] for kind in ("map", "text")
        )
        show(drivegaze.make_table(maps), drivegaze.make_table(texts, by=[]))
    note(f"\nThe leaderboard of these synthetic drives is in {scored[0].path.with_name('README.md')}")  # type: ignore[union-attr]
    note("Next, score a model of your own: drivegaze run my.py:predict --dataset demo")


def run(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="A name from `drivegaze list`, file.py:name or module:name."),
    ],
    dataset: o.DatasetName = None,
    truth: o.TruthPath = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    split: o.Split = "test",
    data_options: o.DataOptions = None,
    videos: o.Videos = None,
    every: o.Every = 1,
    limit: o.Limit = None,
    protocols: o.Protocols = None,
    weights: o.Weights = None,
    device: o.Device = None,
    options: o.ModelOptions = None,
    save: Annotated[
        Path | None, Option(help="Also keep the predictions, without loss, in this new folder.")
    ] = None,
    seed: o.Seed = 0,
    name: o.ModelName = None,
    regime: o.Regime = None,
    values: o.Values = None,
    results: o.Results = o.RESULTS,
    version: o.Version = None,
    replace: o.Replace = False,
    workers: o.Workers = None,
    as_json: o.Json = False,
) -> None:
    """Run models over a dataset and store their scores. An interrupted run goes on where it stopped."""
    opened = o.chosen_dataset(dataset, truth, root, annotations, split, data_options, videos, every, limit)
    storing = {
        "results": results,
        "version": version,
        "replace": replace,
        "name": name,
        "regime": regime,
        "seed": seed,
    }
    _evaluate(
        models,
        opened,
        protocols,
        as_json,
        options=o.model_options(options, weights, device),
        save=save,
        values=values,
        workers=workers,
        **storing,
    )


def score(
    predictions: Annotated[
        list[Path],
        Argument(
            metavar="PREDICTIONS...", help="For each model, a folder, a zip archive or a file of texts."
        ),
    ],
    dataset: o.DatasetName = None,
    truth: o.TruthPath = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    split: o.Split = "test",
    data_options: o.DataOptions = None,
    videos: o.Videos = None,
    every: o.Every = 1,
    limit: o.Limit = None,
    protocols: o.Protocols = None,
    shift: Annotated[int, Option(metavar="N", help="What to add to a file's number to get its frame.")] = 0,
    seed: o.Seed = 0,
    name: o.ModelName = None,
    regime: o.Regime = None,
    values: o.Values = None,
    results: o.Results = o.RESULTS,
    version: o.Version = None,
    replace: o.Replace = False,
    workers: o.Workers = None,
    as_json: o.Json = False,
) -> None:
    """Score saved predictions. Maps are <video>/<frame>.png or .npy, and texts join by id."""
    opened = o.chosen_dataset(dataset, truth, root, annotations, split, data_options, videos, every, limit)
    storing = {
        "results": results,
        "version": version,
        "replace": replace,
        "name": name,
        "regime": regime,
        "seed": seed,
    }
    _evaluate(predictions, opened, protocols, as_json, shift=shift, values=values, workers=workers, **storing)


def _evaluate(
    models: Sequence[Any], dataset: "Dataset", protocols: list[str] | None, as_json: bool, **settings: Any
) -> None:
    with redirect_stdout(sys.stderr):  # whatever a model prints must not spoil the JSON
        scored = drivegaze.evaluate_all(models, dataset, protocols=o.joined(protocols), **settings)
    report(scored, as_json)


def report(results: Sequence["Result"], as_json: bool) -> None:
    if as_json:
        print_json([result.summary() for result in results])
    else:
        show(
            drivegaze.make_table(
                results, protocols=list(dict.fromkeys(result.signature.protocol for result in results))
            )
        )
    for result in results:
        if result.path:
            note(f"{result.model}@{result.version} is in {result.path}")
