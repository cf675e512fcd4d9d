"""COCO's tokenization without Java: PTB tokens in lower case, less punctuation."""

import re
from collections.abc import Sequence
from functools import cache

from drivegaze.metrics.text.protocols import TextProtocol
from drivegaze.metrics.text.ptb_rules import RULES, Rule
from drivegaze.metrics.text.ptb_words import CONTRACTIONS

# COCO lists the brackets too, but in upper case, so that they stay.
_PUNCTUATION = frozenset(("", "''", "'", "``", "`", ".", "?", "!", ",", ":", ";"))
# The spaces that a rule looks across: within a number or an ellipsis, or after an abbreviation.
_BINDING_SPACE = re.compile(
    r"[\d).](?:(?<!\.) (?=\d)|(?<=\.) (?=[\d.])|(?<=[A-Za-z]\.)(?<![A-Za-z]{2}\.)\s++(?=[A-Z<]))"
)
_TAG_WITH_SPACES = re.compile(r"<[A-Za-z/!?][^<> ]*+ [^<>]*+>")
_BOUND = "\t"  # stands for a space within a piece
_TAB = "\u2003"  # stands for a tab, which separates tokens but cannot lie within one
_PLAIN_WORD = re.compile(r"([a-z]+),?")
_LOOK_AHEAD = 400


class Tokenizer:
    """Turns a text into its tokens, joined by spaces.

    Texts are cut into pieces that no rule looks out of, and each distinct piece is lexed once.
    """

    def __init__(self) -> None:
        self._known = _LexedPieces()

    def __call__(self, text: str, rest: str = "\n") -> str:
        """`rest` is what follows the text in its file. It can change the last token."""
        line = text.replace("\n", " ").replace(_BOUND, _TAB)
        text = line.rstrip(" ")
        rest = line[len(text) :] + rest
        if "<" in text:
            text = _TAG_WITH_SPACES.sub(_bind, text)
        pieces = _BINDING_SPACE.sub(_bind, text).split(" ")
        tokens = list(map(self._known.__getitem__, pieces))
        if rest != "\n" and (not rest or _BINDING_SPACE.match(f"{text[-3:]:>3} {rest.lstrip()[:1]}", 2)):
            tokens[-1] = _lex(pieces[-1], rest)
        return " ".join(filter(None, tokens))

    def as_file(self, texts: Sequence[str]) -> list[str]:
        """As the consecutive lines of one file, which is how the COCO evaluation passes them."""
        lines, rest = [], ""
        for text in reversed(texts):
            lines.append(self(text, rest))
            rest = f"\n{text}{rest}"[:_LOOK_AHEAD]
        return lines[::-1]

    def under(self, protocol: TextProtocol, texts: list[str]) -> list[str]:
        if protocol.tokenizer == "none":
            return texts
        return self.as_file(texts) if protocol.tokenizer == "file" else [self(text) for text in texts]


class _LexedPieces(dict[str, str]):
    def __missing__(self, piece: str) -> str:
        plain = _PLAIN_WORD.fullmatch(piece.lower()) if piece.isascii() else None
        self[piece] = plain[1] if plain and plain[1] not in CONTRACTIONS.split() else _lex(piece, "\n\n")
        return self[piece]


def _bind(match: re.Match[str]) -> str:
    return match[0].replace(" ", _BOUND)


def _lex(piece: str, rest: str) -> str:
    text = piece.replace(_BOUND, " ") + rest
    tokens, position = [], 0
    while position < len(piece):
        attempts = _all_rules().match(text, position)
        assert attempts
        reaches = attempts.regs[1::2]
        winner = reaches.index(max(reaches))
        end = attempts.end(2 * winner + 2)
        token = _spelled(text[position:end], RULES[winner])
        if token not in _PUNCTUATION:
            tokens.append(token)
        position = end
    return " ".join(tokens)


def _spelled(token: str, rule: Rule) -> str:
    token = token.lower().replace("\xad", "")
    for written, spelled in (rule.spelling or {}).items():
        token = token.replace(written, spelled)
    return token if rule.kept else ""


@cache
def _all_rules() -> re.Pattern[str]:
    """One match that never fails, with two groups per rule: all that it saw, and its token."""
    return re.compile("".join(f"(?:(?=(({rule.token}){rule.ahead}))|)" for rule in RULES))
