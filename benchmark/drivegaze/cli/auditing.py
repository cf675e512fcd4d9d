"""The verbs that look after a download: audit and convert-maad."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivegaze.cli.console import note


def convert_maad(
    source: Annotated[Path, Argument(help="MAAD's pickle of gaze, or the folder that it was unpacked to.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder to write to. By default, the pickle's.")
    ] = None,
) -> None:
    """Convert MAAD's pickle, once, to a file that holds no code. Use it only on the authors' file."""
    from drivegaze.datasets.readers import maad_file

    note(
        "Warning: loading a pickle can run code. Only the classes of NumPy and pandas tables are let in, "
        "but convert no file except the one from MAAD's authors."
    )
    written = maad_file.convert_maad(source, output)
    note(f"Wrote {written}. Score it with --dataset maad --root {written.parent}")


convert_maad.__name__ = "convert-maad"  # a verb is registered under its function's name
VERBS: tuple[Callable[..., None], ...] = (convert_maad,)
