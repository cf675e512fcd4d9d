import json
import shutil
from pathlib import Path

import pytest
from datasets.miniature import copy_the_picture, in_step, marker, markers_of, write_images

from drivegaze import InputError, open_dataset

SOURCES = ("DReyeVE", "LBW", "BDDA", "DADA")
FRAMES = (3, 40, 77)
THINGS = ("red light ahead", "lead van braking", "cyclist on the right")


def answer(source, frame):
    thing = THINGS[FRAMES.index(frame)]
    return f"1. Number of regions: 1\n2. Region 1: {thing}\n3. Reason 1: To watch the {thing} in {source}."


def write_video_folder(root, source, split):
    place = f"{source}/{split}/0001"
    write_images(root / place / "raw_frames", {f"{frame:06d}.jpg": marker(frame) for frame in FRAMES})
    write_images(root / place / "gazemap_frames", {f"{frame:06d}.png": marker(frame) for frame in FRAMES})
    for litter in ("heatmap_frames", "eval_saving/run"):
        write_images(root / place / litter, {"000003.jpg": marker(0)})
    for frame in FRAMES:
        sample = {
            "raw_frames": f"{place}/raw_frames/{frame:06d}.jpg",
            "gazemap_frames": f"./{place}/gazemap_frames/{frame:06d}.png",
            "questions": f"Where do you look in frame {frame}?",
            "answers": answer(source, frame),
        }
        (root / place / f"{frame:06d}.json").write_text(json.dumps(sample))


@pytest.fixture
def root(tmp_path):
    for source in SOURCES:
        for split in ("training", "test"):
            write_video_folder(tmp_path / "W3DA", source, split)
    return tmp_path / "W3DA"


def edit(root, **fields):
    path = root / "BDDA/test/0001/000040.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_samples_join_their_picture_map_question_and_answer(root):
    dataset = open_dataset("w3da", root=root)
    assert dataset.videos == [f"{source}/0001" for source in SOURCES]
    assert markers_of(dataset, "LBW/0001") == in_step(FRAMES)
    assert dataset.frames.iloc[7].to_dict() == {
        "video": "BDDA/0001",
        "frame": 40,
        "references": [answer("BDDA", 40)],
        "question": "Where do you look in frame 40?",
        "scenario": "safety-critical",
        "source": "BDDA",
    }
    assert not dataset.has_clips


def test_the_command_scores_maps_by_scenario(cli, root):
    [result] = copy_the_picture(cli, "w3da", root).json
    frames = {name: cell["frames"] for name, cell in result["strata"]["scenario"].items()}
    assert (frames, result["partial"]) == ({"normal": 6, "safety-critical": 3, "accident": 3}, False)
    assert result["overall"]["cc"] > 0.99


def test_a_file_of_texts_gives_four_metrics_per_scenario_beside_the_floors(cli, root):
    texts = {f"{source}/0001/{frame:06d}": answer(source, frame) for source in SOURCES for frame in FRAMES}
    Path("mine.json").write_text(json.dumps(texts))
    [result] = cli("score mine.json --json --dataset w3da --root", root).json
    assert result["overall"]["rouge_l"] == pytest.approx(1)
    rows = cli("table --by scenario --json").json
    assert {row["Model"] for row in rows} == {"mine", "constant-text", "shuffled-text"}
    for scenario in ("normal", "safety-critical", "accident"):
        for metric in ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr-R"):
            assert f"scenario {scenario}: {metric}" in rows[0]


def test_some_sources_are_usable_but_partial(cli, root):
    for source in ("LBW", "DADA"):
        shutil.rmtree(root / source)
    [result] = copy_the_picture(cli, "w3da", root).json
    assert (result["frames"], result["partial"]) == (6, True)
    assert open_dataset("w3da", root=root).subset(["BDDA/1"]).subset_rule == "--videos BDDA/0001"


@pytest.mark.parametrize("written", ["../outside.png", "BDDA/../../outside.png", "absolute", "link"])
def test_no_path_leads_out_of_the_root(root, written):
    write_images(root.parent, {"outside.png": marker(0)})
    if written == "link":
        (root / "link").symlink_to(root.parent / "outside.png")
    edit(root, gazemap_frames=str(root.parent / "outside.png") if written == "absolute" else written)
    with pytest.raises(InputError, match="leads out of the root"):
        open_dataset("w3da", root=root).subset()


def test_an_edit_is_seen_on_reopening_and_an_answer_with_no_reason_is_counted(root):
    assert len(open_dataset("w3da", root=root).frames) == 12
    edit(root, answers="")
    dataset = open_dataset("w3da", root=root).subset()
    assert (len(dataset.frames), dataset.left_out) == (11, {"frames with no question or no reason": 1})


def test_a_missing_map_and_a_damaged_sample_are_reported_together(root):
    (root / "LBW/test/0001/gazemap_frames/000040.png").unlink()
    (root / "DADA/test/0001/000003.json").write_text("{")
    with pytest.raises(InputError, match=r"(?s)LBW/0001: it has no truth.*000003\.json is not a sample"):
        open_dataset("w3da", root=root).subset()
