"""The options that several verbs share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from drivegaze.common.errors import InputError

if TYPE_CHECKING:
    from drivegaze.datasets.base import Dataset

RESULTS = Path("results")

DatasetName = Annotated[
    str | None, Option("--dataset", "-d", metavar="NAME", help="A dataset; see `drivegaze list`.")
]
TruthPath = Annotated[
    Path | None,
    Option("--truth", help="Your own truth, in place of --dataset: a folder of maps, or a file of texts."),
]
Root = Annotated[Path | None, Option(help="The folder that the dataset was downloaded to.")]
Annotations = Annotated[
    Path | None, Option(help="A checkout of the SCOUT repository. Without it, what is needed is downloaded.")
]
Split = Annotated[str, Option(metavar="NAME", help="train, val or test.")]
DataOptions = Annotated[
    list[str] | None,
    Option(
        "--data-option", "-D", metavar="KEY=VALUE", help="An option of the dataset, such as windows=paper."
    ),
]
Videos = Annotated[str | None, Option(metavar="A,B", help="Only these videos.")]
Every = Annotated[int, Option(metavar="N", help="Only every n-th frame of each video.")]
Limit = Annotated[int | None, Option(metavar="N", help="Only the first n frames.")]
Protocols = Annotated[
    list[str] | None,
    Option("--protocol", metavar="NAMES", help="Whose arithmetic to use. Several are scored in one pass."),
]
Weights = Annotated[Path | None, Option(help="The model's checkpoint.")]
Device = Annotated[str | None, Option(metavar="NAME", help="Where the model runs, such as cuda or cpu.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the model.")]
ModelOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="An option of the model.")
]
Results = Annotated[Path, Option(help="The folder of results.")]
Submissions = Annotated[
    Path | None, Option(help="The folder of cards. By default, submissions beside the results.")
]
Version = Annotated[
    str | None, Option(metavar="NAME", help="Name this version. By default, new numbers get the next one.")
]
Replace = Annotated[bool, Option("--replace", help="Overwrite the named version.")]
ModelName = Annotated[str | None, Option("--name", metavar="NAME", help="What to call the model.")]
Regime = Annotated[
    str | None, Option(metavar="NAME", help="How it was trained: full, few-shot, in-context or zero-shot.")
]
Values = Annotated[
    str | None, Option(metavar="KIND", help="How to read the maps: density (the default), log or scores.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Threads that score. By default, one per core.")]
FitOn = Annotated[
    str | None, Option(metavar="NAME[=ROOT]", help="Fit the priors on this dataset's training split.")
]
FitOptions = Annotated[
    list[str] | None, Option("--fit-option", metavar="KEY=VALUE", help="An option of that dataset.")
]
Full = Annotated[bool, Option("--full", help="Print every stratum, with intervals and notes.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]
Format = Annotated[
    str | None, Option("--format", "-f", metavar="NAME", help="terminal, markdown, latex or csv.")
]
Output = Annotated[
    Path | None, Option("--output", "-o", help="Write to this file; its extension sets the format.")
]
Average = Annotated[str, Option(metavar="OVER", help="Average over frames, or over the means of videos.")]
OnlySplit = Annotated[str | None, Option("--split", metavar="NAME", help="Only results on this split.")]
OnlyProtocol = Annotated[
    str | None, Option("--protocol", metavar="NAME", help="Only results under this protocol.")
]
OnlySignature = Annotated[
    str | None,
    Option(
        "--signature", metavar="KEY", help="Only this benchmark: the eight digits that end its folder's name."
    ),
]


def joined(lists: Sequence[str] | None) -> str | None:
    """An option that may be repeated, or given once with commas."""
    return ",".join(lists) if lists else None


def pairs(written: Sequence[str] | None) -> dict[str, Any]:
    """KEY=VALUE, where a value that reads as a number, true, false, null or a JSON list is one."""
    options = {}
    for pair in written or ():
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise InputError(f"'{pair}' is not an option. Write it as KEY=VALUE.")
        try:
            value = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except (ValueError, RecursionError):
            value = text
        options[key.strip().replace("-", "_")] = value
    return options


def model_options(written: Sequence[str] | None, weights: Path | None, device: str | None) -> dict[str, Any]:
    return pairs(written) | {
        key: str(value) for key, value in (("weights", weights), ("device", device)) if value
    }


def dataset_to_fit_on(
    written: str | None, options: Sequence[str] | None, annotations: Path | None
) -> "Dataset | None":
    """The training split that `--fit-on` names: a dataset, NAME=ROOT, or a folder of the user's."""
    if written is None:
        if options:
            raise InputError("--fit-option belongs to a dataset that --fit-on names. Name one.")
        return None
    from drivegaze.audit.splits import takes_annotations
    from drivegaze.models.registry import registered

    name, _, root = written.partition("=")
    if Path(written).expanduser().is_dir() and written.casefold() not in registered("datasets"):
        name, root = "folder", written
    return chosen_dataset(
        name,
        None,
        Path(root) if root else None,
        annotations if takes_annotations(name) else None,
        "train",
        options,
    )


def chosen_dataset(
    name: str | None,
    truth: Path | None,
    root: Path | None,
    annotations: Path | None,
    split: str,
    options: Sequence[str] | None,
    videos: str | None = None,
    every: int = 1,
    limit: int | None = None,
) -> "Dataset":
    from drivegaze.datasets.opening import open_dataset

    if (name is None) == (truth is None) or (truth and root):
        raise InputError(
            "Give either --dataset NAME (see `drivegaze list`) or --truth with your own folder or file."
        )
    settings = pairs(options)
    if reserved := settings.keys() & {"name", "root", "annotations", "split"}:
        raise InputError(f"'{min(reserved)}' is not a data option: it has a flag of its own.")
    dataset = open_dataset(
        name or "folder", root=truth or root, annotations=annotations, split=split, **settings
    )
    return dataset.subset(
        None if videos is None else [each.strip() for each in videos.split(",") if each.strip()], every, limit
    )
