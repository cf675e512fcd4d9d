"""What models lose when an input is spoilt."""

from collections.abc import Sequence

from drivegaze.common.errors import InputError
from drivegaze.reports.content import Cell, Column, Row, Section
from drivegaze.reports.scores import MODEL, Layout, TableStyle, label_of, score_cell, title_of
from drivegaze.reports.table import Table
from drivegaze.results.entries import Entry
from drivegaze.results.record import control_name

CONTROL = Column("", "Control")
_NOTE = (
    "Each cell is how much worse the model scores under the control, with its 95% interval, paired by video. "
    "A loss near 0 means that it makes no use of that input there."
)


def controls_table(benchmarks: Sequence[tuple[Sequence[Entry], Layout]], style: TableStyle) -> Table:
    """A row for each control of each model of a layout.

    Each layout comes with all its benchmark's entries.
    """
    sections: list[Section] = []
    columns: dict[Column, None] = {}
    for entries, layout in benchmarks:
        rows = []
        for model in layout.entries:
            for spoilt in (each for each in entries if _is_control_of(each, model)):
                cells: dict[Column, Cell | str] = {
                    MODEL: label_of(model),
                    CONTROL: spoilt.record.spec.control,
                }
                for column, score in layout.scores.items():
                    # The model's gain over its control is the control's loss.
                    if not score.gain_over and (
                        cell := score_cell(model, score._replace(gain_over=spoilt), style)
                    ):
                        named = Column(
                            *(part.replace(" ↑", " loss").replace(" ↓", " loss") for part in column)
                        )
                        cells[named], columns[named] = cell._replace(deviation=None), None
                rows.append(Row(cells))
        sections += [Section(title_of(entries[0]), rows)] * bool(rows)
    if not sections:
        raise InputError("No model was run under a control. Add --control all to `drivegaze run`.")
    return Table([MODEL, CONTROL], list(columns), sections, [_NOTE])


def _is_control_of(entry: Entry, model: Entry) -> bool:
    """Whether an entry holds a control of the same version of a model, for the same seeds."""
    seeds = [[result.record.seed for result in each.results] for each in (entry, model)]
    name = control_name(model.model, entry.record.spec.control)
    return bool(entry.record.spec.control) and (entry.model, entry.first.version, seeds[0]) == (
        name,
        model.first.version,
        seeds[1],
    )
