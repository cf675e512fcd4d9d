"""A cache file of many arrays, any of which is read alone and checked against its checksum.

The file has each array as compressed `.npy`, then an index, then a hash of the index and the file's key.
A reader keeps the index and no open file, so threads and forked processes share nothing. A zip archive would
need its directory parsed by each of them, and has no checksum over that directory.
"""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import imagecodecs
import numpy as np

from drivegaze.digests import digest

_ENTRY = np.dtype([("start", "<u8"), ("size", "<u4"), ("checksum", "<u4")])
_HASH_SIZE = 64


def packed(array: np.ndarray) -> bytes:
    """An array as it is stored. LZ4 costs next to nothing, and most of a true map is zeros."""
    np.save(plain := io.BytesIO(), np.ascontiguousarray(array))
    return bytes(imagecodecs.lz4_encode(plain.getvalue(), header=True))


def write_arrays(path: Path, key: str, arrays: Iterable[bytes]) -> np.ndarray:
    """Write `packed` arrays, with no bytes for one that is absent, and return their index."""
    entries = []
    with path.open("wb") as file:
        for data in arrays:
            entries.append((file.tell(), file.write(data), imagecodecs.deflate_crc32(data)))
        index = np.array(entries, _ENTRY)
        file.write(index.tobytes() + digest(key, index.tobytes()).encode())
    return index


def read_index(path: Path, key: str, count: int) -> np.ndarray:
    """The index of a file of `count` arrays. Raises ValueError or OSError unless it was written for `key`."""
    with path.open("rb") as file:
        file.seek(-count * _ENTRY.itemsize - _HASH_SIZE, os.SEEK_END)
        index = file.read(count * _ENTRY.itemsize)
        if file.read() != digest(key, index).encode():
            raise ValueError("the index is damaged")
    return np.frombuffer(index, _ENTRY)


def read_array(path: Path, entry: np.void) -> np.ndarray:
    """The array that an entry of the index describes. Raises ValueError or OSError if it has changed."""
    start, size, checksum = entry.item()
    with path.open("rb") as file:
        file.seek(start)
        data = file.read(size)
    if imagecodecs.deflate_crc32(data) != checksum:
        raise ValueError("the array is damaged")
    return np.lib.format.read_array(io.BytesIO(imagecodecs.lz4_decode(data, header=True)))
