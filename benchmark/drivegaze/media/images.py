"""Decoding one map or one picture."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.lib import format as npy

from drivegaze.common.errors import InputError
from drivegaze.media.arrays import MOST_PIXELS, as_map, check_size
from drivegaze.media.entries import BOUNDED_PACKINGS

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"})
MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".npz", ".mat"}
GREY_TOLERANCE = 6 / 255  # lossy codecs leave the channels of a grey picture a few levels apart
NOT_GREY = "The file is a colour picture, such as a heat map or an overlay. Save the map itself, in grey."
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")


@contextmanager
def decoding() -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one fault."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = (
            "its format is not recognised" if "cannot identify" in str(error) else str(error) or repr(error)
        )
        raise InputError(
            f"The file cannot be read ({cause}). It may be corrupt or cut short: save it again."
        ) from error


def decode_map(data: bytes, suffix: str) -> np.ndarray:
    """Decode a (height, width) map from the bytes of an image, `.npy`, `.npz` or `.mat` file."""
    with decoding():
        if suffix == ".npz":
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if len(names := archive.namelist()) != 1:
                    raise InputError(f"The file holds {len(names)} arrays. Save one map in it.")
                if archive.getinfo(names[0]).compress_type not in BOUNDED_PACKINGS:
                    raise InputError(
                        "The file is not compressed with Deflate. Save it with numpy.savez_compressed."
                    )
                return _read_array(archive.open(names[0]))
        if suffix == ".npy":
            return _read_array(io.BytesIO(data))
        if suffix == ".mat":
            return _read_matlab(io.BytesIO(data))
        return as_map(to_grey(_decode_image(data)))


def decode_picture(data: bytes, suffix: str) -> np.ndarray:
    """Decode an image file to (height, width, 3) RGB bytes."""
    from PIL import Image

    with decoding(), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        check_size((image.height, image.width), "The picture")
        return np.asarray(image.convert("RGB"))


def picture_shape(file: IO[bytes]) -> tuple[int, int]:
    """Read the (height, width) of an image without decoding it."""
    from PIL import Image

    with Image.open(file, formats=_FORMATS) as image:
        check_size((image.height, image.width), "The picture")
        return image.height, image.width


def array_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Read the shape, Fortran order and type of a `.npy` file, leaving it at its first value."""
    reader = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = reader(file)
    if dtype.kind not in "buif":
        raise InputError(
            f"The file holds {dtype} values. Save an array of numbers; pickled objects are never loaded."
        )
    return shape, fortran_order, dtype


def to_grey(image: np.ndarray) -> np.ndarray:
    """Reduce a grey image that was stored with several channels to one. Colour is refused."""
    if image.ndim == 2:
        return image
    if image.shape[2] in (2, 4):
        image, alpha = image[..., :-1], image[..., -1]
        if alpha.min() != alpha.max():
            raise InputError("The file is partly transparent, like an overlay. Save the map itself, in grey.")
    if image.shape[2] == 1:
        return image[..., 0]
    from drivegaze.media.levels import green_and_spread

    green, spread = green_and_spread(image.ravel())  # green carries most of the luminance
    if spread > GREY_TOLERANCE * np.iinfo(image.dtype).max:
        raise InputError(NOT_GREY)
    return green.reshape(image.shape[:2])


def _read_array(file: IO[bytes]) -> np.ndarray:
    shape, fortran_order, dtype = array_header(file)
    if (count := np.prod(shape, dtype=object)) > MOST_PIXELS:
        raise InputError(f"The array has shape {shape}. A map has at most {MOST_PIXELS:,} pixels.")
    values = np.empty(count, dtype)
    if file.readinto(values.view(np.uint8)) != values.nbytes:  # type: ignore[attr-defined]
        raise EOFError("it ends before its last value")
    return as_map(values.reshape(shape, order="F" if fortran_order else "C"))


def _read_matlab(file: IO[bytes]) -> np.ndarray:
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] == 2:
        raise InputError("The file is in MATLAB's format 7.3. Save it with '-v7'.")
    matrices = [
        (name, shape, kind)
        for name, shape, kind in matlab.whosmat(file)
        if len(shape) == 2 and min(shape) > 1 and kind not in ("cell", "struct", "object", "char")
    ]
    if len(matrices) != 1:
        raise InputError(f"The file holds {len(matrices)} matrices. Save one map in it.")
    [(name, shape, _)] = matrices
    check_size(shape, "The map")
    matrix = matlab.loadmat(file, variable_names=[name])[name]
    return as_map(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def _decode_image(data: bytes) -> np.ndarray:
    if data.startswith(b"\x89PNG"):  # imagecodecs is faster here, and keeps all 16 bits of colour files
        from imagecodecs import png_decode

        check_size((int.from_bytes(data[20:24]), int.from_bytes(data[16:20])), "The map")
        return png_decode(data)
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        check_size((image.height, image.width), "The map")
        return np.asarray(image.convert("RGB") if image.mode in ("P", "CMYK", "YCbCr") else image)
