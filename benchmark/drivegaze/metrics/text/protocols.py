"""The choices that move a text score, by name."""

from dataclasses import dataclass
from typing import Literal

from drivegaze.common.errors import choose


@dataclass(frozen=True)
class TextProtocol:
    name: str
    summary: str
    # "each": PTB tokens of each text alone. "file": of the texts as consecutive lines of one file.
    tokenizer: Literal["each", "file", "none"]
    # Where "why" starts: at the first `Reason <n>:` label, or at the first of LLada's markers.
    why_starts_at: Literal["label", "marker"] = "label"
    keeps_scaffolding: bool = True
    # The original ROUGE-L takes an empty text for one word, which matches another empty text.
    empty_texts_match: bool = True
    # Whether a benchmark passes its scenarios as the `groups` of CIDEr's document frequencies.
    cider_per_scenario: bool = False


CONTENT = TextProtocol(
    "content",
    "The wording alone: lead-ins, labels, list marks and end markers are removed, then PTB tokens.",
    tokenizer="each",
    keeps_scaffolding=False,
    empty_texts_match=False,
)
COCO = TextProtocol("coco", "pycocoevalcap 1.2, and CIDEr-R on the same tokens.", tokenizer="file")
LLADA = TextProtocol(
    "llada",
    "LLada's evaluation: the raw text, in which case, punctuation and labels count.",
    tokenizer="none",
    why_starts_at="marker",
    cider_per_scenario=True,
)
FSDAM = TextProtocol(
    "fsdam", "FSDAM's scorers, which compute what LLada's do.", tokenizer="none", why_starts_at="marker"
)

PROTOCOLS = {"default": CONTENT} | {protocol.name: protocol for protocol in (CONTENT, COCO, LLADA, FSDAM)}


def text_protocol(name: str) -> TextProtocol:
    """The protocol that `name` spells in any letter case."""
    return PROTOCOLS[choose(str(name), PROTOCOLS, "text protocol")]
