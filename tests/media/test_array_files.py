from pathlib import Path

import numpy as np
import pytest
import tifffile
from own_files import blob, refused, save, save_maps

from drivegaze import InputError
from drivegaze.media.images import decode_map

FRAMES = range(5, 17)  # past ten, where the order of names and of numbers differ
MAPS = np.stack([blob(frame) for frame in FRAMES])
SCORE = "score pred --truth truth --json"
PER_VIDEO = {
    "a list": lambda path: np.savez(path, *MAPS),
    "a list with frames": lambda path: np.savez(path, *MAPS[::-1], frames=FRAMES[::-1]),
    "frames": lambda path: np.savez(path, maps=MAPS[::-1], frames=FRAMES[::-1]),
    "ids": lambda path: np.savez(path, pred=MAPS, ids=[f"{frame:06d}.jpg" for frame in FRAMES]),
    "settings": lambda path: np.savez(path, maps=MAPS, fps=25, model="net", boxes=np.ones((12, 4)), more={}),
    "prefixed": lambda path: np.savez(path, **{f"sal_{frame}": blob(frame) for frame in FRAMES}),
}
IN_ONE_FILE = {
    "videos and frames": {"videos": np.repeat(["a", "b"], 12), "frames": [*FRAMES] * 2},
    "ids": {"names": [f"{video}/{frame}.png" for video in "ab" for frame in FRAMES]},
}


@pytest.fixture(autouse=True)
def truth(cli):
    save_maps("truth/{video}/{frame}.png", frames=FRAMES)
    Path("pred").mkdir()


def assert_matches(outcome):
    [result] = outcome.json
    assert (result["frames"], result["overall"]["cc"]) == (24, pytest.approx(1))


@pytest.mark.parametrize("form", PER_VIDEO)
def test_the_forms_of_savez_for_a_video(cli, form):
    for video in "ab":
        PER_VIDEO[form](f"pred/{video}")
    assert_matches(cli(SCORE))


@pytest.mark.parametrize("form", IN_ONE_FILE)
def test_the_forms_of_savez_for_a_split(cli, form):
    np.savez("pred/all", maps=np.concatenate([MAPS, MAPS]), **IN_ONE_FILE[form])
    assert_matches(cli(SCORE))


@pytest.mark.parametrize("pattern", ["pred/{}/{}.npz", "pred/{}_{}.npz"])
def test_a_frames_file_may_hold_more_than_its_map(cli, pattern):
    for video in "ab":
        for frame in FRAMES:
            save(pattern.format(video, frame), {"map": blob(frame), "frame": frame, "gaze": np.ones((9, 2))})
    assert_matches(cli(SCORE))


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"pred": MAPS, "gt": MAPS}, "could be in pred, gt"),
        ({"maps": MAPS, "frames": [5, 6]}, "12 maps but 2 values in frames"),
        ({"maps": MAPS, "frames": [5] * 12}, "two maps for frame 5"),
        ({"maps": MAPS, "frames": np.arange(12) / 25}, "not whole numbers"),
        ({"arr_0": MAPS, "arr_1": FRAMES}, "Call it frames"),
        ({"frames": FRAMES, "fps": 25}, "None of its arrays"),
    ],
)
def test_doubtful_arrays_are_refused_with_their_cause(cli, arrays, words):
    for video in "ab":
        np.savez(f"pred/{video}", **arrays)
    refused(cli(SCORE), "pred/a.npz", words)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "byteorder": ">"}, {"bigtiff": True}])
@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "i2", "u4", "i8"])
def test_tiff_files_keep_their_values(kind, options):
    image = (blob(0) * 3.25).astype(kind)
    tifffile.imwrite("0.tif", image, **options)
    assert (decode_map(Path("0.tif").read_bytes(), ".tif") == image).all()


def test_a_tiff_file_of_floats_may_be_grey_in_three_channels():
    tifffile.imwrite("0.tif", np.dstack([blob(0) / 255] * 3), photometric="rgb")
    assert (decode_map(Path("0.tif").read_bytes(), ".tif") == blob(0) / 255).all()


def test_a_tiff_file_of_many_maps_is_not_read_as_its_first():
    tifffile.imwrite("a.tif", MAPS)
    with pytest.raises(InputError, match="12 pages"):
        decode_map(Path("a.tif").read_bytes(), ".tif")
