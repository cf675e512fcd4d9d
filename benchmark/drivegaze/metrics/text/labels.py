"""W3DA's layout: `Number of regions: n`, then `Region k:` for what is attended and `Reason k:` for why."""

import re
from typing import NamedTuple

_LEAD_IN = re.compile(r"(?:It is |Sure, (?:it is |the attention distribution result is )?)?\[ATTN\]\.")
# Opening with a character set lets the search skip ahead, which `\b` or ignoring case would not.
_LABEL = re.compile(
    r"([NnRr](?<![^\W_].)(?i:(?<=n)umber\sof\sregions\s?:(?:__)?\s?\d++|(?<=r)e(?:gion|ason)\s?\d++\s?:)(?:__)?)"
)
_NUMBER = re.compile(r"\d+")
_SECTIONS = {"num": "1", "reg": "2", "rea": "3"}
# What may stand before a label. Within a line, a number is a list mark only if it is the section's own.
_LIST_MARKS = {
    kind: re.compile(rf"(?:\n(?:[-+>#]+ ?)*\d+[.)] |\n|(?<!\S){section}\.[\s-]|[•◦▪‣●])[-+>#•◦▪‣●_\s]*\Z")
    for kind, section in _SECTIONS.items()
}
_LONGEST_MARK = 16
_LLADA_MARKERS = ("3. Reason", "- Reason", "Reason", "3.")


class Labelled(NamedTuple):
    """A text without its scaffolding: `wording[k + 1]` is what follows `labels[k]`."""

    labels: list[str]
    wording: list[str]

    def content(self) -> str:
        return self.lines().replace("\n", " ")

    def lines(self, part: str = "all") -> str:
        """The wording of "all", "what" or "why", with a line break in place of each label."""
        wording = self.wording
        if part != "all":
            reasons = (k for k, label in enumerate(self.labels, 1) if _kind(label) == "rea")
            first = next(reasons, len(wording))
            wording = wording[:first] if part == "what" else wording[first:]
        return "\n".join(filter(None, map(str.strip, wording)))

    def is_complete(self) -> bool:
        """Whether a count n comes first, and regions and reasons 1 to n follow, each with some words."""
        count = len(self.labels) // 2
        if count == 0 or not all(any(map(str.isalnum, words)) for words in self.wording[2:]):
            return False
        found = [(_kind(label), *_NUMBER.findall(label)) for label in self.labels]
        expected = [(kind, str(k + 1)) for kind in ("reg", "rea") for k in range(count)]
        return found[0] == ("num", str(count)) and sorted(found[1:]) == sorted(expected)


def read_labels(text: str) -> Labelled:
    """Drop emphasis, a lead-in and list marks, and cut at the labels."""
    text = "\n".join(filter(None, map(_single_spaced, text.replace("*", "").split("\n"))))
    if "[ATTN]." in text and (lead_in := _LEAD_IN.match(text.replace("\n", " "))):
        text = text[lead_in.end() :].lstrip()
    if ":" not in text:
        return Labelled([], [text])
    pieces = _LABEL.split(f"\n{text}")
    labels = pieces[1::2]
    wording = [_without_list_mark(before, label) for before, label in zip(pieces[::2], labels, strict=False)]
    return Labelled(labels, [*wording, pieces[-1]])


def why_label_position(text: str) -> int:
    """Where the first `Reason <n>:` starts, with its list mark; the text's length if there is none."""
    for label in _LABEL.finditer(text):
        if _kind(label[0]) == "rea":
            return len(_without_list_mark(text[: label.start()], label[0]))
    return len(text)


def why_marker_position(text: str) -> int:
    """Where LLada's evaluation cuts. It falls for any "3.", even in "3.5 m"."""
    return next((text.find(marker) for marker in _LLADA_MARKERS if marker in text), len(text))


def _single_spaced(line: str) -> str:
    is_tidy = "  " not in line and line.isprintable()  # of all white space, only the space is printable
    return line.strip() if is_tidy else " ".join(line.split())


def _kind(label: str) -> str:
    return label[:3].casefold()


def _without_list_mark(before: str, label: str) -> str:
    mark = _LIST_MARKS[_kind(label)].search(before, max(0, len(before) - _LONGEST_MARK))
    return before[: mark.start()] if mark else before
