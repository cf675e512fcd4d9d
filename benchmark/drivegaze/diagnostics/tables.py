"""A subject's figures by stratum, as tables."""

from drivegaze.common.errors import counted
from drivegaze.diagnostics.findings import AT_THE_EDGE, Figure, Findings
from drivegaze.diagnostics.prioritisation import FAILURES
from drivegaze.reports.content import THIN_MARK, Cell, Column, Row, Section
from drivegaze.reports.table import Table
from drivegaze.results.result import Result
from drivegaze.results.statistics import FEWEST_VIDEOS, Selection

_STRATUM, FRAMES, _VIDEOS = Column("", "Stratum"), Column("Score", "Frames"), Column("Score", "Videos")
_MAPS, _CLASSES, _TEXTS = "Prioritisation", "Failure classes, % of frames", "Consistency of map and text"
COLUMNS = {
    "edge": Column(_MAPS, "Edge"),
    "missed": Column(_MAPS, "Missed"),
    "spurious": Column(_MAPS, "Spurious"),
    "spread": Column(_MAPS, "Spread"),
    "peak_distance": Column(_MAPS, "Peak distance"),
    **{name: Column(_CLASSES, name.capitalize()) for name in FAILURES},
    "named": Column(_TEXTS, "Named %"),
    "grounded": Column(_TEXTS, "Grounded %"),
    "consistency": Column(_TEXTS, "Own"),
    "shuffled": Column(_TEXTS, "Shuffled"),
    "consistency_auc": Column(_TEXTS, "AUC"),
}
_IN_PERCENT = {*FAILURES, "named", "grounded"}
_LEGEND = {
    "edge": "Edge: the share of true attention in the outer 5% of the picture.",
    "in_view": f"In view: the score on the frames whose edge share is under {AT_THE_EDGE:.0%}.",
    "missed": "Missed, spurious: the share of true attention where the prediction does not look, and the "
    "reverse. Spread: the ratio of their areas. Peak distance: in diagonals.",
    "consistency": "Own, shuffled: how well the map supports its own explanation, and those of other frames, "
    "from 0 to 1. AUC: how well that tells them apart; 0.5 is chance. This is a new, model-based measure.",
}


def strata_table(subjects: list[Findings], axes: list[str], notes: list[str]) -> Table:
    """A section per subject."""
    metric = subjects[0].result.record.metric(subjects[0].metric)
    columns = {metric.key: Column("Score", metric.heading), "in_view": Column("Score", "In view")} | COLUMNS
    sections = []
    for findings in subjects:
        result, rows = findings.result, []
        for selection in selections_of(result, axes):
            (axis, stratum), (frames, videos) = (*selection, ("", "all"))[0], result.sums.size(selection)
            cells: dict[Column, Cell | str] = {
                _STRATUM: stratum + THIN_MARK * (videos < FEWEST_VIDEOS),
                FRAMES: Cell(frames, digits=0),
                _VIDEOS: Cell(videos, digits=0),
            }
            cells |= {columns[key]: _cell(key, each) for key, each in findings.figures(selection).items()}
            rows.append(Row(cells, axis))
        title = f"{findings.name}{' (untrained)' * result.record.card.untrained} on {result.signature.title}"
        sections.append(Section(title + " (synthetic)" * result.record.synthetic, rows, _grounded(findings)))
    filled = {column for section in sections for row in section.rows for column in row.cells}
    order = [FRAMES, _VIDEOS, *columns.values()]
    legend = [note for key, note in _LEGEND.items() if columns[key] in filled]
    if any(THIN_MARK in str(row.cells[_STRATUM]) for section in sections for row in section.rows):
        legend.append(f"{THIN_MARK} Fewer than {FEWEST_VIDEOS} videos.")
    return Table([_STRATUM], [column for column in order if column in filled], sections, legend + notes)


def selections_of(result: Result, axes: list[str]) -> list[Selection]:
    """What the rows of a section are: all frames, then each stratum."""
    return [(), *(each for axis in axes for each in result.selections([axis]))]


def _cell(key: str, figure: Figure) -> Cell:
    if key in _IN_PERCENT:
        return Cell(100 * figure.value, digits=1)
    return Cell(figure.value, figure.interval, digits=2 if key == "spread" else 3)


def _grounded(findings: Findings) -> list[str]:
    frames = findings.frames
    if "named" not in frames:
        return []
    if "consistency" not in frames:
        against = "With no map, predicted or true, there is no consistency to measure."
    else:
        kind = "predicted" if "map" in findings.result.record.card.outputs else "true"
        against = f"They are held against the {kind} maps."
    return [
        f"Of {counted(len(frames), 'explanation')}, {frames['named'].sum():,} named a place that can be "
        f"looked for, and {frames['grounded'].sum():,} could be grounded. {against}"
    ]
