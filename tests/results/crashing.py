"""Writes to results folders that are killed, run out of room or meet another.

`crashing.py FOLDER` makes a copy of a folder for each, and prints as JSON how each copy's writers
ended. They are forked from here, so that they need not each import drivegaze.
"""

import json
import os
import resource
import shutil
import signal
import sys
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from results.made_up import drives

import drivegaze
from drivegaze.reports import figures
from drivegaze.results.store import Store

FINISHED, FAILED = 0, 2
DRIVES = drives(2)


def quick_heat_map(table, metric, path):
    Image.fromarray(np.frombuffer(table.to_markdown().encode(), np.uint8)[None]).save(path)


def write(folder, level):
    """Overwrite one result, add another, and rebuild the pages."""
    card = {"untrained": True}  # which spares the pages of reported rows
    results = [
        DRIVES.result(name, card=card, kld=np.arange(20.0) + level) for name in ("old", f"new-{level}")
    ]
    Store(folder).add(results, ["1", "1"], replace=True)
    drivegaze.write_leaderboard(folder)


def kill_at_rename(number):
    renames, rename = count(), os.replace
    os.replace = lambda *paths: (
        os.kill(os.getpid(), signal.SIGKILL) if next(renames) == number else rename(*paths)
    )


def fill_disk(number):
    """The system then fails a write midway, as it does when the disk is full."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (500 * 3**number,) * 2)


def start(folder, levels, prepare=lambda: None):
    if writer := os.fork():
        return writer
    try:
        prepare()
        for level in levels:
            write(folder, level)
    except OSError:
        os._exit(FAILED)
    os._exit(FINISHED)


def ending(writer):
    return os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1])


def interrupted(original, interrupt):
    """At each point in turn, until a writer gets through."""
    endings = {}
    for number in count():
        copy = shutil.copytree(original, original.with_name(f"{interrupt.__name__}-{number}"))
        endings[str(copy)] = ending(start(copy, [2], partial(interrupt, number)))
        if endings[str(copy)] not in (FAILED, -signal.SIGKILL):
            break
    return endings


if __name__ == "__main__":
    figures.heat_map, original = quick_heat_map, Path(sys.argv[1]) / "original"
    write(original, 1)
    shared = shutil.copytree(original, original.with_name("shared"))
    writers = [start(shared, levels) for levels in ([2, 3, 4], [5, 6, 7])]
    endings = {"shared": [ending(writer) for writer in writers]}
    print(
        json.dumps(
            endings | {each.__name__: interrupted(original, each) for each in (kill_at_rename, fill_disk)}
        )
    )
