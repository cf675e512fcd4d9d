import json
import os
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metrics.maps import oracle
from scipy.ndimage import gaussian_filter

import drivegaze
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.datasets.scout import parsers
from drivegaze.results.repeats import same_numbers
from drivegaze.results.store import Store

ROOT = Path(__file__).parents[2]
REFERENCE = json.loads((ROOT / "tests/strata/golden.json").read_text())["reference"]
PRIORS = ("uniform", "center", "mean-map", "task-prior")


@pytest.fixture(scope="module")
def dreyeve(annotations):
    dataset = drivegaze.open_dataset("dreyeve-gaze", annotations=annotations)
    return dict(zip(PRIORS, drivegaze.evaluate_all(PRIORS, dataset), strict=True))


def near(value):
    return pytest.approx(value, abs=REFERENCE["tolerance"])


def test_center_and_uniform_meet_the_reference_overall_and_in_every_stratum(dreyeve):
    center, uniform = dreyeve["center"].summary(), dreyeve["uniform"].summary()
    assert center["counts"] == {"frames with blank truth": 276_253 - 267_500}
    cases = [
        (
            REFERENCE["overall_pooled"],
            {"frames": center["frames"], "metrics": center["overall"]},
            uniform["overall"],
        )
    ]
    for axis in ("action", "context"):
        cases += [
            (expected, center["strata"][axis][name], uniform["strata"][axis][name]["metrics"])
            for name, expected in REFERENCE[axis].items()
        ]
    assert len(cases) == 15
    for expected, found, flat in cases:
        scores = {key: found["metrics"][key] for key in ("kld", "cc", "sim")}
        assert {"frames": found["frames"], "kld_uniform": flat["kld"], **scores} == near(expected)


def test_center_meets_the_reference_by_video_and_on_single_frames(dreyeve):
    by_video = dreyeve["center"].table(metric="kld", average="videos")
    assert by_video.loc["all", "kld"] == near(REFERENCE["overall_mean_of_videos"]["kld"])
    scores = dreyeve["center"].scores.set_index(["video", "frame"])
    for expected in REFERENCE["single_frames"]:
        row = scores.loc[str(expected["video"]), expected["frame"]]
        assert row["action"] == expected["action"]
        assert list(row[["kld", "cc", "sim"]]) == near([expected["kld"], expected["cc"], expected["sim"]])


def test_fitted_priors_reach_their_targets(dreyeve):
    assert dreyeve["mean-map"].overall["kld"] < 1.15
    assert dreyeve["mean-map"].overall["ig"] == pytest.approx(0, abs=1e-9)
    assert dreyeve["task-prior"].overall["kld"] < 1.07


def test_the_task_prior_beats_the_mean_map_on_lateral_actions(dreyeve):
    forward = drivegaze.compare(dreyeve["mean-map"], dreyeve["task-prior"])
    better = {each.stratum for each in forward.gated_differences if each.verdict == "better"}
    assert {"lat", "latlon"} <= better
    backward = drivegaze.compare(dreyeve["task-prior"], dreyeve["mean-map"])
    assert {"lat", "latlon"} <= {each.stratum for each in backward.regressions}


def test_the_committed_records_are_what_the_code_gives(dreyeve, annotations):
    lbw = drivegaze.evaluate_all(PRIORS, drivegaze.open_dataset("lbw-gaze", annotations=annotations))
    for result in (*dreyeve.values(), *lbw):
        *_, committed = Store(ROOT / "results").versions(result.signature, result.model, real=True)
        assert same_numbers(committed.record, result.record)


def test_lbw_gaze_follows_its_recipe_from_the_raw_sheet(annotations):
    video = "Subject15_1_data"
    dataset = drivegaze.open_dataset("lbw-gaze", annotations=annotations)
    assert len(dataset.frames) == 15_883
    result = drivegaze.evaluate("center", dataset.subset([video], every=400))
    header, *rows = openpyxl.load_workbook(
        annotations / f"extra_annotations/LBW/gaze_data/{video}.xlsx", read_only=True
    ).active.values
    frames, x, y = (np.array([row[header.index(name)] for row in rows]) for name in ("frame_id", "X", "Y"))
    down, across = np.mgrid[:82, :157]
    center = np.exp(-(((across - 78) / (157 / 8)) ** 2 + ((down - 40.5) / (82 / 8)) ** 2) / 2)
    for row in result.scores.itertuples():
        cells = (np.column_stack([x.clip(0, 941), y.clip(0, 488)]) // 6)[abs(frames - row.frame) <= 6]
        expected = oracle.score(center, blurred(cells, (82, 157), 5), cells, center, [(0.5, 0.5)])
        for key in ("kld", "cc", "nss", "auc", "auc_judd"):
            assert getattr(row, key) == pytest.approx(expected[key], abs=1e-5)


def blurred(cells, shape, sigma):
    counts = np.zeros(shape)
    np.add.at(counts, (cells[:, 1], cells[:, 0]), 1)
    return gaussian_filter(counts, sigma, mode="reflect", truncate=4)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 99), st.integers(2, 70), st.integers(2, 70), st.floats(0.5, 12), st.integers(0, 3))
def test_fixation_maps_equal_scipys_blur(seed, height, width, sigma, window):
    random = np.random.default_rng(seed)
    frames, cells = np.sort(random.integers(0, 6, 25)), random.integers(0, (width, height), (25, 2))
    [piece] = FixationTruth(frames, cells, Blur((height, width), sigma, window)).pieces(np.arange(6))
    maps, fixations, _ = piece.load()
    for frame, image in enumerate(maps):
        inside = cells[abs(frames - frame) <= window]
        expected = blurred(inside, (height, width), sigma)
        np.testing.assert_allclose(image, expected, rtol=1e-5)
        assert fixations[fixations[:, 0] == frame, 1:].tolist() == inside.tolist()


@pytest.fixture
def own_copy(annotations, tmp_path):
    """A writable copy of what the validation split of DR(eye)VE reads."""
    for run in (35, 36, 37):
        for name in (f"vehicle_data/{run}.xlsx", f"gaze_data/{run}.txt"):
            (tmp_path / "DReyeVE" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(annotations / "extra_annotations/DReyeVE" / name, tmp_path / "DReyeVE" / name)
    return tmp_path


def test_annotations_are_parsed_once_and_again_when_a_file_changes(own_copy, monkeypatch):
    def open_it():
        return drivegaze.open_dataset("dreyeve-gaze", annotations=own_copy, split="val")

    before = open_it()
    with monkeypatch.context() as patch:
        patch.setattr(parsers, "read_sheet", None)
        assert open_it().frames.equals(before.frames)
    gaze = own_copy / "DReyeVE/gaze_data/35.txt"
    status = gaze.stat()
    gaze.write_bytes(gaze.read_bytes().replace(b"Fixation", b"Saccade_", 5000))
    os.utime(gaze, ns=(status.st_atime_ns, status.st_mtime_ns))  # the same size and date
    assert len(open_it().frames) < len(before.frames)


def test_every_damaged_sheet_is_named(own_copy):
    (own_copy / "DReyeVE/vehicle_data/35.xlsx").write_bytes(b"cut short")
    book = openpyxl.Workbook()
    book.active.append(["frame", "speed", "acc", "lat action", "context"])
    book.active.append([1, 30, 0, "swerve", None])
    book.save(own_copy / "DReyeVE/vehicle_data/37.xlsx")
    with pytest.raises(
        drivegaze.InputError, match=r"(?s)35.xlsx: it cannot be read.*37.xlsx: row 2 .*'swerve'"
    ):
        drivegaze.open_dataset("dreyeve-gaze", annotations=own_copy, split="val")
