"""Numbers that papers report. They are shown apart from measured ones, and never ranked."""

import csv
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from drivegaze.reports.content import Cell, Column, Link, Row, Section
from drivegaze.reports.scores import MODEL, REGIMES
from drivegaze.reports.table import Table
from drivegaze.results.overlap import footage

# As the papers name them: they do not say which BLEU or ROUGE, or by which rule NSS finds fixations.
_HEADINGS = {"kld": "KLD ↓", "cider_r": "CIDEr-R ↑", "auc_judd": "AUC-Judd ↑", "auc_borji": "AUC-Borji ↑"}
_WHY_UNRANKED = {
    "maps": "They come from each paper's own script and version of the truth. "
    "The choice of script alone moves the KLD of one real pair of maps from 2.3 to 9.9, and NSS threefold",
    "texts": "The paper names neither the order of its BLEU nor the part of the answer scored, and under its "
    "authors' scorers an answer of empty labels beats many of these cells",
}


@cache
def _rows() -> list[dict[str, str]]:
    return list(
        csv.DictReader(files(__package__).joinpath("published.csv").read_text(encoding="utf-8").splitlines())
    )


def reported_datasets() -> dict[str, str]:
    """From the key of each dataset's footage to its name in the papers."""
    return {footage(row["dataset"]): row["dataset"] for row in _rows()}


def published_rows(dataset: str) -> list[dict[str, str]]:
    """Each number that papers report on a dataset's footage."""
    return [row for row in _rows() if footage(row["dataset"]) == footage(dataset)]


class Reported(NamedTuple):
    """What the papers report on one dataset."""

    caution: str
    tables: dict[Link, Table]  # by source


def reported(dataset: str) -> Reported | None:
    if not (rows := published_rows(dataset)):
        return None
    why = _WHY_UNRANKED["texts" if rows[0]["axis"] == "scenario" else "maps"]
    return Reported(
        f"These {rows[0]['dataset']} rows are copied from the papers, not measured. {why}, "
        "so they cannot be ranked with measured rows.",
        {
            Link(source, f"https://arxiv.org/abs/{source.split()[0].removeprefix('arXiv:')}"): _table(
                list(group)
            )
            for source, group in groupby(
                sorted(rows, key=lambda row: row["source"]), lambda row: row["source"]
            )
        },
    )


def _table(rows: list[dict[str, str]]) -> Table:
    origin = Column("", "Origin")
    cells: dict[tuple[str, str], dict[Column, Cell | str]] = {}
    columns: dict[Column, None] = {}
    for row in rows:
        heading = _HEADINGS.get(row["metric"], f"{row['metric'].upper()} ↑")
        places = {"all": Column("", heading), "scenario": Column(row["stratum"], heading)}
        column = places.get(row["axis"], Column(f"{row['axis']} ({heading})", row["stratum"]))
        columns[column] = None
        key = REGIMES[row["regime"].removesuffix(" data")], row["model"].strip()
        cells.setdefault(key, {MODEL: key[1], origin: "reported"})[column] = Cell(
            float(row["value"]), digits=2
        )
    return Table(
        [MODEL], [origin, *columns], [Section("", [Row(row, regime) for (regime, _), row in cells.items()])]
    )
