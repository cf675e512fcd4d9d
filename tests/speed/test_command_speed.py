"""`run`, `demo` and starting up, as whole commands."""

import pytest
from speed import plain
from speed.commands import best, stopwatch, timed, timed_python

import drivegaze

EVERY = 25  # the plain loop is timed on one frame in this many, and scaled
# Its maps are made beforehand, so that the model's own time is next to nothing.
MOVING = """\
import numpy as np
y, x = np.mgrid[:108, :192]
def blob(column, row):
    return np.exp(-((x - column) / 24) ** 2 / 2 - ((y - row) / 13.5) ** 2 / 2)
MAPS = [blob(95.5 + 20 * np.sin(i), 53.5 + 8 * np.cos(i)) for i in range(101)]
def predict(clip):
    return MAPS[clip.frame % 101]
"""


@pytest.fixture(scope="module")
def plain_gaze(annotations):
    """The plain loop's seconds for all the frames. Its scores are checked on its sample."""
    dataset = drivegaze.open_dataset("dreyeve-gaze", annotations=annotations)
    sample = dataset.subset(every=EVERY)
    expected, seconds = stopwatch(plain.dreyeve_gaze, sample)
    ours = drivegaze.evaluate("center", sample).overall
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    return seconds * len(dataset.frames) / len(sample.frames)


@pytest.mark.targets
@pytest.mark.parametrize(("model", "target"), [("center", 30), ("moving", 8)])
def test_all_of_dreyeve_gaze(benchmark, figures, annotations, plain_gaze, tmp_path, model, target):
    (tmp_path / "moving.py").write_text(MOVING)
    name = f"{tmp_path}/moving.py:predict" if model == "moving" else model
    command = "run", name, "--dataset", "dreyeve-gaze", "--annotations", annotations, "--json"
    timed(*command, "--limit", 9)
    run = best(benchmark, 2 if model == "center" else 1, *command)
    work = f"`run` on all of `dreyeve-gaze`, {'a prior' if model == 'center' else 'a new map every frame'}"
    figures.speed_up(work, run.seconds, "a plain loop", plain_gaze, target, run.megabytes)
    assert run.megabytes < 1000


def test_the_first_demo_with_nothing_compiled_or_indexed(benchmark, tmp_path):
    assert (
        best(
            benchmark, 1, "demo", DRIVEGAZE_CACHE=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "kernels")
        ).seconds
        < 30
    )


def test_a_later_demo(benchmark):
    assert best(benchmark, 4, "demo").seconds < 5


@pytest.mark.targets
@pytest.mark.parametrize("verb", ["--help", "list"])
def test_start_up(benchmark, figures, verb):
    run, pandas = best(benchmark, 5, verb), min(timed_python("import pandas") for _ in range(5))
    assert "demo" in run.out
    figures.cost(f"`{verb}`", run.seconds, "`import pandas`", pandas.seconds, 1.5, run.megabytes)
