import csv
import os
import shutil

import numpy as np
import pytest
from curation.drives import Scripted, edit, read_table
from hypothesis import given, settings
from hypothesis import strategies as st
from own_files import refused, save
from PIL import Image

from drivegaze import curation, open_dataset
from drivegaze.curation.variety import Candidate, thin


def selected(work):
    return list(read_table(work).query("selected == 'yes'").index)


def candidate(name, video=None, weather="sun", light=200):
    return Candidate(name, video or name, (weather,), np.full(3, float(light)))


@pytest.mark.parametrize(
    ("second", "third"),
    [
        (candidate("b", video="a"), candidate("c")),
        (candidate("b"), candidate("c", weather="rain")),
        (candidate("b"), candidate("c", light=30)),
    ],
    ids=["video", "strata", "look"],
)
def test_thinning_takes_the_best_and_then_what_differs(second, third):
    assert thin({"": [candidate("a"), second, third]}, 2, ()) == ["a", "c"]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(1, 40))
def test_a_scenario_falls_behind_only_when_it_runs_out(sizes, target):
    groups = {
        str(g): [candidate(f"{g}-{n}", str(n % 2)) for n in range(size)] for g, size in enumerate(sizes)
    }
    chosen = thin(groups, target, ())
    counts = [sum(name.startswith(group) for name in chosen) for group in groups]
    assert len(set(chosen)) == len(chosen) == min(target, sum(sizes))
    assert all(count == size or count >= max(counts) - 1 for count, size in zip(counts, sizes, strict=True))


def test_the_dataset_holds_the_top_of_each_stratum_and_nothing_else(cli, work):
    assert cli("curate select work --by Weather --top 1 --json").json["scenarios"] == {
        "rain": [2, 1],
        "sun": [4, 1],
    }
    assert selected(work) == ["01_000003", "02_000003"]
    dataset = open_dataset("folder", root=work / "dataset", split="train")
    assert dataset.frames.to_numpy().tolist() == [["01", 3, "sun"], ["02", 3, "rain"]]
    assert (dataset.origin, dataset.synthetic, dataset.has_clips) == (("folder/train",), False, False)
    assert dataset.pictures("02").numbers == [3]
    assert (dataset.pictures("02").fetch(3)() == 31).all()
    source = np.asarray(Image.open(work / "pairs/gaze/02_000003.png"))
    assert np.array_equal(dataset.truth("02").pieces(np.array([3]))[0].load().maps[0], source)


def test_what_a_person_typed_outlasts_every_rerun(cli, work):
    cli("curate select work --by weather --top 1")
    edit(work, "01_000003", selected="")
    edit(work, "03_000011", selected="Yes", scenario="Tunnel")
    edit(work, "02_000003", selected="no")
    for _ in range(2):
        assert "Kept the scenarios that were typed" in cli("curate select work --by weather --top 1").err
        assert selected(work) == ["02_000011", "03_000003", "03_000011"]
    assert read_table(work).loc["03_000011", ["scenario", "scenario_by"]].tolist() == ["Tunnel", "user"]


def test_a_mark_that_was_set_and_then_cleared_rules_the_pair_out(work):
    edit(work, "01_000003", selected="yes")
    curation.select(work, by="weather")
    edit(work, "01_000003", selected="")
    assert curation.select(work).selected == 5


def test_a_pair_that_a_person_wrote_about_stays_selected(work):
    curation.select(work, by="weather")
    edit(work, "03_000011", why="It is mine.")
    curation.select(work, target=2)
    assert selected(work) == ["02_000003", "03_000011"]


def test_the_table_survives_a_spreadsheet(work):
    curation.select(work, labels=save(work / "l.csv", "video,scenario\n1,=1+1\n2,007\n3,café"), target=3)
    before, table = selected(work), read_table(work).reset_index()
    assert table["scenario"][0] == "'=1+1"
    table = (
        table[::-1]
        .assign(kl=table["kl"].str.replace(".", ","), notes="a; b")
        .replace({"007": "7", "yes": "YES"})
    )
    table["id"] = table["id"].str.lstrip("0")
    text = table.rename(columns=str.title).to_csv(
        sep=";", index=False, lineterminator="\r\n", quoting=csv.QUOTE_ALL
    )
    save(work / "pairs.csv", f"\ufeffMy pairs;;\r\n\r\n{text};;;\r\n")
    assert curation.export(work).scenarios == {"7": (2, 1), "=1+1": (2, 1), "café": (2, 1)}
    assert selected(work) == before[::-1]
    assert set(read_table(work)["notes"]) == {"a; b"}
    assert set(read_table(work)["scenario_by"]) == {"file (l.csv)"}


def test_a_frames_label_wins_over_its_videos_and_an_empty_cell_is_no_label(cli, work):
    save("labels.csv", "Video;Frame;Category\n1;11;hazard\n1;;town\n2;3;\n9;1;town")
    outcome = cli("curate select work --labels labels.csv")
    assert read_table(work)["scenario"].tolist() == ["town", "hazard", "", "", "", ""]
    assert all(words in outcome.err for words in ("passed over 9/1", "4 pairs with no scenario", "only 2"))


def test_a_scenario_is_one_however_it_is_spelled(work):
    for name, scenario in zip(read_table(work).index, ("Town", " town.", "N/A", "none"), strict=False):
        edit(work, name, scenario=scenario)
    assert curation.select(work).scenarios == {"": (3, 0), "none": (1, 1), "town": (2, 2)}


def test_a_models_proposals_are_marked_and_never_replace_a_persons(work):
    edit(work, "01_000003", scenario="own")
    answers = [
        "Unsignalized intersection.",
        "LANE CHANGE",
        "a dog",
        "lane change or normal driving",
        "lane change",
    ]
    model = Scripted([*answers, "normal driving", "a cat"])
    root = curation.select(work, captioner=model).dataset
    table = read_table(work)
    expected = ["own", "unsignalized intersection", "lane change", "normal driving", "", "lane change"]
    assert table["scenario"].tolist() == expected
    assert table["scenario_by"].tolist()[:2] == ["user", "model-labelled (scripted)"]
    assert "4 model-labelled scenarios" in open_dataset("folder", root=root, split="train").variant


def test_a_dataset_that_is_older_than_its_table_is_refused(cli, work):
    cli("curate select work --by weather")
    command = "run center --truth work/dataset --split train"
    assert "curate export" not in cli(command).err
    edit(work, "01_000003", selected="no")
    stale = cli(command)
    assert (stale.status, "curate export" in stale.err) == (2, True)
    assert cli("curate export work").status == 0
    assert "01,3\n" not in cli("frames --truth work/dataset --split train").out


def test_a_split_copied_from_another_working_folder_is_not_called_stale(cli, work):
    shutil.copytree(curation.select(work, by="weather", target=2).dataset / "train", work / "dataset/val")
    curation.select(work, target=4)
    done = cli("run center --truth work/dataset --split val")
    assert (done.status, "curate export" in done.err) == (0, False)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("01_000011", "01_000012", ["Line 3", "was not mined"]),
        ("01_000011", "1_3", ["Line 3", "twice"]),
        ("01_000011,12", "01_000011,13", ["Line 3", "next_frame"]),
        (",,,,,,,,,,\n01_000011", ",,maybe,,,,,,,,\n01_000011", ["Line 2", "'maybe'"]),
        (",,,,,,,,,,\n01_000011", ",,,,,,,yes,,,\n01_000011", ["Line 2", "no sentence"]),
        ("selected", "chosen", ["No header", "selected"]),
    ],
)
def test_a_spoilt_table_is_refused_and_left_alone(cli, work, old, new, words):
    text = (work / "pairs.csv").read_text(encoding="utf-8").replace(old, new)
    save(work / "pairs.csv", text)
    refused(cli("curate select work --by weather"), "pairs.csv", *words)
    assert (work / "pairs.csv").read_text(encoding="utf-8") == text


def test_edits_saved_as_a_workbook_are_not_passed_over(cli, work):
    save(work / "pairs.xlsx", b"")
    os.utime(work / "pairs.csv", (0, 0))
    refused(cli("curate select work --by weather"), "pairs.xlsx is newer")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("select work", ["No pair has a scenario", "weather"]),
        ("select work --by wether", ["Did you mean 'weather'"]),
        ("select work --by weather --labels twice.csv", ["one way"]),
        ("select work --by weather --target 0", ["--target"]),
        ("select work --device cpu", ["--captioner"]),
        ("select work --labels twice.csv", ["both 'a' and 'b'"]),
        ("select work --labels others.csv", ["mine --subset"]),
        ("select work --captioner center", ["cannot answer questions"]),
        ("select elsewhere", ["curate mine"]),
        ("export work", ["No pair is selected"]),
    ],
)
def test_bad_input_is_named(cli, work, command, words):
    save("twice.csv", "id,scenario\n1_3,a\n01_003,b")
    save("others.csv", "id,scenario\n1_4,a")
    refused(cli(f"curate {command}"), *words)
