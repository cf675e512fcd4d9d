"""Scoring real gaze: the traffic stills from Python, and TrafficGaze's fixations as 1080p video."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from metrics.maps.scenes import eight_bit
from PIL import Image
from speed import plain
from speed.commands import in_turns
from speed.inputs import FULL_HD, HD, write_files, write_videos

import drivegaze
from drivegaze.datasets.fixations import FixationTruth

STILLS = 8  # evenly spread, so of both sizes
NOISE = 0.05  # of a prediction's peak
VIDEOS, LENGTH = 4, 250
LAG = 12  # frames by which a prediction follows the gaze


def true_maps(source, frames):
    return (piece.load() for frame in frames for piece in source.pieces(np.array([frame])))


def resized(image, shape):
    return np.asarray(Image.fromarray(image / image.max()).resize(shape[::-1], Image.BILINEAR))


def noisy(image, random):
    return (image / image.max() + NOISE * random.random(image.shape)).astype(np.float32)


@pytest.fixture(scope="module")
def stills(shared):
    """The free viewers' map, the drivers' map and the drivers' fixations of some stills."""
    root = shared / "data/traffic-fixations"
    groups = [
        drivegaze.open_dataset("traffic-stills", split="train", root=root, truth=truth)
        for truth in ("free-viewers", "drivers")
    ]
    videos = sorted(set(groups[0].videos) & set(groups[1].videos), key=int)
    chosen = [videos[i] for i in np.linspace(0, len(videos) - 1, STILLS, dtype=int)]
    pairs = ([next(true_maps(group.truth(video), [0])) for group in groups] for video in chosen)
    return [(free.maps[0], drivers.maps[0], drivers.fixations[:, 1:].astype(int)) for free, drivers in pairs]


@pytest.fixture(scope="module")
def drive(shared):
    """Consecutive frames of one drive, and their truth at any size."""
    dataset = drivegaze.open_dataset("trafficgaze", root=shared / "data/trafficgaze")
    video = dataset.videos[0]
    source, frames = dataset.truth(video), dataset.numbers(video)[LAG : LAG + LENGTH]

    def maps(shape, lag=0):
        scale = shape[0] / HD[0]
        blur = replace(source.blur, shape=shape, sigma=source.blur.sigma * scale)
        scaled = FixationTruth(source.frames, source.cells * scale, blur)
        return (truth.maps[0] for truth in true_maps(scaled, frames - lag))

    return maps


@pytest.mark.table
@pytest.mark.parametrize(("kind", "target"), [("8-bit", 100), ("float32", 30)])
def test_the_stills_beside_pysaliency(benchmark, figures, pysaliency, stills, kind, target):
    calls, ours, theirs = [], [], []
    for *maps, fixations in stills:
        prediction, truth = map(eight_bit if kind == "8-bit" else np.asarray, maps)
        seconds, expected = pysaliency("arrays", prediction=prediction, truth=truth, fixations=fixations)
        calls.append(
            partial(drivegaze.score_map, prediction, truth, fixations=fixations, metrics=list(expected))
        )
        assert calls[-1]() == pytest.approx(expected, abs=1e-9)
        ours += in_turns(calls[-1:], turns=30)
        theirs.append(seconds)
    benchmark(calls[0])
    figures.speed_up(
        f"`score_map` on the traffic stills, {kind}", np.mean(ours), "pysaliency", np.mean(theirs), target
    )


@pytest.mark.table
def test_noisy_float_maps_with_auc_density(benchmark, figures, drive):
    random, times = np.random.default_rng(0), []
    for frame, (earlier, truth) in enumerate(zip(drive(HD, LAG), drive(HD), strict=True)):
        if frame % 50 == 0:
            prediction = noisy(earlier, random)
            expected = plain.five_metrics(prediction, truth)
            score = partial(drivegaze.score_map, prediction, truth, metrics=list(expected))
            assert score() == pytest.approx(expected, abs=1e-5)
            times.append(in_turns([score] * 5 + [partial(plain.five_metrics, prediction, truth)], turns=7))
    benchmark(score)
    ours, theirs = np.min(times, axis=1).mean(), np.mean(times, axis=0)[-1]
    figures.speed_up("`score_map` with `auc_density`, noisy float32 at 720p", ours, "plain NumPy", theirs, 20)


def wall_and_cpu(function):
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall, time.process_time() - cpu


@pytest.mark.table
def test_small_float_maps_against_1080p_video(benchmark, figures, drive, tmp_path):
    random = np.random.default_rng(0)
    predictions = [noisy(resized(each, (224, 224)), random) for each in drive(HD, LAG)]
    maps = write_files(tmp_path / "maps", predictions, ".npy", VIDEOS, LENGTH)
    video = write_videos(tmp_path / "truth", list(map(eight_bit, drive(FULL_HD))), VIDEOS, LENGTH, "medium")

    def score(**subset):
        dataset = drivegaze.open_dataset("folder", root=tmp_path / "truth")
        return drivegaze.evaluate(tmp_path / "maps", dataset.subset(**subset) if subset else dataset)

    expected = plain.mean_scores(plain.files(maps[:10]), plain.video(video))
    assert {key: score(limit=10).overall[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    assert benchmark.pedantic(score).summary()["frames"] == VIDEOS * LENGTH
    ways = [score, *(partial(plain.decode_videos, [video] * VIDEOS, way) for way in (False, True))]
    least = np.min([list(map(wall_and_cpu, ways)) for _ in range(3)], axis=0) / (VIDEOS * LENGTH)
    work = "`score`, noisy 224x224 float maps against 1080p H.264, a frame"
    for name, ours, theirs in zip((work, f"{work}, CPU time"), least[0], least[1:].min(axis=0), strict=True):
        figures.cost(name, ours, "only decoding", theirs, at_most=3)
