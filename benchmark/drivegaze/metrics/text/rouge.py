"""ROUGE-L (Lin, 2004), as the COCO caption scorer defines it."""

import numpy as np

from drivegaze.common.compiled import kernel
from drivegaze.metrics.text.tokens import Pairs, Tokens

_RECALL_WEIGHT = 1.2**2
_STRIP = 62  # words per bit vector: a sum of two stays within a signed 64-bit integer


def rouge_l(tokens: Tokens, pairs: Pairs) -> np.ndarray:
    """Each item's F-score. Precision and recall each take their own best reference."""
    lengths = tokens.lengths
    common = np.zeros(len(pairs.references), np.int64)
    places, carries = np.zeros(len(tokens.vocabulary), np.int64), np.zeros(len(tokens.ids), np.uint8)
    _common_subsequences(
        tokens.ids, tokens.bounds, pairs.candidates, pairs.references, places, carries, common
    )
    precision = pairs.per_item(np.maximum, common / lengths[pairs.candidates])
    recall = pairs.per_item(np.maximum, common / lengths[pairs.references])
    mixture = recall + _RECALL_WEIGHT * precision
    return (1 + _RECALL_WEIGHT) * precision * recall / np.where(mixture > 0, mixture, 1)


@kernel
def _common_subsequences(
    ids: np.ndarray,
    bounds: np.ndarray,
    candidates: np.ndarray,
    references: np.ndarray,
    places: np.ndarray,
    carries: np.ndarray,
    common: np.ndarray,
) -> None:
    """Bit-parallel longest common subsequence, over one strip of the candidate at a time."""
    full = (1 << _STRIP) - 1
    for pair in range(len(candidates)):
        end = bounds[candidates[pair] + 1]
        for start in range(bounds[candidates[pair]], end, _STRIP):
            width = min(_STRIP, end - start)
            for bit in range(width):
                places[ids[start + bit]] |= 1 << bit
            unmatched = full
            for position in range(bounds[references[pair]], bounds[references[pair] + 1]):
                matches = unmatched & places[ids[position]]
                total = unmatched + matches + carries[position]
                carries[position] = total >> _STRIP
                unmatched = (total | (unmatched - matches)) & full
            for bit in range(width):
                places[ids[start + bit]] = 0
                common[pair] += 1 - (unmatched >> bit & 1)
