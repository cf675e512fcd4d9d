"""The other verbs and public functions, small and large, each beside the plain part of its job."""

import json

import numpy as np
import pandas as pd
import pytest
from datasets.test_maad import write_pickle
from speed.commands import best, stopwatch, timed, timed_python
from speed.inputs import scenes, write_files
from submissions.test_submit import write_card

import drivegaze

READING_GAZE = """
import pathlib, sys, pandas
for path in pathlib.Path(sys.argv[1]).rglob(sys.argv[2]):
    if path.suffix == ".txt":
        pandas.read_csv(path, sep=" ", on_bad_lines="skip")
    else:
        pandas.read_excel(path, engine="calamine")
"""
GAZE_FILES = {"lbw-gaze": "LBW/gaze_data/*.xlsx", "dreyeve-gaze": "DReyeVE/gaze_data/*.txt"}


@pytest.mark.parametrize("dataset", GAZE_FILES)
@pytest.mark.parametrize("verb", ["frames", "audit"])
def test_reading_a_real_dataset(benchmark, figures, annotations, verb, dataset):
    """The best round finds the annotations parsed and cached."""
    run = best(benchmark, 2, verb, "--dataset", dataset, "--annotations", annotations)
    plain = timed_python(READING_GAZE, annotations, GAZE_FILES[dataset]).seconds
    beside = "pandas reading its gaze"
    figures.cost(f"`{verb}` of `{dataset}`", run.seconds, beside, plain, megabytes=run.megabytes)
    if verb == "frames":
        opened, seconds = stopwatch(lambda: drivegaze.open_dataset(dataset, annotations=annotations))
        assert len(run.out.splitlines()) == 1 + len(opened.frames)
        figures.cost(f"`open_dataset` of `{dataset}`", seconds, beside, plain)


@pytest.mark.parametrize("limit", [10, None], ids=["small", "whole"])
def test_several_models_share_the_truth(benchmark, figures, limit):
    models, dataset = ["uniform", "center", "mean-map"], drivegaze.open_dataset("demo").subset(limit=limit)
    together = benchmark.pedantic(drivegaze.evaluate_all, (models, dataset), rounds=3, warmup_rounds=1)
    apart, seconds = stopwatch(lambda: [drivegaze.evaluate(model, dataset) for model in models])
    assert [each.overall for each in together] == [each.overall for each in apart]
    work = f"`evaluate_all`, 3 priors on {len(dataset.frames):,} frames"
    figures.speed_up(work, benchmark.stats["min"], "`evaluate` of each", seconds)


@pytest.mark.parametrize("frames", [20, 2000])
def test_submit(benchmark, figures, tmp_path, frames):
    maps, truth, card = tmp_path / "maps", tmp_path / "truth", tmp_path / "card.toml"
    write_files(maps, scenes((180, 320), 0.07), ".png", 10, frames // 10)
    write_files(truth, scenes((180, 320), 0.03), ".png", 10, frames // 10)
    write_card(card)
    run = best(benchmark, 2, "submit", maps, "--truth", truth, "--card", card)
    work = f"`submit`, {frames:,} frames"
    figures.cost(
        work, run.seconds, "`score`", timed("score", maps, "--truth", truth).seconds, None, run.megabytes
    )
    dataset = drivegaze.open_dataset("folder", root=truth)
    _, seconds = stopwatch(lambda: drivegaze.submit(maps, card, dataset, results=tmp_path / "results"))
    figures.cost(f"{work}, from Python", seconds, "the command", run.seconds)


@pytest.mark.parametrize("minutes", [1, 600])
def test_label(benchmark, figures, tmp_path, minutes):
    times, path = np.arange(minutes * 600) / 10, tmp_path / "drive.csv"
    knots = np.arange(0, times[-1] + 9, 8)
    speeds = np.interp(times, knots, np.random.default_rng(0).uniform(-3, 15, knots.size).clip(0))
    pd.DataFrame({"time": times, "speed": speeds}).to_csv(path, index=False)
    run = best(benchmark, 2, "label", path, "--speed-unit", "m/s", "--time-unit", "s", "--rate", 25, "--json")
    assert {"acc", "dec"} <= {row["action"] for row in json.loads(run.out)}
    plain = timed_python("import sys, pandas; pandas.read_csv(sys.argv[1])", path)
    work = f"`label`, {minutes} min of driving"
    figures.cost(work, run.seconds, "pandas reading it", plain.seconds, megabytes=run.megabytes)
    _, seconds = stopwatch(lambda: drivegaze.label(path, speed_unit="m/s", time_unit="s", rate=25))
    figures.cost(f"{work}, from Python", seconds, "the command", run.seconds)


@pytest.mark.parametrize("samples", [1000, 2_000_000])
def test_convert_maad(benchmark, figures, tmp_path, samples):
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 1000, (samples // 10, 2)), columns=["X", "Y"])
    table = table.assign(frame_gar=np.arange(len(table)) // 10, event_type="Fixation")
    runs = {run: {1: {"control": table.copy()}} for run in range(10)}
    [path] = write_pickle(tmp_path, (runs, [])).rglob("*.pkl")
    run = best(benchmark, 2, "convert-maad", path)
    plain = timed_python("import sys, pandas; pandas.read_pickle(sys.argv[1])", path)
    work = f"`convert-maad`, {samples:,} samples"
    figures.cost(work, run.seconds, "only unpickling", plain.seconds, megabytes=run.megabytes)


@pytest.mark.parametrize("frames", [8, 80])
def test_train(benchmark, figures, tmp_path, frames):
    """An epoch of the smallest network. A step of training costs about three predictions."""
    pytest.importorskip("torch")
    weights, sample = (
        tmp_path / "cdnn.safetensors",
        ["--dataset", "demo", "--limit", frames, "--device", "cpu"],
    )
    briefly = ["--epochs", 1, "--batch-size", 4, "--option", "validation_frames=4", "--replace"]
    run = best(benchmark, 1, "train", "cdnn", *sample, *briefly, "--output", weights)
    plain = timed("run", "cdnn", *sample, "--weights", weights)
    figures.cost(
        f"`train cdnn`, {frames} frames", run.seconds, "`run`", plain.seconds, megabytes=run.megabytes
    )


@pytest.mark.parametrize("model", ["cdnn", "scout"])
def test_load_model(benchmark, figures, model):
    pytest.importorskip("torch")
    code = f"import drivegaze; drivegaze.load_model('{model}', weights='seeded', device='cpu')"
    run = benchmark.pedantic(timed_python, (code,))
    plain = timed_python("import torch").seconds
    figures.cost(f"`load_model` of `{model}`", run.seconds, "`import torch`", plain, megabytes=run.megabytes)
