"""A table that renders itself. Each renderer is imported when it is first used, as some are slow to load."""

from typing import TYPE_CHECKING

from drivegaze.reports.content import Cell, Column, Content, Row, Section

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import RenderableType


class Table(Content):
    """A table, for a terminal or as Markdown, LaTeX, CSV or a data frame."""

    def to_markdown(self) -> str:
        from drivegaze.reports.markdown import render

        return render(self)

    def to_latex(self) -> str:
        from drivegaze.reports.latex import render

        return render(self)

    def to_html(self) -> str:
        from drivegaze.reports.notebook import render

        return render(self)

    def to_csv(self) -> str:
        from drivegaze.reports.data import to_csv

        return to_csv(self)

    def to_frame(self) -> "pd.DataFrame":
        from drivegaze.reports.data import to_frame

        return to_frame(self)

    def __rich__(self) -> "RenderableType":
        from drivegaze.reports.terminal import Fitted

        return Fitted(self)

    def __str__(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return f"<table of {len(self.rows)} rows and {len(self.columns)} columns>"

    _repr_markdown_, _repr_html_ = __str__, to_html


def text_table(
    title: str,
    headings: list[str],
    rows: list[list[Cell | str]],
    keys: int = 1,
    notes: list[str] | None = None,
) -> Table:
    """A table of one section, from plain lists."""
    columns = [Column("", heading) for heading in headings]
    body = [Row(dict(zip(columns, row, strict=True))) for row in rows]
    return Table(columns[:keys], columns[keys:], [Section(title, body)], notes or [])
