"""Mining beside the bare decoding of the same videos, in CPU time, and its memory."""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from drivegaze import curation, open_dataset
from drivegaze.curation.algorithm import Rules, best_anchors, measure
from drivegaze.curation.histograms import histograms

RATE, ROUNDS = 29, 5


def write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=RATE)
        for number, image in enumerate(frames):
            if not number:
                stream.height, stream.width = image.shape[:2]
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24"))
            )
        container.mux(stream.encode())


def gaze(count, shape):
    """Four observers who drift and jump, at the size of BDD-A's gaze videos."""
    random = np.random.default_rng(0)
    spots = random.uniform(0.2, 0.8, (4, 2))
    for _ in range(count):
        jumps = random.random((4, 1)) < 0.03
        spots = np.where(jumps, random.uniform(0.2, 0.8, (4, 2)), spots + random.normal(0, 0.002, (4, 2)))
        down, across = (
            np.exp(-(((np.arange(side) - at[:, None] * side) / 35) ** 2) / 2).astype(np.float32)
            for side, at in zip(shape, spots.T, strict=True)
        )
        image = down.T @ across
        yield (image * (255 / image.max())).astype(np.uint8)


def road(count):
    texture = np.random.default_rng(0).integers(0, 256, (180, 320 + count, 3), np.uint8)
    return (texture[:, shift : shift + 320].repeat(4, 0).repeat(4, 1) for shift in range(count))


def decode(root):
    """Nothing but the decoder: no frame is converted or looked at."""
    for path in root.glob("*/*.mp4"):
        with av.open(str(path)) as container:
            container.streams.video[0].thread_type = "AUTO"
            for _ in container.decode(video=0):
                pass


def find_pairs(dataset):
    rules = Rules().at(RATE)
    with ThreadPoolExecutor() as pool:
        for video in dataset.videos:
            numbers = dataset.numbers(video)
            blocks = histograms(dataset.truth(video), numbers, "spatial", pool)
            assert best_anchors(measure(blocks, np.zeros(len(numbers), bool), rules), rules)


def times_the_decoding(benchmark, root, work):
    seconds = {"ours": [], "decoding": []}

    def both():
        for name, job in (("ours", work), ("decoding", lambda: decode(root))):
            start = time.process_time()
            job()
            seconds[name].append(time.process_time() - start)

    benchmark.pedantic(both, rounds=ROUNDS)
    benchmark.extra_info.update({f"{name}_cpu_seconds": min(each) for name, each in seconds.items()})
    return min(seconds["ours"]) / min(seconds["decoding"])


@pytest.fixture(scope="module")
def gaze_video(tmp_path_factory):
    root = tmp_path_factory.mktemp("gaze")
    write_video(root / "maps/1.mp4", gaze(900, (768, 1024)))
    return root


def test_finding_the_pairs_costs_at_most_one_and_a_half_decodings(benchmark, gaze_video):
    dataset = open_dataset("folder", root=gaze_video)
    assert times_the_decoding(benchmark, gaze_video, lambda: find_pairs(dataset)) <= 1.5


def test_so_does_the_whole_step_with_its_export(benchmark, gaze_video, tmp_path):
    dataset = open_dataset("folder", root=gaze_video)
    ratio = times_the_decoding(benchmark, gaze_video, lambda: curation.mine(dataset, tmp_path, replace=True))
    assert ratio <= 1.5


@pytest.mark.parametrize("has_camera", [False, True])
def test_so_does_a_ten_second_clip(benchmark, tmp_path, has_camera):
    root = tmp_path / "clip"
    write_video(root / "maps/1.mp4", gaze(290, (768, 1024)))
    if has_camera:
        write_video(root / "videos/1.mp4", road(290))
    dataset = open_dataset("folder", root=root)
    assert (
        times_the_decoding(benchmark, root, lambda: curation.mine(dataset, tmp_path / "w", replace=True))
        <= 1.5
    )


def test_a_longer_video_takes_under_200_more_bytes_a_frame(benchmark, tmp_path):
    peaks = {}
    for count in (1_000, 10_000):
        write_video(tmp_path / f"{count}/maps/1.mp4", gaze(count, (144, 256)))
        dataset = open_dataset("folder", root=tmp_path / str(count))
        tracemalloc.start()
        curation.mine(dataset, tmp_path / "work", replace=True)
        peaks[count] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    benchmark.pedantic(lambda: curation.mine(dataset, tmp_path / "work", replace=True))
    benchmark.extra_info.update(peak_bytes=peaks)
    assert peaks[10_000] - peaks[1_000] < 200 * 9_000
