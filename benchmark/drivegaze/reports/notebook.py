"""Tables as HTML for a notebook, in whatever colours it has."""

from html import escape
from itertools import groupby

from drivegaze.common.notebooks import framed
from drivegaze.reports.content import Cell, Column, Content, Row

_LEFT = ' style="text-align:left"'


def render(table: Content) -> str:
    columns = [*table.keys, *table.columns]
    numeric = set(filter(table.is_numeric, columns))
    groups = [(group, len(list(members))) for group, members in groupby(columns, lambda column: column.group)]
    spanning = "".join(
        f'<th colspan="{span}" style="text-align:center">{escape(group)}</th>' for group, span in groups
    )
    labels = "".join(f"<th{_LEFT * (each not in numeric)}>{escape(each.label)}</th>" for each in columns)
    lines = [spanning] * any(group for group, _ in groups) + [labels]
    for section in table.sections:
        lines += [f'<th colspan="{len(columns)}"{_LEFT}>{escape(section.title)}</th>'] * (
            len(table.sections) > 1
        )
        for group, rows in groupby(section.rows, lambda row: row.group):
            lines += [f'<td colspan="{len(columns)}"{_LEFT}><i>{escape(group)}</i></td>'] * bool(group)
            lines += ["".join(_cell(row, column, numeric) for column in columns) for row in rows]
    caption = table.caption or (table.sections[0].title if len(table.sections) == 1 else "")
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    notes = "<br>".join(map(escape, table.all_notes))
    return framed(caption, f'<table style="white-space:nowrap">{body}</table><small>{notes}</small>')


def _cell(row: Row, column: Column, numeric: set[Column]) -> str:
    cell = row.cells.get(column)
    if not isinstance(cell, Cell):
        text = escape(cell or ("" if row.is_count or cell == "" else "-"))
        text = f"<small>{text}</small>" if row.is_count else text
        return f"<td{_LEFT * (column not in numeric)}>{text}</td>"
    text = f"<b>{cell.text}</b>" if cell.best else f"<u>{cell.text}</u>" if cell.second else cell.text
    return f"<td>{text}{cell.suffix}{f'<br><small>{cell.interval_text}</small>' * bool(cell.interval)}</td>"
