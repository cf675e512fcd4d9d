"""Whole commands, start-up included, beside a plain loop where there is one."""

import json
import time

import numpy as np
import pytest
from metrics.maps.scenes import blobs, eight_bit
from PIL import Image
from results.simulation import World
from speed import plain
from speed.commands import best, timed

import drivegaze
from drivegaze.results.store import Store

# Its maps are made beforehand, so that the model's own time is next to nothing.
MOVING = """\
import numpy as np
y, x = np.mgrid[:108, :192]
def blob(column, row):
    return np.exp(-((x - column) / 24) ** 2 / 2 - ((y - row) / 13.5) ** 2 / 2)
MAPS = [blob(95.5 + 20 * np.sin(i), 53.5 + 8 * np.cos(i)) for i in range(101)]
def predict(clip):
    return MAPS[clip.frame % 101]
"""


def stopwatch(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


@pytest.fixture(scope="module")
def plain_gaze(annotations):
    timed("run", "center", "--dataset", "dreyeve-gaze", "--annotations", annotations, "--every", 999)
    return stopwatch(plain.dreyeve_gaze, drivegaze.open_dataset("dreyeve-gaze", annotations=annotations))


@pytest.mark.parametrize(("model", "target"), [("center", 20), ("moving", 5)])
def test_all_of_dreyeve_gaze(benchmark, annotations, plain_gaze, tmp_path, model, target):
    (tmp_path / "moving.py").write_text(MOVING)
    name = f"{tmp_path}/moving.py:predict" if model == "moving" else model
    run = best(benchmark, 2, "run", name, "--dataset", "dreyeve-gaze", "--annotations", annotations, "--json")
    expected, seconds = plain_gaze
    benchmark.extra_info.update(plain_seconds=seconds, speed_up=seconds / run.seconds)
    if model == "center":
        assert {key: json.loads(run.out)[0]["overall"][key] for key in expected} == pytest.approx(
            expected, abs=1e-6
        )
    assert seconds / run.seconds >= target
    assert run.megabytes < 1000


@pytest.mark.parametrize("frames", [20, 2000])
def test_score_from_720p_png_files(benchmark, tmp_path, frames):
    random = np.random.default_rng(5)
    for side, sigma in (("truth", 0.03), ("maps", 0.07)):
        for frame in range(frames):
            path = tmp_path / side / str(frame // 200) / f"{frame}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            if frame < 20:
                Image.fromarray(eight_bit(blobs(random, (720, 1280), sigma))).save(path)
            else:
                path.write_bytes((tmp_path / side / "0" / f"{frame % 20}.png").read_bytes())
    expected, seconds = stopwatch(plain.png_folders, tmp_path / "maps", tmp_path / "truth")
    run = best(benchmark, 3, "score", tmp_path / "maps", "--truth", tmp_path / "truth", "--json")
    benchmark.extra_info.update(plain_seconds=seconds, speed_up=seconds / run.seconds)
    assert {key: json.loads(run.out)[0]["overall"][key] for key in expected} == pytest.approx(
        expected, abs=1e-9
    )


def test_the_first_demo_with_nothing_compiled_or_indexed(benchmark, tmp_path):
    assert (
        best(
            benchmark, 1, "demo", DRIVEGAZE_CACHE=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "kernels")
        ).seconds
        < 30
    )


def test_a_later_demo(benchmark):
    assert best(benchmark, 4, "demo").seconds < 5


@pytest.mark.parametrize("verb", ["--help", "list"])
def test_start_up(benchmark, verb):
    assert "demo" in best(benchmark, 5, verb).out


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """200 results with 14 metrics on 294 videos."""
    folder, world = tmp_path_factory.mktemp("results"), World(np.random.default_rng(0), 294)
    keys = list(drivegaze.evaluate("center", "demo").overall)
    for number in range(200):
        scores = dict.fromkeys(keys, 1 + number / 500 + world.noise(0.05))
        Store(folder).add(
            [world.dataset.result("mean-map" if number == 100 else f"model-{number}", **scores)], [None]
        )
    return folder


def test_a_leaderboard_of_200_results(benchmark, crowded):
    assert best(benchmark, 1, "leaderboard", "--results", crowded).seconds < 10


def test_compare_among_200_results(benchmark, crowded):
    assert best(benchmark, 3, "compare", "model-199@1", "model-0@1", "--results", crowded).seconds < 2
