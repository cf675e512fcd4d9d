"""The optical flow and segmentation that DReyeVENet's authors keep in each run's folder."""

import io
import math
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.readers.finding import frames_in, numbered_files
from drivegaze.media.arrays import MOST_PIXELS
from drivegaze.media.frames import Frames, PathFrames, shifted
from drivegaze.media.images import array_header, decoding
from drivegaze.models.cards import Layer

FOLDERS: dict[Layer, str] = {"flow": "optical_flow", "segmentation": "semseg"}
CLASSES = 19


def run_layer(run: Path, name: Layer) -> Frames:
    if name == "flow":
        return shifted(frames_in(run / FOLDERS[name], pictures=True), -1)  # its files count from 1
    return PathFrames(numbered_files(run / FOLDERS[name], frozenset({".npz"})), _decode_scores)


def _decode_scores(data: bytes, suffix: str) -> np.ndarray:
    with decoding(), ZipFile(io.BytesIO(data)) as archive:
        file = archive.open(archive.namelist()[0])
        shape, *_ = array_header(file)
        if shape[:-2] not in ((1, CLASSES), (CLASSES,)) or math.prod(shape) > MOST_PIXELS:
            raise InputError(
                f"The array has the shape {shape}. Save (1, {CLASSES}, height, width) scores, "
                f"{MOST_PIXELS:,} at most."
            )
        file.seek(0)
        scores = np.lib.format.read_array(file).astype(np.float32)
    return scores.reshape(scores.shape[-3:]).transpose(1, 2, 0)
