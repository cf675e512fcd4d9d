"""Logging a run's losses through accelerate's trackers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.tracking import LoggerType, get_available_trackers

from drivegaze import InputError
from drivegaze.plugins import choose

PROJECT = "drivegaze"


def chosen_trackers(names: Sequence[str]) -> list[str]:
    """Check the names, since accelerate passes over a tracker that is not installed."""
    known = [name for name in LoggerType.list() if name != "all"]
    chosen = [choose(name, known, "tracker") for name in ([names] if isinstance(names, str) else names)]
    if absent := [name for name in chosen if name not in map(str, get_available_trackers())]:
        raise InputError(*(f"--log {name} needs that package. Run: pip install {name}" for name in absent))
    return chosen


def log_folder(output: Path) -> Path:
    """Where the logs of the run that writes the checkpoint `output` go."""
    return output.with_name("logs") / output.name.removesuffix(".safetensors")


@contextmanager
def tracking(accelerator: Accelerator, settings: Mapping[str, Any], steps: int) -> Iterator[None]:
    """Keep the accelerator's trackers open, for a run that has made `steps` so far."""
    if accelerator.log_with:
        folder = Path(accelerator.project_dir)
        folder.mkdir(parents=True, exist_ok=True)
        plain = {key: each if isinstance(each, int | float) else str(each) for key, each in settings.items()}
        options = {
            "tensorboard": {"purge_step": steps + 1},  # which hides what a killed run logged and did not save
            "wandb": {"name": folder.name, "dir": str(folder)},
        }
        accelerator.init_trackers(PROJECT, plain, options)
    try:
        yield
    finally:
        while accelerator.trackers:
            accelerator.trackers.pop().finish()
