"""METEOR's own tokenization, which it applies on top of any other."""

import re
from collections.abc import Iterable

from drivegaze.metrics.text.meteor.resources import word_lists
from drivegaze.metrics.text.tokens import Tokens, encode

_LETTERS = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u017e\u0400-\u0527\ua640-\ua66e\ua67e-\ua697\u1d00-\u1d7f"
_LETTER, _NO_LETTER = f"[{_LETTERS}]", f"[^{_LETTERS}]"
# Applied in order. A match uses up its context, so "a-b-c-d" keeps its middle hyphen, as in METEOR.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (f"[^{_LETTERS}0-9 \n`.',\u2018\u2019-]|\\.\\.+", r" \g<0> "),
        ("([^0-9]),([^0-9])", r"\1 , \2"),
        ("([0-9]),([^0-9])", r"\1 , \2"),
        ("([^0-9]),([0-9])", r"\1 , \2"),
        ("[`\u2018\u2019]", "'"),
        ("[\u201c\u201d]|''", ' " '),
        ("\u2013|--", "-"),
        (f"([{_LETTERS}0-9.])-([{_LETTERS}0-9])", r"\1 \2"),
        (f"({_NO_LETTER})'({_NO_LETTER})", r"\1 ' \2"),
        (f"([^{_LETTERS}0-9])'({_LETTER})", r"\1 ' \2"),
        (f"({_LETTER})'({_NO_LETTER})", r"\1 ' \2"),
        (f"({_LETTER})'({_LETTER})", r"\1 '\2"),
        ("([0-9])'s", r"\1 's"),
    )
]
_HAS_LETTER = re.compile(_LETTER)
_DOTTED_WORD = re.compile(r" ([^ \n]+)\.(?= +([^ ]?))")
_WIDE_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
# The spaces across which a rule looks: after a dot, and between two commas or apostrophes.
_BINDING_SPACE = re.compile("([.,'`\u2018\u2019])(?:(?<=\\.) +| (?=[,'`\u2018\u2019]))")


def normalised_tokens(texts: Iterable[str]) -> Tokens:
    """Cut the texts into pieces that no rule looks out of, and normalise each distinct piece once."""
    pieces = encode(map(_pieces, texts))
    lines = _normalised(" " + " \n ".join(pieces.vocabulary).replace("\t", " ") + " ").split("\n")
    return pieces.replaced(encode([word for word in line.split(" ") if word] for line in lines))


def _pieces(text: str) -> list[str]:
    text = text.replace("\n", " ").replace("\t", " ")
    return _BINDING_SPACE.sub(lambda bound: bound[1] + "\t", text).split(" ")


def _normalised(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _WIDE_SPACE.sub(" ", _DOTTED_WORD.sub(_settle_dot, text)).lower()


def _settle_dot(dotted: re.Match[str]) -> str:
    """An acronym loses its dots, an abbreviation keeps its own, and a full stop becomes a token."""
    word, following = dotted.groups()
    if "." in word and _HAS_LETTER.search(word):
        return " " + word.replace(".", "")
    lists = word_lists()
    stays = (
        not word.strip(".")
        or word in lists.prefixes
        or "a" <= following <= "z"
        or ("0" <= following <= "9" and word in lists.number_prefixes)
    )
    return dotted[0] if stays else f" {word} ."
