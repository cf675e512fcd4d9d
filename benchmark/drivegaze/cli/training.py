"""The verb `train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivegaze import registry
from drivegaze.cli import options as o
from drivegaze.cli.console import note, print_json
from drivegaze.errors import InputError


def train(
    model: Annotated[str, Argument(metavar="MODEL", help="A gaze model from `drivegaze list`.")],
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
    weights: Annotated[
        str | None, Option(metavar="FILE", help="Start from this checkpoint, or from the 'released' one.")
    ] = None,
    backbones: Annotated[
        list[str] | None,
        Option("--backbone", metavar="SOURCE", help="Start from a classifier, such as timm/vgg16.tv_in1k."),
    ] = None,
    options: o.ModelOptions = None,
    epochs: Annotated[int | None, Option(metavar="N", help="The most epochs.")] = None,
    patience: Annotated[int | None, Option(metavar="N", help="Stop after n epochs without gain.")] = None,
    batch_size: Annotated[int | None, Option(metavar="N", help="Clips per step, over all devices.")] = None,
    learning_rate: Annotated[float | None, Option(metavar="X", help="The first learning rate.")] = None,
    precision: Annotated[
        str, Option(metavar="NAME", help="float32, or mixed with bfloat16 or float16.")
    ] = "float32",
    device: o.Device = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the weights, the order and the dropout.")] = 0,
    save_every: Annotated[
        float, Option(metavar="SECONDS", help="How much work a kill may cost. Each epoch's end is saved too.")
    ] = 300,
    replace: Annotated[bool, Option("--replace", help="Start afresh, overwriting the output.")] = False,
    as_json: o.Json = False,
) -> None:
    """Train a gaze model, by default as its authors do. An interrupted run goes on where it stopped."""
    training = o.chosen_dataset(dataset, None, root, annotations, "train", data_options, videos, 1, limit)
    try:
        validation = o.chosen_dataset(dataset, None, root, annotations, "val", data_options)
    except InputError as error:
        note(f"The validation split cannot be used: {error.faults[0]}")
        validation = None
    recipe = {
        "every": every,
        "epochs": epochs,
        "patience": patience,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
    }
    account = registry.train(
        model,
        training,
        output or f"{model.lower()}-{training.name}.safetensors",
        validation=validation,
        subset=subset,
        weights=weights,
        backbones=backbones or (),
        options=o.pairs(options),
        seed=seed,
        device=device,
        precision=precision,
        save_every=save_every,
        replace=replace,
        **{key: value for key, value in recipe.items() if value is not None},
    )
    if account:  # of several processes, only one has it
        if as_json:
            print_json(account)
        note(
            f"Epoch {account['best_epoch']} is in {account['path']}. Pass it to `drivegaze run` as --weights."
        )
