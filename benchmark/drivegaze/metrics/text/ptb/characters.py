"""The classes of characters that the tokenizer tells apart.

`re` has no Unicode categories, so patterns run on a copy of the text in which one character stands for
each class. ASCII, and the few other characters that a pattern names, stand for themselves.
"""

# ruff: noqa: RUF001

import unicodedata
from functools import cache

LETTER = "é"
MARK = "\N{COMBINING ACUTE ACCENT}"
DIGIT = "\N{FULLWIDTH DIGIT ZERO}"
SUPERSCRIPT = "²"
SUBSCRIPT = "₂"
HYPHEN = "\N{HYPHEN}"
SYMBOL = "§"
IGNORED = "\0"

QUOTES = "‘’‚‛“”„‟‹›«»"
# Other spaces part tokens too, but do not count where a form asks for white space.
WHITE_SPACE = " \t\n\xa0\N{IDEOGRAPHIC SPACE}" + "".join(
    map(chr, range(ord("\N{EN QUAD}"), ord("\N{HAIR SPACE}") + 1))
)

_FIXED = (
    {character: character for character in QUOTES + WHITE_SPACE + "⁄⁺⁻₊₋、"}
    | dict.fromkeys("\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{ARMENIAN HYPHEN}", HYPHEN)
    # The original keeps these and drops those below, whatever it does with the rest of their category.
    | dict.fromkeys("¢£¤¥฿₠₤€।॥。〒・｡｢｣､･", SYMBOL)
    | dict.fromkeys("‒․‥‧‼‽⁃⁅⁆⁇⁈⁉⁊⁋⁌⁍⁎⁏⁐⁑⁒⁓⁔⁕⁖⁗⁘⁙⁚⁛⁜⁝⁞⅐⅑⅒⅟↉￢￣￤", IGNORED)
)
_RAISED = {"<super>": SUPERSCRIPT, "<sub>": SUBSCRIPT}
# From these code points on, the original drops nearly every character of the kind.
_END_OF_MARKS = 0x0F00
_END_OF_ALL = 0x10000
# It keeps the symbols of the scripts up to Arabic and Syriac, and from general punctuation to the arrows.
_SYMBOL_BLOCKS = (range(0x0800), range(0x2000, 0x2C00))


def classes_of(text: str) -> str:
    """A text of the same length, with each character replaced by the one that stands for its class."""
    return text if text.isascii() and text.isprintable() else "".join(map(_class_of, text))


def _class_of(character: str) -> str:
    return IGNORED if ord(character) >= _END_OF_ALL else _class_in_first_plane(character)


@cache
def _class_in_first_plane(character: str) -> str:
    if character in _FIXED:
        return _FIXED[character]
    if character.isascii():
        return character if character.isprintable() else IGNORED
    category = unicodedata.category(character)
    if category[0] == "L":
        return LETTER
    if category in ("Mn", "Mc"):
        return MARK if ord(character) < _END_OF_MARKS else IGNORED
    if category == "Sk" and "ÿ" < character < MARK:  # spacing accents, such as the ˚ of 90˚
        return MARK
    if category == "Nd":
        return DIGIT
    if character.isdigit() and (raised := _RAISED.get(unicodedata.decomposition(character).split(" ")[0])):
        return raised
    if category[0] in "PS" or category == "No":
        is_full_width = unicodedata.east_asian_width(character) == "F"
        if is_full_width or (category != "Sc" and any(ord(character) in block for block in _SYMBOL_BLOCKS)):
            return SYMBOL
    return IGNORED
