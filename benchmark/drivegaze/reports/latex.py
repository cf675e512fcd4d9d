"""Tables as LaTeX with booktabs. The output compiles alone, and can be `\\input` into a paper unchanged."""

import unicodedata
from itertools import groupby
from operator import itemgetter

from drivegaze.reports.content import Cell, Cited, Column, Content, Row

_SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "*": "{*}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "§": r"$^\S$",
    "“": "``",
    "”": "''",
    "µ": r"$\mu$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_OPENING = r"""% Compiles as it is. To \input it, load booktabs and graphicx, and xcolor for its colours.
\ifdefined\section\else
  \documentclass{article}
  \usepackage{booktabs,graphicx,color}
  \usepackage[landscape,margin=15mm]{geometry}
  \newcommand{\drivegazealone}{}
  \begin{document}
\fi"""
_SETTINGS = r"""\centering\small\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{4pt}
\providecommand{\resizebox}[3]{#3}\providecommand{\textcolor}[3][]{#3}"""
_CLOSING = "\\ifdefined\\drivegazealone\\end{document}\\fi\n"
_TONES = {"best": "0,0.45,0.7", "worst": "0.8,0.3,0"}  # blue and orange, which the colour-blind tell apart
_TONE_NOTE = "In each row, blue marks the best stratum of an axis and orange the worst."
_ONE_COLUMN = 56  # characters that fit one column of a two-column page


def escape(text: str) -> str:
    """Any text as itself. A character that plain LaTeX has no glyph for shows as its code point."""

    def escaped(character: str) -> str:
        if character in _SYMBOLS or " " <= character <= "~":
            return _SYMBOLS.get(character, character)
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
        return f"(U+{ord(character):04X})"

    return "".join(map(escaped, " ".join(text.split()))).replace("--", "-{}-")


def render(table: Content) -> str:
    columns = [*table.keys, *table.columns]
    lines, heading = [r"\toprule", *_heading(columns)], rf"\multicolumn{{{len(columns)}}}{{l}}"
    for section in table.sections:
        lines.append(r"\midrule")
        if len(table.sections) > 1:
            lines.append(rf"{heading}{{\textbf{{{escape(section.title)}}}}} \\")
        for group, rows in groupby(section.rows, lambda row: row.group):
            if group:
                lines.append(rf"{heading}{{\textit{{{escape(group)}}}}} \\")
            lines += [line for row in rows for line in _lines_of(row, columns)]
    alignment = "".join("r" if table.is_numeric(column) else "l" for column in columns)
    has_tones = any(isinstance(cell, Cell) and cell.tone for row in table.rows for cell in row.cells.values())
    described = [
        f"{section.title}." for section in table.sections if len(table.sections) == 1 and section.title
    ]
    described += [*table.notes, *[_TONE_NOTE] * has_tones]
    notes = [" ".join(described)] * bool(table.caption and described) + table.all_notes[len(table.notes) :]
    environment = "table" if _width(table) <= _ONE_COLUMN else "table*"
    return "\n".join(
        [
            _OPENING,
            rf"\begin{{{environment}}}[t]",
            _SETTINGS,
            rf"\caption{{{escape(table.caption or ' '.join(described))}}}",
            *[rf"\label{{{table.label}}}"] * bool(table.label),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            *[rf"\par\smallskip{{\raggedright\scriptsize {escape(' '.join(notes))}\par}}"] * bool(notes),
            rf"\end{{{environment}}}",
            _CLOSING,
        ]
    )


def _width(table: Content) -> int:
    def length(cell: Cell | str | None) -> int:
        return (
            max(len(cell.text), len(cell.interval_text) // 2) if isinstance(cell, Cell) else len(cell or "")
        )

    return sum(
        1 + max(len(column.label), *(length(row.cells.get(column)) for row in table.rows), 0)
        for column in (*table.keys, *table.columns)
    )


def _heading(columns: list[Column]) -> list[str]:
    """Up to three rows: the groups, what neighbours such as "merge/yield" share, and the labels."""
    paths = [(column.group, *column.label.rpartition("/")[::2]) for column in columns]
    lines = []
    for depth in (1, 2):
        names, rules, start = [], [], 1
        for path, members in groupby(paths, itemgetter(slice(depth))):
            span = len(list(members))
            names.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(path[-1])}}}")
            rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] * bool(path[-1])
            start += span
        lines += [_line(names), "".join(rules)] * bool(rules)
    return [*lines, _line([escape(path[-1]) for path in paths])]


def _lines_of(row: Row, columns: list[Column]) -> list[str]:
    intervals = [cell.interval_text if isinstance(cell, Cell) else "" for cell in map(row.cells.get, columns)]
    below = _line([rf"{{\tiny {_minus(text)}}}" if text else "" for text in intervals])
    return [_line([_cell(row, column) for column in columns]), *[below] * any(intervals)]


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(row: Row, column: Column) -> str:
    cell = row.cells.get(column)
    if isinstance(cell, Cell):
        text = _minus(cell.text)
        text = rf"\textbf{{{text}}}" if cell.best else rf"\underline{{{text}}}" if cell.second else text
        text = rf"\textcolor[rgb]{{{_TONES[cell.tone]}}}{{{text}}}" if cell.tone else text
        marks = escape(cell._replace(rank=None).suffix)
        return text + rf"\rlap{{{marks}}}" * bool(marks) + f" ({cell.rank})" * bool(cell.rank)
    if isinstance(cell, Cited):
        return rf"{escape(cell)}~\cite{{{cell.key}}}"
    if not cell:
        return "" if row.is_count or cell == "" else "--"
    return rf"{{\scriptsize {escape(cell)}}}" if row.is_count else escape(cell)


def _minus(number: str) -> str:
    return escape(number).replace("-", "$-$")
