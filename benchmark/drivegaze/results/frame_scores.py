"""Per-frame scores, in a Parquet file beside their record."""

from pathlib import Path

import pandas as pd

from drivegaze.common.files import DAMAGED

FORMAT = 1


def write_scores(path: Path, scores: pd.DataFrame, checksum: str) -> None:
    scores.attrs = {"format": FORMAT, "checksum": checksum}
    # Scores seldom repeat, so looking for repeats, or compressing them, only costs time.
    labels = [name for name, dtype in scores.dtypes.items() if dtype.kind != "f"]
    scores.to_parquet(
        path,
        index=False,
        use_dictionary=labels,
        write_statistics=False,
        compression=None,
        write_page_checksum=True,
    )


def read_scores(path: Path, checksum: str, columns: list[str] | None = None) -> pd.DataFrame | None:
    """None if the file is absent, or belongs to other numbers, as after pulling a replaced record."""
    try:
        scores = pd.read_parquet(path, columns=columns, page_checksum_verification=True)
    except (*DAMAGED, KeyError, NotImplementedError):
        return None
    return scores if scores.attrs == {"format": FORMAT, "checksum": checksum} else None
