import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import drivegaze
from drivegaze.reports import figures
from drivegaze.results.store import Store

crashing = pytest.importorskip("results.crashing", reason="needs POSIX")


def contents(folder, pattern="*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def test_no_kill_full_disk_or_second_writer_corrupts_the_store_or_the_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "heat_map", crashing.quick_heat_map)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "OMP_NUM_THREADS": "1"}
    endings = json.loads(
        subprocess.check_output([sys.executable, crashing.__file__, tmp_path], env=environment)
    )

    assert endings["shared"] == [0, 0]
    stored = Store(tmp_path / "shared").load()
    assert {result.model for result in stored} == {"old", *(f"new-{level}" for level in range(1, 8))}
    assert all(result.scores["kld"].mean() == result.overall["kld"] for result in stored)
    assert drivegaze.check(tmp_path / "shared") == []

    # Only a kill may leave scratch files, which are hidden.
    for interruption, fewest, pattern in (("kill_at_rename", 8, "[!.]*"), ("fill_disk", 4, "*")):
        *interrupted, finished = endings[interruption]
        assert endings[interruption][finished] == 0
        assert len(interrupted) >= fewest
        before, after = contents(tmp_path / "original"), contents(Path(finished))
        for folder in map(Path, interrupted):
            for path, content in contents(folder, pattern).items():
                assert content in (before.get(path), after.get(path))
            for result in Store(folder).load():
                assert result.scores is None or result.scores["kld"].mean() == result.overall["kld"]
            crashing.write(folder, 2)
            assert contents(folder) == after
