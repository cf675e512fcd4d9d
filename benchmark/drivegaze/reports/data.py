"""Tables as data: a DataFrame, and CSV."""

import pandas as pd

from drivegaze.media.tables import csv_text
from drivegaze.reports.content import Cell, Content, Quantity


def to_frame(table: Content) -> pd.DataFrame:
    """A row per row, at full precision. Intervals, deviations and counts stand beside their value."""
    records = []
    for section in table.sections:
        counts = {str(row.cells.get(table.keys[-1])): row for row in section.rows if row.is_count}
        for row in section.rows:
            if row.is_count:
                continue
            record: dict[str, object] = {"Benchmark": section.title} | (
                {"Group": row.group} if row.group else {}
            )
            for column in (*table.keys, *table.columns):
                name, cell = column.name.replace(" ↑", "").replace(" ↓", ""), row.cells.get(column)
                if not isinstance(cell, Cell):
                    record[name] = cell.value if isinstance(cell, Quantity) else cell and str(cell)
                    continue
                low, high = cell.interval or (None, None)
                beside = {
                    "low": low,
                    "high": high,
                    "sd": cell.deviation,
                    "rank": cell.rank,
                    "in-domain": cell.in_domain or None,
                }
                beside |= {
                    kind: int(str(count.cells[column]).replace(",", ""))
                    for kind, count in counts.items()
                    if column in count.cells
                }
                record |= {name: cell.value} | {
                    f"{name} {kind}": value for kind, value in beside.items() if value is not None
                }
            records.append(record)
    return pd.DataFrame(records)


def to_csv(table: Content) -> str:
    return csv_text(to_frame(table))
