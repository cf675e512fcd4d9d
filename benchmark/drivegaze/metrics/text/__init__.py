"""BLEU, METEOR, ROUGE-L and CIDEr for explanations of driver attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from drivegaze.metrics.text.answers import is_well_formed, parts_of
from drivegaze.metrics.text.four_sentences import FourSentences, parse_four_sentences

if TYPE_CHECKING:
    from drivegaze.metrics.text.scores import TextScores
    from drivegaze.metrics.text.scoring import score_parts, score_texts

__all__ = [
    "FourSentences",
    "TextScores",
    "is_well_formed",
    "parse_four_sentences",
    "parts_of",
    "score_parts",
    "score_texts",
]

# Making a table needs `pooling` alone, and should not wait for Numba.
_HOMES = {"TextScores": "scores", "score_parts": "scoring", "score_texts": "scoring"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
