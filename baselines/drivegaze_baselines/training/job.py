"""From a request to a checkpoint: check it, prepare the data, run the loop, and record what was done."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as with_changes
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator

from drivegaze import Dataset, InputError, ModelCard
from drivegaze.digests import digest
from drivegaze.plugins import changed, choose, evenly_spaced, published, require_inputs, require_outputs
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.training import selection
from drivegaze_baselines.training.batches import seed_of
from drivegaze_baselines.training.examples import Examples
from drivegaze_baselines.training.loop import Loop
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.shots import drawn
from drivegaze_baselines.training.state import Progress, state_path
from drivegaze_baselines.training.trackers import chosen_trackers, log_folder
from drivegaze_baselines.training.trainable import Trainable

FEW_SHOTS = 1_000  # a training split of at most this many frames is a few-shot set
_TEMPLATE_PICTURES = 500
_LAUNCHED_PRECISIONS = {"bf16": "bfloat16", "fp16": "float16"}  # of `accelerate launch --mixed_precision`


class Start(NamedTuple):
    """What a model is to start from, and learn on."""

    weights: str | Path | None
    backbones: Sequence[str]
    options: Mapping[str, Any]
    placement: Placement
    training: Dataset
    validation: Dataset


class Family(NamedTuple):
    """Some models that are opened alike, by name. `precision` is their default on a GPU."""

    cards: Mapping[str, ModelCard]
    kinds: Mapping[str, type[Trainable]]
    open: Callable[[str, Start], Trainable]
    precision: str = "float32"


def train(
    family: Family,
    name: str,
    training: Dataset,
    output: Path,
    /,
    *,
    validation: Dataset | None = None,
    subset: str | Path | None = None,
    shots: int | None = None,
    by: str | None = None,
    weights: str | Path | None = None,
    backbones: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str | None = None,
    precision: str | None = None,
    save_every: float = 300,
    log: Sequence[str] = (),
    replace: bool = False,
    **changes: Any,
) -> dict[str, Any]:
    """Train the model `name`, keep its best epoch at `output`, and return the notes of the run.

    Args:
        validation: By default, a tenth of `training` is held out.
        subset: A file that lists the frames to train on. The result is declared few-shot.
        shots, by: Or draw this many frames by `seed`, evenly over the strata of the axis `by`.
        weights: A checkpoint to start from, or "released" for the authors'.
        backbones: Files or Hub repositories of classifiers to start from, or a language model's backbone.
        options: The model's, such as `size` and `width`, and any field of its `Recipe`.
        save_every: The seconds between saves of the state that a killed run goes on from.
        log: The trackers of accelerate to log the losses to, such as "tensorboard" and "wandb".
        changes: Fields of the `Recipe`, such as `epochs`.

    Of several processes, all but the first return an empty dictionary.
    """
    options = dict(options or {})
    changes = {key: options.pop(key) for key in Recipe.model_fields if key in options} | changes
    recipe = changed(
        family.kinds[name].recipe, ({"every": 1} if subset or shots else {}) | changes, "training setting"
    )
    _check_inputs(family.cards[name], training, validation)  # before anything is downloaded
    if by and shots is None:
        raise InputError("--by shares out the frames that --shots draws. Give --shots too.")
    if recipe.balance:
        axis = choose(recipe.balance, training.axes, f"axis of {training.name}:")
        recipe = recipe.model_copy(update={"balance": axis})
    if clashing := options.keys() & {"name", "weights", "device", "precision", "seed"}:
        raise InputError(f"'{min(clashing)}' is not an option of the model: it has a flag of its own.")
    precision = precision or _LAUNCHED_PRECISIONS.get(
        os.environ.get("ACCELERATE_MIXED_PRECISION", "").lower()
    )
    placement = Placement.chosen(device, precision, on_gpu=family.precision)
    _check_output(output, replace)
    # The placement casts only the network. Accelerate would cast the loss too, which some losses refuse.
    accelerator = Accelerator(
        cpu=placement.device.type == "cpu",
        device_placement=False,
        mixed_precision="no",
        log_with=chosen_trackers(log) or None,
        project_dir=log_folder(output),
    )
    if accelerator.num_processes > 1 and placement.device.type != "cpu":
        placement = with_changes(placement, device=accelerator.device)

    if subset:
        training = selection.listed(training, Path(subset).expanduser())
    training, validation = selection.with_validation(training, validation)
    training, validation = (
        training.subset(every=recipe.every),
        validation.thinned(recipe.validation_frames),
    )
    if shots is not None:
        training = drawn(training, shots, by, seed)
    torch.manual_seed(seed_of(seed))
    model = family.open(name, Start(weights, backbones, options, placement, training, validation))
    _check_inputs(model.card, training, validation)
    if recipe.batch_size < (least := model.least_batch * accelerator.num_processes) and model.least_batch > 1:
        raise InputError(
            f"{name} compares the frames that one process has. Give a --batch-size of at least {least}."
        )
    seen = dict.fromkeys([*model.card.training_data, *training.origin])
    model.card = model.card.model_copy(update={"training_data": tuple(seen)})
    examples, checks = Examples(model, training), Examples(model, validation)
    model.prepare(training, map(examples.colours, evenly_spaced(len(examples), _TEMPLATE_PICTURES)))

    start = (
        {"weights": weights} if weights else {f"backbone {n}": each for n, each in enumerate(backbones, 1)}
    )
    facts = {
        "size": model.size,
        "regime": "few-shot" if subset or shots or len(training.whole.frames) <= FEW_SHOTS else "full",
        "training_data": model.card.training_data,
        "training": _described(examples),
        "validation": _described(checks),
        "start": published(start, public=start),
        "seed": seed,
        "precision": str(placement.dtype).removeprefix("torch."),
        "recipe": recipe.model_dump(),
    }

    def notes(progress: Progress) -> dict[str, Any]:
        return facts | {
            "processes": accelerator.num_processes,
            "versions": {package: version(package) for package in ("drivegaze", "torch")},
            "best_epoch": progress.best_epoch,
            "epochs": [epoch.model_dump() for epoch in progress.epochs],
        }

    state = state_path(output)
    if replace and accelerator.is_main_process:
        state.unlink(missing_ok=True)
    accelerator.wait_for_everyone()
    progress = Loop(model, recipe, seed, placement, accelerator).run(
        examples,
        checks,
        _plan(model, recipe, facts, digest(examples.identity, checks.identity)),
        state,
        save_every,
        lambda progress: model.save(output, notes(progress)),
    )
    accelerator.end_training()
    if not accelerator.is_main_process:
        return {}
    state.unlink()
    return {"model": name, "path": str(output)} | notes(progress)


def _check_inputs(card: ModelCard, *splits: Dataset | None) -> None:
    for split in filter(None, splits):
        require_inputs(card, split)
        require_outputs(card, split)


def _check_output(output: Path, replace: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output}: is a folder. Name a file for the checkpoint, such as model.safetensors.")
    if output.exists() and not replace and not state_path(output).exists():
        raise InputError(
            f"{output}: exists already. Pass --replace to overwrite it, or choose another --output."
        )
    output.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=output.parent).close()  # fail now, not after the first epoch


def _described(examples: Examples) -> dict[str, Any]:
    dataset = examples.dataset
    return {
        "dataset": dataset.name,
        "split": dataset.split,
        "subset": dataset.subset_rule,
        "truth": dataset.variant,
        "synthetic": dataset.synthetic,
        "frames": len(examples),
        "videos": len(examples.spans),
    }


def _plan(model: Trainable, recipe: Recipe, facts: Mapping[str, Any], data: str) -> dict[str, Any]:
    """What must not change between a run and its resumption, as it comes back from JSON."""
    plan = {key: facts[key] for key in ("size", "start", "seed", "precision")}
    plan |= {"model": model.card.name, "code": model.code, "options": dict(model.options), "data": data}
    free = {"patience"} if recipe.fade else {"epochs", "patience"}
    return json.loads(json.dumps(plan | recipe.model_dump(exclude=free)))
