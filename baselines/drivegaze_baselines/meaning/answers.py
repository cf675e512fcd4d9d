"""A network's numbers for pairs of texts. Each pair is computed once, and then comes from the cache."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from drivegaze.digests import digest
from drivegaze.plugins import imported, track
from drivegaze_baselines.meaning.cache import read_numbers, write_numbers
from drivegaze_baselines.meaning.sources import Pair, Source

TOLERANCE = 1e-4  # float32 rounds differently on other devices, and in batches of other sizes
Answers = dict[Pair, list[float]]

_REVISION = 1  # raised whenever a change to networks.py moves a number
_PAIRS_AT_ONCE = 256  # after which the cache is written, so that an interrupted run loses little


def answers_of(network: str, source: Source, settings: tuple, pairs: Iterable[Pair]) -> Answers:
    """`network` names a class of networks.py, which is built only if the cache lacks some pair."""
    identity = digest(_REVISION, network, source.signature, settings)
    keys = {pair: digest(identity, *pair) for pair in pairs}
    known = read_numbers(keys.values())
    lacking = sorted((pair for pair in keys if keys[pair] not in known), key=lambda pair: len("".join(pair)))
    if lacking:
        compute = _loaded(network, source, settings, identity)
        with track("Judging texts", len(lacking)) as advance:
            for start in range(0, len(lacking), _PAIRS_AT_ONCE):
                some = lacking[start : start + _PAIRS_AT_ONCE]
                # JSON can hold half of a surrogate pair, which no tokenizer takes.
                texts = [tuple(text.encode(errors="replace").decode() for text in pair) for pair in some]
                fresh = dict(zip(map(keys.__getitem__, some), compute(texts), strict=True))
                write_numbers(fresh)
                known |= fresh
                advance(len(some))
    return {pair: known[key] for pair, key in keys.items()}


@lru_cache(maxsize=2)  # a run asks once for each model and part
def _loaded(network: str, source: Source, settings: tuple, identity: str) -> Callable[[Sequence], list]:
    return imported(f"{__package__}.networks:{network}", "It", "models")(source, *settings)
