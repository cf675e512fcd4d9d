"""Decoding one map or one picture."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.lib import format as npy

from drivegaze.common.errors import InputError, listing
from drivegaze.media.arrays import MOST_PIXELS, as_map, check_size
from drivegaze.media.entries import BOUNDED_PACKINGS
from drivegaze.media.orientation import ORIENTATION_TAG, PNG, UPRIGHT, image_orientation, swaps_sides, upright

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"})
MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".npz", ".mat"}
GREY_TOLERANCE = 6 / 255  # lossy codecs leave the channels of a grey picture a few levels apart
NOT_GREY = (
    "The file is a colour picture, such as a camera's frame, a heat map or an overlay. "
    "Give the map itself, in grey."
)
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

ArrayHeader = tuple[tuple[int, ...], bool, np.dtype]  # shape, Fortran order, type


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
            return _read_npz(io.BytesIO(data))
        if suffix == ".npy":
            return _read_array(io.BytesIO(data))
        if suffix == ".mat":
            return _read_matlab(io.BytesIO(data))
        return as_map(upright(to_grey(_decode_image(data)), image_orientation(io.BytesIO(data))))


def decode_picture(data: bytes, suffix: str) -> np.ndarray:
    """Decode an image file to (height, width, 3) RGB bytes."""
    from PIL import Image

    with decoding(), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        check_size((image.height, image.width), "The picture")
        return upright(np.asarray(image.convert("RGB")), image_orientation(io.BytesIO(data)))


def picture_shape(file: IO[bytes]) -> tuple[int, int]:
    """Read the (height, width) of an upright image without decoding it."""
    from PIL import Image

    with Image.open(file, formats=_FORMATS) as image:
        check_size((image.height, image.width), "The picture")
    file.seek(0)
    return image.size if swaps_sides(image_orientation(file)) else image.size[::-1]


def any_array_header(file: IO[bytes]) -> ArrayHeader:
    """Read the header of a `.npy` file, leaving it at its first value."""
    reader = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    return reader(file)


def array_header(file: IO[bytes]) -> ArrayHeader:
    """Read the header of a `.npy` file that must hold numbers."""
    shape, fortran_order, dtype = any_array_header(file)
    if dtype.kind not in "buif":
        raise InputError(
            f"The file holds {dtype} values. Save an array of numbers; pickled objects are never loaded."
        )
    return shape, fortran_order, dtype


def map_arrays(headers: Mapping[str, ArrayHeader]) -> list[str]:
    """Pick the arrays of a `.npz` file that hold maps, and not frame numbers, points or settings."""
    sides = {name: sorted(header[0])[-2:] for name, header in headers.items() if header[2].kind in "buif"}
    for least in (5, 2):  # rows of points or boxes have up to four columns
        if found := [name for name, two in sides.items() if len(two) == 2 and two[0] >= least]:
            return found
    if len(headers) != 1:
        raise InputError(f"None of its arrays ({listing(list(headers), 8)}) is a map. Save (height, width).")
    return list(headers)


def matlab_variables(file: IO[bytes]) -> list[tuple[str, tuple[int, ...], str]]:
    """List the name, shape and class of each variable in a `.mat` file."""
    from scipy.io import matlab

    if matlab.matfile_version(file)[0] == 2:
        raise InputError("The file is in MATLAB's format 7.3. Save it with '-v7'.")
    return matlab.whosmat(file)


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
    if image.dtype not in (np.uint8, np.uint16):  # which no lossy codec writes
        if not np.array_equal(image.min(axis=2), image.max(axis=2), equal_nan=True):
            raise InputError(NOT_GREY)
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


def _read_npz(file: IO[bytes]) -> np.ndarray:
    with zipfile.ZipFile(file) as archive:
        if any(member.compress_type not in BOUNDED_PACKINGS for member in archive.infolist()):
            raise InputError("The file is not compressed with Deflate. Save it with numpy.savez_compressed.")
        names = map_arrays({name: any_array_header(archive.open(name)) for name in archive.namelist()})
        if len(names) > 1:
            shown = listing([name.removesuffix(".npy") for name in names], 8)
            raise InputError(f"The map could be in {shown}. Keep one of these arrays.")
        return _read_array(archive.open(names[0]))


def _read_matlab(file: IO[bytes]) -> np.ndarray:
    from scipy.io import matlab

    variables = matlab_variables(file)
    matrices = [
        (name, shape, kind)
        for name, shape, kind in variables
        if len(shape) == 2 and min(shape) > 1 and kind not in ("cell", "struct", "object", "char")
    ]
    if len(matrices) != 1:
        held = [f"{name} ({'x'.join(map(str, shape))} {kind})" for name, shape, kind in variables]
        raise InputError(f"The file holds {listing(held, 8) or 'nothing'}. Save one map in it, as a matrix.")
    [(name, shape, _)] = matrices
    check_size(shape, "The map")
    matrix = matlab.loadmat(file, variable_names=[name])[name]
    return as_map(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def _decode_image(data: bytes) -> np.ndarray:
    if data.startswith(PNG):  # imagecodecs is faster here, and keeps all 16 bits of colour files
        from imagecodecs import png_decode

        check_size((int.from_bytes(data[20:24]), int.from_bytes(data[16:20])), "The map")
        return png_decode(data)
    if data.startswith(_TIFF) and (deep := _decode_deep_tiff(data)) is not None:
        return deep
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        check_size((image.height, image.width), "The map")
        return np.asarray(image.convert("RGB") if image.mode in ("P", "CMYK", "YCbCr") else image)


def _decode_deep_tiff(data: bytes) -> np.ndarray | None:
    """Decode a TIFF file of floats or of signed or wide integers, most of which Pillow cannot read."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        if len(tiff.pages) > 1 and tiff.pages[1].shape == page.shape:  # a smaller one is a thumbnail
            raise InputError(
                f"The file has {len(tiff.pages):,} pages. Save a file per frame, or a .npy array."
            )
        if page.dtype is None or page.dtype.name in ("bool", "uint8", "uint16"):
            return None
        check_size((page.imagelength, page.imagewidth), "The map")
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise InputError(f"The file has the shape {page.shape}. Save one map in it.")
        image = np.moveaxis(page.asarray(), 0, 2) if page.axes == "SYX" else page.asarray()
        return upright(image, page.tags.valueof(ORIENTATION_TAG, UPRIGHT))
