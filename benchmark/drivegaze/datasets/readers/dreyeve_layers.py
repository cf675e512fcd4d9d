"""The optical flow and segmentation that DReyeVENet's authors keep in each run's folder."""

import io
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from drivegaze.cards import Layer
from drivegaze.datasets.readers.finding import frames_in, numbered_files
from drivegaze.errors import InputError
from drivegaze.media.frames import Frames, PathFrames, shifted
from drivegaze.media.images import decoding

FOLDERS: dict[Layer, str] = {"flow": "optical_flow", "segmentation": "semseg"}
CLASSES = 19


def run_layer(run: Path, name: Layer) -> Frames:
    if name == "flow":
        return shifted(frames_in(run / FOLDERS[name], pictures=True), -1)  # its files count from 1
    return PathFrames(numbered_files(run / FOLDERS[name], frozenset({".npz"})), _decode_scores)


def _decode_scores(data: bytes, suffix: str) -> np.ndarray:
    with decoding(), ZipFile(io.BytesIO(data)) as archive:
        scores = np.lib.format.read_array(archive.open(archive.namelist()[0])).astype(np.float32)
    if scores.shape[:-2] not in ((1, CLASSES), (CLASSES,)):
        raise InputError(
            f"The array has the shape {scores.shape}. Save (1, {CLASSES}, height, width) scores."
        )
    return scores.reshape(scores.shape[-3:]).transpose(1, 2, 0)
