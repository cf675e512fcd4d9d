"""A conversation with a model behind an OpenAI-compatible endpoint, such as vLLM's."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import requests
from pydantic import BaseModel, Field, ValidationError
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from drivegaze import InputError
from drivegaze.plugins import counted, jpeg_address
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.entries import backbone_name

MOST_REPLY_BYTES = 1 << 20
_BUSY = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 120  # seconds, whatever the server asks for
_REMEDIES = {
    401: "Put its key in the environment variable {variable}.",
    403: "Put a key that may use this model in the environment variable {variable}.",
    404: "Check the address, which usually ends in /v1, and that `backbone` is the name of a model it "
    "serves.",
    429: "Wait, or lower the option concurrency.",
}


class _Message(BaseModel):
    content: str


class _Choice(BaseModel):
    message: _Message


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class EndpointChat:
    """A `Chat` with the model that a server calls `name`. The environment `variable` holds the key."""

    device = "endpoint"

    def __init__(
        self,
        address: str,
        name: str,
        variable: str,
        concurrency: int,
        timeout: float,
        retries: int,
        max_tokens: int,
    ) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username is not None:
            raise InputError(
                "The option endpoint takes an address such as http://localhost:8000/v1, with no user name. "
                f"A key goes in the environment variable {variable}."
            )
        parts = parts._replace(
            path=f"{parts.path.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        )
        self._address, self.fingerprint = parts.geturl(), parts._replace(query="", fragment="").geturl()
        self._variable, self._key = variable, os.environ.get(variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(
                f"The key in {variable} has a line break or a letter that is not ASCII. Set it again."
            )
        self._timeout, self._retries, self._concurrency = timeout, retries, concurrency
        self.name, self.batch_size = backbone_name(name), 4 * concurrency
        self._settings = {"model": name, "temperature": 0, "max_tokens": max_tokens}
        self._examples: list[dict[str, Any]] = []
        retry = Retry(
            total=retries,
            allowed_methods=["POST"],
            status_forcelist=_BUSY,
            backoff_factor=0.5,
            backoff_max=_LONGEST_WAIT,
            retry_after_max=_LONGEST_WAIT,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.mount(f"{parts.scheme}://", HTTPAdapter(pool_maxsize=concurrency, max_retries=retry))
        if self._key:  # as `auth`, since a header would give way to ~/.netrc
            self._session.auth = self._authorized

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        self._examples = list(map(_message, turns))

    def replies(self, questions: Sequence[Turn[np.ndarray]]) -> Iterator[str]:
        threads = ThreadPoolExecutor(self._concurrency)
        try:
            yield from threads.map(self._ask, questions)
        finally:
            threads.shutdown(cancel_futures=True)

    def _authorized(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _ask(self, question: Turn[np.ndarray]) -> str:
        body = self._settings | {"messages": [*self._examples, _message(question)]}
        try:
            # A redirect is not followed: the frames may go only where the user sent them.
            with self._session.post(
                self._address, json=body, timeout=self._timeout, allow_redirects=False, stream=True
            ) as response:
                content = bytearray()
                for piece in response.iter_content(1 << 16):
                    content += piece
                    if len(content) > MOST_REPLY_BYTES:
                        raise self._fault(
                            f"answered with over {MOST_REPLY_BYTES:,} bytes. Check the address."
                        )
        except requests.RequestException as error:
            if "timed out" in str(error):
                raise self._fault(f"timed out after {self._timeout:g} s. Raise the option timeout.") from None
            raise self._fault(
                f"could not be reached ({type(error).__name__}). Check the address, and that the server runs."
            ) from None
        said = " ".join(content.decode(errors="replace").replace(self._key or "\0", "...").split())[:200]
        if (status := response.status_code) != 200:
            tries = f" {counted(self._retries + 1, 'time')}" * (status in _BUSY)
            remedy = _REMEDIES.get(status, "Check the address and the server's log.")
            raise self._fault(f"answered {status}{tries} ({said}). {remedy.format(variable=self._variable)}")
        try:
            return _Reply.model_validate_json(content).choices[0].message.content.strip()
        except ValidationError:
            raise self._fault(
                f"gave no chat completion with a text ({said}). Check that it speaks OpenAI's protocol."
            ) from None

    def _fault(self, cause: str) -> InputError:
        return InputError(f"The endpoint {self.fingerprint} {cause}")


def _message(turn: Turn[np.ndarray]) -> dict[str, Any]:
    if not turn.pictures:
        return {"role": turn.role, "content": turn.text}
    pictures = [{"type": "image_url", "image_url": {"url": jpeg_address(each)}} for each in turn.pictures]
    return {"role": turn.role, "content": [*pictures, {"type": "text", "text": turn.text}]}
