"""The verb `list`."""

from typing import Annotated, Any

from typer import Argument

from drivegaze.cli import options as o
from drivegaze.cli.console import print_json, show
from drivegaze.common.errors import choose

_SHOWN = {
    "models": ("name", "summary", "outputs", "inputs", "needs"),
    "datasets": ("name", "summary", "needs"),
    "protocols": ("name", "summary"),
    "metrics": ("name", "label", "summary", "needs"),
}


def list_(
    kind: Annotated[
        str | None, Argument(help="models, datasets, protocols or metrics; by default all.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Show the models, datasets, protocols and metrics."""
    from drivegaze.reports.inventory import inventory
    from drivegaze.reports.table import text_table

    found = inventory()
    if kind is not None:
        kind = choose(kind, found, "list")
        found = {kind: found[kind]}
    if as_json:
        print_json(found)
    else:
        show(
            *(
                text_table(
                    name.capitalize(),
                    [key.capitalize() for key in _SHOWN[name]],
                    [[_text(item.get(key)) for key in _SHOWN[name]] for item in items],
                )
                for name, items in found.items()
            )
        )


def _text(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list | tuple) else value or ""
