"""METEOR's paraphrase table, indexed once into the cache and memory-mapped from then on.

A phrase is known by a 64-bit hash of its words, and numbered by its slot in a hash table. Every
leading part of a phrase has a slot too, so a search along a text stops at the first unknown one.
"""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze.common.compiled import kernel, subkernel
from drivegaze.common.files import cached
from drivegaze.common.progress import log, track
from drivegaze.metrics.text.meteor.resources import PARAPHRASES, installed_file

NONE = -1
LONGEST_PHRASE = 7
_ENTRIES = 5_274_084
_SLOTS = 1 << 22
_SLOT = np.dtype([("key", np.int64), ("start", np.int32), ("stop", np.int32)])
_LAYOUT = np.dtype([("slots", _SLOT, _SLOTS), ("entries", np.int32, _ENTRIES)])
_BLOCK_BYTES = 1 << 22
_SPACE, _NEWLINE = b" \n"
_SEED, _FACTOR = 0x27D4EB2F165667C5, 0x5851F42D4C957F2D


class Paraphrases(NamedTuple):
    """The paraphrases of phrase p, in the table's order, are `entries[slots[p].start:slots[p].stop]`."""

    slots: np.ndarray
    entries: np.ndarray


def paraphrase_table() -> Paraphrases:
    return cached("meteor-1.5-paraphrases-v1.npy", _write_index, _read_index)


def _read_index(path: Path) -> Paraphrases:
    index = np.asarray(np.load(path, mmap_mode="r"))
    if index.dtype != _LAYOUT:
        raise ValueError(f"{path} is not a paraphrase index.")
    return Paraphrases(index["slots"], index["entries"])


def _write_index(path: Path) -> None:
    log.info("Indexing METEOR's paraphrase table. This is done once, and takes a few seconds.")
    index = np.zeros((), _LAYOUT)
    lines = 0
    with gzip.open(installed_file(PARAPHRASES)) as table, track("Indexing paraphrases", _ENTRIES) as advance:
        phrase = 0
        while block := table.read(_BLOCK_BYTES) + table.readline():
            before = lines
            lines, phrase = _index_lines(
                np.frombuffer(block, np.uint8), lines, phrase, index["slots"], index["entries"]
            )
            advance(lines // 3 - before // 3)
    np.save(path, index)


@kernel
def _index_lines(
    text: np.ndarray, line: int, phrase: int, slots: np.ndarray, entries: np.ndarray
) -> tuple[int, int]:
    """Lines come in threes: a probability, a phrase, a paraphrase. One phrase's entries are adjacent."""
    key, start, slot = _SEED, 0, 0
    for position in range(len(text)):
        if text[position] != _SPACE and text[position] != _NEWLINE:
            continue
        if line % 3:
            key, slot = _locate_longer(slots, key, text, start, position)
            slots[slot].key = key
        start = position + 1
        if text[position] == _NEWLINE:
            entry = line // 3
            if line % 3 == 1:
                phrase = slot
            elif line % 3 == 2:
                entries[entry] = slot
                if slots[phrase].stop == 0:
                    slots[phrase].start = entry
                slots[phrase].stop = entry + 1
            key = _SEED
            line += 1
    return line, phrase


@subkernel
def _locate_longer(
    slots: np.ndarray, key: int, letters: np.ndarray, start: int, stop: int
) -> tuple[int, int]:
    """The key of a phrase with the word `letters[start:stop]` added, and its slot, which may be vacant."""
    for position in range(start, stop):
        key = (key ^ letters[position]) * _FACTOR
    key = (key ^ key >> 29) * _FACTOR | 1  # never 0, which marks a vacant slot
    slot = key >> 40 & _SLOTS - 1
    while slots[slot].key and slots[slot].key != key:
        slot = (slot + 1) & _SLOTS - 1
    return key, slot


@subkernel
def find_phrases(
    words: np.ndarray,
    spellings: np.ndarray,
    spelling_bounds: np.ndarray,
    slots: np.ndarray,
    phrases: np.ndarray,
) -> None:
    """Set `phrases[k, n]` to the number of the phrase `words[k:k + n + 1]`. NONE ends a row early."""
    for start in range(len(words)):
        key = _SEED
        for extra in range(LONGEST_PHRASE):
            phrases[start, extra] = NONE
            if start + extra == len(words):
                break
            word = words[start + extra]
            key, slot = _locate_longer(
                slots, key, spellings, spelling_bounds[word], spelling_bounds[word + 1]
            )
            if not slots[slot].key:
                break
            phrases[start, extra] = slot
