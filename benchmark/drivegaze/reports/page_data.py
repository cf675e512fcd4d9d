"""Cells and tables as the leaderboard page's script takes them."""

from typing import Any

from drivegaze.reports.content import Cell, Link
from drivegaze.reports.table import Table

Json = dict[str, Any]


def cell_data(cell: Cell | str | None) -> object:
    """A number is [text, interval], and then a 1 if it is the best. A link is its text and address."""
    if isinstance(cell, Cell):
        return [cell.text + cell.suffix, cell.interval_text, *[1] * cell.best]
    return {"text": cell, "address": cell.address} if isinstance(cell, Link) else cell


def table_data(table: Table) -> Json:
    """A table's columns, rows and notes."""
    columns = [*table.keys, *table.columns]
    return {
        "columns": [column._asdict() | {"numeric": table.is_numeric(column)} for column in columns],
        "rows": [
            {"group": row.group, "cells": [cell_data(row.cells.get(column)) for column in columns]}
            for row in table.rows
        ],
        "notes": table.all_notes,
    }
