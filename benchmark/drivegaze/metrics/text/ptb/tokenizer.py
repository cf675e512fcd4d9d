"""Tokenizes many texts, scanning each distinct word once."""

import re
from collections.abc import Iterable

from drivegaze.metrics.text.protocols import TextProtocol
from drivegaze.metrics.text.ptb.characters import WHITE_SPACE
from drivegaze.metrics.text.ptb.forms import SENTENCE_START, TAG
from drivegaze.metrics.text.ptb.scanning import scan

_LINE_BREAK = re.compile("[\n\r\v\f\u2028\u2029]")
_SENTENCE_START = re.compile(SENTENCE_START)
_TAG = re.compile(TAG)
# Spaces that a token may hold or look past.
_INNER_SPACES = re.compile(
    r"""[\d).] (?:
        \ (?=\d)                                               # 3 1/2, (555) 123, No. 5
      | (?<=\.) \ (?=\.)                                       # . . .
      | (?<=[A-Za-z]\.) (?<![A-Za-z]{2}\.) \s++ (?=[A-Z<])     # Plan B. The
    )""",
    re.VERBOSE,
)
# Stands for such a space while a text is split at the others. No text holds a line break by then.
_HELD_SPACE = "\r"

# What can follow a text in a file. Each stands for all the next lines that have the same effect on it.
_END_OF_FILE = ""
_NEW_LINE = "\n"
_NEW_SENTENCE = "\nThe "
_NEW_NUMBER = "\n0"


class _Scanned(dict[str, str]):
    """The tokens of each word that has been looked up, given what follows the word."""

    def __init__(self, following: str) -> None:
        self.following = following

    def __missing__(self, word: str) -> str:
        tokens = self[word] = scan(word.replace(_HELD_SPACE, " "), self.following)
        return tokens


class Tokenizer:
    """Turns texts into lower-case PTB tokens without punctuation, joined by spaces.

    An instance remembers the words that it has seen, so use one for all the texts of a job.
    """

    def __init__(self) -> None:
        self._inner_words = _Scanned(" ")
        self._last_words = {
            following: _Scanned(following)
            for following in (_END_OF_FILE, _NEW_LINE, _NEW_SENTENCE, _NEW_NUMBER)
        }

    def __call__(self, text: str) -> str:
        """Tokenize one text alone."""
        return self._tokenize(_one_line(text), _NEW_LINE)

    def as_file(self, texts: Iterable[str]) -> list[str]:
        """Tokenize texts as the lines of one file, in which a line can decide on the dot before it."""
        tokenized, following = [], _END_OF_FILE
        for line in reversed([_one_line(text) for text in texts]):
            trimmed = line.rstrip(WHITE_SPACE)
            # Trailing spaces hide a number and the end of the file from the last word, but not a sentence.
            is_hidden = trimmed != line and following != _NEW_SENTENCE
            tokenized.append(self._tokenize(trimmed, _NEW_LINE if is_hidden else following))
            following = _effect_of(line, following)
        return tokenized[::-1]

    def under(self, rules: TextProtocol, texts: Iterable[str]) -> list[str]:
        """The texts as a protocol scores them."""
        if rules.tokenizer == "each":
            return [self(text) for text in texts]
        if rules.tokenizer == "file":
            return self.as_file(texts)
        return list(texts)

    def _tokenize(self, line: str, following: str) -> str:
        if "<" in line:
            line = _TAG.sub(_hold_spaces, line)
        *inner, last = _INNER_SPACES.sub(_hold_spaces, line).split(" ")
        tokens = [*map(self._inner_words.__getitem__, inner), self._last_words[following][last]]
        return " ".join(filter(None, tokens)).rstrip()


def _hold_spaces(match: re.Match[str]) -> str:
    return match[0].replace(" ", _HELD_SPACE)


def _one_line(text: str) -> str:
    text = text.replace("\n", " ")
    return text if text.isprintable() else _LINE_BREAK.sub(" ", text).replace("\N{SOFT HYPHEN}", "")


def _effect_of(line: str, following: str) -> str:
    """What the line before sees of `line` and of all that follows it."""
    if line[:1].isdecimal():
        return _NEW_NUMBER
    return _NEW_SENTENCE if _SENTENCE_START.match(line + following) else _NEW_LINE
