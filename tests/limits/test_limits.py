"""Each limit is refused with a message, under caps on memory and time, and is stated as the code has it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from drivegaze.common import limits
from drivegaze.datasets.folder.settings import LAST_FRAME
from drivegaze.media.arrays import MOST_PIXELS
from drivegaze.results.record import MOST_RECORD_BYTES

TESTS = Path(__file__).parents[1]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_oversized_input_ends_with_a_message_under_caps_on_memory_and_time(tmp_path):
    from limits.oversized import CASES

    paths = os.pathsep.join([str(TESTS), *sys.path])  # so that it tests the same copy of the code
    child = subprocess.run(
        [sys.executable, "-m", "limits.oversized"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    ended = {name: (status, said) for name, status, said in map(json.loads, child.stdout.splitlines())}
    assert child.returncode == 0, f"died in {[*CASES, 'its exit'][len(ended)]}: {child.stderr}"
    wrong = {
        name: ended[name]
        for name, (_, status, words) in CASES.items()
        if ended[name][0] != status or words not in ended[name][1]
    }
    assert wrong == {}


def test_the_page_states_each_limit_as_the_code_has_it():
    page = (TESTS.parent / "docs" / "limits.md").read_text(encoding="utf-8")
    units = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
    stated = [
        int(number.replace(",", "")) * units[unit]
        for number, unit in re.findall(r"\*\*([0-9,]+) ?([KMGT]iB)?\*\*", page)
    ]
    in_order = [
        limits.MOST_FILE_BYTES,
        limits.MOST_FILES,
        limits.MOST_DEPTH,
        limits.MOST_ARCHIVE_BYTES,
        limits.LARGE_MEMBER_BYTES,
        limits.MOST_SHRINKAGE,
        MOST_PIXELS,
        LAST_FRAME,
        limits.MOST_CLIP_FRAMES,
        limits.MOST_CELLS,
        limits.MOST_COLUMNS,
        limits.MOST_TITLE_ROWS,
        limits.MOST_WORKBOOK_MEMORY,
        limits.MOST_CELLS,
        limits.MOST_NAME_CHARACTERS,
        limits.MOST_AXES,
        limits.MOST_STRATA,
        limits.MOST_ROWS_PER_FRAME,
        limits.FEW_LABELLED_FRAMES,
        limits.MOST_HOURS,
        limits.MOST_TRACK_FRAMES,
        limits.MAX_CHARACTERS,
        limits.MAX_MATCHES,
        limits.MOST_CARD_BYTES,
        MOST_RECORD_BYTES,
    ]
    assert stated == in_order
    assert {value for name, value in vars(limits).items() if name.isupper()} <= set(stated)
