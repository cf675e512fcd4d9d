"""The verb `train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import note, print_json
from drivegaze.common.errors import InputError


def train(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL", help="A model from `drivegaze list`, or your own torch module, as file.py:Net."
        ),
    ],
    dataset: Annotated[str, Option("--dataset", "-d", metavar="NAME", help="See `drivegaze list`.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The checkpoint. By default, MODEL-DATASET.safetensors.")
    ] = None,
    root: o.Root = None,
    annotations: o.Annotations = None,
    data_options: o.DataOptions = None,
    videos: o.Videos = None,
    every: Annotated[int | None, Option(metavar="N", help="Only every n-th frame of each video.")] = None,
    limit: o.Limit = None,
    subset: Annotated[
        Path | None, Option(help="Only the frames in this file, one video/frame to a line: few-shot.")
    ] = None,
    shots: Annotated[
        int | None, Option(metavar="N", help="Only n frames, drawn by --seed: few-shot.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="AXIS", help="Draw them evenly over this axis's strata.")
    ] = None,
    balance: Annotated[
        str | None, Option(metavar="AXIS", help="Train on each of this axis's strata as often.")
    ] = None,
    validate_on: Annotated[
        str | None,
        Option(metavar="DATA", help="A folder of your own, or a dataset's name, in place of the val split."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="FILE", help="Start from this checkpoint, or from the 'released' one.")
    ] = None,
    backbones: Annotated[
        list[str] | None,
        Option("--backbone", metavar="SOURCE", help="A pretrained model to build on: a Hub id, or a path."),
    ] = None,
    options: o.ModelOptions = None,
    epochs: Annotated[int | None, Option(metavar="N", help="The most epochs.")] = None,
    patience: Annotated[int | None, Option(metavar="N", help="Stop after n epochs without gain.")] = None,
    batch_size: Annotated[int | None, Option(metavar="N", help="Clips per batch, over all devices.")] = None,
    learning_rate: Annotated[float | None, Option(metavar="X", help="The first learning rate.")] = None,
    precision: Annotated[
        str | None, Option(metavar="NAME", help="float32, or mixed with bfloat16 or float16.")
    ] = None,
    device: o.Device = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the shots, weights, order and dropout.")] = 0,
    save_every: Annotated[
        float, Option(metavar="SECONDS", help="How much work a kill may cost. Each epoch's end is saved too.")
    ] = 300,
    log: Annotated[
        list[str] | None,
        Option(metavar="TRACKER", help="Log the losses to tensorboard or wandb, in logs/ beside the output."),
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Start afresh, overwriting the output.")] = False,
    as_json: o.Json = False,
) -> None:
    """Train a model, by default as its authors do. An interrupted run goes on where it stopped."""
    from drivegaze.datasets.opening import open_named_or_folder

    training = o.chosen_dataset(dataset, None, root, annotations, "train", data_options, videos, 1, limit)
    validation = None
    if validate_on:
        validation = open_named_or_folder(validate_on, "val")
        if training.given_rate and not validation.rate(validation.videos[0]):
            validation.given_rate = training.given_rate
    else:
        try:
            validation = o.chosen_dataset(dataset, None, root, annotations, "val", data_options)
        except InputError as error:
            note(f"The validation split cannot be used: {error.faults[0]}")
    given = {
        "every": every,
        "epochs": epochs,
        "patience": patience,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "balance": balance,
        "log": log or None,
    }
    stem = f"{model.rpartition(':')[2].lower()}-{training.name}{f'-{shots}-shots-seed-{seed}' * bool(shots)}"
    account = drivegaze.train(
        model,
        training,
        output or f"{stem}.safetensors",
        validation=validation,
        subset=subset,
        shots=shots,
        by=by,
        weights=weights,
        backbones=backbones or (),
        options=o.pairs(options),
        seed=seed,
        device=device,
        precision=precision,
        save_every=save_every,
        replace=replace,
        **{key: value for key, value in given.items() if value is not None},
    )
    if account:  # of several processes, only one has it
        if as_json:
            print_json(account)
        note(
            f"Epoch {account['best_epoch']} is in {account['path']}. Pass it to `drivegaze run` as --weights."
        )
