import json
from collections import Counter

import numpy as np
import pytest
from curation.drives import jumping, read_table, spot
from own_files import refused, save

from drivegaze import InputError, curation, open_dataset
from drivegaze.curation.lists import listed_frames, read_list

WORKBOOKS = {"train": "FSDAM_train_dataset_scenarios.xlsx", "val": "FSDAM_validation_scenarios..xlsx"}


@pytest.mark.parametrize(
    ("split", "counts"), [("train", [14, 12, 13, 16, 8, 10, 6, 11]), ("val", [3, 3, 4, 1, 3, 4, 1, 1])]
)
def test_the_workbooks_scenarios_reach_every_row_of_their_groups(shared, split, counts):
    listed = read_list(shared / "data/fsdam-few-shot" / WORKBOOKS[split])
    assert list(Counter(item.scenario for item in listed).values()) == counts


def test_a_bdda_owner_gets_every_listed_frame_though_the_benchmark_omits_some(
    shared, annotations, tmp_path, caplog
):
    workbook = shared / "data/fsdam-few-shot" / WORKBOOKS["val"]
    names = [item.name for item in read_list(workbook)]
    for video, frame in ((name.split("_")[0], int(name.split("_")[1])) for name in names):
        for number, x in ((0, 0.2), (frame, 0.2), (frame + 1, 0.8), (frame + 2, 0.8), (frame + 3, 0.8)):
            for kind in ("gazemap_frames", "camera_frames"):
                save(tmp_path / f"bdda/validation/{kind}/{video}/{number:05d}.png", spot(x))
    bdda = open_dataset("bdda", root=tmp_path / "bdda", annotations=annotations, split="val", partial=True)
    assert curation.mine(bdda, tmp_path / "work", subset=workbook).selected == 20
    table = read_table(tmp_path / "work")
    assert sorted(table.index) == sorted(names)
    assert table.loc["1930_000202", ["next_frame", "scenario"]].tolist() == ["205", "Stop Sign"]
    curated = open_dataset("folder", root=curation.select(tmp_path / "work", target=5).dataset, split="val")
    assert (len(curated.frames), curated.origin) == (20, ("bdda/val",))
    selection = pytest.importorskip("drivegaze_baselines.training.selection")
    assert len(selection.listed(bdda, workbook).frames) == 15
    assert "5 listed frames that bdda/val leaves out: 1988/229" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "07/2\n07, 5\n",
        "video,2\nvideo,5",
        "7_000002.png\r\n\r\n7;5",
        "\ufeffShots\nVideo;Frame\n7;2\n;\n7;5.0\n",
        "Video_frameNumber,Category\n7_000002,Hazard\n7_000005,",
        "id,selected\n07_000002,yes\n07_000003,\n07_000005,YES",
    ],
)
def test_a_list_may_be_written_in_many_ways(tmp_path, text):
    dataset = open_dataset("folder", root=save(tmp_path / "data/07.npy", jumping(9, {})).parent)
    assert list(listed_frames(dataset, save(tmp_path / "list.csv", text))) == [("07", 2), ("07", 5)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [("07/9\n08/1", "2 lines with no frame"), ("", "lists no frame"), ("video,start,end\n7,1,2", "ranges")],
)
def test_a_list_that_does_not_fit_is_refused(tmp_path, text, fault):
    dataset = open_dataset("folder", root=save(tmp_path / "data/07.npy", jumping(9, {})).parent)
    with pytest.raises(InputError, match=fault):
        listed_frames(dataset, save(tmp_path / "list.csv", text))


def save_pairs(folder, video):
    for frame in (101, 110, 230):
        save(folder / f"camera/{video}_{frame:06d}.png", np.dstack([spot(0.2), spot(0.5), spot(0.8)]))
        save(folder / f"gaze/{video}_{frame:06d}.png", spot(0.5))


def answers(*names):
    return json.dumps([{"image": f"{name}.png", "answer": name} for name in names])


def test_the_list_beside_camera_and_gaze_names_the_frames(tmp_path):
    save_pairs(tmp_path, 10)
    save(tmp_path / "captions.json", answers("10_000101", "10_000230"))
    dataset = open_dataset("folder", root=tmp_path, split="train")
    assert dataset.frames.to_numpy().tolist() == [["10", 101, ["10_000101"]], ["10", 230, ["10_000230"]]]
    assert (dataset.gives, dataset.inputs, dataset.has_clips) == ({"map", "text"}, {"video"}, False)
    assert (dataset.left_out, dataset.curated_from) == ({"maps that the texts do not list": 1}, ())


def test_the_authors_tree_has_a_conversation_file_for_each_split(tmp_path):
    for split, video in (("train", 10), ("val", 1756)):
        save_pairs(tmp_path / split, video)
        turns = [{"from": "human", "value": "<image> Where?"}, {"from": "gpt", "value": split}]
        row = {
            "id": 0,  # a counter, as in many LLaVA files
            "image": f"set/{split}/camera/{video}_000101.png",
            "conversations": turns,
        }
        save(tmp_path / f"bdda_{split}.json", json.dumps([row]))
    dataset = open_dataset("folder", root=tmp_path, split="val")
    assert dataset.frames.to_numpy().tolist() == [["1756", 101, ["val"], "Where?"]]
    assert dataset.training.references() == [["train"]]


def test_a_text_with_no_map_and_a_choice_of_lists_are_refused(cli, tmp_path):
    save_pairs(tmp_path / "set", 10)
    save("set/a.json", answers("10_000101", "10_000102"))
    refused(cli("run center --truth set"), "The maps lack frames 102")
    save("set/b.json", answers("10_000101"))
    refused(cli("run center --truth set"), "a.json", "b.json", "-D texts=")
    assert cli("run center --truth set -D texts=b.json --json").json[0]["frames"] == 1
