"""How scores and ranks move from one protocol to another."""

from collections import defaultdict
from collections.abc import Sequence

from drivegaze.metrics.catalog import find_metric
from drivegaze.reports.scores import MAP_HEADLINE, MODEL, TEXT_HEADLINE, label_of
from drivegaze.reports.table import Cell, Column, Row, Section, Table
from drivegaze.results.entries import Entry, ranked
from drivegaze.results.record import Signature

_NOTE = (
    "Means over {}. In parentheses is the model's place under that protocol, by value alone. "
    "Values of different protocols are different quantities: compare down a column, never along a row."
)


def protocol_table(
    benchmarks: Sequence[Sequence[Entry]], protocols: Sequence[str], metrics: Sequence[str], average: str
) -> Table:
    """A section per dataset, and under each metric a column per protocol."""
    order = [name.casefold() for name in protocols]
    alike: dict[Signature, list[Sequence[Entry]]] = defaultdict(list)
    for entries in sorted(
        benchmarks, key=lambda entries: order.index(entries[0].first.signature.protocol.casefold())
    ):
        alike[entries[0].first.signature.model_copy(update={"protocol": "default", "revision": 0})].append(
            entries
        )
    keys = metrics or [key for choices in (*MAP_HEADLINE, *TEXT_HEADLINE) for key in choices]
    columns: dict[Column, None] = {}
    sections = []
    for signature, group in alike.items():
        rows: dict[str, dict[Column, Cell | str]] = {}
        for key in keys:
            for entries in group:
                column = Column(find_metric(key).heading, entries[0].first.signature.protocol)
                for place, (entry, rank) in enumerate(ranked(entries, key, average), 1):
                    if estimate := entry.estimate(key, (), average):
                        columns[column] = None
                        row = rows.setdefault(label_of(entry), {MODEL: label_of(entry)})
                        row[column] = Cell(
                            estimate.value, best=bool(rank) and place == 1 < len(entries), rank=rank and place
                        )
        unranked = [
            f"{entry.model} has no place under {entry.first.signature.protocol}: "
            "its predictions made it skip frames."
            for entries in group
            for entry in entries
            if entry.forfeits
        ]
        title = signature.title + " (synthetic data)" * group[0][0].record.synthetic
        sections.append(Section(title, [Row(cells) for cells in rows.values()], unranked))
    headings = [find_metric(key).heading for key in keys]
    return Table(
        [MODEL],
        sorted(columns, key=lambda column: headings.index(column.group)),
        sections,
        [_NOTE.format(average)],
    )
