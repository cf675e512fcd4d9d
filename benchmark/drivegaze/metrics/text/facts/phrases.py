"""Finds a lexicon's phrases in texts."""

from collections.abc import Iterable

import numpy as np

from drivegaze.common.compiled import kernel
from drivegaze.metrics.text.facts.lexicon import Lexicon
from drivegaze.metrics.text.facts.vocabulary import tokens
from drivegaze.metrics.text.tokens import encode


def find_terms(texts: Iterable[str], lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray]:
    """A term for each phrase or unknown word of the texts, and where each text's terms start and end."""
    words = encode(f"{text}\n".replace("\n", " . ").split() for text in texts).resplit(tokens)
    numbers = np.array([lexicon.words.get(word, 0) for word in words.vocabulary], np.int32)
    steps, width, terms = lexicon.phrases
    nodes, bounds = np.empty_like(words.ids), np.zeros_like(words.bounds)
    _longest_phrases(numbers[words.ids], words.bounds, steps, width, terms["kind"] > -1, nodes, bounds)
    return terms.take(nodes[: bounds[-1]]), bounds


@kernel
def _longest_phrases(
    words: np.ndarray,
    bounds: np.ndarray,
    steps: np.ndarray,
    width: int,
    is_phrase: np.ndarray,
    nodes: np.ndarray,
    node_bounds: np.ndarray,
) -> None:
    """Write the node of each longest phrase, and the root for a word that starts none."""
    count = 0
    for text in range(len(bounds) - 1):
        start = bounds[text]
        while start < bounds[text + 1]:
            node, position, found, end = 0, start, 0, start + 1
            while position < bounds[text + 1] and words[position]:
                step, low, high = node * width + words[position], 0, len(steps) - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if steps[middle] < step else (low, middle)
                if steps[low] != step:
                    break
                node, position = low + 1, position + 1
                if is_phrase[node]:
                    found, end = node, position
            nodes[count], count, start = found, count + 1, end
        node_bounds[text + 1] = count
