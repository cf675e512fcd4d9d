"""An answer, its layout, and the wording that a protocol scores for each of its parts."""

import re
from collections.abc import Iterable, Mapping, Sequence

from drivegaze.common.terms import Text
from drivegaze.metrics.text.four_sentences import FourSentences, cut_by_position, parse_four_sentences
from drivegaze.metrics.text.labels import Labelled, read_labels, why_label_position, why_marker_position
from drivegaze.metrics.text.markers import without_markers
from drivegaze.metrics.text.protocols import TextProtocol

WHAT_AND_WHY = ("what", "why")
SENTENCE_PARTS: tuple[str, ...] = FourSentences._fields
PARTS = ("all", "what", *SENTENCE_PARTS)

_LINE_BREAK = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")


class Answer:
    """A candidate or a reference, given whole or as the fields "what" and "why"."""

    __slots__ = ("_labelled", "fields", "text")

    def __init__(self, given: Text) -> None:
        self._labelled: Labelled | None = None
        if isinstance(given, str):
            self.fields = {}
            self.text = _with_plain_newlines(given)
        else:
            self.fields = {name: _with_plain_newlines(given[name]) for name in WHAT_AND_WHY}
            self.text = " ".join(filter(None, self.fields.values()))

    @property
    def labelled(self) -> Labelled:
        if self._labelled is None:
            self._labelled = read_labels(self.text)
        return self._labelled

    def has_what_and_why(self) -> bool:
        return bool(self.fields or (":" in self.text and self.labelled.labels))

    def has_four_sentences(self) -> bool:
        return not self.has_what_and_why() and parse_four_sentences(self.text) is not None

    def is_well_formed(self) -> bool:
        if self.fields:
            wordings = (read_labels(field).content() for field in self.fields.values())
            return all(any(map(str.isalnum, wording)) for wording in wordings)
        return self.labelled.is_complete() if self.has_what_and_why() else self.has_four_sentences()

    def wording(self, protocol: TextProtocol, part: str = "all", layout: Sequence[str] = WHAT_AND_WHY) -> str:
        """The text to score. `layout`, the parts that the references have, says which "why" is meant."""
        answer, part = self._holding(part, layout)
        if not protocol.keeps_scaffolding:
            return answer.labelled.lines(part).replace("\n", " ")
        if part == "all":
            return answer.text
        cut = (why_label_position if protocol.why_starts_at == "label" else why_marker_position)(answer.text)
        return answer.text[:cut] if part == "what" else answer.text[cut:]

    def lines(self, part: str = "all", layout: Sequence[str] = WHAT_AND_WHY) -> str:
        """The default protocol's wording, in which each field, region and reason starts a line."""
        if part == "all" and self.fields:
            return "\n".join(filter(None, map(self.lines, self.fields)))
        answer, part = self._holding(part, layout)
        return answer.labelled.lines(part)

    def _holding(self, part: str, layout: Sequence[str]) -> tuple["Answer", str]:
        """An answer that holds a part, and whether that is "all" of it, its "what" or its "why"."""
        if part in self.fields:
            return Answer(self.fields[part]), "all"
        if part != "all" and layout == SENTENCE_PARTS and not (part == "why" and self.has_what_and_why()):
            return Answer(getattr(cut_by_position(self.fields.get("what", self.text)), part)), "all"
        return self, part


def is_well_formed(text: Text) -> bool:
    """Whether this is a complete W3DA answer, a four-sentence text, or two fields that both hold words."""
    return Answer(without_markers(text)).is_well_formed()


def parts_of(references: Iterable[Iterable[Text] | Text]) -> tuple[str, ...]:
    """The parts beyond "all" that a set of references has.

    They are "what" and "why" if any reference has labels or fields. Otherwise they are "scene",
    "now", "next" and "why" if at least half are four-sentence texts. Otherwise there are none.
    """
    items = ([item] if isinstance(item, str | Mapping) else item for item in references)
    return layout_of([Answer(without_markers(text)) for item in items for text in item])


def layout_of(references: Sequence[Answer]) -> tuple[str, ...]:
    if any(reference.has_what_and_why() for reference in references):
        return WHAT_AND_WHY
    in_four_sentences = sum(reference.has_four_sentences() for reference in references)
    return SENTENCE_PARTS if 2 * in_four_sentences >= max(1, len(references)) else ()


def _with_plain_newlines(text: str) -> str:
    if text.isascii() and not ("\r" in text or "\v" in text or "\f" in text):  # far quicker than the search
        return text
    return _LINE_BREAK.sub("\n", text)
