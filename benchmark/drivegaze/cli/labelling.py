"""The verbs that write tables for the user's own files: label and frames."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from drivegaze.cli import options as o
from drivegaze.cli.console import emit, json_text, note
from drivegaze.common.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Output = Annotated[Path | None, Option("--output", "-o", help="Write to this .csv or .json file.")]
Name = Annotated[str | None, Option(metavar="NAME", help="The column's name, if it is not the usual one.")]


def label(
    telemetry: Annotated[
        list[Path],
        Argument(
            metavar="TELEMETRY...",
            help="Tables of time and speed, or the files or folder of a DR(eye)VE or BDD-A download.",
        ),
    ],
    speed_unit: Annotated[
        str | None, Option(metavar="UNIT", help="Of a table: m/s, km/h, mph or knots.")
    ] = None,
    time_unit: Annotated[
        str | None, Option(metavar="UNIT", help="Of a table: s, ms, us, ns, frames or clock.")
    ] = None,
    rate: Annotated[
        float | None, Option(metavar="FPS", help="Frames per second. DR(eye)VE's is 25, and BDD-A's 29.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="A table's time of frame 0, or 'first'. By default, 0.")
    ] = None,
    time_column: Name = None,
    speed_column: Name = None,
    video: Annotated[str | None, Option(metavar="NAME", help="The video's name, if not the file's.")] = None,
    top_speed: Annotated[
        float | None, Option(metavar="KM/H", help="Higher speeds are junk. By default, 150.")
    ] = None,
    penalty: Annotated[
        float | None, Option(metavar="N", help="The cost of a change point. By default, 100.")
    ] = None,
    output: Output = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite the output, if it exists.")] = False,
    as_json: o.Json = False,
) -> None:
    """Label actions from the vehicle's speed. The output is a labels table for your own dataset."""
    from drivegaze.strata import labelling

    if output and output.resolve() in (
        file.resolve() for path in telemetry for file in labelling.files_of(path)
    ):
        raise InputError(f"{output} is the telemetry itself, or lies among it. Write the labels elsewhere.")
    tuning: dict[str, Any] = {"top_speed": top_speed, "penalty": penalty}
    labelled = labelling.label(
        telemetry,
        video=video,
        speed_unit=speed_unit,
        time_unit=time_unit,
        rate=rate,
        start=start,
        time_column=time_column,
        speed_column=speed_column,
        **{key: value for key, value in tuning.items() if value is not None},
    )
    for name, counts in labelled.faults.items():
        note(f"Video {name} has {labelling.describe_faults(counts)}.")
    text = _text_of(labelled.table, output, as_json)
    if output and output.exists() and not replace and output.read_bytes() != text.encode():
        raise InputError(
            f"{output} exists, and may hold labels of yours. Name another file, or give --replace."
        )
    emit(text, output, replace=True)


def frames(
    dataset: o.DatasetName = None,
    truth: o.TruthPath = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    split: o.Split = "test",
    data_options: o.DataOptions = None,
    videos: o.Videos = None,
    every: o.Every = 1,
    limit: o.Limit = None,
    output: Output = None,
    as_json: o.Json = False,
) -> None:
    """List the frames that a benchmark expects. Their questions come too, if it has any."""
    from drivegaze.running.files import expected_frames

    opened = o.chosen_dataset(dataset, truth, root, annotations, split, data_options, videos, every, limit)
    text = _text_of(expected_frames(opened), output, as_json)
    emit(text, output, replace=bool(output and output.is_file() and _is_list_of_frames(output)))


def _is_list_of_frames(path: Path) -> bool:
    """Whether a file has only the columns that `frames` writes, so that nothing of the user's is in it."""
    with path.open(encoding="utf-8", errors="replace") as file:
        head = file.read(1 << 14)
    names = re.findall(r'^ {4}"(.*?)":', head, re.MULTILINE) or head.partition("\n")[0].split(",")
    return {"video", "frame"} <= set(names) <= {"video", "frame", "id", "question"}


def _text_of(table: "pd.DataFrame", output: Path | None, as_json: bool) -> str:
    from drivegaze.media.tables import csv_text

    if output and output.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"{output}: the table is written as CSV or JSON. End the name with .csv or .json.")
    if as_json or (output and output.suffix.lower() == ".json"):
        return json_text(table.to_dict("records"))
    return csv_text(table)
