"""Random streams of a model's own, so that its numbers depend on nothing else that runs or ran."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from drivegaze.digests import digest


class Streams:
    """The global generators of `random` and NumPy, seeded by `keys`. Torch is only seeded."""

    def __init__(self, *keys: object) -> None:
        self._keys = keys
        self._state: tuple[Any, np.random.BitGenerator] | None = None

    @contextmanager
    def drawn_from(self) -> Iterator[None]:
        if self._state is None:
            seed = int(digest(*self._keys)[:8], 16)
            self._state = random.Random(seed).getstate(), np.random.MT19937(seed)
            if torch := sys.modules.get("torch"):
                torch.manual_seed(seed)
        outside = _swap(*self._state)
        try:
            yield
        finally:
            self._state = _swap(*outside)


def _swap(state: Any, generator: np.random.BitGenerator) -> tuple[Any, np.random.BitGenerator]:
    previous = random.getstate(), np.random.get_bit_generator()  # type: ignore[attr-defined]
    random.setstate(state)
    np.random.set_bit_generator(generator)  # type: ignore[attr-defined]
    return previous
