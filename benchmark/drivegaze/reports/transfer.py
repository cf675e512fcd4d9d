"""Training data against benchmarks: how well each model carries over to data that it did not learn from."""

from collections.abc import Sequence

from drivegaze.common.errors import InputError, listing
from drivegaze.reports.caveats import own_caveats
from drivegaze.reports.content import IN_DOMAIN_MARK, Cell, Column, Row, Section
from drivegaze.reports.scores import (
    MODEL,
    Score,
    TableStyle,
    benchmark_names,
    marked,
    primary_metrics,
    score_cell,
)
from drivegaze.reports.table import Table
from drivegaze.results.entries import Entry, metric_of
from drivegaze.results.overlap import TRANSFERRED, footage

TRAINED_ON = Column("", "Trained on")


def transfer_table(benchmarks: Sequence[Sequence[Entry]], metrics: Sequence[str], style: TableStyle) -> Table:
    """A row for each model and its training data, and a group of columns for each benchmark."""
    rows: dict[tuple[str, str], dict[Column, Cell | str]] = {}
    columns, notes = [], []
    for name, entries in zip(benchmark_names(benchmarks), benchmarks, strict=True):
        home = next((each.record.home for each in entries if each.record.home), "")
        # Of several versions with the same training data, the last stands.
        trained = {_row_of(entry, home): entry for entry in entries if _is_trained(entry)}
        for key in (metrics or primary_metrics(entries)) if trained else ():
            cells = {
                entry: cell for entry in trained.values() if (cell := score_cell(entry, Score(key), style))
            }
            if not cells:
                continue
            columns.append(column := Column(name, metric_of(entries, key).heading))
            cells = marked(cells, Score(key))
            for row, entry in trained.items():
                if entry in cells:
                    own = rows.setdefault(row, {MODEL: row[0], TRAINED_ON: row[1]})
                    own[column] = cells[entry]._replace(in_domain=_is_in_domain(entry, home))
                    notes += [f"On {name}, {note}" for note in own_caveats(entry, [key], is_brief=True)]
    if not rows:
        raise InputError("No result names its training data. Run a trained model, or a prior with --fit-on.")
    method = (
        f"Means over {style.average}. {IN_DOMAIN_MARK} marks a model that was trained on the "
        "benchmark's own data. "
        "Compare down a column: each benchmark has its own scale."
    )
    body = [Row(rows[key]) for key in sorted(rows)]
    return Table(
        [MODEL, TRAINED_ON], columns, [Section("Transfer", body, list(dict.fromkeys(notes)))], [method]
    )


def _is_trained(entry: Entry) -> bool:
    return bool(entry.record.card.training_data) and not (entry.first.is_ceiling or entry.record.spec.control)


def _row_of(entry: Entry, home: str) -> tuple[str, str]:
    sources = [
        home if each == "folder/train" and home.startswith(each) else each
        for each in entry.record.card.training_data
    ]
    return entry.model.partition(TRANSFERRED)[0], listing([each.replace("/train", "") for each in sources])


def _is_in_domain(entry: Entry, home: str) -> bool:
    """Whether it learnt from this benchmark's footage and, where there are several, from the same viewers."""

    def source(written: str) -> tuple[str, str]:
        name, _, variant = written.partition(" (")
        return footage(name.partition("/")[0]), variant

    own = footage(entry.first.signature.dataset), source(home)[1]
    return any(
        source(each) == own or each == f"{own[0]}/train" == "folder/train"
        for each in entry.record.card.training_data
    )
