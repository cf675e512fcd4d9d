"""Text scoring as whole processes, beside pycocoevalcap in the same run."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest
from metrics.text.pairs import driving_pairs
from metrics.text.peer import HAS_JAVA

from drivegaze import score_texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
needs_java = pytest.mark.skipif(not HAS_JAVA, reason="pycocoevalcap needs Java")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    scores: dict


def run(path, scorer, **environment):
    command = [sys.executable, Path(__file__).with_name("text_process.py"), path, scorer]
    start, cpu_start = time.perf_counter(), sum(os.times()[2:4])
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | environment).stdout
    return Run(time.perf_counter() - start, sum(os.times()[2:4]) - cpu_start, **json.loads(output))


def fastest(benchmark, rounds, *arguments, **environment):
    runs = []
    benchmark.pedantic(lambda: runs.append(run(*arguments, **environment)), rounds=rounds)
    best = min(runs, key=lambda each: each.seconds)
    benchmark.extra_info.update(cpu_seconds=best.cpu_seconds, megabytes=best.megabytes)
    return best


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Files of 100, 10,000 and 100,000 pairs. The caches are warm afterwards."""
    candidates, references = driving_pairs(100_000, seed=0)
    files = {count: tmp_path_factory.mktemp("pairs") / "pairs.json" for count in (100, 10_000, 100_000)}
    for count, path in files.items():
        path.write_text(json.dumps([candidates[:count], references[:count]]), encoding="utf-8")
    run(files[100], "default")
    return files


@pytest.fixture(scope="module")
def peer(pairs):
    return run(pairs[10_000], "peer")


@needs_java
@pytest.mark.parametrize("protocol", ["coco", "default", "llada"])
def test_10_000_pairs_take_an_eighth_of_the_peers_time_and_a_third_of_its_memory(
    benchmark, figures, pairs, peer, protocol
):
    ours = fastest(benchmark, 3, pairs[10_000], protocol)
    work = f"`score_texts` under `{protocol}`, 10,000 pairs"
    figures.speed_up(work, ours.seconds, "pycocoevalcap", peer.seconds, 8, ours.megabytes)
    figures.cost(f"{work}, memory", ours.megabytes, "pycocoevalcap", peer.megabytes, 1 / 3, unit="MB")
    if protocol == "coco":
        assert {metric: ours.scores[metric] for metric in peer.scores} == pytest.approx(peer.scores, abs=1e-9)


def test_100_pairs_take_under_a_second_and_a_half(benchmark, pairs):
    assert fastest(benchmark, 5, pairs[100], "default").seconds < 1.5


@pytest.mark.targets
def test_ten_times_the_pairs(benchmark, figures, pairs):
    large, small = fastest(benchmark, 1, pairs[100_000], "default"), run(pairs[10_000], "default")
    figures.tenfold("`score_texts`, 100,000 pairs", large, "10,000", small, flat=False)


@needs_java
def test_long_texts(benchmark, figures, pairs, tmp_path):
    """Each text joins ten of the usual ones."""
    candidates, references = driving_pairs(3000, seed=1)
    starts, path = range(0, len(candidates), 10), tmp_path / "long.json"
    long_candidates = [" ".join(candidates[start : start + 10]) for start in starts]
    long_references = [[" ".join(text for [text] in references[start : start + 10])] for start in starts]
    path.write_text(json.dumps([long_candidates, long_references]), encoding="utf-8")
    ours, peer = fastest(benchmark, 2, path, "coco"), run(path, "peer")
    work = "`score_texts`, 300 pairs of 500 words"
    figures.speed_up(work, ours.seconds, "pycocoevalcap", peer.seconds, megabytes=ours.megabytes)
    assert {metric: ours.scores[metric] for metric in peer.scores} == pytest.approx(peer.scores, abs=1e-9)


def test_indexing_the_paraphrases_takes_under_twenty_seconds(benchmark, pairs, tmp_path):
    assert fastest(benchmark, 1, pairs[100], "index", DRIVEGAZE_CACHE=str(tmp_path)).seconds < 20


def test_a_first_run_compiles_and_indexes_in_under_thirty_seconds(benchmark, pairs, tmp_path):
    empty = {"DRIVEGAZE_CACHE": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    assert fastest(benchmark, 1, pairs[100], "default", **empty).seconds < 30


@pytest.mark.parametrize(
    "unit", ["the ", "a,", "Reason 1: ", "1 ", "ay", ". ", "<a ", "a.", "%", "<!a", "www."]
)
def test_a_candidate_that_repeats_itself_to_the_length_limit_takes_under_five_seconds(benchmark, pairs, unit):
    candidates, references = driving_pairs(2, seed=0)
    score_texts(candidates, references)
    candidates[0] = unit * (100_000 // len(unit))
    benchmark.pedantic(score_texts, (candidates, references))
    assert benchmark.stats["min"] < 5
