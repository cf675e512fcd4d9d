"""What a user's own training loop calls, beside what they would write. Times are the CPU's, on one thread."""

import statistics
import time

import av
import numpy as np
import pytest
import torch
from PIL import Image
from speed.inputs import FULL_HD, RATE, scenes, write_files
from torch.utils.data import DataLoader

import drivegaze

SIZE, PIXELS, EPSILON = (224, 224), (1, 2), 2.2204e-16
FRAMES = 96


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def medians(benchmark, rounds, *functions):
    """Each function's seconds. They take turns, so that a busy machine slows them alike."""
    seconds = {function: [] for function in functions}

    def in_turn():
        for function in functions:
            start = time.process_time()
            function()
            seconds[function].append(time.process_time() - start)

    benchmark.pedantic(in_turn, rounds=rounds, warmup_rounds=1)
    return [statistics.median(each[1:]) for each in seconds.values()]


def density(maps):
    return maps / maps.sum(PIXELS, keepdim=True)


def kld(predictions, truths):
    predictions, truths = density(predictions), density(truths)
    return (truths * torch.log(EPSILON + truths / (predictions + EPSILON))).sum(PIXELS)


def sim(predictions, truths):
    return torch.minimum(density(predictions), density(truths)).sum(PIXELS)


def cc_by_sums(predictions, truths):
    ours, theirs = (maps - maps.mean(PIXELS, keepdim=True) for maps in (predictions, truths))
    return (ours * theirs).sum(PIXELS) / ((ours * ours).sum(PIXELS) * (theirs * theirs).sum(PIXELS)).sqrt()


def cc_by_std(predictions, truths):
    ours, theirs = (
        (maps - maps.mean(PIXELS, keepdim=True)) / maps.std(PIXELS, correction=0, keepdim=True)
        for maps in (predictions, truths)
    )
    return (ours * theirs).mean(PIXELS)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("count", [8, 32, 128])
def test_score_maps(benchmark, figures, count, backward):
    predictions, truths = (
        torch.tensor(np.resize(maps, (count, *SIZE)), dtype=torch.float32)
        for maps in (scenes(SIZE, 0.07, 0.01), np.round(scenes(SIZE, 0.03), 3))
    )
    predictions.requires_grad_(backward)

    def finished(scores):
        if backward:
            sum(scores).sum().backward()
        return scores

    def ours():
        return finished([*drivegaze.score_maps(predictions, truths, metrics=["kld", "cc", "sim"]).values()])

    def plain(cc):
        return lambda: finished([function(predictions, truths) for function in (kld, cc, sim)])

    torch.testing.assert_close(ours(), plain(cc_by_sums)(), atol=1e-5, rtol=1e-5)
    seconds, by_std, by_sums = medians(benchmark, 30, ours, plain(cc_by_std), plain(cc_by_sums))
    work = f"`score_maps`, KLD, CC and SIM of {count} maps of 224x224{', with gradients' * backward}"
    figures.speed_up(work, seconds, "three torch functions", by_std, at_least=1)
    figures.speed_up(work, seconds, "the same, with CC from sums and not `std`", by_sums)


class Extracted:
    """The usual dataset: a JPEG picture and a PNG map for each frame."""

    def __init__(self, pictures, maps):
        self.pictures, self.maps = pictures, maps

    def __len__(self):
        return FRAMES

    def __getitem__(self, frame):
        picture, truth = (
            np.array(Image.open(path).resize(SIZE, Image.Resampling.BILINEAR))
            for path in (self.pictures / f"{frame}.jpg", self.maps / f"{frame}.png")
        )
        return {"video": picture[None], "map": (truth / truth.sum()).astype(np.float32)}


def test_shuffled_samples_of_1080p_video(benchmark, figures, tmp_path):
    own, full, small = tmp_path / "own", tmp_path / "full", tmp_path / "small"
    write_files(own / "maps", scenes(FULL_HD, 0.03), ".png", 1, FRAMES)
    write_files(small, scenes(SIZE, 0.03), ".png", 1, FRAMES)
    for folder in (own / "frames", full):
        folder.mkdir()
    # Texture at the scale of the samples, so that they do not compress.
    texture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (270, 480, 3), np.uint8))
    scene = np.array(texture.resize(FULL_HD[::-1]))
    with av.open(str(own / "frames/0.mp4"), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"})
        stream.height, stream.width = FULL_HD
        for frame in range(FRAMES):
            picture = np.roll(scene, 4 * frame, axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            Image.fromarray(picture).save(full / f"{frame}.jpg")
            Image.fromarray(picture).resize(SIZE).save(small / f"0/{frame}.jpg")
        container.mux(stream.encode())

    start = time.process_time()
    samples = drivegaze.open_dataset("folder", root=own).samples(SIZE)
    preparing = time.process_time() - start
    peers = Extracted(full, own / "maps/0"), Extracted(small / "0", small / "0")
    assert drivegaze.score_map(samples[7]["map"], peers[0][7]["map"])["cc"] > 0.999
    assert np.corrcoef(samples[7]["video"].ravel(), peers[0][7]["video"].ravel())[0, 1] > 0.9

    def epoch(dataset):
        return lambda: sum(len(batch["map"]) for batch in DataLoader(dataset, 16, shuffle=True))

    ours, plain, resized = medians(benchmark, 3, *map(epoch, (samples, *peers)))
    work = f"`samples`, {FRAMES} shuffled frames of 1080p H.264 at 224x224"
    figures.speed_up(work, ours, "extracted JPEG frames", plain, at_least=2)
    figures.speed_up(work, ours, "JPEG frames that are already resized", resized)
    figures.cost(f"{work}, the preparing pass", preparing, "one epoch of extracted JPEG frames", plain)
