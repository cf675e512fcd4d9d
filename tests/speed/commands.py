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


# The process reports its own peak. What wait4 reports would include the memory of pytest, which forked it.
REPORTING = """
import sys
from drivegaze.cli import main
try:
    main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
"""


def timed(*arguments, **environment):
    """Run `drivegaze` in a new, empty folder."""
    command = [sys.executable, "-c", REPORTING, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    return Timed(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout)


def best(benchmark, rounds, *arguments, **environment):
    runs = []
    benchmark.pedantic(lambda: runs.append(timed(*arguments, **environment)), rounds=rounds)
    benchmark.extra_info["megabytes"] = round(max(run.megabytes for run in runs))
    return min(runs)
