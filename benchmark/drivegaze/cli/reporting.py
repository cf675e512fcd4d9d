"""The verbs that read the store: table, leaderboard, compare and history."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import BAD_INPUT, FAILED, emit, emit_table, format_of, note, print_json, show
from drivegaze.common.errors import printable

Gated = Annotated[
    list[str] | None,
    Option(
        "--metric", metavar="NAMES", help="The metrics to gate on. By default KLD, and CIDEr-R for texts."
    ),
]
Alpha = Annotated[float, Option(help="The chance of any false verdict among the gate's tests.")]
MinRelative = Annotated[float, Option(help="The smallest loss that matters, as a share of the old value.")]
MinAbsolute = Annotated[float, Option(help="The same in the metric's units. A loss must reach both.")]
ResultName = Annotated[
    str, Argument(help="A record's path, model@version, or a model for its latest version.")
]


def leaderboard(
    results: o.Results = o.RESULTS,
    submissions: o.Submissions = None,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite pages that were edited, or that drivegaze did not write.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Rebuild LEADERBOARD.md, each benchmark's page, and index.html to explore them in a browser."""
    from drivegaze.reports.leaderboard import EXPLORER, address_of_newest

    index = drivegaze.write_leaderboard(results, submissions, replace)
    newest, address = address_of_newest(results)
    if as_json:
        print_json({"path": str(index), "html": str(index.with_name(EXPLORER)), "newest": address})
    else:
        print(index)
        apart = "" if newest.is_real else " It is synthetic or untrained, so it stands apart from real ones."
        note(f"The newest result is {newest.model} on {newest.signature.title}.{apart}")
        note(f"To sort, filter and compare, open {address}")


def _gate_options(
    dataset: o.DatasetName = None,
    split: o.OnlySplit = None,
    protocol: o.OnlyProtocol = None,
    signature: o.OnlySignature = None,
    metrics: Gated = None,
    alpha: Alpha = 0.05,
    min_relative: MinRelative = 0.01,
    min_absolute: MinAbsolute = 0.0,
    plain: Annotated[
        bool,
        Option("--plain", help="Gate on the plain difference, with no test. For fewer than five videos."),
    ] = False,
    at_most: Annotated[
        list[str] | None,
        Option(metavar="METRIC=VALUE", help="A limit, overall and in every stratum: kld=1.2."),
    ] = None,
    at_least: Annotated[
        list[str] | None, Option(metavar="METRIC=VALUE", help="The same from below: cc=0.5.")
    ] = None,
    average: o.Average = "frames",
    results: o.Results = o.RESULTS,
) -> None:
    """Which benchmark is meant, and the gate: the keywords of `drivegaze.compare` and `drivegaze.history`."""


def _with_gate_options(verb: Callable[..., None]) -> Callable[..., None]:
    """Show Typer those options in place of the verb's `**gate`, since it has no groups of options."""

    @wraps(verb)
    def command(metrics: list[str] | None, **arguments: Any) -> None:
        limits = {name: o.pairs(arguments[name]) for name in ("at_most", "at_least")}
        verb(metrics=o.joined(metrics), **arguments | limits)

    *own, _ = signature(verb).parameters.values()
    arguments = [each for each in own if each.default is Parameter.empty]
    shared = signature(_gate_options).parameters.values()
    command.__signature__ = Signature([*arguments, *shared, *own[len(arguments) :]])  # type: ignore[attr-defined]
    return command


@_with_gate_options
def compare(
    old: ResultName,
    new: ResultName,
    format_: o.Format = None,
    output: o.Output = None,
    as_json: o.Json = False,
    **gate: Any,
) -> None:
    """Test whether NEW is worse than OLD.

    Exits with 1 if it is, overall or in any stratum, and 2 with no verdict.
    """
    from drivegaze.reports import changes

    chosen = format_of(format_, output)
    comparison = drivegaze.compare(old, new, **gate)
    if as_json:
        print_json(comparison.summary(), output)
    elif chosen == "terminal":
        show(
            changes.other_metrics_table(comparison, everywhere=False),
            changes.worst_frames_table(comparison),
            changes.gate_table(comparison),
        )
        print(f"\n{printable(changes.conclusion(comparison))}")
    elif chosen == "markdown":
        emit(str(comparison), output)
    else:
        emit_table(
            changes.differences_table(comparison, changes.conclusion(comparison), comparison.differences),
            chosen,
            output,
        )
    if not comparison.passed:
        raise Exit(FAILED if comparison.regressions else BAD_INPUT)


@_with_gate_options
def history(
    model: Annotated[str, Argument(help="The model whose versions to show.")],
    plot: Annotated[
        Path | None, Option(help="Where to draw it: .png, .svg or .pdf. By default, beside the records.")
    ] = None,
    format_: o.Format = None,
    output: o.Output = None,
    as_json: o.Json = False,
    **gate: Any,
) -> None:
    """Show a model's versions in order. A table and a plot mark where each regression came in."""
    from drivegaze.reports.changes import history_table
    from drivegaze.reports.figures import history_plot

    versions = drivegaze.history(model, **gate)
    drawn = history_plot(versions, plot)
    if as_json:
        print_json(versions.summary(), output)
    else:
        emit_table(history_table(versions), format_, output)
    note(f"The plot is in {drawn}")
