"""Converting MAAD's pickle, once and on request, to a table that holds no code."""

import pickle
import re
from pathlib import Path
from typing import Any

import pandas as pd

from drivegaze.common.errors import InputError
from drivegaze.common.files import replacing
from drivegaze.digests import digest_file

CONVERTED = "maad_gaze.v1.parquet"
PICKLE = "all_videos_subjects_tasks_gaze_data*.pkl"
_COLUMNS = {"frame_gar": "frame", "X": "x", "Y": "y", "event_type": "event"}
# All that dictionaries of DataFrames need, by module. The patterns allow for the moves between versions.
_ALLOWED = {
    r"builtins|__builtin__": "slice range list dict set tuple object bytearray",
    r"collections": "OrderedDict defaultdict",
    r"copy_?reg": "_reconstructor",
    r"functools": "partial",
    r"_codecs": "encode",
    r"numpy(\._?core\.(multiarray|numeric))?": "ndarray dtype _reconstruct _frombuffer scalar",
    r"pandas(\.(core|_libs|arrays)[.\w]*)?": (
        "DataFrame BlockManager _unpickle_block new_block Index RangeIndex _new_Index "
        "StringDtype StringArray ArrowStringArray __pyx_unpickle_NDArrayBacked"
    ),
    r"pyarrow\.lib": "_restore_array chunked_array py_buffer type_for_alias",
}


class _TablesOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "pandas.core.indexes.numeric":  # pandas 2 merged these classes into one
            return pd.Index
        if not any(re.fullmatch(home, module) and name in names.split() for home, names in _ALLOWED.items()):
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which a table of gaze does not need")
        return super().find_class(module, name)


def convert_maad(source: str | Path, output: str | Path | None = None) -> Path:
    """Convert MAAD's pickle, or the one in the folder `source`, and return the path of the new file.

    Only the classes that make up DataFrames are loaded. That narrows what a hostile pickle could do, but
    is no guarantee: convert only the authors' file. `output` is a folder, by default the pickle's.
    """
    source = Path(source).expanduser()
    found = [source] if source.is_file() else [*source.glob(PICKLE), *source.glob(f"*/{PICKLE}")]
    if len(found) != 1:
        raise InputError(f"{source} does not hold exactly one {PICKLE}. Give the path of MAAD's pickle.")
    try:
        with found[0].open("rb") as file:
            runs, _ = _TablesOnly(file, encoding="latin1").load()
        table = pd.concat(
            _samples(samples).assign(run=int(run), subject=int(subject), task=str(task))
            for run, subjects in runs.items()
            for subject, tasks in subjects.items()
            for task, samples in tasks.items()
        )
    except Exception as error:
        raise InputError(
            f"{found[0]} cannot be read as MAAD's gaze ({error}). Download it again from the authors."
        ) from error
    path = Path(output or found[0].parent).expanduser() / CONVERTED
    with replacing(path) as scratch:
        table.to_parquet(scratch, index=False)
        if path.exists() and digest_file(path) != digest_file(scratch):
            raise InputError(
                f"{path} exists, with other content. Delete it, or name another folder with --output."
            )
    return path


def read_samples(path: Path, task: str) -> pd.DataFrame:
    """The run, subject, frame, x, y and event of every sample recorded under one viewing task."""
    try:
        columns = ["run", "subject", *_COLUMNS.values()]
        return pd.read_parquet(path, columns=columns, filters=[("task", "==", task)])
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Run drivegaze convert-maad again.") from error


def _samples(table: pd.DataFrame) -> pd.DataFrame:
    kept = table[list(_COLUMNS)].rename(columns=_COLUMNS).dropna(subset="frame")
    return kept.astype({"frame": "int32", "x": "float32", "y": "float32", "event": str})
