"""Tables as LaTeX with booktabs. The output compiles alone, and can be `\\input` into a paper unchanged."""

import unicodedata
from itertools import groupby

from drivegaze.reports.content import Cell, Column, Content, Row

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
_OPENING = r"""% Compiles as it is. To \input it into a paper, load booktabs and graphicx there.
\ifdefined\section\else
  \documentclass{article}
  \usepackage{booktabs,graphicx}
  \usepackage[landscape,margin=15mm]{geometry}
  \newcommand{\drivegazealone}{}
  \begin{document}
\fi
\begin{table*}[t]
\centering
\providecommand{\resizebox}[3]{#3}"""
_CLOSING = r"""\end{table*}
\ifdefined\drivegazealone\end{document}\fi
"""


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
    lines = [r"\toprule", *_heading(columns)]
    for section in table.sections:
        lines.append(r"\midrule")
        if len(table.sections) > 1:
            lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textbf{{{escape(section.title)}}}}} \\")
        for group, rows in groupby(section.rows, lambda row: row.group):
            if group:
                lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{escape(group)}}}}} \\")
            for row in rows:
                lines.append(_line([_cell(row, column) for column in columns]))
                intervals = [
                    cell.interval_text if isinstance(cell, Cell) else ""
                    for cell in map(row.cells.get, columns)
                ]
                if any(intervals):
                    lines.append(_line([rf"{{\tiny {_minus(text)}}}" if text else "" for text in intervals]))
    alignment = "".join("r" if table.is_numeric(column) else "l" for column in columns)
    titles = [f"{table.sections[0].title}."] if len(table.sections) == 1 else []
    return "\n".join(
        [
            _OPENING,
            rf"\caption{{{escape(' '.join([*titles, *table.notes]))}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            *(
                rf"\par{{\raggedright\scriptsize {escape(note)}\par}}"
                for note in table.all_notes[len(table.notes) :]
            ),
            _CLOSING,
        ]
    )


def _heading(columns: list[Column]) -> list[str]:
    groups, rules, start = [], [], 1
    for group, members in groupby(columns, lambda column: column.group):
        span = len(list(members))
        groups.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] * bool(group)
        start += span
    return [
        *([_line(groups), "".join(rules)] if rules else []),
        _line([escape(column.label) for column in columns]),
    ]


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(row: Row, column: Column) -> str:
    cell = row.cells.get(column)
    if isinstance(cell, Cell):
        text = _minus(cell.text)
        return (rf"\textbf{{{text}}}" if cell.best else text) + escape(cell.suffix.lstrip()).replace(
            "(", " ("
        )
    if not cell:
        return "" if row.is_count or cell == "" else "--"
    return rf"{{\scriptsize {escape(cell)}}}" if row.is_count else escape(cell)


def _minus(number: str) -> str:
    return escape(number).replace("-", "$-$")
