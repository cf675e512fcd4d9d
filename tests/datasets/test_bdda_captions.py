"""The BDD-A captions: a generated copy of the repository, served on loopback, and the real files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

import drivegaze
from drivegaze.datasets.readers import bdda_captions
from drivegaze.digests import digest_file
from drivegaze.results.overlap import overlaps

IDS = {
    "Few_shot/train": ["1_00007", "2_00011"],
    "Few_shot/val": ["5_00085"],
    "Test Set/test": ["100_00266", "20_00195", "20_00057"],
}
RUN = "run constant-text -d bdda-captions --json"


def row(name):
    turns = [{"from": "human", "value": "<image> Why?"}, {"from": "gpt", "value": f"A car in {name}."}]
    return {"id": name, "image": f"fsdam/elsewhere/{name}.png", "conversations": turns}


@pytest.fixture
def checkout(tmp_path):
    """Each picture's grey level is the number of its video."""
    for folder, names in IDS.items():
        (pictures := tmp_path / "checkout" / folder).mkdir(parents=True)
        Path(f"{pictures}_llava.json").write_text(json.dumps(list(map(row, names))))
        for name in names:
            Image.new("RGB", (32, 18), (int(name.partition("_")[0]),) * 3).save(pictures / f"{name}.png")
    return tmp_path / "checkout"


@pytest.fixture
def served(checkout, serve, monkeypatch, tmp_path):
    files, listed = [path for path in checkout.rglob("*") if path.is_file()], tmp_path / "checksums.txt"
    listed.write_text("".join(f"{digest_file(path)}  {path.relative_to(checkout)}\n" for path in files))
    monkeypatch.setattr(bdda_captions, "CAPTIONS", replace(bdda_captions.CAPTIONS, checksum_file=listed))
    return serve(checkout)


def test_an_id_gives_the_video_and_the_frame(checkout):
    dataset = drivegaze.open_dataset("bdda-captions", root=checkout)
    assert dataset.frames[["video", "frame", "id", "references", "question"]].to_numpy().tolist() == [
        ["20", 57, "20_00057", ["A car in 20_00057."], "Why?"],
        ["20", 195, "20_00195", ["A car in 20_00195."], "Why?"],
        ["100", 266, "100_00266", ["A car in 100_00266."], "Why?"],
    ]
    assert (dataset.gives, dataset.inputs, dataset.training.videos) == (
        {"text"},
        {"video", "question"},
        ["1", "2"],
    )


def test_files_download_once_and_pictures_only_when_a_model_looks(served, checkout, cli, tmp_path):
    assert "research only" in (first := cli(RUN)).err
    assert served == ["/Test%20Set/test_llava.json", "/Few_shot/train_llava.json"]
    Path("my.py").write_text(
        "def predict(clip):\n    assert clip.image.max() == int(clip.video_id)\n    return clip.question"
    )
    assert cli("run my.py:predict -d bdda-captions").status == 0
    assert sorted(served[2:]) == sorted(f"/Test%20Set/test/{name}.png" for name in IDS["Test Set/test"])
    damaged = next((tmp_path / "cache").rglob("test_llava.json"))
    damaged.write_text(damaged.read_text().replace("car", "bus"))
    assert cli(RUN).json == cli(f"{RUN} --root", checkout).json == first.json
    assert len(served) == 6


def test_a_file_that_is_not_the_pinned_one_is_refused(checkout, serve, cli):
    serve(checkout)
    assert "checksum is wrong" in cli(RUN).err


def test_what_a_checkout_lacks_is_named(checkout, cli):
    (checkout / "Test Set/test/20_00195.png").unlink()
    assert "20: it has no picture for 1 frame" in cli(f"{RUN} --root checkout").err
    assert cli(f"{RUN} --root checkout --videos 100").json[0]["partial"]
    shutil.rmtree(checkout / "Few_shot")
    assert "val_llava.json: no such file. Clone" in cli(f"{RUN} --root checkout --split val").err
    (checkout / "Test Set/test_llava.json").write_text(json.dumps([row("../20_00057")]))
    assert "item 1: the id ../20_00057 is not <video>_<frame>" in cli(f"{RUN} --root checkout").err


@pytest.mark.parametrize(("seen", "count"), [("bdda/train", 0), ("bdda/test", 1), ("w3da/train", 1)])
def test_its_frames_are_those_of_bdda(seen, count, checkout):
    def model(clip):
        return "A car."

    model.card = drivegaze.ModelCard(name="own", training_data=[seen])
    dataset = drivegaze.open_dataset("bdda-captions", root=checkout)
    assert len(overlaps(drivegaze.evaluate(model, dataset).record)) == count


def test_the_real_files_have_the_pinned_hashes_and_the_references_that_their_authors_scored(shared):
    root, checksums = shared / "data/bdda-captions", bdda_captions.CAPTIONS.checksums
    files = [path for path in (root / "Test Set").rglob("*") if path.is_file()]
    assert (len(files), len(checksums)) == (15, 3 + 80 + 20 + 81)
    assert all(checksums[path.relative_to(root).as_posix()] == digest_file(path) for path in files)
    dataset = drivegaze.open_dataset("bdda-captions", root=root, partial=True)
    rows = json.loads((root / "results/predictions_few_shot.json").read_text())
    expected = {each["id"]: [each["ground_truth"]] for each in rows}
    assert dataset.references() == [expected[name] for name in dataset.frames["id"]]
    assert (len(dataset.videos), len(dataset.frames) + sum(dataset.left_out.values())) == (67, 81)
