"""Where a result came from. Records are published, so they hold no secret and no path of the user's."""

import platform
import shlex
import subprocess
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from drivegaze.metrics.catalog import FACTS
from drivegaze.models.options import as_typed, shown
from drivegaze.results.record import Cost, Provenance
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.models import Model

_LIBRARIES = ("numpy", "numba", "torch", "transformers", "av")


def loaded_versions() -> dict[str, str]:
    """The versions of Python, drivegaze, and those libraries in use that can move a number."""
    loaded = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if sys.modules.get(name)}
    return {"drivegaze": version("drivegaze"), "python": platform.python_version()} | loaded


def provenance_of(model: Model, benchmark: Benchmark, versions: Mapping[str, str], cost: Cost) -> Provenance:
    return Provenance(
        time=datetime.now(UTC).isoformat(timespec="milliseconds"),  # which tells whose labels are newest
        versions=dict(versions),
        commit=_commit(),
        device=model.device,
        command=_command(model, benchmark),
        cost=cost,
        hub_revisions=dict(model.hub_revisions),
    )


def reference_of(model: Model) -> str:
    """How a command names a model, without its folder. It is empty for an object, which no command names."""
    reference = model.spec.reference
    if isinstance(reference, Path):
        return reference.resolve().name
    return Path(reference).name if isinstance(reference, str) else ""


def _command(model: Model, benchmark: Benchmark) -> str:
    dataset = benchmark.dataset
    words = ["drivegaze", "score" if model.is_files else "run", reference_of(model) or model.card.name]
    words += ["--dataset", dataset.name, *["--root", "ROOT"] * dataset.has_root]
    for flag, value, default in (
        ("--split", dataset.split, "test"),
        ("--protocol", benchmark.protocol.name, "default"),
        ("--seed", model.spec.seed, 0),
        ("--control", model.spec.control, ""),
        ("--values", model.card.values, "density"),
        ("--shift", model.spec.shift * model.is_files, 0),
    ):
        words += [flag, str(value)] * (value != default)
    for flag, options in (
        ("--option", model.options),
        ("--data-option", shown(dataset.options, dataset.public_options)),
    ):
        words += [word for key, value in options.items() for word in (flag, f"{key}={as_typed(value)}")]
    if other := model.spec.fit_on:
        words += ["--fit-on", other.name + "=OTHER_ROOT" * bool(other.root_name)]
        words += [
            word
            for pair in shown(other.options, other.public_options).items()
            for word in ("--fit-option", "=".join(pair))
        ]
    added = [each.metric.key for each in benchmark.added if each.metric.key != FACTS]
    words += [word for key in added for word in ("--metric", key)]
    return shlex.join([*words, *(dataset.selection.arguments if dataset.selection else ())])


def _commit() -> str | None:
    try:
        found = subprocess.run(
            ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True, check=False
        )
    except OSError:
        return None
    return found.stdout.strip() or None
