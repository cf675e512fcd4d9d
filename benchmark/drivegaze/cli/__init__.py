"""The `drivegaze` command. A verb calls one public function; only this package prints or exits."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from drivegaze.cli import (
    auditing,
    curating,
    diagnosing,
    entries,
    labelling,
    listing,
    pictures,
    reporting,
    scoring,
    tables,
    training,
)
from drivegaze.cli.console import BAD_INPUT, complain, showing_progress
from drivegaze.common.errors import InputError

app = typer.Typer(
    help="Benchmark models of driver attention: where a driver looks, and why. Start with: drivegaze demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in (
    scoring.demo,
    listing.list_,
    scoring.run,
    scoring.score,
    pictures.predict,
    pictures.show,
    training.train,
    tables.table,
    reporting.leaderboard,
    reporting.compare,
    reporting.history,
    diagnosing.diagnose,
    entries.submit,
    entries.check,
    auditing.audit,
    labelling.label,
    labelling.frames,
    auditing.convert_maad,
):
    app.command(verb.__name__.rstrip("_").replace("_", "-"))(verb)
app.add_typer(curating.curate, name="curate")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"drivegaze {version('drivegaze')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 if all is well, 1 for a regression or a failed check, and 2 for bad input."""
    # Nearly all objects come from imports and live to the end. Walking them often is wasted time.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        with showing_progress():
            app(arguments, prog_name="drivegaze")
    except InputError as error:
        complain(error.faults)
        sys.exit(BAD_INPUT)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        complain(
            [
                f"{place}{error.strerror or error}. Check the path, its permissions and the free space, "
                "then run the command again."
            ]
        )
        sys.exit(BAD_INPUT)
