"""The training loop."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from drivegaze import InputError
from drivegaze.plugins import log, track
from drivegaze_baselines.devices import Placement, cpu_cores, threads_of
from drivegaze_baselines.training.batches import in_batches, loaded, seed_of, share_of, shuffled
from drivegaze_baselines.training.examples import Examples
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.state import Epoch, Progress, restore_state, save_state
from drivegaze_baselines.training.trackers import tracking
from drivegaze_baselines.training.trainable import Example, Trainable


class Objective(nn.Module):
    """A batch's loss. It is a module, since gradients are shared only among calls of a module's `forward`."""

    def __init__(self, model: Trainable, placement: Placement) -> None:
        super().__init__()
        self.model, self.placement, self.network = model, placement, model.network.to(placement.device)

    def forward(self, batch: Example) -> Tensor:
        return self.model.batch_loss(batch, self.placement)


class Loop:
    """Trains `model` in place, in step with any other processes that `accelerator` knows of."""

    def __init__(
        self,
        model: Trainable,
        recipe: Recipe,
        seed: int,
        placement: Placement,
        accelerator: Accelerator,
    ) -> None:
        self.model, self.recipe, self.seed, self.accelerator = model, recipe, seed, accelerator
        self.objective = Objective(model, placement)
        self.shared_objective = accelerator.prepare(self.objective)
        self.optimizer = _optimizer(model, recipe)
        self.scaler = torch.GradScaler(placement.device.type, enabled=placement.dtype == torch.float16)
        self._readers = threads_of(max(cpu_cores() // accelerator.num_processes, 1), 1)

    def run(
        self,
        training: Examples,
        validation: Examples,
        plan: dict[str, Any],
        state: Path,
        save_every: float,
        keep: Callable[[Progress], None],
    ) -> Progress:
        """Go on from `state` if it exists. `keep` is called whenever the network is the best so far."""
        self._state, self._save_every = state, save_every
        progress = self.progress = Progress(plan=plan)
        if state.exists():
            progress = self.progress = restore_state(state, plan, self.model.network, self.optimizer)
            self.scaler.load_state_dict(progress.scaler)
            self._say(f"Going on from step {progress.steps:,}, which an earlier run saved.")
        self.accelerator.wait_for_everyone()
        self._saved_at = time.monotonic()
        recipe, patience = self.recipe, self.recipe.patience or math.inf
        try:
            with tracking(self.accelerator, plan, progress.steps):
                while len(progress.epochs) < recipe.epochs and progress.epochs_without_gain < patience:
                    self._train(training)
                    self._end_epoch(self._validate(validation), keep)
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"{self.model.card.name} ran out of memory. "
                "Train it again with --replace, a lower --batch-size "
                "and, to make up for that, a higher --option accumulation."
            ) from error
        finally:
            self._readers.shutdown(cancel_futures=True)
        return progress

    def step(self, batches: Sequence[Example]) -> float:
        """Learn from some batches at once, and return their mean loss before that, over all processes."""
        self.optimizer.zero_grad()
        total = torch.zeros((), device=self.objective.placement.device)
        for batch in batches:
            loss = self.shared_objective(batch) / len(batches)
            self.scaler.scale(loss).backward()
            total += loss.detach()
        if self.recipe.clip:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.model.network.parameters(), self.recipe.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return self._finite(self.accelerator.reduce(total, "sum").item()) / self._processes

    @property
    def _processes(self) -> int:
        return self.accelerator.num_processes

    def _train(self, examples: Examples) -> None:
        progress, recipe, process = self.progress, self.recipe, self.accelerator.process_index
        seed = seed_of(self.seed, len(progress.epochs))
        batches = in_batches(shuffled(examples, recipe, seed), recipe.batch_size)
        steps = math.ceil(len(batches) / recipe.accumulation)
        left = batches[progress.batches * recipe.accumulation :]
        own = loaded(
            examples, (share_of(each, process, self._processes) for each in left), self._readers, seed
        )
        title = f"Epoch {len(progress.epochs) + 1} of {recipe.epochs}"
        self.shared_objective.train()
        with nullcontext(lambda steps: None) if process else track(title, steps) as advance:
            advance(progress.batches)
            while together := list(islice(own, recipe.accumulation)):
                torch.manual_seed(seed_of(self.seed, progress.steps, process))  # the same after a kill
                rate = recipe.rate(progress.steps, steps * recipe.epochs, progress.drops)
                for group in self.optimizer.param_groups:
                    group["lr"] = rate * group["share"]
                progress.loss += (loss := self.step(together))
                progress.steps += 1
                progress.batches += 1
                self.accelerator.log({"step_loss": loss, "learning_rate": rate}, progress.steps)
                if time.monotonic() - self._saved_at >= self._save_every:
                    self._save()
                advance(1)

    @torch.no_grad()
    def _validate(self, examples: Examples) -> float:
        own = np.arange(self.accelerator.process_index, len(examples), self._processes)
        batches = in_batches(own, max(self.recipe.batch_size // self._processes, 1))
        self.shared_objective.eval()
        total = torch.zeros((), device=self.objective.placement.device)
        for batch in loaded(examples, batches, self._readers):
            total += self.objective(batch) * len(batch.targets[0])
        return self._finite(self.accelerator.reduce(total, "sum").item()) / len(examples)

    def _end_epoch(self, validation_loss: float, keep: Callable[[Progress], None]) -> None:
        progress, plateau = self.progress, self.recipe.plateau
        if not self._state.exists():
            self._save()  # a checkpoint with no state beside it would pass for a finished one
        epoch = Epoch(training_loss=progress.loss / progress.batches, validation_loss=validation_loss)
        progress.epochs.append(epoch)
        self.accelerator.log(epoch.model_dump() | {"epoch": len(progress.epochs)}, progress.steps)
        progress.batches, progress.loss, stale = 0, 0, progress.epochs_without_gain
        if not stale and self.accelerator.is_main_process:
            keep(progress)
        if stale and plateau is not None and stale % (plateau + 1) == 0:
            progress.drops += 1
        self._save()
        self._say(
            f"Epoch {len(progress.epochs)}: training loss {epoch.training_loss:.4g}, "
            f"validation loss {validation_loss:.4g}{'' if stale else ', the best so far'}"
        )

    def _save(self) -> None:
        if self.accelerator.is_main_process:
            self.progress.scaler = self.scaler.state_dict()
            save_state(self._state, self.progress, self.model.network, self.optimizer)
        self._saved_at = time.monotonic()

    def _say(self, text: str) -> None:
        if self.accelerator.is_main_process:
            log.info(text)

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise InputError(
                f"{self.model.card.name} diverged: its loss is {loss}. Train it again with --replace, "
                "and a lower --learning-rate or --precision float32."
            )
        return loss


def _optimizer(model: Trainable, recipe: Recipe) -> torch.optim.Optimizer:
    adapter = set(model.adapter_parameters())
    alike: dict[tuple[float, float], list[nn.Parameter]] = {}
    for tensor in model.network.parameters():
        if tensor.requires_grad:
            share = recipe.adapter_rate if tensor in adapter else 1
            decay = 0 if recipe.optimizer == "adamw" and tensor.ndim < 2 else recipe.weight_decay
            alike.setdefault((share, decay), []).append(tensor)
    groups = [
        {"params": tensors, "share": share, "lr": recipe.learning_rate * share, "weight_decay": decay}
        for (share, decay), tensors in alike.items()
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, nesterov=True)
    if recipe.optimizer == "adamw":
        return torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)
    return torch.optim.Adam(groups, fused=True)
