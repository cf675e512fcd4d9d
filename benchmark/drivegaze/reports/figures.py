"""Figures. They use matplotlib's object interface, so that they need no display and leave its state alone."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from drivegaze.metrics.metric import Metric
from drivegaze.reports.content import Cell
from drivegaze.reports.saving import save_figure
from drivegaze.reports.scores import MODEL, title_of
from drivegaze.reports.table import Table
from drivegaze.results.entries import metric_of
from drivegaze.results.store import slug
from drivegaze.results.versions import History

MOST_ROWS = 30
_BLUE, _ORANGE = "#0072B2", "#D55E00"  # apart for colour-blind readers too


def heat_map(table: Table, metric: Metric, path: Path) -> None:
    """Models against strata, from a table of one metric. Darker is worse."""
    rows = [row for row in table.rows if not row.is_count][:MOST_ROWS]
    cells = [[row.cells.get(column) for column in table.columns] for row in rows]
    values = np.array([[cell.value if isinstance(cell, Cell) else np.nan for cell in line] for line in cells])
    names = [_plain(str(row.cells[MODEL])) for row in rows]
    labels = [_plain(column.label if column.group else "overall") for column in table.columns]
    left, bottom = 0.3 + 0.08 * max(map(len, names)), 0.35 + 0.055 * max(map(len, labels))
    width, height = 0.56 * max(len(labels), 7), 0.36 * len(rows)
    figure = Figure((left + width + 0.2, bottom + height + 0.5))
    axes = figure.add_axes(
        tuple(np.divide((left, bottom, width, height), np.tile(figure.get_size_inches(), 2)))
    )
    higher = metric.higher_is_better
    axes.imshow(values, colormaps["cividis" if higher else "cividis_r"], aspect="auto")
    for (y, x), value in np.ndenumerate(values):
        if isinstance(cell := cells[y][x], Cell):
            is_dark = (value < (np.nanmin(values) + np.nanmax(values)) / 2) == higher
            axes.text(
                x,
                y,
                f"{value:.2f}{cell.suffix}",
                ha="center",
                va="center",
                size=8,
                color="white" if is_dark else "black",
            )
    for x in range(1, len(labels)):
        if table.columns[x].group != table.columns[x - 1].group:
            axes.axvline(x - 0.5, color="white", linewidth=4)
    axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right", rotation_mode="anchor", size=9)
    axes.set_yticks(range(len(names)), names, size=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(
        f"{_plain(metric.label)} on {_plain(table.sections[0].title)}; darker is worse",
        loc="left",
        size=10,
    )
    figure.savefig(path, dpi=110)


def history_plot(history: History, path: Path | None = None) -> Path:
    """A panel per metric: each version with its interval, and a mark where a regression came in.

    It is saved at `path`, by default beside the model's records, which is returned.
    """
    steps, metrics, average = history.steps, history.metrics, history.average
    first = steps[0].entry.first
    path = path or Path(first.path or "").with_name(f"history-{slug(first.model)}.png")
    figure = Figure((min(max(6.5, 0.7 * len(steps)), 24), 0.6 + 2.8 * len(metrics)), layout="constrained")
    panels = figure.subplots(len(metrics), sharex=True, squeeze=False)[:, 0]
    for axes, metric in zip(panels, metrics, strict=True):
        estimates = [step.entry.estimate(metric, (), average) for step in steps]
        values = np.array([each.value if each else np.nan for each in estimates])
        margins = np.array(
            [
                np.abs(np.subtract(each.interval, each.value)) if each and each.interval else (0, 0)
                for each in estimates
            ]
        ).T
        axes.errorbar(
            range(len(steps)),
            values,
            margins,
            fmt="o-",
            color=_BLUE,
            capsize=3,
            label="overall, with 95% interval",
        )
        worse = [x for x, step in enumerate(steps) if any(each.metric == metric for each in step.regressions)]
        if worse:
            axes.plot(
                worse,
                values[worse],
                "X",
                color=_ORANGE,
                markersize=13,
                zorder=3,
                label="regression, overall or in a stratum",
            )
        axes.set_ylabel(_plain(metric_of((step.entry for step in steps), metric).heading))
        axes.set_xlim(-0.5, len(steps) - 0.5)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    panels[-1].set_xticks(range(len(steps)), [_plain(step.entry.first.version) for step in steps])
    panels[-1].set_xlabel("version")
    figure.suptitle(f"{_plain(steps[0].entry.model)} on {_plain(title_of(steps[0].entry))}", size=11)
    save_figure(figure, path, dpi=130)
    return path


def _plain(text: str) -> str:
    """Shortened, not read as mathematics, and within the letters that matplotlib's own font has."""
    shown = "".join(character if ord(character) < 0x500 else "?" for character in text)
    return (shown if len(shown) <= 60 else f"{shown[:57]}...").replace("$", r"\$")
