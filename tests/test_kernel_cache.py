"""No damage to the kernels on disk, and no edit to their source, goes unnoticed."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import drivegaze
from drivegaze.common.compiled import kernel
from drivegaze.common.imports import dependencies
from drivegaze.common.kernel_cache import kernel_folder
from drivegaze.metrics.maps.formulas import moments

VALUES = np.random.default_rng(0).random(1000)
ARGUMENTS = [(VALUES.astype(kind), None, 0.0, 1.0) for kind in (np.float32, np.float64)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    return kernel_folder()


def scores():
    """Run a real kernel as a new process would, with nothing loaded."""
    fresh = kernel(moments.__wrapped__)
    return [fresh(*each) for each in ARGUMENTS]


def written(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def flip_a_bit(content, other, random):
    flipped = bytearray(content)
    flipped[random.integers(len(content))] ^= 1 << random.integers(8)
    return flipped


def zero_a_page(content, other, random):
    start = random.integers(len(content) - 4096)
    return content[:start] + bytes(4096) + content[start + 4096 :]


DAMAGES = {
    "a flipped bit": flip_a_bit,
    "a page of zeros": zero_a_page,
    "cut short": lambda content, other, random: content[: random.integers(len(content))],
    "empty": lambda content, other, random: b"",
    "longer": lambda content, other, random: content + random.bytes(3),
    "noise": lambda content, other, random: random.bytes(len(content)),
    "another kernel's": lambda content, other, random: other,
}


def test_any_damage_is_repaired_and_changes_no_score(folder):
    expected, random = scores(), np.random.default_rng(15)
    for name in [*DAMAGES, *["a flipped bit"] * 8]:
        victim, other = random.permutation(sorted(folder.iterdir()))
        victim.write_bytes(damaged := DAMAGES[name](victim.read_bytes(), other.read_bytes(), random))
        assert scores() == expected, name
        assert victim.read_bytes() != damaged, name
        repaired = written(folder)
        assert scores() == expected, name
        assert written(folder) == repaired, name


def test_a_folder_in_the_place_of_a_kernel_is_replaced(folder):
    expected, victim = scores(), next(folder.iterdir())
    victim.unlink()
    (victim / "inside").mkdir(parents=True)
    assert scores() == expected
    assert victim.is_file()


def test_a_cache_that_cannot_be_written_only_costs_time(folder):
    folder.parent.write_text("not a folder")
    assert scores()[1].mean == pytest.approx(VALUES.mean())


def test_numba_cache_dir_is_used_and_other_code_keeps_its_own_setting(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    scores()
    assert len(list((tmp_path / "numba").rglob("*.nbc"))) == len(ARGUMENTS)
    assert not folder.exists()
    assert Path(numba.config.CACHE_DIR) == tmp_path / "numba"


def test_kernels_that_are_long_unused_are_removed(folder):
    folder.mkdir(parents=True)
    for name in ("old.nbc", "notes.txt"):
        (folder / name).touch()
        os.utime(folder / name, (0, 0))
    scores()
    assert [path.name for path in folder.glob("[on]*")] == ["notes.txt"]


def test_processes_share_a_kernel_until_a_file_that_it_imports_is_edited(folder, tmp_path):
    (tmp_path / "own").mkdir()
    files = {
        "__init__": "",
        "constants": "FACTOR = 2",
        "inner": "from drivegaze.common.compiled import subkernel\nfrom .constants import FACTOR\n"
        "@subkernel\ndef scaled(x): return FACTOR * x",
        "outer": "from drivegaze.common.compiled import kernel\nfrom own import (\n    inner,\n)\n"
        "@kernel\ndef total(x): return inner.scaled(x) + 1",
    }
    for name, source in files.items():
        (tmp_path / "own" / f"{name}.py").write_text(source)

    def totals(*values):
        commands = [[sys.executable, "-Bc", f"import own.outer as m; print(m.total({x}))"] for x in values]
        running = [subprocess.Popen(each, cwd=tmp_path, stdout=subprocess.PIPE) for each in commands]
        return [float(each.communicate()[0]) for each in running]

    assert totals(10, 10, 0.25) == [21, 21, 1.5]
    before = written(folder)
    assert totals(10) == [21]
    assert written(folder) == before
    (tmp_path / "own/constants.py").write_text("FACTOR = 3")
    assert totals(10) == [31]


def test_every_import_in_the_package_is_found():
    root = Path(drivegaze.__file__).parent
    for path in root.rglob("[!_]*.py"):
        imported = {
            node.module
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("drivegaze.")
        }
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        assert imported | {module} <= dependencies(module).keys()
