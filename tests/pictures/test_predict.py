"""`predict` on footage with no truth."""

from pathlib import Path

import av
import numpy as np
import pytest
from own_files import save_video
from PIL import Image

import drivegaze

MODEL = """\
import drivegaze

def predict(clip):
    return drivegaze.Prediction(clip.image[..., 0] + 1.0, f"frame {clip.frame} $1 <b>")
"""


def spot(frame):
    image = np.zeros((48, 64), np.uint8)
    image[20:28, 8 * frame : 8 * frame + 8] = 255
    return image


@pytest.fixture
def drive(cli):
    Path("own.py").write_text(MODEL)
    Path("truth").mkdir()
    for path in ("drive.mp4", "truth/drive.mp4"):
        save_video(Path(path), [spot(frame) for frame in range(6)], rate=10)


def test_what_it_saves_is_what_score_reads(cli, drive):
    assert cli("predict own.py:predict drive.mp4 -o out --json").json["frames"] == 6
    assert cli("score out --truth truth --json").json[0]["overall"]["cc"] == pytest.approx(1, abs=1e-3)
    assert '"frame": 5, "prediction": "frame 5' in Path("out/texts.jsonl").read_text()


def test_the_overlay_keeps_the_pace_and_shows_each_frames_map_and_text(cli, drive):
    cli("predict own.py:predict drive.mp4 -o out --overlay seen.mp4 --every 2")
    with av.open("seen.mp4") as container:
        assert container.streams.video[0].average_rate == 5
        frames = [each.to_ndarray(format="rgb24").astype(int) for each in container.decode(video=0)]
    assert len(frames) == 3
    for number, frame in enumerate(frames):
        picture, band = frame[:540], frame[540:]
        is_yellow = picture[..., 1] - picture[..., 2] > 100
        assert np.nonzero(is_yellow)[1].mean() / 720 == pytest.approx((16 * number + 4) / 64, abs=0.02)
        assert band.max() > 200


def test_pictures_of_any_names_and_sizes_are_predicted(cli):
    Path("shots").mkdir()
    for name, size in (("a.jpg", (31, 21)), ("b.png", (20, 40))):
        Image.new("RGB", size, "red").save(f"shots/{name}")
    made = drivegaze.predict(lambda clip: np.ones(clip.shape), "shots", "out", overlay="seen.mp4")
    assert made.frames == 2
    assert sorted(np.load(path).shape for path in Path("out").rglob("*.npy")) == [(21, 31), (40, 20)]


def test_a_prior_is_fitted_on_a_named_dataset(cli, drive):
    assert "--fit-on" in cli("predict mean-map drive.mp4 -o out").err
    assert cli("predict mean-map drive.mp4 -o out --fit-on demo --limit 1 --json").json["frames"] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("drive.mp4 -o truth", "holds other files"),
        ("drive.mp4 -o out --overlay drive.mp4 --replace", "the input itself"),
        ("drive.mp4 -o out --overlay truth/drive.mp4", "exists"),
        ("drive.mp4 -o out --overlay out/seen.mp4", "among the predictions"),
        ("own.py -o out", "holds no video or picture"),
    ],
)
def test_no_file_is_lost(cli, drive, flags, message):
    assert message in cli(f"predict own.py:predict {flags}").err
    assert not Path("out").exists()
