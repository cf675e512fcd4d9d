"""Fitting a table to a paper: its names, its datasets side by side, and other papers' rows."""

import re
from collections.abc import Callable, Mapping, Sequence

from drivegaze.common.errors import InputError
from drivegaze.reports.content import REPORTED_MARK, Cell, Cited, Column, Row, Section
from drivegaze.reports.published import published_rows
from drivegaze.reports.scores import CLOSE, MODEL, RANK, Layout, label_of
from drivegaze.reports.table import Table
from drivegaze.results.entries import Entry

# The papers name neither their BLEU and ROUGE nor their rule for NSS.
_AS_PUBLISHED = {"bleu4": "bleu", "rouge_l": "rouge", "nss_density": "nss"}
_REPORTED_NOTE = (
    f"{REPORTED_MARK} Copied from the paper, whose script and truth differ from ours, and so not ranked."
)


def latex_key(key: str, kind: str) -> str:
    """A key for `\\label` or `\\cite`, which cannot be escaped and so must be plain."""
    if not re.fullmatch(r"[A-Za-z0-9:._/+,-]*", key):
        raise InputError(f"The {kind} '{key}' may hold only letters, digits and : . _ / + - ,")
    return key


def labeller(
    entries: Sequence[Entry], names: Mapping[str, str], citations: Mapping[str, str]
) -> Callable[[Entry], str]:
    """How to name each row. The mappings go by `model` or `model@version`, in any letter case."""
    shown, cited = (
        {key.casefold(): str(value) for key, value in each.items()} for each in (names, citations)
    )

    def label(entry: Entry) -> str:
        keys = entry.name.casefold(), entry.model.casefold()
        name, key = (next((each[key] for key in keys if key in each), "") for each in (shown, cited))
        has_fellows = sum(each.model == entry.model for each in entries) > 1
        text = label_of(entry, has_fellows, name)
        return Cited(text, latex_key(key, "citation")) if key else text

    return label


def add_reported(table: Table, section: Section, layout: Layout, digits: int) -> None:
    """Add what papers report in a layout's columns, as unranked rows, if it is of a real test split."""
    first = layout.entries[0].first
    if not first.is_real or first.signature.split != "test":
        return
    columns = {
        (_AS_PUBLISHED.get(score.metric, score.metric), *(score.selection or [("all", "all")])): column
        for column, score in layout.scores.items()
        if not score.gain_over
    }
    rows: dict[tuple[str, ...], Row] = {}
    for each in published_rows(first.signature.dataset):
        if column := columns.get((each["metric"], (each["axis"], _as_ours(each["stratum"])))):
            regime = f", {each['regime']}" * (each["axis"] == "scenario")
            blank: dict[Column, Cell | str] = dict.fromkeys([RANK, CLOSE, *layout.facts], "")
            row = Row(
                blank | {MODEL: f"{each['model'].strip()}{regime}{REPORTED_MARK}"},
                f"Reported in {each['source']}",
            )
            cell = Cell(
                float(each["value"]), digits=min(digits, len(each["value"].partition(".")[2]) or digits)
            )
            rows.setdefault((each["source"], each["model"], each["regime"]), row).cells[column] = cell
    counts = [row for row in section.rows if row.is_count]
    section.rows[len(section.rows) - len(counts) :] = [*rows.values(), *counts]
    if rows and _REPORTED_NOTE not in table.notes:
        table.notes.append(_REPORTED_NOTE)


def _as_ours(stratum: str) -> str:
    """Our name for a stratum of a paper's."""
    name = stratum.lower().replace("lat/lon", "latlon").replace(" driving", "").replace("traffic ", "")
    return name.replace(" ", "/")


def side_by_side(table: Table, names: Sequence[str]) -> Table:
    """Turn a table's sections, which have these `names`, into groups of columns with a row for each model."""
    rows: dict[tuple, Row] = {}
    columns: list[Column] = []
    notes = []
    for name, section in zip(names, table.sections, strict=True):
        own = {
            column: Column(f"{name}: {column.group}" if column.group else name, column.label)
            for column in table.columns
            if column != CLOSE and any(row.cells.get(column) for row in section.rows)
        }
        columns += own.values()
        notes += [f"{name}: {note}" for note in section.notes]
        for row in section.rows:
            merged = rows.setdefault(
                (row.group, row.cells[MODEL], row.is_count), row._replace(cells={MODEL: row.cells[MODEL]})
            )
            merged.cells.update({own[column]: cell for column, cell in row.cells.items() if column in own})
    groups = list(dict.fromkeys(row.group for row in rows.values()))
    in_order = sorted(rows.values(), key=lambda row: (row.is_count, groups.index(row.group)))
    return Table([MODEL], columns, [Section("", in_order, notes)], table.notes)
