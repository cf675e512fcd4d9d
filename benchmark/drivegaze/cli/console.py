"""What reaches the terminal: results on standard output, and all else on standard error."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drivegaze.common import progress
from drivegaze.common.errors import choose, counted, printable

if TYPE_CHECKING:
    from drivegaze.reports.table import Table

FAILED, BAD_INPUT = 1, 2
FORMATS = {"terminal": None, "markdown": ".md", "latex": ".tex", "csv": ".csv"}
_WIDTH_OF_A_FILE = 120


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def complain(faults: Sequence[str]) -> None:
    if len(faults) == 1:
        note(f"Error: {faults[0]}")
    else:
        note("\n".join([f"Error: {counted(len(faults), 'fault')}.", *(f"- {fault}" for fault in faults)]))


def print_json(content: Any, output: Path | None = None) -> None:
    emit(json_text(content), output)


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def show(*tables: "Table | None") -> None:
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else _WIDTH_OF_A_FILE, highlight=False)
    for number, table in enumerate(filter(None, tables)):
        console.print(*[""] * bool(number), table, sep="\n")


def format_of(named: str | None, output: Path | None) -> str:
    """The format asked for, or else the one that the output file's extension implies."""
    if named is None and output:
        return next((name for name, suffix in FORMATS.items() if suffix == output.suffix.lower()), "markdown")
    spelled = {"md": "markdown", "tex": "latex"}.get(str(named).lower(), named or "terminal")
    chosen = choose(spelled, FORMATS, "format")
    return "markdown" if chosen == "terminal" and output else chosen


def emit(text: str, output: Path | None, replace: bool = False) -> None:
    """Print a report, or write it. Only with `replace` may it take the place of a file of data."""
    if output is None:
        print(text, end="")
    else:
        from drivegaze.common.files import write_text
        from drivegaze.common.outputs import require_replaceable

        if not replace:
            require_replaceable(output)
        write_text(output, text)
        note(f"Wrote {output}")


def emit_table(table: "Table", named_format: str | None, output: Path | None) -> None:
    emit_tables([table], named_format, output)


def emit_tables(tables: Sequence["Table"], named_format: str | None, output: Path | None) -> None:
    chosen = format_of(named_format, output)
    if chosen == "terminal":
        show(*tables)
    else:
        emit("\n".join(getattr(table, f"to_{chosen}")() for table in tables), output)


@contextmanager
def showing_progress() -> Iterator[None]:
    handler = _Notes()
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO)
    progress.log.propagate = False
    try:
        with progress.shown_on(_bar):
            yield
    finally:
        progress.log.removeHandler(handler)
        progress.log.propagate = True


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def _bar(description: str, total: int) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)
