"""How scores and ranks move from one protocol to another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from drivegaze.reports.content import Cell, Column, Row, Section
from drivegaze.reports.scores import MAP_HEADLINE, MODEL, TEXT_HEADLINE, headline, label_of
from drivegaze.reports.table import Table
from drivegaze.results.entries import Entry, metric_of, ranked
from drivegaze.results.record import Signature

_NOTE = (
    "Means over {}. In parentheses is the model's place under that protocol, by value alone. "
    "Values of different protocols are different quantities: compare down a column, never along a row."
)
# With no fixations, a density metric stands beside the papers' forms, which read only the map too.
_HEADLINE = (*MAP_HEADLINE[:3], ("nss", "nss_density"), ("auc_judd", "auc_density"), *TEXT_HEADLINE)

Protocols = Mapping[Column, Sequence[Entry]]


def protocol_table(
    benchmarks: Sequence[Sequence[Entry]],
    protocols: Sequence[str],
    metrics: Sequence[str],
    average: str,
    digits: int,
) -> Table:
    """A section per dataset, a group of rows per metric, and a column per protocol."""
    order = [name.casefold() for name in protocols]
    alike: dict[Signature, dict[Column, Sequence[Entry]]] = defaultdict(dict)
    for entries in benchmarks:
        signature = entries[0].first.signature
        shared = signature.model_copy(update={"protocol": "default", "revision": 0})
        column = Column("", signature.protocol)
        if column in alike[shared]:
            column = Column("", f"{signature.protocol} (revision {signature.revision})")
        alike[shared][column] = entries
    columns = {
        column: order.index(entries[0].first.signature.protocol.casefold())
        for group in alike.values()
        for column, entries in group.items()
    }
    choices = [(key,) for key in metrics] or _HEADLINE
    sections = [_section(signature, group, choices, average) for signature, group in alike.items()]
    for row in (row for section in sections for row in section.rows):
        row.cells.update(
            {
                column: cell._replace(digits=digits)
                for column, cell in row.cells.items()
                if isinstance(cell, Cell)
            }
        )
    return Table([MODEL], sorted(columns, key=columns.__getitem__), sections, [_NOTE.format(average)])


def _section(
    signature: Signature, group: Protocols, choices: Sequence[Sequence[str]], average: str
) -> Section:
    everyone = [entry for entries in group.values() for entry in entries]
    rows, notes = [], []
    for alternatives in choices:
        for key in headline(everyone, [alternatives]):
            metric, cells = metric_of(everyone, key), defaultdict[str, dict[Column, Cell | str]](dict)
            for column, entries in group.items():
                for own in headline(entries, [alternatives]):
                    for entry, cell in _placed(entries, own, average):
                        cells[label_of(entry)][column] = cell
                    if own != key:
                        notes.append(
                            f"Under {column.label}, {metric.label} is {metric_of(everyone, own).label}."
                        )
            rows += [Row({MODEL: model, **each}, metric.heading) for model, each in cells.items()]
    notes += [
        f"{entry.model} has no place under {column.label}: {reason}."
        for column, entries in group.items()
        for entry in entries
        if (reason := entry.why_unranked(entry.record.metrics[0]))
    ]
    return Section(signature.title + " (synthetic data)" * everyone[0].record.synthetic, rows, notes)


def _placed(entries: Sequence[Entry], key: str, average: str) -> Iterator[tuple[Entry, Cell]]:
    """Best first. Equal values share a place."""
    for entry, (rank, _) in ranked(entries, key, average).items():
        if estimate := entry.estimate(key, (), average):
            yield entry, Cell(estimate.value, best=rank == 1 < len(entries), rank=rank)
