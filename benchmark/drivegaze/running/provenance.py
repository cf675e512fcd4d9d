"""Where a result came from. Records are published, so they hold no secret and no path of the user's."""

import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from drivegaze.digests import digest_files
from drivegaze.results.record import Provenance
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.entrant import Entrant

_SECRET = re.compile(r"(?:^|_)(?:key|token|secret|password)$|apikey", re.IGNORECASE)


def loaded_versions() -> dict[str, str]:
    loaded = [name for name in ("numpy", "numba", "torch") if name in sys.modules]
    return {"drivegaze": version("drivegaze"), "python": platform.python_version()} | {
        name: str(sys.modules[name].__version__) for name in loaded
    }


def provenance_of(entrant: Entrant, benchmark: Benchmark) -> Provenance:
    return Provenance(
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=entrant.versions or loaded_versions(),
        commit=_commit(),
        device=str(getattr(entrant.predictor, "device", "cpu")),
        command=_command(entrant, benchmark),
    )


def option_files(value: Any) -> list[Path]:
    """The file that an option names, or those in the folder that it names."""
    try:
        path = Path(value).expanduser()
        if str(value) and path.is_dir() and len(path.parts) > 1:
            return sorted(file for file in path.iterdir() if file.is_file())
        return [path] if path.is_file() else []
    except (TypeError, ValueError, OSError, RuntimeError):
        return []


def published_options(options: Mapping[str, Any]) -> dict[str, str]:
    def hashed(value: Any) -> str:
        return f" (sha256 {digest_files(files)[:12]})" if (files := option_files(value)) else ""

    return {key: _public(key, value) + hashed(value) for key, value in options.items()}


def _public(key: str, value: Any) -> str:
    if _SECRET.search(key):
        return "..."
    if (
        isinstance(value, Path)
        or option_files(value)
        or (isinstance(value, str) and Path(value).is_absolute())
    ):
        return Path(value).name
    # An address loses its user, password and query.
    return re.sub(r"(?<=://)(?:[^/]*@)?([^?#]*).*", r"\1", str(value))


def _command(entrant: Entrant, benchmark: Benchmark) -> str:
    dataset = benchmark.dataset
    words = [
        "drivegaze",
        "score" if entrant.is_files else "run",
        entrant.reference or entrant.card.name,
        "--dataset",
        dataset.name,
    ]
    words += ["--root", "ROOT"] * dataset.has_root
    for flag, value, default in (
        ("--split", dataset.split, "test"),
        ("--protocol", benchmark.protocol.name, "default"),
        ("--seed", entrant.seed, 0),
        ("--values", entrant.card.values, "density"),
        ("--shift", getattr(entrant.predictor, "shift", 0) if entrant.is_files else 0, 0),
    ):
        words += [flag, str(value)] * (value != default)
    for flag, options in (("--option", entrant.options), ("--data-option", dataset.options)):
        words += [word for key, value in options.items() for word in (flag, f"{key}={_public(key, value)}")]
    for flag, value in re.findall(r"(--videos|--every|--limit) (.+?)(?= --|$)", dataset.subset_rule):
        words += [flag, value]
    return shlex.join(words)


def _commit() -> str | None:
    try:
        found = subprocess.run(
            ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True, check=False
        )
    except OSError:
        return None
    return found.stdout.strip() or None
