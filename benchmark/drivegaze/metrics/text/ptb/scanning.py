"""Cuts a stretch of text into tokens, by taking the longest form at each position."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from drivegaze.metrics.text.ptb import words
from drivegaze.metrics.text.ptb.characters import classes_of
from drivegaze.metrics.text.ptb.forms import FORMS

# COCO's filter also lists brackets, but in capitals, so they stay.
_DROPPED = frozenset(["", "'", "''", "`", "``", ".", "...", "?", "!", ",", ":", ";", "-", "--"])
_PLAIN_WORD = re.compile("([A-Za-z]{2,}+|[0-9]++)[.,:;]?")
_LISTED = frozenset(
    f"""{words.ABBREVIATIONS} {words.CLOSING_ABBREVIATIONS} {words.CAPITALISED_ABBREVIATIONS}
    {words.NUMBER_ABBREVIATIONS} {words.FUSED_WORDS}""".lower().split()
)


def scan(text: str, following: str) -> str:
    """The lower-case tokens of `text` without punctuation, joined by spaces.

    `following` is what comes after the text: it can decide on a token, but gives none.
    """
    if (plain := _PLAIN_WORD.fullmatch(text)) and (word := plain[1].lower()) not in _LISTED:
        return word
    return " ".join(token for token in _tokens(text, following) if token not in _DROPPED)


def _tokens(text: str, following: str) -> Iterator[str]:
    classes = classes_of(text) + following
    position = 0
    while position < len(text):
        # A character that starts no form is skipped.
        longest, end, token = position, position + 1, ""
        if classes[position] != " ":
            for pattern, spell in _compiled_forms():
                if (match := pattern.match(classes, position)) and match.end() > longest:
                    longest, end = match.end(), match.end(pattern.groups)
                    token = spell(text[position:end])
        yield token.lower()
        position = end


@cache
def _compiled_forms() -> list[tuple[re.Pattern[str], Callable[[str], str]]]:
    return [(re.compile(form.pattern), form.spell) for form in FORMS]
