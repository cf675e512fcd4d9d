"""The metrics of meaning in records, tables, the gate, the leaderboard and a diagnosis."""

import json
from pathlib import Path

import pytest

import drivegaze
from drivegaze import InputError, Result
from drivegaze.plugins import described
from drivegaze.results.repeats import same_numbers
from drivegaze.results.store import Store

THINGS = ("van", "bus", "cyclist", "child", "truck", "taxi", "dog", "tram")
TEXTS = {
    "truth": "Just now the {} is waiting on the left of our path.",
    "copy": "Just now the {} is waiting on the right of our path.",
    "paraphrase": "A stationary {}, to the left.",
}


@pytest.fixture
def files(cli):
    for name, text in TEXTS.items():
        Path(f"{name}.json").write_text(json.dumps({f"{thing}_1": text.format(thing) for thing in THINGS}))


def score(cli, names, more=""):
    return cli(
        f"score {' '.join(f'{name}.json' for name in names.split())} --truth truth.json --json {more}"
    ).json


def evaluate(name, *metrics, results="results"):
    dataset = drivegaze.open_dataset("folder", root="truth.json")
    return drivegaze.evaluate(Path(f"{name}.json"), dataset, metrics=metrics, results=results)


def test_facts_stand_beside_cider_in_tables_and_can_gate(cli, files):
    copy, paraphrase = score(cli, "copy paraphrase")
    assert (copy["overall"]["facts"], paraphrase["overall"]["facts"]) == (0, 1)
    table = drivegaze.make_table().to_markdown()
    assert table.index("CIDEr-R") < table.index("Facts") < table.index("copy") < table.index("paraphrase")
    assert cli("compare paraphrase copy").status == 0
    assert cli("compare paraphrase copy --metric facts").status == 1
    assert "--metric" not in Result.load(copy["path"]).record.provenance.command


def test_the_page_says_where_facts_and_cider_disagree(cli, files):
    score(cli, "copy paraphrase truth")
    drivegaze.write_leaderboard()
    [page] = Path("results").glob("*/README.md")
    assert "Facts reverses 1 of the 3 pairs of models that CIDEr-R orders." in page.read_text()
    assert "It puts paraphrase above copy" in page.read_text()
    assert drivegaze.check() == []


def test_the_page_says_so_where_they_agree(cli, files):
    score(cli, "copy truth")
    drivegaze.write_leaderboard()
    assert "Facts reverses no pair of the 2 models" in next(Path("results").glob("*/README.md")).read_text()


def test_a_result_stored_without_facts_gains_them_in_place(cli, files):
    record = evaluate("paraphrase", results=None).record
    kept = [place for place, column in enumerate(record.columns) if "facts" not in column]
    fields = json.loads(record.to_json()) | {
        "added_metrics": [],
        "metrics": [key for key in record.metrics if "facts" not in key],
        "columns": [record.columns[place] for place in kept],
        "cells": [[video, label, [sums[place] for place in kept]] for video, label, sums in record.cells],
    }
    Store("results").add([Result(record.model_validate(fields))], [None])
    [again] = score(cli, "paraphrase")
    assert (again["version"], again["overall"]["facts"]) == ("1", 1)
    assert Result.load(again["path"]).overall["facts"] == 1


def test_scores_by_an_edited_vocabulary_are_never_compared_with_the_old(cli, files):
    Path("facts.toml").write_text('[states.red]\nwords = ["crimson"]')
    score(cli, "copy")
    score(cli, "paraphrase", "--metric facts.toml")
    assert "different code" in cli("compare copy paraphrase --metric facts").err
    Path("facts.toml").write_text('# A comment moves nothing.\n[states.red]\nwords = [ "crimson" ]')
    assert score(cli, "copy", "--metric facts.toml")[0]["version"] == "1"
    assert cli("compare copy paraphrase --metric facts").status == 0


@described("Length", lower_is_better=True, ranks=False, reads="sentences")
def length(candidates, references):
    return [len(" ".join(sentences)) for sentences in candidates]


def test_a_metric_that_never_ranks_is_shown_with_no_rank_and_refused_by_the_gate(cli, files):
    for name in ("copy", "paraphrase"):
        evaluate(name, length)
    table = drivegaze.make_table(metrics="length")
    assert [row.cells[table.keys[0]] for row in table.rows[:2]] == ["", ""]
    assert "Length never ranks or gates" in table.to_markdown()
    assert (
        "**"
        not in table.to_markdown().partition("| frames")[0].replace("**folder", "", 1).partition("\n|")[2]
    )
    assert "Ranked by Facts" in drivegaze.make_table(metrics="length,facts").to_markdown()
    for gate in ("--metric length", "--at-most length=99"):
        outcome = cli(f"compare copy paraphrase {gate}")
        assert (outcome.status, "never gates" in outcome.err) == (2, True)
    drivegaze.write_leaderboard()
    assert "Length" in Path("results/index.html").read_text()


def constant(value, **attributes):
    @described("Constant", signature="model@1", **attributes)
    def same(candidates, references):
        return [value] * len(candidates)

    return same


def test_a_signature_is_the_code_and_a_tolerance_keeps_rounding_from_making_a_version(files):
    first, near, far = (
        evaluate("copy", constant(value, tolerance=1e-4), results=None).record
        for value in (0.5, 0.50005, 0.501)
    )
    assert first.added_metrics[-1].code == "model@1"
    assert (same_numbers(first, near), same_numbers(first, far)) == (True, False)


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), "high", [1, 2]])
def test_a_batched_metric_must_score_every_item(value):
    with pytest.raises(InputError, match="The metric same gave no number"):
        drivegaze.score_texts(["a", "b"], [["a"], ["b"]], metrics=[constant(value)])


def test_a_metric_may_read_sentences_which_labels_and_lines_end():
    seen = []

    @described("Spy", reads="sentences")
    def spy(candidates, references):
        seen.append((candidates, references))
        return [0]

    candidate = "Region 1: A van Region 2: A bus, e.g. here. It waits.</s>"
    drivegaze.score_texts([candidate], [["- One\n- Two", "..."]], metrics=[spy])
    assert seen == [([["A van", "A bus, e.g. here.", "It waits."]], [[["One", "Two"], []]])]


def test_a_diagnosis_shows_the_facts_that_were_missed_and_contradicted(files):
    dataset = drivegaze.open_dataset("folder", root="truth.json")
    found = drivegaze.diagnose(Path("copy.json"), dataset, metric="facts", detector="none", output="gallery")
    row = found.frames.set_index("video").loc["van"]
    assert row["facts_contradicted"] == "van: right, for left"
    assert row["facts_missed"] == "van; van: left; van: stopped"
    assert "van: right, for left" in found.page.read_text()
