import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import drivegaze
from drivegaze import plugins

ROOT = Path(__file__).parents[1]
FOR_TORCH_USERS = ("torchmetrics.py", "running/cost.py")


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
        is_for_torch_users = path.relative_to(ROOT / "benchmark/drivegaze").as_posix() in FOR_TORCH_USERS
        assert "drivegaze_baselines" not in imported, path
        assert bool(imported & {"torch", "torchmetrics"}) == is_for_torch_users, path
    assert not [module for module, imports in import_graph().items() if "drivegaze.torchmetrics" in imports]


def imports_of(path):
    """Each (module, name) that a file imports anywhere, also within functions and for type checks."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)


@cache
def import_graph():
    """The modules of ours that each module imports."""
    paths = {
        ".".join(path.relative_to(ROOT / root).with_suffix("").parts).removesuffix(".__init__"): path
        for root in ("benchmark", "baselines")
        for path in (ROOT / root).rglob("*.py")
    }
    return {
        module: {
            f"{source}.{name}" if f"{source}.{name}" in paths else source for source, name in imports_of(path)
        }
        & paths.keys()
        for module, path in paths.items()
    }


def test_no_imports_form_a_circle():
    assert len(list(TopologicalSorter(import_graph()).static_order())) > 300


def test_imports_point_against_the_flow_of_data():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(
        r"^\| (`.*?`) \|", page.partition("## The harness")[2].partition("\n## ")[0], re.MULTILINE
    )
    level = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    assert set(level) == {path.parent.name for path in (ROOT / "benchmark/drivegaze").glob("*/__init__.py")}

    def package(module):
        return f"{module}.".split(".")[1] if module.startswith("drivegaze.") else ""

    against = {
        (module, imported)
        for module, imports in import_graph().items()
        for imported in imports
        if package(module) != package(imported)
        and level.get(package(imported), -1) >= level.get(package(module), 99)
    }
    assert against == set()


def test_the_baselines_import_only_what_any_plug_in_may():
    imported = {each for path in (ROOT / "baselines").rglob("*.py") for each in imports_of(path)}
    offered = {("drivegaze", name) for name in drivegaze.__all__}
    offered |= {("drivegaze.plugins", name) for name in plugins.__all__}
    assert {
        (module, name)
        for module, name in imported - offered
        if module.partition(".")[0] == "drivegaze"
        and module not in ("drivegaze.captioner", "drivegaze.digests")
    } == set()


def test_every_name_offered_to_plug_ins_exists_and_is_in_the_manual():
    page = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert [name for name in plugins.__all__ if f"`{name}`" not in page or not hasattr(plugins, name)] == []
