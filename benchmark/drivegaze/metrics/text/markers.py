"""The special tokens that a decoder leaves in its text, such as `</s>` and `<|im_end|>`."""

import re

from drivegaze.common.terms import Text

# `<unk>` and `[MASK]` are not among them: they stand for a word that the model got wrong.
_NAMES = (
    r"(?:[bes]o[stu]|eoc|eod|eom|pad|cls|sep|start|begin|end|(?:start|begin|end)[_\-▁ ]?of[\w\-▁ ]{1,30})"
)
_BAR = "[|\N{FULLWIDTH VERTICAL LINE}]"
_MARKER = re.compile(
    rf"""
        # A chat turn opens with the speaker's name.
        (?: <\|im_start\|> | <start_of_turn> | <\|start_header_id\|> ) (?:assistant|model)\b
      | <{_BAR} (?!unk) [^\s<>]{{1,40}} {_BAR}>
      | < (?:\|\w{{1,20}} | \w{{1,20}}\|) >
      | </? (?:{_NAMES}|s|e|go|stop|extra_id_\d+|(?:im|turn|seq|text)_(?:start|end)) >
      | \[ /? (?:{_NAMES}|inst) \]
      | \b (?:start|end)seq \b
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_markers(text: Text) -> Text:
    """The text, or each of its fields, with a space in place of every marker."""
    if isinstance(text, str):
        return _cleaned(text)
    return {name: _cleaned(field) if isinstance(field, str) else field for name, field in text.items()}


def _cleaned(text: str) -> str:
    if "<" in text or "[" in text or "seq" in text:  # far quicker than the search
        return _MARKER.sub(" ", text)
    return text
