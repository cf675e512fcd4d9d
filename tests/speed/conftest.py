import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from speed.figures import Figure, figures_in, markdown

_STORED_STATISTICS = (
    "min",
    "max",
    "mean",
    "median",
    "stddev",
    "iqr",
    "outliers",
    "ops",
    "rounds",
    "iterations",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "table: the table in docs/speed.md")
    config.addinivalue_line("markers", "targets: the other figures that have a target")
    config.addinivalue_line("markers", "full_size: as many frames as a real test split, for many minutes")


class Figures:
    """A test's measurements, each beside another from the same run. They are stored with its benchmark."""

    def __init__(self, stored):
        self.stored = stored

    def speed_up(self, work, ours, beside, theirs, at_least=None, megabytes=None):
        self.stored.append(Figure(work, ours, beside, theirs, True, at_least, megabytes)._asdict())

    def cost(self, work, ours, beside, theirs, at_most=None, megabytes=None, unit="s"):
        self.stored.append(Figure(work, ours, beside, theirs, False, at_most, megabytes, unit)._asdict())

    def tenfold(self, work, large, beside, small, flat=True):
        """Ten times the work takes at most 11 times as long, and if `flat`, a quarter more memory."""
        self.cost(work, large.seconds, beside, small.seconds, 11, large.megabytes)
        self.cost(
            f"{work}, memory", large.megabytes, beside, small.megabytes, 1.25 if flat else None, unit="MB"
        )


@pytest.fixture
def figures(benchmark):
    return Figures(benchmark.extra_info.setdefault("figures", []))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test fails on a missed target, once it has recorded all its figures."""
    outcome = yield
    if "figures" in item.funcargs:
        recorded = figures_in([item.funcargs["benchmark"].extra_info])
        if missed := [figure for figure in recorded if figure.missed]:
            pytest.fail(f"Missed:\n{markdown(missed)}", pytrace=False)
    return outcome


def pytest_terminal_summary(terminalreporter, config):
    if recorded := figures_in(each.extra_info for each in config._benchmarksession.benchmarks):
        terminalreporter.section("figures")
        terminalreporter.write_line(markdown(recorded))


def pytest_benchmark_update_json(output_json):
    """Keep a stored run small, and free of the machine's name and paths."""
    machine = output_json["machine_info"]
    output_json["machine_info"] = {
        "cpu": {key: machine["cpu"].get(key) for key in ("brand_raw", "count")},
        "python_version": machine["python_version"],
    }
    output_json["commit_info"] = {"id": output_json["commit_info"].get("id")}
    for each in output_json["benchmarks"]:
        each.update(stats={key: each["stats"][key] for key in _STORED_STATISTICS}, options={}, params=None)


@pytest.fixture
def pysaliency(tmp_path):
    """Gives pysaliency's seconds per frame and its scores. See pysaliency_process.py."""

    def measure(way, **case):
        if not (python := os.environ.get("DRIVEGAZE_PYSALIENCY")):
            pytest.skip(
                "needs pysaliency: set DRIVEGAZE_PYSALIENCY to the python of an environment that has it"
            )
        np.savez(tmp_path / "case.npz", **case)
        command = [python, Path(__file__).with_name("pysaliency_process.py"), way, tmp_path / "case.npz"]
        measured = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return measured["seconds"], measured["scores"]

    return measure
