"""The verbs that score: demo, run and score."""

import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import note, print_json, show
from drivegaze.cli.groups import DataSubset, ModelSettings, with_groups
from drivegaze.common.errors import counted

if TYPE_CHECKING:
    from drivegaze import Result

_DEMO_MODELS = ("uniform", "center", "mean-map", "task-prior", "constant-text", "shuffled-text")


def demo(results: o.Results = o.RESULTS, workers: o.Workers = None, as_json: o.Json = False) -> None:
    """Score the priors on synthetic drives. It works offline, and prints their leaderboard."""
    from drivegaze.reports.leaderboard import require_own_files
    from drivegaze.results.store import Store

    require_own_files(Store(results))
    scored = drivegaze.evaluate_all(_DEMO_MODELS, "demo", results=results, workers=workers)
    drivegaze.write_leaderboard(results)
    if as_json:
        print_json([result.summary() for result in scored])
    else:
        maps, texts = (
            [result for result in scored if kind in result.record.card.outputs] for kind in ("map", "text")
        )
        show(drivegaze.make_table(maps), drivegaze.make_table(texts, by=[]))
    pages = [folder / "index.html" for folder in (results / "synthetic", results)]
    note(f"\nThe leaderboard of these synthetic drives is in {scored[0].path.with_name('README.md')}")  # type: ignore[union-attr]
    note(f"To explore it, open {next(filter(Path.exists, pages))}")
    note("Next, score a model of your own: drivegaze run my.py:predict --dataset demo")


@dataclass
class Scoring:
    """The options of both `run` and `score`, under the names that `evaluate_all` gives them."""

    protocols: o.Protocols = None
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            metavar="NAME",
            help="Add a metric: an installed one, file.py:name, or a vocabulary for facts as file.toml.",
        ),
    ] = None
    seed: o.Seed = 0
    name: o.ModelName = None
    regime: o.Regime = None
    values: o.Values = None
    results: o.Results = o.RESULTS
    version: o.Version = None
    replace: o.Replace = False
    workers: o.Workers = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers share out the videos.")
    ] = None


@with_groups
def run(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="A name from `drivegaze list`, file.py:name or module:name."),
    ],
    data: DataSubset,
    model: ModelSettings,
    scoring: Scoring,
    gpus: Annotated[
        str | None, Option(metavar="0,1|all", help="Share out the videos among these GPUs of this machine.")
    ] = None,
    save: Annotated[
        Path | None, Option(help="Also keep the predictions, without loss, in this new folder.")
    ] = None,
    fit_on: o.FitOn = None,
    fit_options: o.FitOptions = None,
    controls: Annotated[
        list[str] | None,
        Option(
            "--control",
            metavar="NAME",
            help="Also run under shuffled-frames, frozen-frames, other-task, other-telemetry or all.",
        ),
    ] = None,
    full: o.Full = False,
    as_json: o.Json = False,
) -> None:
    """Run models over a dataset and store their scores. An interrupted run goes on where it stopped."""
    training = o.dataset_to_fit_on(fit_on, fit_options, data.annotations)
    own = {
        "options": model.parsed(),
        "gpus": gpus,
        "save": save,
        "fit_on": training,
        "controls": o.joined(controls),
    }
    report(_evaluate(models, data, scoring, **own), as_json, full)


@with_groups
def score(
    predictions: Annotated[
        list[Path],
        Argument(
            metavar="PREDICTIONS...", help="For each model, a folder, a zip archive or a file of texts."
        ),
    ],
    data: DataSubset,
    scoring: Scoring,
    shift: Annotated[int, Option(metavar="N", help="What to add to a file's number to get its frame.")] = 0,
    full: o.Full = False,
    as_json: o.Json = False,
) -> None:
    """Score saved predictions. Maps are <video>/<frame>.png or .npy, and texts join by id."""
    report(_evaluate(predictions, data, scoring, shift=shift), as_json, full)


def _evaluate(models: Sequence[Any], data: DataSubset, scoring: Scoring, **own: Any) -> list["Result"]:
    dataset, settings = data.opened(), asdict(scoring) | own
    settings["protocols"] = o.joined(scoring.protocols)
    settings["metrics"] = [name.strip() for names in scoring.metrics or () for name in names.split(",")]
    with running_models():
        return drivegaze.evaluate_all(models, dataset, **settings)


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def running_models(resumes: bool = True) -> Iterator[None]:
    """Keep what a model prints out of the JSON, and let SIGTERM save what is predicted, as Ctrl-C does."""

    def terminate(number: int, frame: object) -> None:
        raise _Terminated

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt as stop:
        note("Interrupted." + " The same command goes on from the work that was saved." * resumes)
        raise Exit(128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def report(results: Sequence["Result"], as_json: bool, full: bool) -> None:
    """Print one short table, where the results are, and what to do next."""
    from drivegaze.reports.choosing import short_table

    models = [result for result in results if not result.record.spec.control]
    protocols = list(dict.fromkeys(result.signature.protocol for result in results))
    if as_json:
        print_json([result.summary() for result in results])
    elif full or len(protocols) > 1:
        show(drivegaze.make_table(results, protocols=protocols))
    else:
        show(short_table(models))
    if len(models) < len(results) and not as_json:
        show(drivegaze.make_table(results, controls=True))
    for result in models:
        for flag, count in result.record.flags.items():
            note(f"{result.model}: {flag} on {count:,} of {counted(result.frames, 'frame')}.")
        note(f"{result.model}@{result.version} is in {result.path}")
    if not as_json:
        note(f"Next: {_next_command(models[0])}")


def _next_command(result: "Result") -> str:
    """Compare a later version with the one before it. Otherwise show the strata, beside the other models."""
    from drivegaze.results.store import Store

    assert result.path
    folder, signature = result.path.parents[1 if result.is_real else 2], result.signature
    earlier = [
        each
        for each in Store(folder).versions(signature, result.model, result.is_real)
        if each.record.order < result.record.order
    ]
    words = (
        ["compare", *(f"{each.model}@{each.version}" for each in (earlier[-1], result))]
        if earlier
        else ["table"]
    )
    is_alone = (
        len(
            list(result.path.parents[1].glob(f"{result.path.parent.name.split(f'-{signature.split}-')[0]}-*"))
        )
        == 1
    )
    words += ["--dataset", signature.dataset] if is_alone else ["--signature", signature.key]
    return shlex.join(["drivegaze", *words, *["--results", str(folder)] * (folder != o.RESULTS)])
