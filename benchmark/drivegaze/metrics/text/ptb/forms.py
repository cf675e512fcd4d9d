"""The forms that a token can take, as patterns over the classes of `characters`."""

# ruff: noqa: RUF001

import re
from collections.abc import Callable
from typing import NamedTuple

from drivegaze.metrics.text.ptb import spelling, words
from drivegaze.metrics.text.ptb.characters import (
    DIGIT,
    HYPHEN,
    LETTER,
    MARK,
    QUOTES,
    SUBSCRIPT,
    SUPERSCRIPT,
    SYMBOL,
    WHITE_SPACE,
)


class Form(NamedTuple):
    """One kind of token.

    If the pattern has a group, that group is the token, and the rest of the match is context: it counts
    towards the longest match and is then read again.
    """

    pattern: str
    spell: Callable[[str], str] = str


def _any_of(listed: str) -> str:
    return f"(?i:{'|'.join(map(re.escape, sorted(listed.split(), key=len, reverse=True)))})"


# A form that searches ahead, as for the @ of an address, gives up after this many characters. The other
# upper limits on host names, file names and tags are there for the same reason: without them, a long text
# with no spaces would take quadratic time.
REACH = 200

_WHITE = f"[{WHITE_SPACE}]"
_LETTER = f"[A-Za-z{LETTER}]"
_DIGIT = f"[0-9{DIGIT}]"
_ALPHANUMERIC = f"[A-Za-z{LETTER}0-9{DIGIT}]"
_APOSTROPHE = "(?:['’]|&apos;)"
_INNER_APOSTROPHE = "(?:['’‘‛`]|&apos;)"

_WORD_LETTER = f"(?:[A-Za-z{LETTER}{MARK}]|&(?i:[aeiou](?:acute|grave|uml));)"
_WORD = f"{_WORD_LETTER}(?:[.!?]?{_WORD_LETTER}|{_DIGIT})*+"
_PIECE = f"(?:[dloDLO]{_INNER_APOSTROPHE}(?={_ALPHANUMERIC}{{2}}))?{_ALPHANUMERIC}++"
_COMPOUND = f"{_PIECE}(?:[-_{HYPHEN}]{_PIECE})*+"
_INITIALS = r"(?:[A-Za-z]\.){2,}+"
_DOTTED_COMPOUND = f"[A-Za-z0-9][A-Za-z0-9.,]{{0,{REACH}}}+(?:-(?:{_INITIALS}|[A-Za-z0-9]++))++"
_JOINED_CAPITALS = "[A-Z]++(?:(?:&amp;|[&+])[A-Z]++)++"
_SLASHED_PIECE = "[A-Za-z0-9]++(?:-[A-Za-z]++){0,2}"
_CLITIC = "(?i:s|m|d|re|ve|ll)"
_NOT = f"[nN]{_INNER_APOSTROPHE}[tT]"
_BEFORE_PAUSE = r"({}\.)[,;:、]"

_NAME = "[A-Za-z][-A-Za-z0-9_.:]*+"
_VALUE = """(?:"[^"]*+"|'[^']*+')"""
TAG = (
    f"<(?:{_NAME}(?: ++{_NAME}(?: *+= *+{_VALUE})?){{0,{REACH}}}+ *+/? *+"
    f"|/{_NAME} *+"
    f"|[!?][-A-Za-z][^>\n]{{0,{REACH}}}+)>"
)
SENTENCE_START = f"{_WHITE}*+(?:(?=[A-Z]){_any_of(words.SENTENCE_STARTERS)}|{TAG}){_WHITE}"

_NOT_IN_ADDRESS = ' \t\n"<>|()'
_ADDRESS_END = f"[^{_NOT_IN_ADDRESS}{{}}.,!?-]"
_PATH = f"(?:/[^{_NOT_IN_ADDRESS}]+{_ADDRESS_END})?"
_IN_MAIL = f"[^{_NOT_IN_ADDRESS}{{}}\xa0]"
_IN_WWW_HOST = f"[^{_NOT_IN_ADDRESS}{{}}.,!?]"
_IN_BARE_HOST = "(?:[a-z#%&*+~]|[^ -~\t\n])"
_EYE = "[-^x=~<>']"

_CONTRACTIONS = [
    Form(f"(?={_any_of(words.FUSED_WORDS)})(...)(?i:not|..)"),  # can|not
    Form(f"({_WORD}){_APOSTROPHE}{_CLITIC}"),  # car|'s
    Form(f"([A-Za-z]+)(?<![nN]){_NOT}"),  # do|n't
    Form(_NOT, spelling.quotes),
    Form("('[sSmMdD])(?:[^A-Za-z]|$)"),
    Form(f"('{_CLITIC})[^A-Za-z]"),
    Form(f"(?:’|&apos;){_CLITIC}", spelling.quotes),
    Form("('[tT])(?i:is|was)"),
]
_WORDS = [
    Form(_WORD),  # turns.the
    Form(_COMPOUND),  # stop-and-go, 35mph, o'clock
    Form(rf"{_SLASHED_PIECE}(?:\\?/{_SLASHED_PIECE}){{1,2}}"),  # km/h
    Form(_JOINED_CAPITALS, spelling.ampersands),  # R&D
    Form(r"(?i:s&(?:amp;)?(?:p-500|ls)|c\+\+|[cf]#|anti-|pro-|-[lr][rsc]b-)", spelling.ampersands),
    Form(r"[A-Z]+\$"),  # US$
]
_WITH_APOSTROPHES = [
    Form(f"(?![IY])[A-Zn]{_INNER_APOSTROPHE}{_LETTER}{{2,}}"),  # M'Bala
    Form(f"{_LETTER}{{2,}}+(?<=[aeiouyAEIOUY]){_INNER_APOSTROPHE}[aeiouA-Z]{_LETTER}*"),  # ma'am
    Form(f"(?i:[djl]|ol|somethin|dunkin){_APOSTROPHE}"),
    Form(f"([yY]{_APOSTROPHE}){_LETTER}"),  # y'|all
    Form(f"{_APOSTROPHE}(?i:em|till?|cause|[2-9]0s|n{_APOSTROPHE})"),
    Form("(?:’|&apos;)[nN]|'[nN](?![^ \t\n\xa0])"),
    Form(f"({_APOSTROPHE}[0-9][0-9]){_WHITE}"),  # '99
    Form(_any_of("c'mon cont'd. e'er ev'ry li'l nat'l nor'easter s'mores")),
    Form(f"(?i:o{_INNER_APOSTROPHE}o|c{_APOSTROPHE}est)"),
]
_WITH_DOTS = [
    Form(rf"([A-Za-z])\.{_WHITE}(?={SENTENCE_START})"),  # Plan B|. The
    Form(r"(?:[A-Za-z]\.)+"),  # e.g.
    Form(rf"{_any_of(words.ABBREVIATIONS)}\."),
    Form(rf"({_any_of(words.CLOSING_ABBREVIATIONS)}\.)(?s:.{{0,2}})"),
    Form(rf"((?=[A-Z]){_any_of(words.CAPITALISED_ABBREVIATIONS)}\.)(?s:.{{0,2}})"),
    Form(rf"({_any_of(words.NUMBER_ABBREVIATIONS)}\.){_WHITE}?{_DIGIT}"),  # No.| 5
    Form(rf"((?i:non-u\.s|canada-u\.s|u\.s\.-u\.k)){_WHITE}"),
    Form(_DOTTED_COMPOUND),  # 1.5-meter
    *(Form(_BEFORE_PAUSE.format(word)) for word in (_WORD, _COMPOUND, _DOTTED_COMPOUND)),  # car.|,
    Form(_BEFORE_PAUSE.format(_JOINED_CAPITALS), spelling.ampersands),
]
_NUMBERS = [
    Form(f"[-+]?[.,:]?{_DIGIT}++(?:[.,:]{_DIGIT}++)*+"),  # -1,000.5
    Form(rf"(?:{_DIGIT}{{1,4}}[- \xa0])?{_DIGIT}{{1,4}}(?:\\?/|⁄){_DIGIT}{{1,4}}", spelling.spaces),  # 3 1/2
    Form(f"{_DIGIT}{{1,2}}[-/]{_DIGIT}{{1,2}}[-/]{_DIGIT}{{2,4}}"),  # 1/2-2020
    Form(  # (555) 123-4567, +44 20 555 1234
        r"(?:\([0-9]{2,3}\)[ \xa0]?|\+{0,2}(?:[0-9]{2,4}[- \xa0]){1,2})[0-9]{3,4}[- \xa0]?[0-9]{3,5}",
        spelling.brackets_and_spaces,
    ),
    Form(f"[⁺⁻₊₋]?(?:{SUPERSCRIPT}+|{SUBSCRIPT}+)"),
]
_ADDRESSES_AND_MARKUP = [
    Form(f"(?i:https?)://[^{_NOT_IN_ADDRESS}{{}}]+{_ADDRESS_END}"),
    Form(rf"(?i:www)\.(?:{_IN_WWW_HOST}{{1,{REACH}}}+\.){{1,8}}[A-Za-z]{{2,4}}{_PATH}"),
    Form(rf"(?:{_IN_BARE_HOST}{{1,{REACH}}}+\.){{1,8}}(?i:com|net|org|edu){_PATH}"),
    Form(rf"(?:<|&lt;)?[A-Za-z0-9]{_IN_MAIL}{{0,{REACH}}}@(?!\.)(?:\.?(?!\.){_IN_MAIL})++>?"),
    Form(
        rf"((?:(?:{_WORD_LETTER}|{_DIGIT})++\.){{1,20}}{_any_of(words.FILE_EXTENSIONS)})[{WHITE_SPACE}.,!?]"
    ),
    Form(f"#{_WORD_LETTER}+|@[A-Za-z_][A-Za-z0-9_]*"),
    Form(TAG, spelling.spaces),
    Form("&(?:#[0-9]+|(?i:amp|lt|gt|quot|apos|nbsp|md|mdash|ndash));", spelling.entity),
]
_PUNCTUATION = [
    Form(r"([<>]?[:;=][-o*']?[()\[\]{|\\@DdPpO])[^A-Za-z0-9]", spelling.brackets_and_spaces),  # :-)
    Form(f"{_EYE}_{_EYE}"),  # ^_^
    Form(rf"\((?:{_EYE}[_.]?{_EYE}|(?!-){_EYE}-(?!-)(?:{_EYE}|`))\)", spelling.brackets_and_spaces),
    Form(r"\.{3,5}|\.(?:[ \xa0]\.){2,4}", lambda _: "..."),
    Form("-+", lambda dashes: dashes if len(dashes) > 4 else "-"),
    Form(f"[`{QUOTES}]{{1,2}}|''", spelling.quotes),
    Form(r"[?!]+|\*+|(?:\\\*){1,3}|_+|#+|@+|<<|>>"),
    Form(f"[!-~{SYMBOL}⁄⁺⁻₊₋、]", spelling.symbol),
]

# Of matches that are equally long, the first in this list wins.
FORMS = (
    _CONTRACTIONS + _WORDS + _WITH_APOSTROPHES + _WITH_DOTS + _NUMBERS + _ADDRESSES_AND_MARKUP + _PUNCTUATION
)
