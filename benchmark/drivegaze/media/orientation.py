"""Turning pictures and video frames upright, as a viewer shows them. Orientations are EXIF's, from 1 to 8."""

from contextlib import suppress
from typing import IO, TYPE_CHECKING

import numpy as np

from drivegaze.common.errors import InputError

if TYPE_CHECKING:
    from av import VideoFrame

UPRIGHT, ORIENTATION_TAG = 1, 0x0112
PNG = b"\x89PNG\r\n\x1a\n"
# The signs of a, b, c and d in FFmpeg's display matrix, which takes (x, y) to (ax + cy, bx + dy).
_MATRICES = {
    (0, 0, 0, 0): UPRIGHT,  # which players ignore
    (1, 0, 0, 1): UPRIGHT,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def swaps_sides(orientation: int) -> bool:
    return orientation in (5, 6, 7, 8)


def upright(image: np.ndarray, orientation: int) -> np.ndarray:
    """Turn and mirror a stored image as its orientation says."""
    if orientation == UPRIGHT:
        return image
    turned = image.swapaxes(0, 1) if swaps_sides(orientation) else image
    down, across = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return turned[::down, ::across].copy()


def image_orientation(file: IO[bytes]) -> int:
    """Read the orientation of a PNG, JPEG or WebP file. A TIFF file is turned as it is decoded."""
    from PIL import Image

    tag = None
    with suppress(Exception):  # viewers pass over damaged metadata, and decoding reports a damaged image
        if file.read(len(PNG)) != PNG:
            with Image.open(file, formats=("JPEG", "WEBP")) as image:
                tag = image.getexif().get(ORIENTATION_TAG)
        elif chunk := _exif_chunk(file):
            exif = Image.Exif()
            exif.load(chunk)
            tag = exif.get(ORIENTATION_TAG)
    return tag if isinstance(tag, int) and 1 <= tag <= 8 else UPRIGHT


def frame_orientation(frame: "VideoFrame") -> int:
    """Read the orientation of a video's frame from its display matrix."""
    if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
        return UPRIGHT
    matrix = np.frombuffer(memoryview(stored), np.int32)[[0, 1, 3, 4]].astype(float)
    signs = tuple(np.sign(matrix) * (abs(matrix) > abs(matrix).max() / 50))  # within about a degree
    if signs not in _MATRICES:
        raise InputError(
            "The video's rotation tag is not a multiple of 90 degrees. Encode it again, upright and untagged."
        )
    return _MATRICES[signs]


def _exif_chunk(png: IO[bytes]) -> bytes:
    """Find a PNG file's EXIF data. It may follow the pixels, which Pillow would decode to reach it."""
    while len(head := png.read(8)) == 8:
        if head[4:] == b"eXIf":
            return png.read(min(int.from_bytes(head[:4]), 1 << 20))
        png.seek(int.from_bytes(head[:4]) + 4, 1)
    return b""
