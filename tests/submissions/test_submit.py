import hashlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from results.made_up import MadeUp

from drivegaze import InputError
from drivegaze.reports import figures
from drivegaze.results.overlap import overlaps
from drivegaze.results.submission import TEMPLATE, read_card

CARD = {
    "name": "ours",
    "version": "1.0",
    "authors": ["A. Driver"],
    "paper": "https://example.org/paper_(1)",
    "code": "",
    "licence": "MIT",
    "regime": "full",
    "training_data": ["bdda/train"],
    "inputs": ["video"],
    "parameters": 12,
    "predictions": [{"dataset": "folder", "address": "https://example.org/maps.zip"}],
}
SUBMIT = "submit maps --truth truth --card card.toml"


def write_card(path="card.toml", **changes):
    Path(path).write_text(
        tomli_w.dumps({key: value for key, value in (CARD | changes).items() if value is not None})
    )


def write_maps(folder, seed):
    for video in "abc":
        Path(folder, video).mkdir(parents=True, exist_ok=True)
        for frame in range(2):
            np.save(f"{folder}/{video}/{frame}.npy", np.random.default_rng([seed, frame]).random((6, 8)))


def stored():
    return {
        path: path.read_bytes()
        for folder in ("results", "submissions")
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


@pytest.fixture(autouse=True)
def files(cli):
    write_maps("truth", 0)
    write_maps("maps", 1)
    write_card()


def test_a_submission_stores_its_card_record_and_leaderboard(cli):
    [result] = cli(f"{SUBMIT} --json").json
    assert (result["model"], result["version"], result["origin"]) == ("ours", "1.0", "scored")
    assert len(tomllib.loads(Path("submissions/ours@1.0.toml").read_text())["predictions"][0]["sha256"]) == 64
    assert "[ours@1.0](https://example.org/paper_%281%29)" in Path("results/LEADERBOARD.md").read_text()
    assert cli("check").status == 0
    before = stored()
    assert cli(SUBMIT).status == 0
    assert stored() == before


def test_a_dry_run_writes_nothing(cli):
    assert cli(f"{SUBMIT} --dry-run --json").json[0]["frames"] == 6
    assert not Path("results").exists()
    assert not Path("submissions").exists()


def test_a_model_is_submitted_and_held_to_its_declared_inputs(cli):
    write_card(name="prior", inputs=[], predictions=None)
    assert "reads task" in cli("submit task-prior --dataset demo --card card.toml").err
    assert cli("submit center --dataset demo --card card.toml --json").json[0]["origin"] == "measured"
    assert cli("check").status == 0


def test_the_template_is_refused_until_it_is_filled_in(cli):
    assert cli("submit --template new.toml").status == 0
    assert cli("submit --template card.toml").status == 2
    faults = cli("submit maps --truth truth --card new.toml").err
    assert all(key in faults for key in ("name:", "authors.0:", "licence:", "regime:"))


def test_the_faults_of_card_and_predictions_come_in_one_pass(cli):
    write_card(licence=None, license="MIT", regime="some", paper="javascript:alert(1)", version=1.1)
    np.save("maps/a/1.npy", np.full((6, 8), np.nan))
    Path("maps/b/0.npy").unlink()
    outcome = cli(SUBMIT)
    assert outcome.status == 2
    for expected in ("Did you mean 'licence'", "regime:", "not an https", "put quotes", "NaN", "missing"):
        assert expected in outcome.err
    assert not stored()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "Upgrade"),
        ({"name": "OURS"}, "letter case"),
        ({"version": "2", "authors": ["Someone Else"]}, "clashes with an entry by A. Driver"),
        ({"parameters": 13}, "differ in parameters"),
        ({"name": "a\nb"}, "printable"),
        ({"name": "new", "predictions": None}, "[[predictions]]"),
        ({"name": "new", "predictions": [CARD["predictions"][0] | {"sha256": "0" * 64}]}, "checksum"),
    ],
)
def test_a_refused_submission_changes_nothing(cli, changes, message):
    cli(SUBMIT)
    before = stored()
    write_card(**changes)
    outcome = cli(SUBMIT)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert stored() == before


def test_other_numbers_need_a_new_version_or_replace(cli):
    first = cli(f"{SUBMIT} --json").json[0]["overall"]
    write_maps("maps", 2)
    assert cli(SUBMIT).status == 2
    assert cli(f"{SUBMIT} --replace --json").json[0]["overall"] != first
    assert cli("check maps --truth truth").status == 0


def test_a_failure_while_writing_leaves_everything_as_it_was(cli, monkeypatch):
    cli(SUBMIT)
    before = stored()

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(figures, "heat_map", full_disk)
    write_card(name="second", inputs=[], predictions=None)
    assert "No space left" in cli("submit center --dataset demo --card card.toml").err
    assert stored() == before


def test_two_submissions_at_once_lose_neither(cli):
    cli(f"{SUBMIT} --dry-run")  # compile once
    for name in ("one", "two"):
        write_card(f"{name}.toml", name=name)
    command = [sys.executable, "-m", "drivegaze", "submit", "maps", "--truth", "truth", "--card"]
    runs = [
        subprocess.Popen([*command, f"{name}.toml"], stdout=subprocess.DEVNULL) for name in ("one", "two")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert all(f"{name}@1.0" in Path("results/LEADERBOARD.md").read_text() for name in ("one", "two"))
    assert cli("check").status == 0


def edit(pattern, old, new):
    [path] = Path().glob(pattern)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: edit("results/LEADERBOARD.md", "ours", "mine"), "not current"),
        (lambda: edit("results/*/ours*.json", '["a",0,[2,', '["a",0,[2,-'), "was edited"),
        (lambda: edit("results/*/ours*.json", "]\n}", ""), "cut short"),
        (lambda: edit("submissions/*.toml", '"full"', '"zero-shot"'), "gives regime as zero-shot"),
        (lambda: edit("submissions/*.toml", "licence", "colour"), "unknown key 'colour'"),
        (lambda: shutil.rmtree("submissions"), "its card is not in"),
        (lambda: write_card("submissions/other@1.0.toml", name="other"), "has no result"),
    ],
)
def test_check_fails_on_anything_out_of_step(cli, damage, message):
    cli(SUBMIT)
    shutil.rmtree("truth")
    damage()
    outcome = cli("check")
    assert (outcome.status, message in outcome.err) == (1, True), outcome.err


def test_check_confirms_an_entry_from_its_files_and_only_from_those(cli):
    cli(SUBMIT)
    assert "Confirmed" in cli("check --truth truth", shutil.make_archive("download", "zip", ".", "maps")).out
    write_maps("truth", 5)
    assert "differ in sources" in cli("check maps --truth truth").err
    write_maps("maps", 2)
    assert cli("check maps --truth truth").status == 1


def test_an_archives_checksum_is_its_sha256(cli):
    archive = Path(shutil.make_archive("maps", "zip", "maps"))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest().upper()
    write_card(predictions=[CARD["predictions"][0] | {"sha256": checksum}])
    assert cli("submit maps.zip --truth truth --card card.toml").status == 0


@pytest.mark.parametrize(
    ("trained", "tested", "video", "flagged"),
    [
        ("dreyeve", "dreyeve", "53", False),
        ("DR(eye)VE/all", "dreyeve-gaze", "53", True),
        ("maad", "dreyeve", "53", True),
        ("maad", "dreyeve", "54", False),
        ("dreyeve/train", "maad", "53", False),
        ("dreyeve/train", "maad", "07", True),
        ("w3da/train", "lbw-gaze", "a", True),
        ("bdda", "w3da", "a", True),
        ("w3da/train", "w3da", "a", False),
        ("dada/val", "dada", "a", True),
        ("ImageNet", "bdda", "a", False),
    ],
)
def test_training_on_the_test_footage_is_flagged(trained, tested, video, flagged):
    result = MadeUp(tested, video=[video]).result(card={"training_data": [trained]}, kld=[1])
    assert bool(overlaps(result.record)) == flagged


def test_any_card_is_read_or_refused_with_a_message():
    values = st.recursive(
        st.text(max_size=5) | st.integers() | st.booleans() | st.floats(),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["dataset", "x"]), inner),
        max_leaves=4,
    )

    @settings(derandomize=True, database=None, deadline=None)
    @given(
        st.dictionaries(st.sampled_from([*CARD, "format"]), values, max_size=2), st.integers(0, len(TEMPLATE))
    )
    def reads(changes, cut):
        for text in (tomli_w.dumps(CARD | changes), TEMPLATE[:cut]):
            Path("any.toml").write_text(text)
            try:
                card = read_card(Path("any.toml"))
            except InputError as error:
                assert all(fault.startswith("any.toml") for fault in error.faults)  # noqa: PT017
            else:
                Path("any.toml").write_text(card.to_toml())
                assert read_card(Path("any.toml")) == card

    reads()
