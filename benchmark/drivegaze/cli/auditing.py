"""The verbs that look after a download: audit and convert-maad."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivegaze.cli import options as o
from drivegaze.cli.console import emit_tables, format_of, note, print_json
from drivegaze.common.errors import InputError, choose


def audit(
    dataset: o.DatasetName = None,
    truth: o.TruthPath = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    split: Annotated[str | None, Option(metavar="NAME", help="train, val or test. By default, all.")] = None,
    data_options: o.DataOptions = None,
    every: Annotated[int, Option(metavar="N", help="Decode only every n-th frame.")] = 1,
    decode: Annotated[
        bool, Option(help="Read the pictures and maps, to find blank and damaged ones.")
    ] = True,
    table: Annotated[
        str | None, Option(metavar="NAME", help="Only this table, such as action, context or findings.")
    ] = None,
    figure: Annotated[
        Path | None, Option(help="Draw mean gaze per stratum here: .png, .svg or .pdf.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="AXES", help="The figure's axes, or priority for right of way and yield."),
    ] = None,
    beside: Annotated[
        list[str] | None,
        Option(metavar="NAME[=ROOT]", help="Another dataset for the figure. May be repeated."),
    ] = None,
    format_: o.Format = None,
    output: o.Output = None,
    as_json: o.Json = False,
) -> None:
    """Show a dataset's make-up and faults. Its annotations are enough; its download shows more."""
    from drivegaze import audit as auditing
    from drivegaze.audit.splits import open_beside
    from drivegaze.reports.saving import check_figure_path

    if (dataset is None) == (truth is None) or (truth and root):
        raise InputError("Name what to audit with --dataset (see `drivegaze list`), or with --truth alone.")
    if figure:
        check_figure_path(figure)
    elif by or beside:
        raise InputError("--by and --beside shape the figure. Say where to draw it, with --figure FILE.")
    settings, chosen = o.pairs(data_options), format_of(format_, output)
    if reserved := settings.keys() & {"dataset", "root", "annotations", "split", "every", "decode"}:
        raise InputError(f"Give '{min(reserved)}' as --{min(reserved)}, not as a data option.")
    others = [open_beside(written, annotations, split) for written in beside or ()]
    where = {"root": truth or root, "annotations": annotations, "split": split}
    found = auditing.audit(dataset or "folder", every=every, decode=decode, **where, **settings)  # type: ignore[arg-type]
    if as_json or (output and output.suffix.lower() == ".json" and not format_):
        print_json(found.summary(), output)
    else:
        tables = found.tables()
        emit_tables(
            [tables[choose(table, tables, "table")]] if table else list(tables.values()), chosen, output
        )
    if figure:
        axes = (o.joined(by) or "").split(",") if by else ()
        note(f"The figure is in {auditing.mean_gaze_figure([found.splits, *others], figure, axes)}")


def convert_maad(
    source: Annotated[Path, Argument(help="MAAD's pickle of gaze, or the folder that it was unpacked to.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder to write to. By default, the pickle's.")
    ] = None,
) -> None:
    """Convert MAAD's pickle, once, to a file that holds no code. Use it only on the authors' file."""
    from drivegaze.datasets.readers import maad_file

    note(
        "Warning: loading a pickle can run code. Only the classes of NumPy and pandas tables are let in, "
        "but convert no file except the one from MAAD's authors."
    )
    written = maad_file.convert_maad(source, output)
    note(f"Wrote {written}. Score it with --dataset maad --root {written.parent}")
