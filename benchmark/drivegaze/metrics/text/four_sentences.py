"""FSDAM's layout: a sentence each on the scene, the gaze now, the gaze next, and why."""

import re
from typing import NamedTuple


class FourSentences(NamedTuple):
    scene: str
    now: str
    next: str
    why: str


_ABBREVIATIONS = ("e.g", "i.e", "vs", "approx", "Mr", "Mrs", "Ms", "Dr")
_SENTENCE_END = re.compile(
    "[.!?]"
    + "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
    + r"[\"'”)*]{0,3}\s++(?![a-z])"
)
_LIST_MARK = re.compile(r"^[ \t]*+(?:[-•+]|[1-4][.)])[ \t]", re.MULTILINE)
_LOOKING = re.compile(r"\b(?:gaz|look|focus|atten|fixat|watch|glanc|eye|monitor|check|scan|observ)")
_FUTURE = re.compile(r"\b(?:will|next|future|then|soon|likely|shift|expected|about to)")
_REASON_CLAUSE = re.compile(r"\bbecause\b|(?<=, )(?:as|since)\b")


def parse_four_sentences(text: str) -> FourSentences | None:
    """The parts of exactly four sentences, of which the middle two tell of a gaze and where it goes next."""
    sentences = _sentences(text)
    if len(sentences) != len(FourSentences._fields):
        return None
    parts = FourSentences(*sentences)
    if _FUTURE.search(parts.next.lower()) and _LOOKING.search(f"{parts.now} {parts.next}".lower()):
        return parts
    return None


def cut_by_position(text: str) -> FourSentences:
    """The parts of any text: its first three sentences, and the rest as the reason.

    Where there are only three, the reason is the third's clause with "because", ", as" or ", since".
    """
    scene, now, following, *reasons = *_sentences(text), "", "", ""
    if not any(reasons) and (clause := _REASON_CLAUSE.search(following)):
        following, reasons = following[: clause.start()].rstrip(), [following[clause.start() :]]
    return FourSentences(scene, now, following, " ".join(reasons).rstrip())


def sentences_in_lines(text: str) -> list[str]:
    """The sentences that have a word, where a line break ends one too."""
    found = (sentence for line in _LIST_MARK.sub("", text).split("\n") for sentence in _sentences(line))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def _sentences(text: str) -> list[str]:
    text = text.strip()
    if "\n" in text:
        text = _LIST_MARK.sub("", text)
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text))]
    return [text[start:stop].strip() for start, stop in zip(starts, [*starts[1:], None], strict=True)]
