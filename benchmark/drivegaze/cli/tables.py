"""The verb that makes tables."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import emit, emit_table, note
from drivegaze.cli.groups import with_groups
from drivegaze.common.errors import InputError


@dataclass
class Paper:
    """The options that fit a table to a paper, under the names that `make_table` gives them."""

    caption: Annotated[str, Option(metavar="TEXT", help="The caption.", show_default=False)] = ""
    label: Annotated[
        str, Option(metavar="KEY", help="The key for LaTeX's references.", show_default=False)
    ] = ""
    digits: Annotated[int, Option(metavar="N", help="Decimal places.")] = 3
    reported: Annotated[bool, Option("--reported", help="Add the papers' own rows, marked and unranked.")] = (
        False
    )
    seeds: Annotated[bool, Option("--seeds", help="Add a row for each seed.")] = False
    across: Annotated[bool, Option("--across", help="Set the datasets side by side.")] = False
    plain: Annotated[bool, Option("--plain", help="Leave out ranks, counts, gains and signatures.")] = False
    overall: Annotated[bool, Option(help="Show the scores over all frames, before the strata.")] = True
    colour: Annotated[bool, Option(help="In LaTeX, colour each row's best and worst strata.")] = True
    names: Annotated[
        list[str] | None, Option("--name", metavar="MODEL=TEXT", help="What to call a model's row.")
    ] = None
    citations: Annotated[
        list[str] | None, Option("--cite", metavar="MODEL=KEY", help="A row's key for LaTeX's citations.")
    ] = None


@with_groups
def table(
    datasets: Annotated[
        list[str] | None,
        Option("--dataset", "-d", metavar="NAMES", help="Only these datasets, stacked in this order."),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option("--model", "--models", metavar="NAMES", help="Only these: model or model@version."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric", "--metrics", metavar="NAMES", help="These metrics, or all. The first ranks the rows."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="AXES",
            help="An axis, or two crossed: action,weather. May be repeated. 'none' shows no strata.",
        ),
    ] = None,
    strata: Annotated[
        list[str] | None, Option("--strata", metavar="NAMES", help="Only these strata.")
    ] = None,
    average: o.Average = "frames",
    gain_over: Annotated[
        str | None,
        Option(metavar="MODEL", help="Show each score as an improvement on this model, such as mean-map."),
    ] = None,
    intervals: Annotated[bool, Option(help="Show 95% intervals over videos.")] = True,
    cost: Annotated[bool, Option("--cost", help="Add parameters, FLOPs and time.")] = False,
    plot: Annotated[
        Path | None, Option(help="Also draw the first metric against cost: .png, .svg or .pdf.")
    ] = None,
    transfer: Annotated[bool, Option("--transfer", help="Set training data against benchmarks.")] = False,
    controls: Annotated[
        bool, Option("--controls", help="Show what each model loses under its controls.")
    ] = False,
    *,
    paper: Paper,
    split: o.OnlySplit = None,
    protocols: Annotated[
        list[str] | None,
        Option(
            "--protocol", metavar="NAMES", help="Only this protocol. Several show how values and ranks move."
        ),
    ] = None,
    signature: o.OnlySignature = None,
    results: o.Results = o.RESULTS,
    format_: o.Format = None,
    output: o.Output = None,
    as_json: o.Json = False,
) -> None:
    """Make a stratified table from stored results."""
    styling: dict[str, Any] = {"names": _by_model(paper.names), "citations": _by_model(paper.citations)}
    styling = asdict(paper) | styling
    made = drivegaze.make_table(
        results,
        datasets=o.joined(datasets),
        split=split,
        protocols=o.joined(protocols),
        signature=signature,
        models=o.joined(models),
        metrics=o.joined(metrics),
        by=[] if by == ["none"] else by or None,
        strata=o.joined(strata),
        average=average,
        gain_over=gain_over,
        intervals=intervals,
        cost=cost or bool(plot),
        transfer=transfer,
        controls=controls,
        **styling,
    )
    if plot:
        drivegaze.cost_plot(made, plot)
        note(f"The plot is in {plot}")
    if as_json:
        emit(made.to_frame().to_json(orient="records", indent=2, double_precision=15) + "\n", output)
    else:
        emit_table(made, format_, output)


def _by_model(written: list[str] | None) -> dict[str, str]:
    if wrong := [each for each in written or () if not all(each.partition("="))]:
        raise InputError(f"'{wrong[0]}' is not of the form MODEL=TEXT.")
    return dict(each.partition("=")[::2] for each in written or ())
