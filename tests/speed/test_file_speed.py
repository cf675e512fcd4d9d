"""`score` as a whole command. The slow ways are timed on the distinct frames, and scaled to all of them."""

import json
from functools import cache

import numpy as np
import pytest
from metrics.maps.scenes import fixations_from
from speed import plain
from speed.commands import best, stopwatch, timed
from speed.inputs import DISTINCT, FULL_HD, HD, scenes, write_files, write_videos

NOISE = {"clean": 0, "noisy": 0.02}
LENGTH = 200  # frames in a video


def score(folder, *more):
    return "score", folder / "maps", "--truth", folder / "truth", "--json", *more


@pytest.fixture(scope="module")
def png_pairs(tmp_path_factory):
    """Makes a benchmark of 720p files. Gives its folder, and the distinct predictions and true maps."""

    @cache
    def make(frames, kind):
        folder, layout = tmp_path_factory.mktemp("png"), (max(frames // LENGTH, 1), min(frames, LENGTH))
        maps = write_files(folder / "maps", scenes(HD, 0.07), ".png", *layout)
        truths = write_files(folder / "truth", scenes(HD, 0.03, NOISE[kind]), ".png", *layout)
        timed(*score(folder, "--limit", 1))  # compiles, and hashes the truth
        return folder, maps, truths

    return make


@pytest.mark.targets
@pytest.mark.parametrize(
    ("frames", "kind"), [(20, "clean"), (1000, "clean"), (10_000, "clean"), (10_000, "noisy")]
)
def test_720p_png_files(benchmark, figures, pysaliency, png_pairs, frames, kind):
    folder, maps, truths = png_pairs(frames, kind)
    run = best(benchmark, 1 if frames > 1000 else 3, *score(folder))
    work, scale = (
        f"`score`, {frames:,} PNG pairs at 720p{', noisy truth' * (kind == 'noisy')}",
        frames / DISTINCT,
    )
    is_full = frames == 10_000  # in shorter runs, starting up is much of the time

    expected, seconds = stopwatch(plain.mean_scores, plain.files(maps), plain.files(truths))
    assert run.overall(expected) == pytest.approx(expected, abs=1e-9)
    figures.speed_up(
        work, run.seconds, "a plain loop", seconds * scale, 6 if is_full else None, run.megabytes
    )

    repeats = min(scale, 100)
    _, seconds = stopwatch(plain.decode_only, (maps + truths) * int(repeats))
    figures.cost(work, run.seconds, "only decoding", seconds * scale / repeats, 1.3 if is_full else None)
    if is_full and kind == "clean":
        figures.tenfold(work, run, "1,000", timed(*score(png_pairs(1000, kind)[0])))

    random = np.random.default_rng(0)
    fixations = [fixations_from(random, truth, 24).astype(int) for truth in plain.files(truths)]
    case = {"predictions": list(map(str, maps)), "truths": list(map(str, truths)), "fixations": fixations}
    for way, name in [("models", "pysaliency's models"), ("loop", "pysaliency's functions")][: 1 + is_full]:
        seconds, expected = pysaliency(way, **case)
        shared = {key: expected[key] for key in ("kld", "cc", "sim")}
        assert run.overall(shared) == pytest.approx(shared, abs=1e-9)
        figures.speed_up(work, run.seconds, name, seconds * frames, 20 if is_full else None)


@pytest.mark.targets
@pytest.mark.parametrize("truth", ["PNG", "noisy JPEG", "H.264"])
def test_small_float_predictions_against_1080p_truth(benchmark, figures, tmp_path, truth):
    videos, images = 5, scenes(FULL_HD, 0.03, NOISE["noisy" if "noisy" in truth else "clean"])
    maps = write_files(tmp_path / "maps", scenes((64, 64), 0.07, 0.01), ".npy", videos, LENGTH)
    if truth == "H.264":
        truths = plain.video(write_videos(tmp_path / "truth", images, videos, LENGTH))
    else:
        suffix = ".png" if truth == "PNG" else ".jpg"
        truths = plain.files(write_files(tmp_path / "truth", images, suffix, videos, LENGTH))
    timed(*score(tmp_path, "--limit", 1))
    run = best(benchmark, 1, *score(tmp_path))
    expected, seconds = stopwatch(plain.mean_scores, plain.files(maps), truths)
    assert run.overall(expected) == pytest.approx(expected, abs=1e-5)
    work = f"`score`, {videos * LENGTH:,} float maps of 64x64 against 1080p {truth}"
    figures.speed_up(
        work, run.seconds, "a plain loop", seconds * videos * LENGTH / DISTINCT, 6, run.megabytes
    )


def video_pairs(folder, shape, videos, length):
    """Predictions and truth in video files. Without deblocking, they are as cheap to decode as H.264 gets."""
    for side, sigma in (("maps", 0.07), ("truth", 0.03)):
        write_videos(folder / side, scenes(shape, sigma), videos, length, "ultrafast")
    timed(*score(folder, "--limit", 1))
    return folder


@pytest.mark.targets
def test_a_video_ten_times_as_long(benchmark, figures, tmp_path):
    small, large = (video_pairs(tmp_path / str(length), FULL_HD, 1, length) for length in (500, 5000))
    work = "`score`, a 1080p video of 5,000 frames"
    figures.tenfold(work, best(benchmark, 1, *score(large)), "500", timed(*score(small)))


@pytest.mark.targets
@pytest.mark.parametrize("form", ["folders", "files"])
def test_ten_times_the_tiny_videos(benchmark, figures, tmp_path, form):
    small, large = tmp_path / "small", tmp_path / "large"
    for folder, videos in ((small, 300), (large, 3000)):
        if form == "files":
            video_pairs(folder, (36, 64), videos, 4)
        else:
            write_files(folder / "maps", scenes((36, 64), 0.07), ".png", videos, 4)
            write_files(folder / "truth", scenes((36, 64), 0.03), ".png", videos, 4)
    work = f"`score`, 3,000 videos of 4 frames as {'MP4 files' if form == 'files' else 'folders'}"
    before = min(timed(*score(small)) for _ in range(2))
    figures.tenfold(work, best(benchmark, 1, *score(large)), "300", before)


@pytest.mark.full_size
def test_105_000_frames_of_1080p_video_take_under_2_gigabytes(benchmark, figures, tmp_path):
    """Fourteen videos as long as DR(eye)VE's."""
    short = timed(*score(video_pairs(tmp_path / "short", FULL_HD, 1, DISTINCT)))
    run = best(benchmark, 1, *score(video_pairs(tmp_path / "long", FULL_HD, 14, 7500)))
    assert json.loads(run.out)[0]["frames"] == 105_000
    keys = ["kld", "cc", "auc_density"]
    assert run.overall(keys) == pytest.approx(short.overall(keys), abs=1e-9)
    work = "`score`, 105,000 frames of 1080p video"
    figures.cost(work, run.seconds, f"{DISTINCT} frames", short.seconds, megabytes=run.megabytes)
    figures.cost(f"{work}, memory", run.megabytes, "the limit", 2e9 / 2**20, at_most=1, unit="MB")
