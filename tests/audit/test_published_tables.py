"""The audit of real files, unedited."""

import json
from pathlib import Path

import pytest

from drivegaze.audit import audit


@pytest.fixture(scope="module")
def golden():
    return json.loads((Path(__file__).parents[1] / "strata/golden.json").read_text())


def videos_with(found, kind):
    return [finding.video for finding in found.findings if finding.kind == kind]


@pytest.mark.parametrize("name", ["dreyeve", "bdda", "lbw", "dreyeve-gaze", "lbw-gaze"])
def test_the_annotations_alone_give_tables_two_and_three(cli, annotations, golden, name):
    found = cli(f"audit --json --dataset {name} --annotations", annotations).json
    actions, events = (golden[table][name.removesuffix("-gaze")] for table in ("table2", "table3"))
    assert {
        stratum: (cell["frames"], round(cell["percent"], 2)) for stratum, cell in found["action"].items()
    } == {stratum: (cell["frames"], cell["percent"]) for stratum, cell in actions["strata"].items()}
    assert found["context"] == {stratum: {"events": cell["events"]} for stratum, cell in events.items()}
    assert (found["properties"]["videos"], found["properties"]["frames"]) == (
        actions["videos"],
        actions["rows"],
    )


def test_the_blank_frames_of_dreyeve_gaze_are_those_that_it_leaves_out(annotations, golden):
    counts = golden["test_counts"]["dreyeve"]
    loss = audit("dreyeve-gaze", annotations=annotations, split="test").loss
    for stratum, eligible in counts["eligible"]["action"].items():
        assert (
            loss[stratum]["blank_frames"] == eligible - counts["eligible_with_fixations"]["action"][stratum]
        )


def test_a_partial_dreyeve_shows_its_junk_telemetry(shared, annotations):
    found = audit("dreyeve", root=shared / "data/dreyeve-sample", annotations=annotations)
    assert videos_with(found, "telemetry: junk speeds") == ["42", "51", "54"]
    assert videos_with(found, "labels: junk speeds") == ["12", "28", "42", "51", "54", "64"]
    assert len(videos_with(found, "missing truth")) == 73
    assert found.gaze["all"]["blink"] == pytest.approx(100 * 160_108 / 1_301_103, abs=0.2)


def test_a_partial_bdda_shows_its_gps_faults_and_repeated_ids(shared, annotations):
    found = audit("bdda", root=shared / "data/bdda-gps", annotations=annotations)
    assert videos_with(found, "id in two splits") == ["1738", "1739", "1741"]
    assert videos_with(found, "telemetry: gaps") == ["115"]
    assert videos_with(found, "telemetry: unknown speeds") == ["1261"]
    assert "391" in videos_with(found, "annotated: duplicate video")


def test_five_dada_clips_stand_in_two_splits(shared):
    found = audit("dada", root=shared / "data/dada-lists")
    assert videos_with(found, "id in two splits") == ["42/004", "44/002", "45/002", "48/002", "50/002"]
