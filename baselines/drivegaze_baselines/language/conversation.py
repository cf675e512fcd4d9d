"""The turns of a conversation, and the protocol of a model that replies to them."""

from collections.abc import Iterator, Sequence
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

Picture = TypeVar("Picture")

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

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        """Put these turns before every question."""

    def replies(self, questions: Sequence[Turn[np.ndarray]]) -> Iterator[str]: ...
