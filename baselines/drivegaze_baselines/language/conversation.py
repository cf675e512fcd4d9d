"""The turns of a conversation, and the protocol of a model that replies to them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from drivegaze.captioner import FlaggedText

Picture = TypeVar("Picture")

CUT_OFF, REFUSED, SAMPLED = "cut off", "refused", "sampled"  # the flags of an answer
FOUR_SENTENCES = (
    "You are the driver. In four sentences, say what the scene is, where you look now, where you will "
    "look next, and why."
)


class Turn(NamedTuple, Generic[Picture]):
    role: Literal["user", "assistant"]
    text: str
    pictures: Sequence[Picture] = ()


class Chat(Protocol):
    """A model that replies to questions, on this machine or at an endpoint."""

    name: str
    batch_size: int
    device: str
    fingerprint: str
    hub_revisions: Mapping[str, str]

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        """Put these turns before every question."""

    def replies(self, questions: Sequence[Turn[np.ndarray]]) -> Iterator[str]: ...


def final_answer(written: str, flags: Iterable[str]) -> FlaggedText:
    """What a model wrote, without any reasoning that it put first."""
    return FlaggedText(written.rpartition("</think>")[2].strip(), flags)
