"""How things show themselves in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

_SECONDS_BETWEEN_DRAWINGS = 0.25


def is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


def titled_html(title: str, frame: Any) -> str:
    """A line of text above a data frame."""
    body = "" if frame.empty else frame.to_html(float_format="{:.3f}".format, na_rep="-", max_rows=60)
    return framed(title, body)


def framed(title: str, body: str) -> str:
    """HTML under a title. Its class keeps MathJax from reading a name with dollar signs as a formula."""
    style = 'class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto"'
    return f"<div {style}><b>{escape(title)}</b>{body}</div>"


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar that needs no widgets, and is removed when the work ends."""
    from IPython.display import HTML, display

    handle, done, drawn = display(HTML(""), display_id=True), 0, -float("inf")

    def advance(steps: int) -> None:
        nonlocal done, drawn
        done += steps
        if time.monotonic() - drawn > _SECONDS_BETWEEN_DRAWINGS:
            bar = f'<progress value="{done}" max="{total}"></progress>'
            handle.update(HTML(f"{escape(description)} {bar} {done:,}/{total:,}"))
            drawn = time.monotonic()

    advance(0)
    try:
        yield advance
    finally:
        handle.update(HTML(""))
