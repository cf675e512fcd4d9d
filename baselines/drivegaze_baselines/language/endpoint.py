"""A conversation with a model behind an OpenAI-compatible endpoint, such as vLLM's."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import HTTPError

from drivegaze import InputError
from drivegaze.digests import digest
from drivegaze.plugins import counted
from drivegaze_baselines.language.completions import (
    answer_in,
    greedy_settings,
    is_filtered,
    message_of,
    next_settings,
)
from drivegaze_baselines.language.conversation import REFUSED, Turn, final_answer
from drivegaze_baselines.language.entries import backbone_name

KEY_VARIABLE = "OPENAI_API_KEY"
MOST_REPLY_BYTES = 1 << 20
_TURNED_DOWN = (400, 422)
_BUSY = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 120  # seconds, whatever the server asks for
_REMEDIES = {
    401: "Put its key in the environment variable {variable}.",
    403: "Put a key that may use this model in the environment variable {variable}.",
    404: "Check the address, which usually ends in /v1, and that `backbone` is the name of a model it "
    "serves.",
    429: "Wait, or lower the option concurrency.",
}


class EndpointChat:
    """A `Chat` with the model that a server calls `name`. The environment `variable` holds the key.

    Neither the key nor the address is in any message, as people paste those into reports.
    """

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
        self._key = os.environ.get(variable, "").strip()
        if not (self._key or variable == KEY_VARIABLE):  # the key itself may have been given by mistake
            variable = "that the option key_variable names"
        if not (completions := _completions_address(address)):
            raise InputError(
                "The option endpoint takes an address such as http://localhost:8000/v1, with no user name. "
                f"A key goes in the environment variable {variable}."
            )
        self._address, self._variable = completions, variable
        self.fingerprint = digest(completions.partition("?")[0])
        self.hub_revisions: Mapping[str, str] = {}  # the protocol does not tell
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(
                f"The key in {variable} has a line break or a letter that is not ASCII. Set it again."
            )
        self._timeout, self._retries, self._concurrency = timeout, retries, concurrency
        self.name, self.batch_size = backbone_name(name), 4 * concurrency
        self._model, self._settings = name, greedy_settings(max_tokens)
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
        adapter = HTTPAdapter(pool_maxsize=concurrency, max_retries=retry)
        self._session.mount(f"{urlsplit(completions).scheme}://", adapter)
        if self._key:  # as `auth`, since a header would give way to ~/.netrc
            self._session.auth = self._authorized

    def begin_with(self, turns: Sequence[Turn[np.ndarray]]) -> None:
        self._examples = list(map(message_of, turns))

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
        messages, settings = [*self._examples, message_of(question)], self._settings
        while True:
            status, reply = self._post({"model": self._model, "messages": messages, **settings})
            said = reply.decode(errors="replace")
            if status in _TURNED_DOWN and is_filtered(said):
                return final_answer("", [REFUSED])
            if not (status in _TURNED_DOWN and (fewer := next_settings(settings, said))):
                break
            settings = fewer
        if status != 200:
            tries = f" {counted(self._retries + 1, 'time')}" * (status in _BUSY)
            remedy = _REMEDIES.get(status, "Check the address and the server's log.")
            raise InputError(
                f"The endpoint answered {status}{tries} ({self._quoted(said)}). "
                f"{remedy.format(variable=self._variable)}"
            )
        self._settings = settings
        try:
            return answer_in(reply, settings)
        except ValueError:
            raise InputError(
                f"The endpoint gave no chat completion, or a failed one ({self._quoted(said)}). Check that "
                "it speaks OpenAI's protocol, and the server's log."
            ) from None

    def _post(self, body: dict[str, Any]) -> tuple[int, bytes]:
        """Send a request, and return the reply's status and content."""
        try:
            # A redirect is not followed: the frames may go only where the user sent them.
            with self._session.post(
                self._address, json=body, timeout=self._timeout, allow_redirects=False, stream=True
            ) as response:
                content = bytearray()
                for piece in response.iter_content(1 << 16):
                    content += piece
                    if len(content) > MOST_REPLY_BYTES:
                        raise InputError(
                            f"The endpoint answered with over {MOST_REPLY_BYTES:,} bytes. Check the address."
                        )
        except (requests.RequestException, HTTPError) as error:  # whose messages hold the address
            cause = f"could not be reached ({type(error).__name__}). Check the address, and that it runs."
            if "timed out" in str(error):
                cause = f"timed out after {self._timeout:g} s. Raise the option timeout."
            raise InputError(f"The endpoint {cause}") from None
        return response.status_code, bytes(content)

    def _quoted(self, said: str) -> str:
        """The start of what the server said, without the key or any telling part of the address."""
        parts = urlsplit(self._address)
        pieces = [*parts.path.split("/")[:-2], *re.split("[&=]", parts.query)]
        secrets = {self._key, parts.netloc, parts.hostname, *(each for each in pieces if len(each) > 3)}
        spellings = {
            form for each in filter(None, secrets) for form in (each, unquote(each), each.replace("/", "\\/"))
        }
        for secret in sorted(spellings, key=len, reverse=True):
            said = said.replace(secret, "...")
        return " ".join(said.split())[:200]


def _completions_address(address: str) -> str | None:
    """The address of an endpoint's chat completions, or None if `address` is not a sound one."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username is not None:
        return None
    path = f"{parts.path.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
    return parts._replace(path=path, fragment="").geturl()
