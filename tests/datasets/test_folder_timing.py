import numpy as np
import pytest
from own_files import blob, refused, save, save_maps, save_video

from drivegaze import evaluate, open_dataset

pytestmark = pytest.mark.usefixtures("cli")
STALLING = [*range(0, 400, 40), *range(800, 2000, 40)]  # milliseconds


def clock(path, rate=25, count=None, times=None):
    """Save a video whose frames are as bright as their time in hundredths of a second."""
    seconds = np.arange(count) / rate if times is None else np.divide(times, 1000)
    save_video(path, [np.full((16, 16), round(100 * each), np.uint8) for each in seconds], rate, times)


def own(**options):
    return open_dataset("folder", root="own", **options)


def times_shown(dataset):
    numbers, pictures = dataset.numbers("a"), dataset.pictures("a")
    maps = [block.truth().maps[0, 0, 0] for block in dataset.read("a")]
    return np.array([[pictures.fetch(number)()[0, 0, 1] for number in numbers.tolist()], maps]) / 100


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize(("camera", "maps"), [(30, 25), (30, 10), (15, 30)])
def test_videos_at_two_rates_pair_by_time(camera, maps, suffix):
    clock(f"own/videos/a.{suffix}", camera, 2 * camera)
    clock(f"own/maps/a.{suffix}", maps, 2 * maps)
    dataset = own()
    seen, true = times_shown(dataset)
    assert len(true) == 2 * min(camera, maps)
    assert seen == pytest.approx(true, abs=0.031)  # half a frame, and the rounding of the levels
    assert (dataset.variant, dataset.rate("a")) == ("maps (paired by time)", pytest.approx(camera, rel=0.02))


@pytest.mark.parametrize(("varying", "steady"), [("videos", "maps"), ("maps", "videos")])
def test_a_variable_rate_pairs_by_time(varying, steady):
    clock(f"own/{varying}/a.mp4", times=STALLING)
    clock(f"own/{steady}/a.mp4", count=50)
    for shown in times_shown(own()):
        assert shown == pytest.approx(np.divide(STALLING, 1000), abs=0.011)


def test_videos_with_the_same_times_pair_by_number_as_ever():
    clock("own/maps/a.mp4", times=STALLING[:30])
    alone = own()
    clock("own/videos/a.mp4", times=STALLING)
    assert (own().variant, own().source_digest("a")) == ("maps", alone.source_digest("a"))


@pytest.mark.parametrize("camera", [{"rate": 30, "count": 40}, {"times": STALLING}])
def test_as_many_frames_at_other_times_are_refused_until_declared(cli, camera):
    clock("own/maps/a.mp4", 20, 40)
    alone = own()
    clock("own/videos/a.mp4", **camera)
    refused(cli("frames --truth own"), "own/maps/a.mp4", "20 per second", "align=time", "align=number")
    assert own(align="number").source_digest("a") == alone.source_digest("a")
    assert own(align="time").source_digest("a") != alone.source_digest("a")
    seen, true = times_shown(own(align="time"))
    assert seen == pytest.approx(true, abs=0.031)


def test_predictions_are_numbered_as_the_cameras_frames():
    save_video("own/videos/a.mp4", [blob(frame) for frame in range(30)], 30)
    save_video("own/maps/a.mp4", [blob(frame) for frame in range(0, 30, 3)], 10)
    predictions = save("pred/a.npy", np.stack([blob(frame) for frame in range(30)]))
    assert own().numbers("a").tolist() == list(range(0, 30, 3))
    assert evaluate(predictions, own()).overall["cc"] == pytest.approx(1, abs=1e-3)


def test_fewer_maps_than_pictures_with_no_times_are_refused_until_declared(cli):
    save_maps("own/frames/{video}/{frame}.png", "a", range(6))
    clock("own/maps/a.mp4", count=3)
    refused(cli("frames --truth own"), "3 frames for the 6", "different rates", "-D align=number")
    assert own(align="number").numbers("a").tolist() == [0, 1, 2]
