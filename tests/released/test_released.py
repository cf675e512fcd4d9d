"""What version 0.1.0 stored opens whole, with the numbers that it found. make.py wrote both."""

import json
import tarfile
from importlib import import_module
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from datasets.miniature import write_annotations
from released.make import HERE, LANGUAGE_MODELS, NARROWED, NETWORKS, RUNS, key_of, predictions_of

import drivegaze


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The numbers of 0.1.0, whose files are then in the working folder."""
    with tarfile.open(HERE / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    write_annotations(Path("annotations"))
    return json.loads(Path("expected.json").read_text())


def assert_same_scores(new, old, tolerance):
    assert new["frames"] == old["frames"]
    assert {key: new["overall"][key] for key in old["overall"]} == pytest.approx(
        old["overall"], abs=tolerance
    )
    for axis, strata in old["strata"].items():
        for name, stratum in strata.items():
            found = new["strata"][axis][name]
            assert (found["frames"], found["videos"]) == (stratum["frames"], stratum["videos"])
            assert {key: found["metrics"][key] for key in stratum["metrics"]} == pytest.approx(
                stratum["metrics"], abs=tolerance
            )


@pytest.mark.parametrize("name", RUNS)
def test_a_record_has_the_same_numbers_and_signature(expected, name):
    old = expected["runs"][name]
    summary = drivegaze.Result.load(old["path"]).summary()
    assert_same_scores(summary, old, 1e-12)
    assert summary["signature"] == old["signature"]


@pytest.mark.parametrize("name", [name for name in RUNS if name != "texts"])
def test_running_maps_again_adds_no_version(expected, cli, name):
    """Two of these read a curation folder and converted MAAD gaze."""
    old = expected["runs"][name]
    [new] = json.loads(cli(f"{RUNS[name]} --json").out)
    assert (new["path"], new["signature"]) == (old["path"], old["signature"])
    assert_same_scores(new, old, 1e-6)


def test_per_frame_scores_are_whole(expected):
    scores = drivegaze.Result.load(expected["runs"]["subset"]["path"]).scores
    stored = pd.DataFrame(expected["per frame"])
    pd.testing.assert_frame_equal(scores[stored.columns], stored, check_dtype=False, check_categorical=False)


def test_a_table_has_the_same_values_and_intervals(expected, cli):
    printed = cli(f"table -d demo --by action --format csv --signature {key_of(expected['runs']['maps'])}")
    old, new = (pd.read_csv(StringIO(text)) for text in (expected["table"], printed.out))
    numbers = old.select_dtypes("number").columns
    assert len(numbers) > 10
    pd.testing.assert_frame_equal(new[numbers], old[numbers], atol=1e-12)


def test_a_submitted_card_and_its_record_pass_the_check(expected, cli):
    assert cli("leaderboard").status == 0
    checked = cli("check")
    assert checked.status == 0, checked.err
    assert "Ada Driver" in "".join(page.read_text("utf-8") for page in Path("results").rglob("*.html"))


def test_a_curation_folder_can_be_worked_on(expected, cli):
    before = Path("shots/dataset/train/texts.json").read_text("utf-8")
    assert cli("curate export shots").status == 0
    assert json.loads(Path("shots/dataset/train/texts.json").read_text("utf-8")) == json.loads(before)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_checkpoint_predicts_the_same(expected, monkeypatch, name):
    for constant, value in NARROWED.get(name, {}).items():
        monkeypatch.setattr(import_module(f"{LANGUAGE_MODELS}.{name}"), constant, value)
    old, new = expected["networks"][name], predictions_of(name)
    assert (new["card"], new["texts"]) == (old["card"], old["texts"])
    for metric, values in old["scores"].items():
        assert new["scores"][metric] == pytest.approx(values, abs=1e-4)
