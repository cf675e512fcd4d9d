"""Writing a figure to a file that the user names."""

from pathlib import Path
from typing import TYPE_CHECKING

from drivegaze.common.errors import choose
from drivegaze.common.files import replacing
from drivegaze.common.outputs import require_replaceable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_figure_path(path: Path) -> None:
    """Refuse, before any work, a path that a figure may not be written to."""
    choose(path.suffix.removeprefix("."), ("png", "svg", "pdf"), "format of figure")
    require_replaceable(path)


def save_figure(figure: "Figure", path: Path, dpi: int = 150) -> None:
    from matplotlib import rc_context

    check_figure_path(path)
    # Publishers refuse the Type 3 fonts that are the default.
    with replacing(path) as scratch, rc_context({"pdf.fonttype": 42}):
        figure.savefig(scratch, dpi=dpi)
