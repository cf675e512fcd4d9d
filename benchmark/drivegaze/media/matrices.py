"""Reading a table from a MATLAB or NumPy file: one matrix, or a cell array with a matrix per frame."""

import io
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.limits import MOST_CELLS
from drivegaze.media.entries import FileEntry
from drivegaze.media.images import array_header, decoding, matlab_variables

MATRIX_SUFFIXES = frozenset({".mat", ".npy"})
_TOO_LARGE = f"The table is over the limit of {MOST_CELLS:,} cells. Save a file per video."


def holds_cells(entry: FileEntry) -> bool:
    """Whether a file is MATLAB's, with a cell array and no matrix that could be a map."""
    try:
        with decoding():
            variables = matlab_variables(io.BytesIO(entry.read())) if entry.suffix == ".mat" else []
    except InputError:  # reading it as a map will say why
        return False
    return {kind for _, shape, kind in variables if kind == "cell" or min(shape) > 1} == {"cell"}


def read_matrices(entry: FileEntry, header: Sequence[str], position: str = "") -> pd.DataFrame:
    """Read the rows as `read_table` would, numbered from 1 through all the cells.

    If `position` is given, a column of that name holds each row's cell, from 0. An empty cell then has one
    empty row.
    """
    with decoding():
        stored = _load(io.BytesIO(entry.read()), entry.suffix)
        in_cells = stored.dtype == object
        if in_cells and stored.size != max(stored.shape):
            raise InputError(f"Its cell array has the shape {stored.shape}. Save one cell per frame.")
        blank = np.full((int(in_cells and bool(position)), len(header)), np.nan)
        matrices = [each if each.size else blank for each in (stored.ravel() if in_cells else [stored])]
        for matrix in matrices:
            if matrix.dtype.kind not in "buif" or matrix.shape[1:] != (len(header),):
                raise InputError(
                    f"It has an array of shape {matrix.shape} ({matrix.dtype}), not rows of "
                    f"{counted(len(header), 'number')} for {listing(header)}. Name each of its columns."
                )
    lengths = [len(matrix) for matrix in matrices]
    if sum(lengths) * len(header) > MOST_CELLS:
        raise InputError(_TOO_LARGE)
    columns = dict(zip(header, np.concatenate([blank[:0], *matrices], dtype=float).T, strict=True))
    if in_cells and position:
        columns[position] = np.repeat(np.arange(len(lengths), dtype=float), lengths)
    texts = {
        name: [repr(x).removesuffix(".0") for x in own.tolist()] for name, own in columns.items() if name
    }
    return pd.DataFrame(texts, range(1, sum(lengths) + 1), dtype=object)


def _load(file: io.BytesIO, suffix: str) -> np.ndarray:
    if suffix == ".npy":
        if math.prod(array_header(file)[0]) > MOST_CELLS:
            raise InputError(_TOO_LARGE)
        file.seek(0)
        return np.atleast_2d(np.lib.format.read_array(file))
    from scipy.io import loadmat

    variables = matlab_variables(file)
    found = [each for each in variables if each[2] == "cell"] or [
        (name, shape, kind) for name, shape, kind in variables if kind != "char" and shape != (1, 1)
    ]
    if len(found) != 1:
        raise InputError(
            f"The file holds {counted(len(found), 'table')}. Save one matrix or cell array in it."
        )
    [(name, shape, _)] = found
    if math.prod(shape) > MOST_CELLS:
        raise InputError(_TOO_LARGE)
    return loadmat(file, variable_names=[name])[name]
