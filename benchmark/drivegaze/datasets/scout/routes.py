"""The route maps of the annotations. They are not downloaded, so they need a checkout as --annotations."""

import json
from pathlib import Path

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets.scout.drives import Drives
from drivegaze.media.arrays import check_size
from drivegaze.media.images import decoding


def route_file(drives: Drives, video: str) -> Path:
    return drives.files.folder / drives.folder / "route_maps" / f"{video:0>2}.png"


def read_route(drives: Drives, video: str) -> tuple[np.ndarray, np.ndarray]:
    """A video's map in grey, and the (x, y) on it of each map-matched position."""
    from PIL import Image

    path, timeline = route_file(drives, video), drives.timelines[video]
    index = path.with_name("map_info.json")
    try:
        with decoding(), Image.open(path, formats=["PNG"]) as image:
            check_size((image.height, image.width), "The route map")
            streets = np.asarray(image.convert("L"))
        extent = json.loads(index.read_bytes())[str(int(video))]
        (west, east), (south, north) = extent["xlim"], extent["ylim"]
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} or its entry in {index.name} cannot be read ({error}). "
            "Restore both from the SCOUT repository."
        ) from error
    if timeline.gps is None or not (known := np.isfinite(timeline.gps[:, 2:]).all(axis=1)).any():
        raise InputError(f"Video {video} has no map-matched positions. Leave it out with --videos.")
    latitude, longitude = (
        np.interp(timeline.frames, timeline.frames[known], column) for column in timeline.gps[known, 2:].T
    )
    shares = np.column_stack([(longitude - west) / (east - west), (north - latitude) / (north - south)])
    return streets, shares * streets.shape[::-1]
