"""A plot of score against cost."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from drivegaze.common.errors import InputError, printable
from drivegaze.reports.content import Cell, Column, Content, Quantity, Row
from drivegaze.reports.costs import FLOPS, PARAMETERS, TIME
from drivegaze.reports.saving import save_figure
from drivegaze.reports.scores import MODEL

_AXES = {PARAMETERS: ("Parameters", ""), FLOPS: ("FLOPs for a frame", ""), TIME: ("Time for a frame", "s")}
_MARKERS = "osD^vP*X"


def cost_plot(table: Content, path: str | Path | None = None) -> Figure:
    """Draw a table's first score against each of its costs, with a row of panels for each benchmark."""
    costs = [
        column for column in _AXES if any(isinstance(row.cells.get(column), Quantity) for row in table.rows)
    ]
    if not costs:
        raise InputError(
            "No result has a cost, which is measured when a model is run. Run one, and ask for --cost."
        )
    figure = Figure((2.4 + 2.9 * len(costs), 3 * len(table.sections)), layout="constrained")
    for section, part in zip(
        table.sections, figure.subfigures(len(table.sections), squeeze=False)[:, 0], strict=True
    ):
        score = next(
            each
            for each in table.columns
            if any(isinstance(row.cells.get(each), Cell) for row in section.rows)
        )
        panels = part.subplots(1, len(costs), sharey=True, squeeze=False)[0]
        rows = [row for row in section.rows if _point(row, score, costs)]
        handles = {}
        for axes, cost in zip(panels, costs, strict=True):
            for number, row in enumerate(rows):
                if point := _point(row, score, [cost]):
                    amount, cell = point
                    low, high = cell.interval or (cell.value, cell.value)
                    handles[number] = axes.errorbar(
                        amount,
                        cell.value,
                        [[cell.value - low], [high - cell.value]],
                        fmt=_MARKERS[number % len(_MARKERS)],
                        color=f"C{number % 10}",
                        elinewidth=1,
                    )
            axes.set(xscale="log", xlabel=_AXES[cost][0])
            low, high = axes.get_xlim()
            axes.set_xlim(low / 3, high * 3)
            axes.xaxis.set(major_formatter=EngFormatter(_AXES[cost][1]), minor_formatter=NullFormatter())
            axes.xaxis.set_major_locator(LogLocator(numticks=4))  # more labels would overlap
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylabel(printable(score.name), parse_math=False)
        part.suptitle(printable(section.title), size=10, parse_math=False)
        names = [
            " " + printable(str(rows[number].cells[MODEL])).replace("$", r"\$") for number in sorted(handles)
        ]
        panels[-1].legend(
            [handles[each] for each in sorted(handles)],
            names,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=8,
        )
    if path is not None:
        save_figure(figure, Path(path))
    return figure


def _point(row: Row, score: Column, costs: list[Column]) -> tuple[float, Cell] | None:
    amounts = [each.value for each in map(row.cells.get, costs) if isinstance(each, Quantity)]
    return (amounts[0], cell) if amounts and isinstance(cell := row.cells.get(score), Cell) else None
