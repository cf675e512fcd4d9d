"""Tables for a terminal. A wide one is cut into blocks of columns, so that no number is clipped."""

from collections.abc import Iterator
from itertools import groupby

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from drivegaze.common.errors import printable
from drivegaze.reports.content import Cell, Column, Content, Row

_GAP = 2
_WIDEST_TEXT = 48  # longer text wraps


class Fitted:
    def __init__(self, table: Content) -> None:
        self.table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.table.caption:
            yield Text(printable(self.table.caption), "italic")
        for section in self.table.sections:
            if section.title:
                yield Text(printable(section.title), "bold underline")
            for number, block in enumerate(self._blocks(section.rows, options.max_width)):
                yield self._draw(section.rows, block, is_first=not number)
                yield Text()
            yield from (Text(printable(note), "dim") for note in section.notes)
            if section.notes and section is not self.table.sections[-1]:
                yield Text()
        yield from (Text(printable(note), "dim") for note in self.table.notes)

    def _blocks(self, rows: list[Row], room: int) -> Iterator[list[Column]]:
        def width(column: Column) -> int:
            lines = [
                column.label,
                *(line for row in rows for line in _cell(row, column).plain.split("\n")),
            ]
            return min(max(map(len, lines)), _WIDEST_TEXT) + _GAP

        room -= sum(map(width, self.table.keys))
        filled = [column for column in self.table.columns if any(row.cells.get(column) for row in rows)]
        if not any(self.table.is_numeric(column) for column in filled):
            yield filled
            return
        for _, members in groupby(filled, lambda column: column.group):
            columns = list(members)
            fitting = 1
            while fitting < len(columns) and all(
                sum(map(width, columns[start : start + fitting + 1])) <= room
                for start in range(0, len(columns), fitting + 1)
            ):
                fitting += 1
            yield from (columns[start : start + fitting] for start in range(0, len(columns), fitting))

    def _draw(self, rows: list[Row], block: list[Column], is_first: bool) -> RichTable:
        title = Text(printable(block[0].group), "bold") if block and block[0].group else None
        drawn = RichTable(
            box=box.SIMPLE_HEAD,
            show_edge=False,
            padding=(0, 1, 0, 0),
            title=title,
            title_justify="left",
            min_width=len(title or ""),
        )
        columns = [*self.table.keys, *block]
        for column in columns:
            numeric = self.table.is_numeric(column)
            drawn.add_column(
                Text(printable(column.label)),
                justify="right" if numeric else "left",
                no_wrap=numeric,
                overflow="fold",
            )
        shown = [row for row in rows if is_first or any(row.cells.get(column) for column in block)]
        for group, members in groupby(shown, lambda row: row.group):
            if group:
                drawn.add_row(*[""] * (len(self.table.keys) - 1), Text(printable(group), "italic"))
            for row in members:
                drawn.add_row(*(_cell(row, column) for column in columns))
        return drawn


def _cell(row: Row, column: Column) -> Text:
    cell = row.cells.get(column)
    if isinstance(cell, Cell):
        text = Text.assemble(
            (cell.text, "bold green" if cell.best else "underline" * cell.second), cell.suffix
        )
        return text.append(f"\n{cell.interval_text}", "dim") if cell.interval else text
    return Text(printable(cell or ("" if row.is_count or cell == "" else "-")), "dim" if row.is_count else "")
