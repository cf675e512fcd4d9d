"""Timing the command as a whole process, and other work beside it."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from typing import NamedTuple

import numpy as np


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    out: str

    def overall(self, keys):
        """Some scores, from the output of `run --json` or `score --json`."""
        [result] = json.loads(self.out)
        return {key: result["overall"][key] for key in keys}


# The process reports its own peak. What wait4 reports would include the memory of pytest, which forked it.
REPORTING = """
import atexit, sys
@atexit.register
def report():
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
"""


def timed_python(code, *arguments, **environment):
    """Run some Python in a new, empty folder."""
    command = [sys.executable, "-c", REPORTING + code, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    return Timed(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout)


def timed(*arguments, **environment):
    return timed_python("from drivegaze.cli import main; main()", *arguments, **environment)


def best(benchmark, rounds, *arguments, **environment):
    runs = []
    benchmark.pedantic(lambda: runs.append(timed(*arguments, **environment)), rounds=rounds)
    benchmark.extra_info["megabytes"] = round(max(run.megabytes for run in runs))
    return min(runs)


def stopwatch(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def in_turns(functions, turns, calls=1):
    """The least time of a call to each. They take turns, so that a busy moment falls on all alike."""
    times = [[timeit.timeit(each, number=calls) / calls for each in functions] for _ in range(turns)]
    return np.min(times, axis=0).tolist()
