"""What a killed run needs to go on: one safetensors file beside the checkpoint, so nothing is pickled."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from torch import nn
from torch.optim import Optimizer

from drivegaze import InputError
from drivegaze.plugins import listing
from drivegaze_baselines.weight_files import read_checkpoint, write_safetensors


class Epoch(BaseModel):
    training_loss: float
    validation_loss: float


class Progress(BaseModel):
    """How far a run has come.

    Attributes:
        plan: All that the run depends on, but for when it stops.
        batches, loss: How many steps of the unfinished epoch are done, and the sum of their losses.
        drops: How often the learning rate has dropped.
        scaler: The state of float16's loss scaling.
    """

    plan: dict[str, Any]
    epochs: list[Epoch] = []
    steps: int = 0
    batches: int = 0
    loss: float = 0
    drops: int = 0
    scaler: dict[str, Any] = {}

    @property
    def best_epoch(self) -> int:
        """Counted from 1; 0 before any has ended."""
        losses = [epoch.validation_loss for epoch in self.epochs]
        return losses.index(min(losses)) + 1 if losses else 0

    @property
    def epochs_without_gain(self) -> int:
        return len(self.epochs) - self.best_epoch


def state_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.resume")


def save_state(path: Path, progress: Progress, network: nn.Module, optimizer: Optimizer) -> None:
    tensors = {f"network/{key}": tensor for key, tensor in network.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{key}": tensor for key, tensor in moments.items()}
    write_safetensors(path, tensors, {"progress": progress.model_dump_json()})


def restore_state(path: Path, plan: dict[str, Any], network: nn.Module, optimizer: Optimizer) -> Progress:
    remedy = "Pass --replace to start afresh, or choose another --output."
    try:
        tensors, metadata = read_checkpoint(path)
        progress = Progress.model_validate_json(metadata.get("progress", ""))
    except (InputError, ValidationError) as error:
        raise InputError(f"{path}: the state of an unfinished run is damaged. {remedy}") from error
    if changed := [key for key in plan if progress.plan.get(key) != plan[key]]:
        raise InputError(f"{path}: an unfinished run that differs in: {listing(changed)}. {remedy}")
    parts: dict[str, dict[str, Any]] = {}
    for name, tensor in tensors.items():
        owner, _, key = name.partition("/")
        parts.setdefault(owner, {})[key] = tensor.clone()  # so that the file is free to be replaced
    network.load_state_dict(parts.pop("network"))
    moments = {int(index): each for index, each in parts.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return progress
