"""Timing the command as a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    out: str


def timed(*arguments, **environment):
    """Run `drivegaze` in a new, empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "drivegaze", *map(str, arguments)]
        with subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE, text=True
        ) as process:
            out = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return Timed(time.perf_counter() - start, usage.ru_maxrss / 1024, out)


def best(benchmark, rounds, *arguments, **environment):
    runs = []
    benchmark.pedantic(lambda: runs.append(timed(*arguments, **environment)), rounds=rounds)
    benchmark.extra_info["megabytes"] = round(max(run.megabytes for run in runs))
    return min(runs)
