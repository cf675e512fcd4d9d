"""What a table holds, which every output is rendered from."""

from dataclasses import dataclass, field
from typing import NamedTuple

THIN_MARK, REPORTED_MARK, IN_DOMAIN_MARK = "†", "‡", "§"


class Link(str):
    """Text that Markdown and HTML show as a link, and every other output as it is."""

    address: str

    def __new__(cls, text: str, address: str) -> "Link":
        link = super().__new__(cls, text)
        link.address = address
        return link


class Cited(str):
    """A name that LaTeX follows with a citation."""

    key: str

    def __new__(cls, text: str, key: str) -> "Cited":
        cited = super().__new__(cls, text)
        cited.key = key
        return cited


class Quantity(str):
    """A rounded amount with its unit, whose exact `value` goes into data formats."""

    value: float

    def __new__(cls, text: str, value: float) -> "Quantity":
        quantity = super().__new__(cls, text)
        quantity.value = value
        return quantity


class Cell(NamedTuple):
    """A score, and how it is marked."""

    value: float
    interval: tuple[float, float] | None = None
    deviation: float | None = None  # over seeds
    best: bool = False
    thin: bool = False  # it rests on few videos
    rank: int | None = None
    signed: bool = False
    digits: int = 3
    second: bool = False
    tone: str = ""  # "best" or "worst" among its row's strata of one axis
    in_domain: bool = False

    def number(self, value: float, digits: int) -> str:
        return f"{value:{'+' if self.signed else ''}z.{digits}f}"

    @property
    def text(self) -> str:
        deviation = "" if self.deviation is None else f" ± {self.deviation:.{self.digits}f}"
        return self.number(self.value, self.digits) + deviation

    @property
    def suffix(self) -> str:
        return (
            IN_DOMAIN_MARK * self.in_domain + THIN_MARK * self.thin + (f" ({self.rank})" if self.rank else "")
        )

    @property
    def interval_text(self) -> str:
        if self.interval is None:
            return ""
        low, high = self.interval
        digits = max(self.digits - (high - low >= 0.1), 0)
        return f"[{self.number(low, digits)}, {self.number(high, digits)}]"


class Column(NamedTuple):
    group: str  # the heading above neighbouring columns
    label: str

    @property
    def name(self) -> str:
        return f"{self.group}: {self.label}" if self.group else self.label


class Row(NamedTuple):
    cells: dict[Column, Cell | str]  # a string is plain text
    group: str = ""  # a heading above the rows that share it
    is_count: bool = False  # the frames or videos of each column


@dataclass
class Section:
    """Rows that can be compared with each other. A table stacks a section per benchmark."""

    title: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


@dataclass
class Content:
    """A table's columns and sections.

    `keys` are the leading columns, which name a row. `notes` hold for all sections.
    """

    keys: list[Column]
    columns: list[Column]
    sections: list[Section]
    notes: list[str] = field(default_factory=list)
    caption: str = ""
    label: str = ""  # for LaTeX's references

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section.rows]

    @property
    def all_notes(self) -> list[str]:
        own = [
            f"{section.title}: {note}" if len(self.sections) > 1 else note
            for section in self.sections
            for note in section.notes
        ]
        return [*self.notes, *own]

    def is_numeric(self, column: Column) -> bool:
        return any(isinstance(row.cells.get(column), Cell | Quantity) for row in self.rows)
