"""COCO's tokenization without Java: PTB tokens in lower case, less punctuation."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from drivegaze.metrics.text.protocols import TextProtocol
from drivegaze.metrics.text.ptb_rules import CONTRACTIONS, RULES

# COCO lists the brackets too, but in upper case, so that they stay.
_PUNCTUATION = frozenset(("", "''", "'", "``", "`", ".", "?", "!", ",", ":", ";"))
# The spaces that a rule looks across: within a number or an ellipsis, or after an abbreviation.
_BINDING_SPACE = re.compile(
    r"[\d).](?:(?<!\.) (?=\d)|(?<=\.) (?=[\d.])|(?<=[A-Za-z]\.)(?<![A-Za-z]{2}\.)\s++(?=[A-Z<]))"
)
_TAG_WITH_SPACES = re.compile(r"<[A-Za-z/!?][^<> ]*+ [^<>]*+>")
_BOUND = "\t"
_PLAIN_WORD = re.compile(r"([A-Za-z]+),?")


class Tokenizer:
    """Turns a text into its tokens, joined by spaces.

    Texts are cut into pieces that no rule looks out of, and each distinct piece is lexed once.
    """

    def __init__(self) -> None:
        self._known = _LexedPieces()

    def __call__(self, text: str, following: str = "") -> str:
        """`following` is what the next lines of the same file hold."""
        text = text.replace("\n", " ").replace(_BOUND, "\u2003")
        if "<" in text:
            text = _TAG_WITH_SPACES.sub(_bind, text)
        pieces = _BINDING_SPACE.sub(_bind, text).split(" ")
        tokens = list(map(self._known.__getitem__, pieces))
        if following and _BINDING_SPACE.match(f"{text[-3:]:>3} {following[:1]}", 2):
            tokens[-1] = _lex(pieces[-1], following)
        return " ".join(filter(None, tokens))

    def under(self, protocol: TextProtocol, texts: list[str]) -> list[str]:
        if protocol.tokenizer == "none":
            return texts
        return self.as_file(texts) if protocol.tokenizer == "file" else [self(text) for text in texts]

    def as_file(self, texts: Sequence[str]) -> list[str]:
        """As consecutive lines, where the start of one can decide whether the last dot of another stays."""
        lines, following = [], ""
        for text in reversed(texts):
            lines.append(self(text, following))
            following = text if text.strip() else f"{text}\n{following.lstrip()}"
        return lines[::-1]


class _LexedPieces(dict[str, str]):
    def __missing__(self, piece: str) -> str:
        plain = _PLAIN_WORD.fullmatch(piece.lower()) if piece.isascii() else None
        self[piece] = plain[1] if plain and plain[1] not in CONTRACTIONS else _lex(piece)
        return self[piece]


def _bind(match: re.Match[str]) -> str:
    return match[0].replace(" ", _BOUND)


def _lex(piece: str, following: str = "") -> str:
    text = f"{piece.replace(_BOUND, ' ')}\n{following}\n"
    try_all_rules = _all_rules()
    tokens, position = [], 0
    while position < len(piece):
        spans = try_all_rules(text, position).regs
        reaches = spans[1::2]
        winner = reaches.index(max(reaches))
        end = spans[2 * winner + 2][1]
        token = RULES[winner].spell(text[position:end]).replace("\xad", "")
        if token not in _PUNCTUATION:
            tokens.append(token)
        position = end
    return " ".join(tokens).lower()


@cache
def _all_rules() -> Callable:
    """One match that never fails, with two groups per rule: all that it saw, and its token."""
    return re.compile("".join(f"(?:(?=(({rule.token}){rule.ahead}))|)" for rule in RULES)).match
