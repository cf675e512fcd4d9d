"""Tables as GitHub's Markdown."""

import html
import re

from tabulate import tabulate

from drivegaze.reports.content import Cell, Column, Content, Link, Row

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore inside a word is plain text, and the last two would start a bare link.
_MARKUP = re.compile(r"[\\`*\[\]|~$&<>#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


def escape(text: str) -> str:
    """Any text as one line that Markdown shows unchanged."""
    plain = _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), " ".join(text.split()))
    if isinstance(text, Link):
        address = re.sub(
            r"[^\w:/?#@!&+,;=.~%-]",
            lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()),
            text.address,
        )
        return f"[{plain}]({address})"
    return plain


def code_block(lines: list[str]) -> str:
    """Indented, since no text can close that."""
    return "\n".join(f"    {' '.join(line.split())}" for line in lines)


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{html.escape(summary, quote=False)}</summary>\n\n{markdown}\n</details>\n"


def render(table: Content, titled: bool = True) -> str:
    columns = [*table.keys, *table.columns]
    groups = {column.group for column in table.columns}
    shared = groups.pop() if len(groups) == 1 else ""  # said once, in the corner
    indent = [""] * (len(table.keys) - 1)
    lines: list[list[str]] = []
    for section in table.sections:
        if len(table.sections) > 1:
            lines.append([*indent, f"**{escape(section.title)}**"])
        group = ""
        for row in section.rows:
            if row.group != group and (group := row.group):
                lines.append([*indent, f"*{escape(group)}*"])
            lines.append([_cell(row, column) for column in columns])
    body = tabulate(
        [line + [""] * (len(columns) - len(line)) for line in lines],
        [_heading(column, shared, column == table.keys[-1]) for column in columns],
        "pipe",
        colalign=["right" if table.is_numeric(column) else "left" for column in columns] if lines else None,
        disable_numparse=True,
    )
    title = (
        [f"**{escape(table.sections[0].title)}**"]
        if titled and len(table.sections) == 1 and table.sections[0].title
        else []
    )
    title += [escape(table.caption)] * bool(table.caption)
    notes = "\n".join(f"- {escape(note)}" for note in table.all_notes)
    return "\n\n".join([*title, body, *[notes] * bool(notes)]) + "\n"


def _heading(column: Column, shared_group: str, is_corner: bool) -> str:
    group = shared_group if is_corner else "" if shared_group else column.group
    label = _unbroken(column.label)
    return f"<sub>{_unbroken(group)}</sub><br>{label}" if group else label


def _cell(row: Row, column: Column) -> str:
    cell = row.cells.get(column)
    if isinstance(cell, Cell):
        text = _unbroken(cell.text)
        interval = f"<br><sub>{cell.interval_text.replace(' ', '&nbsp;')}</sub>" if cell.interval else ""
        return (
            (f"**{text}**" if cell.best else f"<ins>{text}</ins>" if cell.second else text)
            + cell.suffix
            + interval
        )
    if not cell:
        return "" if row.is_count or cell == "" else "-"
    return f"<sub>{escape(cell)}</sub>" if row.is_count else escape(cell)


def _unbroken(text: str) -> str:
    return re.sub(r" (?=[↑↓±])|(?<=±) ", "&nbsp;", escape(text))
