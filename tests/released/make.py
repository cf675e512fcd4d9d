"""Writes the files that version 0.1.0 stores, and the numbers that it finds in them.

Run it only with that version, commit 722cf71, installed and with that checkout's tests on the path:

    PYTHONPATH=CHECKOUT/tests python tests/released/make.py
"""

import json
import os
import pickle
import shlex
import tarfile
import tempfile
from contextlib import redirect_stdout
from importlib import import_module
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch
import torch

HERE = Path(__file__).resolve().parent
SUBSET, BRIEFLY = (
    "-d demo --every 40",
    "-d demo --limit 4 --epochs 1 --batch-size 2 --option validation_frames=2",
)
RUNS = {
    "maps": "run task-prior -d demo",
    "texts": "score own/answers.json --truth own/references.json",
    "subset": f"run mean-map {SUBSET}",
    "protocol": f"run center {SUBSET} --protocol llada",
    "own files": "score own/predicted --truth own/truth",
    "curated": "run center -d folder --root shots/dataset --split train",
    "maad": "run center -d maad --root maad --annotations annotations",
}
TINY = "--backbone backbone --option max_tokens=4"
NETWORKS = {
    "cdnn": "--option size=[24,40]",
    "deepgaze1": "--option size=[128,160]",
    "scout": "--option size=[32,64] --option width=12 --option depths=[1,1,1,1]",
    **dict.fromkeys(["fsdam", "gazexplain"], TINY),
    "llada": f"{TINY} --option clips_per_epoch=2 --option accumulation=1",
}
# At their own sizes, these heads have tens of millions of weights on any backbone.
NARROWED = {"llada": {"WIDTH": 8, "BLOCKS": (8, 8, 8, 8)}, "gazexplain": {"WIDTH": 8, "GRID": 6}}
LANGUAGE_MODELS = "drivegaze_baselines.language.models"
CARD = """format = 1
name = "middle"
version = "1.0"
authors = ["Ada Driver"]
paper = ""
code = "https://example.org/middle"
licence = "MIT"
regime = "zero-shot"
training_data = []
inputs = ["video"]
parameters = 0

[[predictions]]
dataset = "demo"
address = "https://example.org/predictions.zip"
"""
_PERIOD = 101


def compressible(save):
    """Make `save_file` keep three bits of each weight, and repeat the start of large tensors."""

    def saving(tensors, path, metadata=None):
        for key, tensor in tensors.items():
            if metadata and tensor.dtype == torch.float32 and key != "template":
                values = (tensor.flatten().view(torch.int32) & -(1 << 20)).view(torch.float32)
                if "format" not in metadata:  # in a backbone, repeated rows would tie its tokens
                    values = values[torch.arange(len(values)) % _PERIOD]
                tensors[key] = values.view(tensor.shape)
        save(tensors, path, metadata)

    return saving


def cli(command):
    from drivegaze.cli import main

    with redirect_stdout(printed := TextIOWrapper(BytesIO(), "utf-8")):
        try:
            main(shlex.split(command))
        except SystemExit as stop:
            if stop.code:
                raise
    printed.seek(0)
    return printed.read()


def write_inputs():
    from datasets.miniature import ROWS, corner, write_annotations
    from language.tiny import write_backbone
    from own_files import blob, save

    for video in range(6):
        for frame in range(2):
            save(f"own/truth/v{video}/{frame}.png", blob(video + frame))
            save(f"own/predicted/v{video}/{frame}.png", blob(video) // 2 + 1)
    things = ["red light", "car ahead", "cyclist on the right", "stop sign", "truck", "zebra crossing"]
    for name, text in (
        ("references", "The driver watches the {} to slow down."),
        ("answers", "A {} is near."),
    ):
        save(f"own/{name}.json", json.dumps({f"v{n}/0": text.format(each) for n, each in enumerate(things)}))
    write_annotations(Path("annotations"))
    gaze = pd.DataFrame([np.multiply(corner(n), 15) + 60 for n in range(ROWS + 1)], columns=["X", "Y"])
    gaze = gaze.assign(frame_etg=0, frame_gar=range(ROWS + 1), event_type="Fixation", code=0)
    runs = dict.fromkeys([6, 7, 10, 11, 26, 35, 53, 60], {1: {"control": gaze}, 2: {"control": gaze[::2]}})  # noqa: RUF024
    save("maad/all_videos_subjects_tasks_gaze_data_dict.pkl", pickle.dumps((runs, [])))
    save("card.toml", CARD)
    write_backbone("llava", Path("backbone"))


def predictions_of(name):
    """A checkpoint's scores and texts on two frames."""
    import drivegaze

    dataset = drivegaze.open_dataset("demo").subset(every=80, limit=2)
    with tempfile.TemporaryDirectory() as folder:
        options = {"weights": f"{name}.safetensors", "device": "cpu"}
        result = drivegaze.evaluate(name, dataset, options=options, save=Path(folder, "saved"))
        texts = [path.read_text(encoding="utf-8") for path in Path(folder).rglob("texts.json*")]
    card = result.record.card
    return {
        "scores": {key: result.scores[key].tolist() for key in ("kld", "cc", "sim", "nss")},
        "texts": texts,
        "card": [card.name, card.regime, list(card.training_data), card.frames, list(card.outputs)],
    }


def write_all():
    import drivegaze

    write_inputs()
    cli("convert-maad maad")
    cli("curate mine shots -d demo --videos train-01 --per-video 3")
    cli("curate select shots --by action --target 2")
    cli("curate caption shots --keep-texts")
    runs = {name: json.loads(cli(f"{command} --json"))[0] for name, command in RUNS.items()}
    cli("submit center -d demo --card card.toml")
    Path(runs["maps"]["path"]).with_suffix(".parquet").unlink()  # as in a clone; it is large
    for path in Path("results").rglob("middle@*.parquet"):
        path.unlink()
    cli("check")
    expected = {
        "runs": runs,
        "per frame": drivegaze.Result.load(runs["subset"]["path"]).scores.to_dict("list"),
        "table": cli("table --dataset demo --by action --format csv --signature " + key_of(runs["maps"])),
        "networks": {},
    }
    for name, options in NETWORKS.items():
        if name in NARROWED:
            vars(import_module(f"{LANGUAGE_MODELS}.{name}")).update(NARROWED[name])
        cli(f"train {name} {BRIEFLY} {options} -o {name}.safetensors")
        expected["networks"][name] = predictions_of(name)
    Path("expected.json").write_text(json.dumps(expected))


def key_of(summary):
    return Path(summary["path"]).parent.name[-8:]


def anonymous(member):
    is_left_out = member.name.endswith((".pkl", ".lock")) or member.name.startswith("annotations")
    return None if is_left_out else member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    safetensors.torch.save_file = compressible(safetensors.torch.save_file)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        os.chdir(folder)
        os.environ["DRIVEGAZE_CACHE"] = cache
        write_all()
        with tarfile.open(HERE / "0.1.0.tar.xz", "w:xz", preset=9) as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=anonymous)
