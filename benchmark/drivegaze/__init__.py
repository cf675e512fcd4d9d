"""A benchmark harness and leaderboard for driver attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that `--help` does not wait for pandas or Numba.
_HOMES = {
    "InputError": "errors",
    "score_map": "metrics.maps",
    "score_texts": "metrics.text",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'drivegaze' has no attribute {name!r}")
    return getattr(import_module(f"drivegaze.{_HOMES[name]}"), name)
