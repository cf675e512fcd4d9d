import json
import uuid

import numpy as np
import pytest
from PIL import Image
from scipy.stats import mannwhitneyu

import drivegaze
from drivegaze.diagnostics import Detection
from drivegaze.diagnostics.consistency import separation
from drivegaze.diagnostics.detectors import load_detector


def test_matched_explanations_are_told_from_shuffled_ones_on_the_demo():
    demo = drivegaze.open_dataset("demo")
    found = drivegaze.diagnose(lambda clip: demo.drives[clip.video_id].answers[clip.frame], demo)
    overall = found.table().iloc[0]
    assert overall["consistency_auc"] >= 0.9
    assert overall["grounded"] == 1
    assert "against the true maps" in str(found.report())


def test_one_answer_for_all_frames_is_no_better_than_chance():
    found = drivegaze.diagnose("constant-text", drivegaze.open_dataset("demo").subset(every=16))
    assert found.table().iloc[0]["consistency_auc"] == 0.5


def test_the_auc_is_mann_and_whitneys():
    own, shuffled = np.random.default_rng(0).integers(0, 6, (2, 40)).astype(float)
    assert separation(own, shuffled) == pytest.approx(mannwhitneyu(own, shuffled).statistic / 40**2)


class Finder:
    name, labels = "finder", ("Car", "person")

    def __init__(self):
        self.identity, self.calls = str(uuid.uuid4()), 0

    def detect(self, picture):
        self.calls += 1
        return [Detection("Car", (0.1, 0.4, 0.3, 0.6)), Detection("Car", (0, 0.8, 1, 1))]


SAID = {
    "The car on the left": 0.5,  # three of the map's six parts are on it
    "The car on the left, and the right": 5 / 6,
    "The car on the left and a pedestrian": 0.5 / 2,  # there is none
    "The car ahead": 0,  # the bonnet is no car
    "The bus on the right": 2 / 6,  # the detector knows no buses, so the direction is left
    "Nothing much": np.nan,
}


@pytest.fixture
def stills(tmp_path):
    """Pictures and texts with no true maps, and predictions of both kinds."""
    attention = np.zeros((36, 64))
    attention[18, 12], attention[5, 55], attention[32, 32] = 3, 2, 1
    for folder in ("truth/frames", "said"):
        (tmp_path / folder).mkdir(parents=True)
    for number in range(len(SAID)):
        Image.new("RGB", (32, 18), number).save(tmp_path / f"truth/frames/a_{number}.png")
        np.save(tmp_path / f"said/a_{number}.npy", attention)
    for folder in ("truth", "said"):
        (tmp_path / folder / "texts.json").write_text(
            json.dumps({f"a_{n}": text for n, text in enumerate(SAID)})
        )
    return drivegaze.open_dataset("folder", root=tmp_path / "truth")


def test_consistency_needs_no_true_map_and_detections_are_cached(stills, tmp_path):
    finder = Finder()
    for _ in range(2):
        frames = drivegaze.diagnose(tmp_path / "said", stills, detector=finder).frames
        assert frames["consistency"].tolist() == pytest.approx(list(SAID.values()), abs=1e-3, nan_ok=True)
        assert frames["grounded"].tolist() == [True, True, True, False, True, False]
        assert finder.calls == 5


def test_with_no_map_at_all_the_groundings_are_still_drawn(stills, tmp_path):
    found = drivegaze.diagnose(
        tmp_path / "said/texts.json", stills, detector=Finder(), output=tmp_path / "out"
    )
    assert "5 named a place that can be looked for, and 4 could be grounded" in str(found.report())
    assert "consistency" not in found.frames
    assert 'x="10.00%" y="40.00%" width="20.00%" height="20.00%"' in found.page.read_text(encoding="utf-8")


def test_without_a_detector_only_directions_are_located(stills, tmp_path):
    frames = drivegaze.diagnose(tmp_path / "said", stills, detector="None").frames
    assert frames["consistency"][:4].tolist() == pytest.approx([3 / 6, 5 / 6, 3 / 6, 1 / 6], abs=1e-3)


def test_the_default_detector_finds_a_real_stop_sign(shared, tmp_path):
    with pytest.raises(drivegaze.InputError, match=r"(?s)could not be loaded.*--detector none"):
        load_detector(str(tmp_path))
    picture = Image.open(shared / "data/bdda-captions/Test Set/test/1122_00207.png").convert("RGB")
    found = load_detector("facebook/detr-resnet-50", "cpu").detect(np.asarray(picture))
    [box] = [box for label, box in found if label == "stop sign"]
    assert box == pytest.approx((0.645, 0.445, 0.69, 0.525), abs=0.02)  # model-labelled
