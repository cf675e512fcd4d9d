"""The verb `curate`, and its steps."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from drivegaze.cli import options as o
from drivegaze.cli.console import FAILED, note, print_json, show
from drivegaze.common.errors import counted

if TYPE_CHECKING:
    from drivegaze.curation import Summary

curate = typer.Typer(
    help="Build a few-shot training set: mine, select, caption. Edit its table between the steps.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, Argument(help="The working folder.")]
Captioner = Annotated[
    str | None, Option(metavar="NAME", help="A model that answers questions, such as qwen-vl or llava.")
]
_PROBLEMS_SHOWN, _PROBLEM_LENGTH = 10, 200


@curate.command()
def mine(
    folder: Folder,
    dataset: o.DatasetName = None,
    truth: o.TruthPath = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    split: o.Split = "train",
    data_options: o.DataOptions = None,
    videos: o.Videos = None,
    subset: Annotated[
        Path | None, Option(help="Take exactly the frames in this list, such as FSDAM's workbook.")
    ] = None,
    per_video: Annotated[int, Option(metavar="K", help="The most pairs from one video.")] = 2,
    min_delta: Annotated[int, Option(metavar="N", help="The least distance within a pair.")] = 3,
    max_delta: Annotated[int, Option(metavar="N", help="The greatest.")] = 18,
    spacing: Annotated[int, Option(metavar="N", help="The least distance between pairs.")] = 25,
    smoothing: Annotated[int, Option(metavar="N", help="The width of the moving mean.")] = 5,
    min_frames: Annotated[int, Option(metavar="N", help="Pass over shorter videos.")] = 50,
    rate: Annotated[
        float | None, Option(metavar="X", help="Frames per second. By default the dataset's, or else 30.")
    ] = None,
    histogram: Annotated[
        str, Option(metavar="KIND", help="spatial, or levels as in the authors' code.")
    ] = "spatial",
    anchor: Annotated[
        str, Option(metavar="WHERE", help="shift (the frame before it), or the peak of the moving mean.")
    ] = "shift",
    workers: Annotated[int | None, Option(metavar="N", help="Threads. By default, one per core.")] = None,
    replace: Annotated[bool, Option("--replace", help="Start afresh, setting the table aside.")] = False,
    as_json: o.Json = False,
) -> None:
    """Find where gaze shifts. Lengths are in frames at 30 a second, and are scaled to each video's rate."""
    from drivegaze import curation

    summary = curation.mine(
        o.chosen_dataset(dataset, truth, root, annotations, split, data_options, videos),
        folder,
        subset=subset,
        rate=rate,
        workers=workers,
        replace=replace,
        per_video=per_video,
        min_delta=min_delta,
        max_delta=max_delta,
        spacing=spacing,
        smoothing=smoothing,
        min_frames=min_frames,
        histogram=histogram,
        anchor=anchor,
    )
    if as_json:
        _print_json(summary)
    note(f"{counted(summary.pairs, 'pair')} of {counted(summary.videos, 'video')}: {summary.table}")
    _note_commands(summary)


@curate.command()
def select(
    folder: Folder,
    by: Annotated[
        list[str] | None, Option(metavar="AXES", help="The scenarios are the dataset's strata on these axes.")
    ] = None,
    labels: Annotated[Path | None, Option(help="A table with the scenarios of frames or videos.")] = None,
    captioner: Captioner = None,
    scenarios: Annotated[
        str | None, Option(metavar="A,B", help="What the captioner chooses from. By default, FSDAM's eight.")
    ] = None,
    options: o.ModelOptions = None,
    device: o.Device = None,
    top: Annotated[int, Option(metavar="N", help="The candidates of a scenario, by KL.")] = 30,
    target: Annotated[int, Option(metavar="N", help="The pairs to select in all.")] = 90,
    as_json: o.Json = False,
) -> None:
    """Choose a balanced and varied few. Scenarios come from the table, --by, --labels or --captioner."""
    from drivegaze import curation

    summary = curation.select(
        folder,
        by=o.joined(by),
        labels=labels,
        captioner=captioner,
        options=o.model_options(options, None, device),
        scenarios=scenarios.split(",") if scenarios else None,
        top=top,
        target=target,
    )
    _report(summary, as_json)


@curate.command()
def caption(
    folder: Folder,
    captioner: Captioner = None,
    options: o.ModelOptions = None,
    device: o.Device = None,
    keep_texts: Annotated[bool, Option("--keep-texts", help="Use the dataset's own texts.")] = False,
    replace: Annotated[
        bool, Option("--replace", help="Draft again, where a draft is neither edited nor checked.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Draft four sentences for each selected pair. An interrupted run goes on where it stopped."""
    from drivegaze import curation

    settings = o.model_options(options, None, device)
    summary = curation.caption(folder, captioner, options=settings, keep_texts=keep_texts, replace=replace)
    _report(summary, as_json)
    if summary.problems:
        raise typer.Exit(FAILED)


@curate.command()
def export(folder: Folder, as_json: o.Json = False) -> None:
    """Rewrite the dataset and its sheet. Run it after you edit the table."""
    from drivegaze import curation

    summary = curation.export(folder)
    _report(summary, as_json)
    if summary.problems:
        raise typer.Exit(FAILED)


def _print_json(summary: "Summary") -> None:
    print_json(
        {key: str(each) if isinstance(each, Path) else each for key, each in summary._asdict().items()}
    )


def _report(summary: "Summary", as_json: bool) -> None:
    from drivegaze.reports.content import Cell
    from drivegaze.reports.table import text_table

    if as_json:
        _print_json(summary)
    else:
        rows: list[list[Cell | str]] = [
            [scenario or "no scenario", *(Cell(count, digits=0) for count in counts)]
            for scenario, counts in summary.scenarios.items()
        ]
        texts = [f"{counted(count, 'text')}: {author}" for author, count in summary.texts.items()]
        title = f"{summary.selected:,} of {counted(summary.pairs, 'pair')} selected"
        show(text_table(title, ["Scenario", "Mined", "Selected"], rows, notes=texts))
    if summary.problems:
        outcome = "left out of the dataset" if summary.texts else "so the dataset has none"
        note(f"No text for {counted(len(summary.problems), 'selected pair')}, {outcome}:")
        for name, problem in list(summary.problems.items())[:_PROBLEMS_SHOWN]:
            note(f"- {name}: {problem[:_PROBLEM_LENGTH]}")
        note(f"Write their sentences in {summary.table}, unselect them, or run `curate caption`.")
    note(f"Look through {summary.sheet}. The dataset is in {summary.dataset}.")
    _note_commands(summary)


def _note_commands(summary: "Summary") -> None:
    for purpose, command in summary.commands.items():
        note(f"{purpose}:\n  {command}")
