"""The verbs that draw what models predict: predict and show."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import note, print_json
from drivegaze.cli.groups import DataSubset, ModelSettings, with_groups
from drivegaze.cli.scoring import running_models
from drivegaze.common.errors import counted


@with_groups
def predict(
    name: Annotated[
        str, Argument(metavar="MODEL", help="A name from `drivegaze list`, file.py:name or module:name.")
    ],
    source: Annotated[Path, Argument(metavar="INPUT", help="A video, a picture, or a folder of either.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder for the maps and texts.")],
    overlay: Annotated[
        Path | None, Option(help="Also draw them on a video (.mp4), or on the first frame (.png).")
    ] = None,
    every: o.Every = 1,
    limit: o.Limit = None,
    rate: Annotated[
        float | None, Option(metavar="FPS", help="The frames per second of a folder of pictures.")
    ] = None,
    question: Annotated[
        str, Option(metavar="TEXT", help="What to ask a language model.", show_default=False)
    ] = "",
    *,
    model: ModelSettings,
    fit_on: o.FitOn = None,
    fit_options: o.FitOptions = None,
    annotations: o.Annotations = None,
    values: o.Values = None,
    seed: o.Seed = 0,
    replace: Annotated[bool, Option("--replace", help="Overwrite the overlay, if it exists.")] = False,
    workers: o.Workers = None,
    as_json: o.Json = False,
) -> None:
    """Run a model on any video or pictures, with no truth, and save its maps and texts."""
    with running_models(resumes=False):
        made = drivegaze.predict(
            name,
            source,
            output,
            overlay=overlay,
            every=every,
            limit=limit,
            rate=rate,
            question=question,
            fit_on=o.dataset_to_fit_on(fit_on, fit_options, annotations),
            options=model.parsed(),
            values=values,
            seed=seed,
            replace=replace,
            workers=workers,
        )
    if as_json:
        paths = {"path": str(made.folder), "overlay": made.overlay and str(made.overlay)}
        print_json({"model": made.model, "frames": made.frames, "outputs": made.outputs} | paths)
    kinds = " and ".join(f"{kind}s" for kind in made.outputs)
    note(f"The {kinds} of {made.model} for {counted(made.frames, 'frame')} are in {made.folder}")
    if made.overlay:
        note(f"The overlay is in {made.overlay}")


@with_groups
def show(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="Models as `run` takes them, or files as `score` does.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The figure: .png, .pdf or .svg.")],
    frames: Annotated[
        list[str] | None, Option("--frames", "--frame", metavar="VIDEO/FRAME,...", help="Show these frames.")
    ] = None,
    pick: Annotated[
        str | None,
        Option(metavar="RULE", help="Or pick the first model's typical, best or worst, or where two differ."),
    ] = None,
    by: Annotated[str | None, Option(metavar="AXIS", help="Pick in each stratum of this axis.")] = None,
    count: Annotated[
        int | None, Option(metavar="N", help="Frames to pick: by default 4, or 1 in each stratum.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="What to pick by. By default KLD, or CIDEr-R.")
    ] = None,
    names: Annotated[
        list[str] | None, Option("--name", metavar="TEXT", help="A column's heading, once for each model.")
    ] = None,
    *,
    data: DataSubset,
    model: ModelSettings,
    values: o.Values = None,
    shift: Annotated[int, Option(metavar="N", help="What to add to a file's number to get its frame.")] = 0,
    seed: o.Seed = 0,
    workers: o.Workers = None,
) -> None:
    """Draw a paper's figure: frames down, and across them the picture, the truth and each model."""
    with running_models(resumes=False):
        drivegaze.show(
            models,
            data.opened(),
            output,
            frames=o.joined(frames),
            pick=pick,
            by=by,
            count=count,
            metric=metric,
            names=names,
            options=model.parsed(),
            values=values,
            shift=shift,
            seed=seed,
            workers=workers,
        )
    note(f"The figure is in {output}")
