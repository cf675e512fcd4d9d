"""Models under spoilt clips, priors carried to another dataset, and what a model costs."""

from pathlib import Path

import numpy as np
import pytest
from own_files import blob, save

import drivegaze
from drivegaze import ModelCard


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(every=16)


class Watching:
    card = ModelCard(name="watching", inputs=["video", "task", "telemetry"], frames=4)

    def __init__(self):
        self.seen = []

    def predict(self, clips):
        self.seen += [([each.frame for each in clip.history], clip.task, clip.telemetry) for clip in clips]
        return [clip.video[0, :, :, 0] + 1.0 for clip in clips]


def test_each_control_spoils_its_input_and_no_other(demo):
    model, part = Watching(), demo.whole.subset(["test-01"], every=80)
    results = drivegaze.evaluate_all([model], part, controls="all")
    assert [each.record.spec.control for each in results] == [
        "",
        "shuffled-frames",
        "frozen-frames",
        "other-task",
        "other-telemetry",
    ]
    plain, shuffled, frozen, task, telemetry = model.seen[1::2]
    other = demo.timeline("test-02")
    assert plain[0] == [77, 78, 79, 80] == sorted(shuffled[0]) != shuffled[0]
    assert (shuffled[0][-1], *shuffled[1:]) == (80, *plain[1:])
    assert frozen == ([80] * 4, *plain[1:])
    assert task == (plain[0], other.task(80), plain[2])
    assert telemetry == (*plain[:2], other.telemetry(80))


def test_the_paired_loss_is_tabled_and_a_control_is_never_ranked(cli):
    real, control = cli("run task-prior --dataset demo --every 16 --control other-task --json").json
    [row] = cli("table --controls --metric kld --by action --json").json
    loss = control["overall"]["kld"] - real["overall"]["kld"]
    assert (row["Control"], row["KLD loss"]) == ("other-task", pytest.approx(loss))
    assert loss > 0
    lat = [each["strata"]["action"]["lat"]["metrics"]["kld"] for each in (real, control)]
    assert row["action (KLD loss): lat"] == pytest.approx(lat[1] - lat[0])
    cli("leaderboard")
    assert "other-task" not in cli("table").out + Path("results/index.html").read_text()
    assert "none here does" in cli("run center --dataset demo --control frozen-frames").err


def test_transfer_sets_training_data_against_benchmarks(cli):
    y, x = np.mgrid[:12, :20]
    blobs = {
        name: np.exp(-((x - centre) ** 2 + (y - 6) ** 2) / 8) for name, centre in (("left", 4), ("right", 8))
    }
    for name, image in blobs.items():
        for split in ("train", "test"):
            Path(name, split, split).mkdir(parents=True)
            np.save(f"{name}/{split}/{split}/0.npy", image)
    for name in blobs:
        for source in blobs:
            assert cli(f"run mean-map --truth {name} --fit-on {source}").status == 0
    across = np.corrcoef(*(each.ravel() for each in blobs.values()))[0, 1]
    rows = cli("table --transfer --metric cc --json").json
    assert [(row["Model"], row["Trained on"]) for row in rows] == [
        ("mean-map", f"folder ({name})") for name in blobs
    ]
    for row in rows:
        cells = {row.get(f"{key} in-domain"): value for key, value in row.items() if key.endswith(": CC")}
        assert cells == {True: pytest.approx(1), None: pytest.approx(across, abs=1e-3)}


NETWORK = """\
import torch

net = torch.nn.Conv2d(3, 2, 3)

def predict(clip):
    with torch.no_grad():
        return net(torch.ones(1, 3, 10, 12))[0, 0].sigmoid()
"""


def test_cost_is_recorded_tabled_and_plotted_and_makes_no_new_version(cli):
    pytest.importorskip("torch")
    Path("net.py").write_text(NETWORK)
    first, again = (cli("run net.py:predict center --dataset demo --limit 4 --json").json for _ in range(2))
    assert first == again
    rows = {row["Model"]: row for row in cli("table --cost --json --plot cost.svg").json}
    assert (rows["net"]["Parameters"], rows["net"]["FLOPs"]) == (2 * 27 + 2, 2 * 27 * 2 * 8 * 10)
    assert rows["center"]["Time"] > 0
    assert rows["net"]["Device"].startswith("cpu")
    assert "FLOPs for a frame" in Path("cost.svg").read_text()


def test_one_predictor_is_counted_again_on_pictures_of_another_size(tmp_path):
    torch = pytest.importorskip("torch")

    class Net:
        card = ModelCard(name="net", inputs=["video"])

        def __init__(self):
            self.network = torch.nn.Conv2d(3, 1, 1)

        def plain(self):
            return self

        @torch.no_grad()
        def predict(self, clips):
            pictures = (torch.tensor(clip.image).permute(2, 0, 1) / 255 for clip in clips)
            return [self.network(picture[None])[0, 0].sigmoid().numpy() for picture in pictures]

    net, (height, width) = Net(), blob(0).shape
    for scale in (1, 2):
        root = tmp_path / str(scale)
        save(root / "maps/a/0.png", blob(0))
        save(root / "frames/a/0.png", np.full((scale * height, scale * width, 3), (200, 90, 30), np.uint8))
        result = drivegaze.evaluate(net, drivegaze.open_dataset("folder", root=root))
        assert result.record.cost.flops == 2 * 3 * height * width * scale**2
