"""Training a registered model, or a network of the user's."""

import inspect
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.digests import digest
from drivegaze.models.frameworks import framework_of
from drivegaze.models.loading import find_model, loading
from drivegaze.models.registry import ModelEntry
from drivegaze.running.seeding import Streams


def train(name: Any, dataset: Dataset | str, output: str | Path, **settings: Any) -> dict[str, Any]:
    """Train a model, write its checkpoint to `output`, and return an account of the training.

    `name` is that of a registered model, `file.py:Net` or `module:Net` for a torch module or its class,
    or such a module or class itself. `dataset` is an opened split, or the name of a dataset that needs
    no paths. The settings are the trainer's own, such as `validation`, `epochs` and `seed`.
    """
    with loading(name):
        target, default_name, modules = find_model(name)
        framework = framework_of(target)
        if framework and modules and not inspect.isclass(target):
            # Its file drew its weights before the framework was there to be seeded.
            with Streams(settings.get("seed", 0)).drawn_from():
                target, default_name, modules = find_model(name)
    trainer: str = target.trainer if isinstance(target, ModelEntry) else ""
    if not (framework or trainer):
        is_own = modules or not isinstance(name, str)
        remedy = (
            "Name a torch module, or its class."
            if is_own
            else "A prior needs none: `drivegaze run` fits it as it starts."
        )
        raise InputError(f"{name} has no trainer. {remedy}")
    opened = open_dataset(dataset, split="train") if isinstance(dataset, str) else dataset
    path = Path(output).expanduser()
    with modules.active() if modules else nullcontext():
        if not framework:
            return target.resolve(trainer)(opened, path, **settings)
        code = digest(*sorted(modules.sources.values())) if modules else ""
        return framework.train(target, default_name, code, opened, path, **settings)
