"""How long work reports on itself. Bars are drawn only where a display is installed, as the command does."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

log = logging.getLogger("drivegaze")


def _silent(description: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


_display: ContextVar[Display] = ContextVar("display", default=_silent)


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
