"""OpenAI's protocol of chat completions: what is sent, what a server may turn down, and what comes back."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from drivegaze.plugins import jpeg_address
from drivegaze_baselines.language.conversation import CUT_OFF, REFUSED, SAMPLED, Turn, final_answer

# vLLM takes any of these that is not sent from the model's generation_config.json.
# The first three are not in OpenAI's protocol.
_NEUTRAL = {
    "min_p": 0,
    "top_k": -1,
    "repetition_penalty": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "top_p": 1,
}
_FILTERED = re.compile(r"""["']code["']: ?["'](content_filter|content_policy_violation)["']""")


class _Part(BaseModel):
    text: str = ""  # a part that holds reasoning has none


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def greedy_settings(max_tokens: int) -> dict[str, float]:
    """The settings of greedy decoding with no penalty, from the least to the most important."""
    return _NEUTRAL | {"max_tokens": max_tokens, "temperature": 0}


def next_settings(sent: Mapping[str, float], complaint: str) -> dict[str, float] | None:
    """The settings to try after a server has turned a request down, or None if there are none left.

    A complaint may quote the whole request, so only the least important setting that it names goes.
    If it names none, all the neutral ones go.
    """
    named = [
        name for name in sent if name != "max_completion_tokens" and re.search(rf"\b{name}\b", complaint)
    ]
    if named[:1] == ["max_tokens"]:  # reasoning models take only its newer name
        return {"max_completion_tokens" if name == "max_tokens" else name: sent[name] for name in sent}
    kept = {name: value for name, value in sent.items() if name not in (named[:1] or _NEUTRAL)}
    return kept if kept != sent else None


def is_filtered(complaint: str) -> bool:
    """Whether a request was turned down for its picture or question, as Azure's content filter does."""
    return bool(_FILTERED.search(complaint))


def message_of(turn: Turn[np.ndarray]) -> dict[str, Any]:
    if not turn.pictures:
        return {"role": turn.role, "content": turn.text}
    pictures = [{"type": "image_url", "image_url": {"url": jpeg_address(each)}} for each in turn.pictures]
    return {"role": turn.role, "content": [*pictures, {"type": "text", "text": turn.text}]}


def answer_in(reply: bytes, sent: Mapping[str, float]) -> str:
    """The text of a completion, with its flags. A refusal is an empty text.

    Raises:
        ValueError: If the reply is no completion, or the server gave up on it.
    """
    choice = _Reply.model_validate_json(reply).choices[0]
    content, reason = choice.message.content, choice.finish_reason
    if reason in ("abort", "error"):
        raise ValueError(reason)
    flags = [SAMPLED] * ("temperature" not in sent)
    if reason in ("length", "model_length"):  # which reasoning may reach before there is any content
        flags.append(CUT_OFF)
    elif reason == "content_filter" or choice.message.refusal or content is None:
        flags.append(REFUSED)
        content = ""
    text = "".join(part.text for part in content) if isinstance(content, list) else content or ""
    return final_answer(text, flags)
