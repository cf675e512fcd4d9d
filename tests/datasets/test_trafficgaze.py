"""TrafficGaze's layout, on a generated download and on the real fixations, and the axis `typicality`."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat, savemat
from scipy.ndimage import gaussian_filter

import drivegaze

POINTS = [[100, 200], [100, 200], [1279, 0], [1280, 5], [-3, 50]]  # a repeat, a corner, and two outside


def plain_map(points):
    marked = np.zeros((720, 1280))
    for x, y in points:
        if 0 <= x < 1280 and 0 <= y < 720:
            marked[y, x] = 1
    return gaussian_filter(marked, 40)


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "download/TrafficGaze"
    (root / "fixdata").mkdir(parents=True)
    for name, video in (("train", 1), ("valid", 2), ("test", 14)):
        cells = np.empty((12, 1), object)
        for frame in range(1, 13):
            points = [*POINTS, [30 * frame, 600]] if frame != 9 else []
            cells[frame - 1, 0] = np.array([[video, frame, *point] for point in points], np.int16).reshape(
                -1, 4
            )
        savemat(root / f"fixdata/fixdata{video}.mat", {"fixdata": cells})
        (root / f"{name}.json").write_text("".join(f'"{video:02d}/{n:06d}.jpg"\n' for n in range(6, 11)))
    return root


@pytest.mark.parametrize("name", ["trafficgaze", "drfixd-rainy", "drfixd-night"])
def test_the_truth_is_scipys_blur_of_each_listed_frame(name, root):
    dataset = drivegaze.open_dataset(name, root=root.parent)
    assert dataset.frames[["video", "frame"]].to_numpy().tolist() == [["14", n] for n in range(6, 11)]
    maps, fixations, _ = dataset.read("14", np.array([7])).take(1)[0].truth()
    assert maps[0] == pytest.approx(plain_map([*POINTS, [210, 600]]), abs=1e-10)
    assert fixations[:, 1:].tolist() == [*POINTS[:3], [210, 600]]
    counts = drivegaze.evaluate("mean-map", dataset).record.counts
    assert counts == {"fixations outside the picture": 8, "frames with blank truth": 1}


def test_pictures_pair_with_the_fixations_by_number(root, cli):
    assert "needs the input video" in cli("run cdnn -d trafficgaze --root", root).err
    (root / "trafficframe/14").mkdir(parents=True)
    for frame in range(1, 13):
        Image.new("RGB", (16, 9), (20 * frame,) * 3).save(root / f"trafficframe/14/{frame:06d}.jpg")
    seen = {}

    def look(clip):
        seen[clip.frame] = [round(int(image[0, 0, 0]) / 20) for image in clip.video]
        return np.ones((9, 16))

    look.card = drivegaze.ModelCard(name="look", inputs=["video"], frames=3)
    drivegaze.evaluate(look, drivegaze.open_dataset("trafficgaze", root=root))
    assert seen[6] == [4, 5, 6]


@pytest.mark.parametrize(
    "written",
    [
        '["14/000006.jpg", "14/000007.jpg"]',
        '\ufeff"14/000007.jpg"\r\n\r\n"14\\\\000006.JPG"',
        "14/6.jpg\n14/7.jpg",
    ],
)
def test_a_list_may_be_saved_another_way(written, root):
    (root / "test.json").write_text(written, encoding="utf-8")
    assert drivegaze.open_dataset("trafficgaze", root=root).numbers("14").tolist() == [6, 7]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.json", b'"14/000006.jpg"\n"oops"', "test.json, line 2"),
        ("test.json", b'"14/000006.jpg"\n"14/000099.jpg"', "no truth for 1 frame"),
        ("test.json", b'"14/000006.jpg"\n"07/000006.jpg"', "fixdata7.mat"),
        ("fixdata/fixdata14.mat", b"MATLAB", "fixdata14.mat: The file cannot be read"),
    ],
)
def test_a_flawed_download_is_refused_with_its_place(name, content, message, root, cli):
    (root / name).write_bytes(content)
    refused = cli("run center -d trafficgaze --root", root)
    assert (refused.status, message in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "sizes", "videos"),
    [
        ("trafficgaze", [49_080, 6_655, 19_135], ["04", "07", "09", "14"]),
        ("drfixd-rainy", [52_291, 9_816, 19_154], ["04", "07", "09", "13"]),
    ],
)
def test_the_real_splits_and_scores(name, sizes, videos, shared):
    root = shared / "data" / name
    splits = [
        drivegaze.open_dataset(name, root=root, split=each, typicality=False)
        for each in ("train", "val", "test")
    ]
    assert [len(each.frames) for each in splits] == sizes
    assert splits[2].videos == videos
    video, frame = (
        json.loads((root / "test.json").read_text().splitlines()[3000]).removesuffix(".jpg").split("/")
    )
    points = loadmat(root / f"fixdata/fixdata{int(video)}.mat")["fixdata"][int(frame) - 1][0][:, -2:]
    [image] = splits[2].read(video, np.array([int(frame)])).take(1)[0].truth().maps
    assert np.abs(image - plain_map(points)).max() < 1e-9


def test_typicality_cuts_the_training_frames_into_thirds_by_the_mean_maps_kld():
    training, test = (
        drivegaze.open_dataset("demo", split=each, typicality=True) for each in ("train", "test")
    )
    assert training.frames["typicality"].value_counts().tolist() == pytest.approx([2560 / 3] * 3, abs=1)
    cuts = drivegaze.evaluate("mean-map", training).scores["kld"].quantile([1 / 3, 2 / 3])
    scores = drivegaze.evaluate("mean-map", test).scores
    expected = np.array(["typical", "middling", "atypical"])[cuts.searchsorted(scores["kld"])]
    assert scores["typicality"].tolist() == expected.tolist()
    assert "typicality" not in drivegaze.open_dataset("demo").axes


def test_typicality_needs_a_training_split(root, cli):
    (root / "train.json").unlink()
    assert cli("run center -d trafficgaze --json --root", root).json[0]["strata"] == {}
    assert "no training split" in cli("run center -d trafficgaze -D typicality=true --root", root).err
