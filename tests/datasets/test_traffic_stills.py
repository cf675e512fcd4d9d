"""The traffic stills: a generated copy of the repository, served on loopback, and the real files."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat, savemat
from scipy.ndimage import gaussian_filter

import drivegaze
from drivegaze.datasets.readers import traffic_stills
from drivegaze.digests import digest_file


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Still n is grey level n. Its drivers look at column n // 2, and its free viewers at row 3."""
    data = tmp_path_factory.mktemp("stills") / "data"
    for folder in (
        "traffic_images",
        "eye_tracking_data/top-down attention",
        "eye_tracking_data/bottom-up attention",
    ):
        (data / folder).mkdir(parents=True)
    for number in range(1, 101):
        shape = (48, 64) if number <= 40 else (56, 70)
        Image.new("RGB", shape[::-1], (number,) * 3).save(data / f"traffic_images/{number}.bmp")
        for kind, place in (("top-down", np.s_[20:23, number // 2]), ("bottom-up", np.s_[3, 10:13])):
            marked = np.zeros(shape, np.uint8)
            marked[place] = 1
            savemat(data / f"eye_tracking_data/{kind} attention/{number}.mat", {"fixationPts": marked})
    return data.parent


@pytest.fixture
def served(checkout, serve, monkeypatch, tmp_path):
    data, listed = checkout / "data", tmp_path / "checksums.txt"
    files = (path for path in data.rglob("*") if path.is_file())
    listed.write_text("".join(f"{digest_file(path)}  {path.relative_to(data)}\n" for path in files))
    monkeypatch.setattr(traffic_stills, "STILLS", replace(traffic_stills.STILLS, checksum_file=listed))
    return serve(data)


def test_the_splits_follow_the_numbers(checkout):
    train, val, test = (
        drivegaze.open_dataset("traffic-stills", root=checkout / "data", split=split).videos
        for split in ("train", "val", "test")
    )
    assert (len(train), val, test) == (
        65,
        [str(n) for n in range(5, 100, 10)],
        [str(n) for n in range(4, 101, 4)],
    )


def test_the_free_viewers_are_another_benchmark(checkout, cli):
    drivers, free = (
        cli(f"run center -d traffic-stills --json {truth} --root", checkout).json[0]
        for truth in ("", "-D truth=free-viewers")
    )
    assert "truth:drivers" in drivers["signature"]
    assert "truth:free-viewers" in free["signature"]
    assert free["overall"]["nss"] < 0 < drivers["overall"]["nss"]
    assert list(drivers["strata"]) == ["typicality"]


def test_files_download_once_and_pictures_only_when_a_model_looks(served, checkout, cli, tmp_path):
    first = cli("run mean-map human -d traffic-stills --json")
    assert "academic use" in first.err
    assert len(served) == 90
    assert all("top-down%20attention" in path for path in served)
    (tmp_path / "my.py").write_text(
        "def predict(clip):\n    assert clip.image.max() == int(clip.video_id)\n    return clip.image[..., 0]"
    )
    assert cli("run my.py:predict -d traffic-stills").status == 0
    assert sorted(served[90:]) == sorted(f"/traffic_images/{n}.bmp" for n in range(4, 101, 4))
    next((tmp_path / "cache").rglob("4.mat")).write_bytes(b"damaged")
    assert cli("run mean-map human -d traffic-stills --json").json == first.json
    assert cli("run mean-map human -d traffic-stills --json --root", checkout).json == first.json
    assert len(served) == 116


def test_a_file_that_is_not_the_pinned_one_is_refused(checkout, serve, cli):
    serve(checkout / "data")
    refused = cli("run center -d traffic-stills")
    assert "checksum is wrong" in refused.err
    assert "--root" in refused.err


def test_prediction_files_go_by_the_stills_numbers(checkout, cli, tmp_path):
    (tmp_path / "maps").mkdir()
    for number in range(4, 101, 4):
        marked = loadmat(checkout / f"data/eye_tracking_data/top-down attention/{number}.mat")["fixationPts"]
        np.save(tmp_path / f"maps/{number}.npy", gaussian_filter(marked.astype(float), 25))
    overall = cli("score maps -d traffic-stills --json --root", checkout).json[0]["overall"]
    assert (overall["kld"], overall["cc"]) == pytest.approx((0, 1), abs=1e-6)


def test_a_missing_still_is_named(checkout, cli, tmp_path):
    shutil.copytree(checkout, tmp_path / "copy")
    (tmp_path / "copy/data/eye_tracking_data/top-down attention/8.mat").unlink()
    assert "8.mat" in cli("run center -d traffic-stills --root copy").err
    assert cli("run center -d traffic-stills --root copy --videos 4,12 --json").json[0]["partial"]


def test_the_real_files_have_the_pinned_hashes_and_scipys_blur(shared):
    data = shared / "data/traffic-fixations/data"
    files = [path for path in data.rglob("*") if path.suffix in (".bmp", ".mat")]
    assert len(files) == 156
    assert all(
        traffic_stills.STILLS.checksums[path.relative_to(data).as_posix()] == digest_file(path)
        for path in files
    )
    dataset = drivegaze.open_dataset(
        "traffic-stills", root=data, split="train", partial=True, typicality=False
    )
    marked = loadmat(data / "eye_tracking_data/top-down attention/1.mat")["fixationPts"]
    [image] = dataset.read("1").take(1)[0].truth().maps
    assert np.abs(image - gaussian_filter(marked.astype(float), 25)).max() < 1e-6 * image.max()  # float32
