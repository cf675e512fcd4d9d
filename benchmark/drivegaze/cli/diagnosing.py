"""The verb that explains failures: diagnose."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import emit_table, format_of, note, print_json
from drivegaze.common.errors import InputError


def diagnose(
    subjects: Annotated[
        list[str],
        Argument(
            metavar="SUBJECT [NEWER]",
            help="A model, file.py:name, prediction files, model@version or a record's path. "
            "With two, the gallery shows the largest changes.",
        ),
    ],
    dataset: o.DatasetName = None,
    truth: o.TruthPath = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    split: Annotated[str | None, Option(metavar="NAME", help="train, val or test (the default).")] = None,
    data_options: o.DataOptions = None,
    videos: o.Videos = None,
    every: o.Every = 1,
    limit: o.Limit = None,
    protocol: Annotated[str | None, Option(metavar="NAME", help="Whose arithmetic gives the scores.")] = None,
    signature: o.OnlySignature = None,
    predictions: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="A stored result's prediction files or model. Once for each result."),
    ] = None,
    weights: Annotated[
        list[Path] | None, Option(help="The model's checkpoint. Twice, for two subjects.")
    ] = None,
    device: o.Device = None,
    options: o.ModelOptions = None,
    values: o.Values = None,
    shift: Annotated[
        int | None, Option(metavar="N", help="What to add to a file's number to get its frame.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds a model, or chooses among stored seeds.")
    ] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="What ranks the frames. By default KLD, or CIDEr-R for texts."),
    ] = None,
    by: Annotated[list[str] | None, Option(metavar="AXES", help="Report only these axes.")] = None,
    count: Annotated[int, Option(metavar="N", help="The frames under each heading of the gallery.")] = 12,
    detector: Annotated[
        str | None,
        Option(metavar="NAME", help="A Hub id, a folder, or none. By default facebook/detr-resnet-50."),
    ] = None,
    vocabulary: Annotated[
        Path | None, Option(help="Your own words for things, regions and directions.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the gallery.")] = Path("diagnosis"),
    results: o.Results = o.RESULTS,
    workers: o.Workers = None,
    format_: o.Format = None,
    as_json: o.Json = False,
) -> None:
    """Show why a model fails: figures by stratum, and a gallery of its worst frames."""
    if len(subjects) > 2 or len(weights or ()) > len(subjects):
        raise InputError("Name one subject or two, and give --weights at most once for each.")
    chosen = format_of(format_, None)
    describes_data = any(
        (truth, root, annotations, split, data_options, videos, every != 1, limit is not None)
    )
    opened = (
        o.chosen_dataset(
            dataset, truth, root, annotations, split or "test", data_options, videos, every, limit
        )
        if describes_data
        else dataset
    )
    checkpoints: list[Path | None] = [*weights] * len(subjects) if weights else [None, None]
    with redirect_stdout(sys.stderr):  # whatever a model prints must not spoil the JSON
        found = drivegaze.diagnose(
            subjects[-1],
            opened,
            against=subjects[0] if len(subjects) == 2 else None,
            predictions=predictions or (),
            results=results,
            protocol=protocol,
            signature=signature,
            metric=metric,
            by=o.joined(by),
            count=count,
            output=output,
            detector=detector,
            vocabulary=vocabulary,
            options=[o.model_options(options, file, None) for file in checkpoints[: len(subjects)]],
            device=device,
            values=values,
            shift=shift,
            seed=seed,
            workers=workers,
        )
    if as_json:
        print_json(found.summary())
    else:
        emit_table(found.report(), chosen, None)
    note(f"The gallery is in {found.page}")
