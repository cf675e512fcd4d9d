"""Metrics that users add, from a function to the tables, the gate and the page."""

from pathlib import Path

import numpy as np
import pytest

import drivegaze
from drivegaze import InputError

METRICS = """\
import numpy as np

SCALE = 1

def peak_distance(prediction, truth):
    peaks = [np.unravel_index(each.argmax(), each.shape) for each in (prediction, truth)]
    return SCALE * np.hypot(*np.subtract(*peaks))

peak_distance.lower_is_better = True

def peak(prediction, truth):
    return prediction.max()

def choosy(prediction, truth):
    return None if prediction[0, 0] > 0.1 else 1
"""
SCORE = "score {} --truth truth --json --metric metrics.py:{}"


def dot(x, y):
    image = np.full((12, 20), 1e-3)
    image[y, x] = 1
    return image


@pytest.fixture
def files(cli):
    """Six videos whose truth peaks at (5, 5). `near` is 1 pixel off, and `far` is 3 across and 4 down."""
    Path("metrics.py").write_text(METRICS)
    for name, (x, y) in {"truth": (5, 5), "near": (6, 5), "far": (8, 9), "corner": (0, 0)}.items():
        for video in range(6):
            Path(name, f"v{video}").mkdir(parents=True)
            np.save(f"{name}/v{video}/0.npy", dot(x, y))


def test_an_added_metric_reaches_tables_the_gate_and_the_page_without_its_code(cli, files):
    near, far = cli(SCORE.format("near far", "peak_distance")).json
    assert (near["overall"]["peak_distance"], far["overall"]["peak_distance"]) == (1, 5)
    Path("metrics.py").unlink()
    table = drivegaze.make_table(metrics="peak_distance").to_markdown()
    assert "peak_distance&nbsp;↓" in table
    assert table.index("near") < table.index("far")
    assert cli("compare near far --metric peak_distance").status == 1
    assert cli("compare far near --metric peak_distance").status == 0
    drivegaze.write_leaderboard()
    assert "peak_distance" in Path("results/index.html").read_text()
    assert drivegaze.check() == []


def test_another_metric_joins_the_stored_version(cli, files):
    cli(SCORE.format("near", "peak_distance"))
    cli(SCORE.format("near", "peak"))
    [again] = cli("score near --truth truth --json").json
    assert (again["version"], again["overall"]["peak_distance"]) == ("1", 1)
    assert again["overall"]["peak"] == pytest.approx(1 / 1.239)
    assert drivegaze.Result.load(again["path"]).scores["peak_distance"].tolist() == [1] * 6


def test_scores_of_edited_code_are_never_set_beside_the_new_ones(cli, files):
    cli(SCORE.format("far", "peak_distance"))
    Path("metrics.py").write_text(METRICS.replace("SCALE = 1", "SCALE = 10"))
    cli(SCORE.format("near", "peak_distance"))
    assert "different code" in cli("compare near far --metric peak_distance").err
    table = drivegaze.make_table(metrics="peak_distance").to_markdown()
    assert "10.000" in table
    assert "5.000" not in table
    [far] = cli(SCORE.format("far", "peak_distance")).json
    assert (far["version"], far["overall"]["peak_distance"]) == ("1", 50)


def test_an_edit_elsewhere_in_the_file_keeps_scores_comparable(cli, files):
    cli(SCORE.format("near", "peak_distance"))
    Path("metrics.py").write_text(METRICS + "\nOTHER = 2\n")
    cli(SCORE.format("far", "peak_distance"))
    assert cli("compare near far --metric peak_distance").status == 1


def test_leaving_frames_undefined_loses_the_rank_on_that_metric_alone(cli, files):
    np.save("corner/v0/0.npy", dot(5, 5))
    cli(SCORE.format("near corner", "choosy"))
    ranks = {
        key: {str(row.cells[table.keys[1]]): row.cells.get(table.keys[0]) for row in table.rows}
        for key in ("choosy", "kld")
        for table in [drivegaze.make_table(metrics=key)]
    }
    assert ranks["choosy"]["corner"] == ""
    assert ranks["kld"]["corner"].startswith("1")


def test_a_function_that_restates_a_built_in_metric_gives_its_scores():
    def information(prediction, fixations, baseline):
        return (fixations * np.log2((prediction + 2.2204e-16) / (baseline + 2.2204e-16))).sum()

    demo = drivegaze.open_dataset("demo").subset(every=32)
    for model in ("center", lambda clip: np.random.random((9, 16))):
        scores = drivegaze.evaluate(model, demo, metrics=[information]).scores
        np.testing.assert_allclose(scores["information"], scores["ig"], atol=1e-6)


def test_a_text_metric_is_scored_per_part_and_on_the_floors(cli):
    def length(candidate, references):
        return len(candidate.split())

    demo = drivegaze.open_dataset("demo").subset(every=32)
    result = drivegaze.evaluate(
        lambda clip: {"what": "a car", "why": "it may brake"}, demo, metrics=[length], results="results"
    )
    assert (result.overall["length"], result.overall["what.length"], result.overall["why.length"]) == (
        5,
        2,
        3,
    )
    assert len(drivegaze.make_table(metrics="length", by=[]).to_frame().dropna()) >= 3


def test_frames_are_diagnosed_by_an_added_metric(cli, files):
    np.save("near/v3/0.npy", dot(15, 5))
    dataset = drivegaze.open_dataset("folder", root="truth")
    diagnosis = drivegaze.diagnose(Path("near"), dataset, metric="metrics.py:peak_distance", count=1)
    assert diagnosis.summary()["gallery"]["Worst frames"] == [{"video": "v3", "frame": 0}]


def kld(prediction, truth):
    return 0


def broken(prediction, truth):
    return prediction


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (kld, "cannot be called 'kld'"),
        (broken, "gave no number"),
        ("kdl", "Did you mean 'kld'"),
        ("no.py:f", "no such file"),
    ],
)
def test_an_unusable_metric_is_named(metric, message):
    with pytest.raises(InputError, match=message):
        drivegaze.evaluate("center", drivegaze.open_dataset("demo").subset(limit=2), metrics=[metric])
