"""The audit of datasets whose faults are planted."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from datasets.miniature import LBW_FRAMES, ROWS, marker, write_annotations, write_images
from PIL import Image

from drivegaze.audit import audit
from drivegaze.audit.figure import Panel, mean_gaze
from drivegaze.strata.axes import ACTION, CONTEXT


@pytest.fixture(scope="module")
def small_annotations(tmp_path_factory):
    return write_annotations(tmp_path_factory.mktemp("annotations"))


def scene(number):
    return marker(number) // 2 + 60


def write_run(run, pictures=(), maps=()):
    frames = range(ROWS + 1)
    pictures, maps = (
        {n: scene(n) for n in frames} | dict(pictures),
        {n: marker(n) for n in frames} | dict(maps),
    )
    write_images(run / "frames", {f"{n:06d}.png": image for n, image in pictures.items()})
    write_images(run / "saliency_fix", {f"{n + 1:06d}.png": image for n, image in maps.items()})


@pytest.fixture
def own_data(tmp_path):
    for video, frames in {"a": [0, 1, 2, 3], "b": [0, 1, 5]}.items():
        write_images(tmp_path / "own/maps" / video, {f"{frame}.png": marker(frame) for frame in frames})
    rows = ["a,0,stop,signalized/yield", "a,1,stop,signalized/yield", "a,2,acc,", "a,3,acc,signalized/yield"]
    rows += ["b,0,dec,signalized/yield", "b,1,dec,", "b,5,dec,"]
    (tmp_path / "own/labels.csv").write_text("\n".join(["video,frame,action,context", *rows]))
    return tmp_path / "own"


def test_each_planted_fault_is_found(tmp_path, small_annotations):
    black = np.zeros_like(marker(0))
    write_run(tmp_path / "54", {20: black + 255, 21: black, 23: scene(22)}, {18: black, 30: black, 31: black})
    (tmp_path / "54/frames/000035.png").write_bytes(b"not a picture")
    (tmp_path / "54/saliency_fix/000037.png").write_bytes(b"not a map")
    (tmp_path / "54/saliency_fix/000039.png").unlink()
    write_run(tmp_path / "55")
    shutil.copytree(tmp_path / "55", tmp_path / "01")
    found = audit("dreyeve", root=tmp_path, annotations=small_annotations)
    assert {
        (each.video, each.kind): each.times for each in found.findings if each.video in ("01", "54", "55")
    } == {
        ("54", "overexposed pictures"): 1,
        ("54", "underexposed pictures"): 1,
        ("54", "repeated pictures"): 1,
        ("54", "corrupt pictures"): 1,
        ("54", "corrupt maps"): 1,
        ("54", "missing frames"): 1,
        ("54", "blank truth"): 3,
        ("55", "duplicate truth"): 1,
        ("55", "duplicate pictures"): 1,
    }
    assert {name: found.loss[name]["blank_frames"] for name in ("none", "dec")} == {"none": 1, "dec": 2}
    assert (found.gaze["all"]["scene"], found.properties["picture_size"]) == (100, [128, 72])


def test_a_gap_is_counted_in_frames(small_annotations):
    found = audit("lbw", annotations=small_annotations, split="test")
    assert found.loss["none"]["frames_in_gaps"] == len(range(25, 40, 3))
    assert found.loss["none"]["percent_in_gaps"] == pytest.approx(100 * 5 / (5 + len(LBW_FRAMES)))


def test_a_users_labels_give_the_same_tables(cli, own_data):
    found = cli("audit --json --dataset folder --root", own_data).json
    assert list(found["action"]) == list(ACTION.strata)
    assert list(found["context"]) == list(CONTEXT.strata)
    assert found["action"]["dec"] == {"frames": 3, "percent": pytest.approx(300 / 7)}
    assert found["context"]["signalized/yield"] == {"events": 3}
    assert [(each["kind"], each["video"]) for each in found["findings"]] == [("gaps", "b")]


def test_the_demo_is_audited_and_marked_as_synthetic(cli):
    found = cli("audit --json --dataset demo --no-decode").json
    assert sum(cell["percent"] for cell in found["action"].values()) == pytest.approx(100)
    assert sum(cell["events"] for cell in found["context"].values()) == 5 * found["properties"]["videos"]
    assert "(synthetic data)" in cli("audit --dataset demo --split val --every 20").out


@pytest.mark.parametrize(
    ("name", "expected"), [("a.md", "| dec "), ("a.tex", "dec &"), ("a.csv", "Actions,dec,3,")]
)
def test_the_output_files_extension_sets_the_format(cli, own_data, name, expected):
    assert cli(f"audit -o {name} --truth", own_data).status == 0
    assert expected in " ".join(Path(name).read_text().split())


def test_a_panel_is_the_mean_of_its_strata(own_data):
    panels = [Panel("stop", "action", ("stop",)), Panel("turn", "action", ("lat",))]
    stopped, turning = mean_gaze(audit("folder", root=own_data).splits, panels)
    np.testing.assert_allclose(stopped.image, (marker(0) + marker(1)) / (2 * 64 * 255), atol=1e-7)
    assert (stopped.frames, turning) == (2, (None, 0))


def test_a_second_dataset_adds_a_row_to_the_figure(cli, own_data):
    for name, beside in (("one.png", []), ("two.png", ["--beside", "demo"])):
        command = f"audit --split test --by priority --figure {name} --truth"
        assert cli(command, own_data, *beside).status == 0
    with Image.open("one.png") as one, Image.open("two.png") as two:
        assert two.height > 1.5 * one.height


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("", "--dataset"),
        ("--dataset demo --beside demo", "--figure FILE"),
        ("--dataset demo --figure a.gif", "png, svg, pdf"),
        ("--dataset demo --every 0", "from 1 up"),
        ("--dataset dada", "needs --root"),
        ("--dataset w3da --root .", "laid out as"),
    ],
)
def test_bad_input_gets_a_remedy(cli, arguments, remedy):
    outcome = cli(f"audit {arguments}")
    assert outcome.status == 2
    assert remedy in outcome.err


def test_json_goes_to_the_output_file(cli, tmp_path):
    assert cli("audit --dataset demo --split val --no-decode --json -o audit.json").out == ""
    assert '"dataset": "demo"' in (tmp_path / "audit.json").read_text()
