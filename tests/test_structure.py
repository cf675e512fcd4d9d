import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_listing_imports_no_framework(cli):
    listed = cli("list --json").json
    assert {"center", "task-prior"} <= {model["name"] for model in listed["models"]}
    assert {"demo", "dreyeve-gaze"} <= {dataset["name"] for dataset in listed["datasets"]}
    script = (
        "import sys, drivegaze.cli\ntry: drivegaze.cli.main(['list'])\nfinally: "
        "print(*sys.modules, file=sys.stderr)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stderr.split()
    assert not {"torch", "numba", "pandas", "numpy"} & set(modules)


def test_the_harness_never_imports_torch_or_a_baseline():
    for path in (ROOT / "benchmark").rglob("*.py"):
        lines = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
        imported = {
            words[1].split(".")[0]
            for words in lines
            if words[:1] in (["import"], ["from"]) and len(words) > 1
        }
        assert not imported & {"torch", "drivegaze_baselines"}, path


def test_imports_point_against_the_flow_of_data():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").partition("## The baselines")[0]
    rows = re.findall(r"^\| (`.*?`) \|", page, re.MULTILINE)
    level = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    harness = ROOT / "benchmark" / "drivegaze"
    assert set(level) == {folder.parent.name for folder in harness.glob("*/__init__.py")}
    against = {
        (path.relative_to(harness).as_posix(), imported)
        for package in level
        for path in (harness / package).rglob("*.py")
        for imported in re.findall(r"from drivegaze\.(\w+)", path.read_text(encoding="utf-8"))
        if imported != package and level.get(imported, -1) >= level[package]
    }
    assert against == {("results/comparison.py", "reports")}
