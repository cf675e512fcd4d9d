"""What reads stored results, as a command and as a function, beside a plain reading of the same records."""

from functools import cache

import numpy as np
import pytest
from results.simulation import World
from speed.commands import best, stopwatch, timed, timed_python

import drivegaze
from drivegaze.results.store import Store

# The mean of every metric in every record, with no strata, intervals, checks or pages.
PLAIN = """
import json, pathlib, sys, pandas
for path in pathlib.Path(sys.argv[1]).glob("*/*.json"):
    sums = pandas.DataFrame([cell[2] for cell in json.loads(path.read_text())["cells"]]).sum()
    print(sums / sums[0])
"""
VERBS = {  # the arguments of each, the function behind it, and its most seconds among 200 results
    "table": ([], lambda folder: drivegaze.make_table(folder), None),
    "leaderboard": ([], lambda folder: drivegaze.write_leaderboard(folder), 10),
    "check": ([], lambda folder: drivegaze.check(folder), None),
    "history": (["model-0"], lambda folder: drivegaze.history("model-0", results=folder), None),
    "compare": (
        ["model-9@1", "model-0@1"],
        lambda folder: drivegaze.compare("model-9@1", "model-0@1", results=folder),
        2,
    ),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Makes a folder of results with 14 metrics on 294 videos. A tenth are versions of one model."""
    keys = list(drivegaze.evaluate("center", "demo").overall)

    @cache
    def make(count):
        folder, world = tmp_path_factory.mktemp("stored") / "results", World(np.random.default_rng(0), 294)
        for number in range(count):
            scores = dict.fromkeys(keys, 2 - number / 500 + world.noise(0.05))
            name = "mean-map" if number == 1 else f"model-{number if number % 10 else 0}"
            Store(folder).add([world.dataset.result(name, **scores)], [None])
        drivegaze.write_leaderboard(folder)
        return folder

    return make


def command(verb, folder):
    arguments = VERBS[verb][0]
    # Made-up noise may pass for a regression, which would be the exit status.
    return verb, *arguments, *["--min-relative", 1] * bool(arguments), "--results", folder


@pytest.mark.parametrize("count", [20, 200])
@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_and_its_function(benchmark, figures, stored, verb, count):
    folder, (_, function, most_seconds) = stored(count), VERBS[verb]
    run, plain = best(benchmark, 2, *command(verb, folder)), timed_python(PLAIN, folder)
    work = f"`{verb}` among {count} results"
    figures.cost(work, run.seconds, "plain means", plain.seconds, megabytes=run.megabytes)
    figures.cost(f"{work}, from Python", stopwatch(function, folder)[1], "the command", run.seconds)
    assert most_seconds is None or run.seconds < most_seconds


@pytest.mark.targets
@pytest.mark.parametrize("verb", ["table", "leaderboard", "check"])
def test_ten_times_the_results(benchmark, figures, stored, verb):
    large, small = best(benchmark, 1, *command(verb, stored(200))), timed(*command(verb, stored(20)))
    figures.tenfold(f"`{verb}`, 200 results", large, "20", small)
