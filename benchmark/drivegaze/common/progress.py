"""How long work reports on itself. Bars are drawn in a notebook, and where a display is installed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from drivegaze.common.notebooks import is_notebook, progress_bar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

log = logging.getLogger("drivegaze")


def _by_default(description: str, total: int) -> AbstractContextManager[Advance]:
    return progress_bar(description, total) if is_notebook() else nullcontext(lambda steps: None)


_display: ContextVar[Display] = ContextVar("display", default=_by_default)


def track(description: str, total: int) -> AbstractContextManager[Advance]:
    """Yield a function that moves a bar of `total` steps forward."""
    return _display.get()(description, total)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
