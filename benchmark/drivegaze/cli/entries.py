"""The verbs for leaderboard entries: submit and check."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import drivegaze
from drivegaze.cli import options as o
from drivegaze.cli.console import FAILED, complain, emit, note, print_json, show
from drivegaze.cli.groups import Data, ModelSettings, with_groups
from drivegaze.cli.scoring import running_models
from drivegaze.common.errors import InputError


@with_groups
def submit(
    source: Annotated[
        str | None,
        Argument(metavar="[PREDICTIONS or MODEL]", help="Prediction files, or a model as for `run`."),
    ] = None,
    card: Annotated[Path | None, Option(help="The entry's card.")] = None,
    template: Annotated[Path | None, Option(help="Write a card to fill in to this file, and stop.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check and score everything, but write nothing.")
    ] = False,
    *,
    data: Data,
    protocol: Annotated[str, Option(metavar="NAME", help="Whose arithmetic to use.")] = "default",
    model: ModelSettings,
    seed: o.Seed = 0,
    results: o.Results = o.RESULTS,
    submissions: o.Submissions = None,
    replace: o.Replace = False,
    workers: o.Workers = None,
    as_json: o.Json = False,
) -> None:
    """Add an entry to the leaderboard. It is checked and scored, and its card and record are stored."""
    if template:
        from drivegaze.results.submission import TEMPLATE

        if template.exists():
            raise InputError(f"{template} exists. Name a new file for the template.")
        emit(TEMPLATE, template)
        return
    if source is None or card is None:
        raise InputError(
            "Give the predictions or the model, and --card. For a card to fill in: "
            "drivegaze submit --template card.toml"
        )
    opened = data.opened()
    is_files = (
        ":" not in source[2:]
        and not source.endswith(".py")
        and (Path(source).exists() or Path(source).name != source or "." in source)
    )
    with running_models():
        result = drivegaze.submit(
            Path(source) if is_files else source,
            card,
            opened,
            protocol=protocol,
            results=results,
            submissions=submissions,
            replace=replace,
            dry_run=dry_run,
            seed=seed,
            options=model.parsed(),
            workers=workers,
        )
    if as_json:
        print_json([result.summary()])
    else:
        from drivegaze.reports.choosing import short_table
        from drivegaze.results.store import Store

        store = Store(results)
        others = [
            each
            for each in (store.load() if store.paths() else [])
            if store.path_of(each) != store.path_of(result)
        ]
        show(short_table([result], [each for each in others if each.is_real == result.is_real]))
    if result.path:
        note(f"{result.model}@{result.version} is in {result.path}")
    note(
        "The entry is sound. This was a dry run, so nothing was written."
        if dry_run
        else f"Its card is stored, and {results / 'LEADERBOARD.md'} is rebuilt."
    )


@with_groups
def check(
    predictions: Annotated[
        Path | None, Argument(help="Submitted files to rescore, with --dataset, to confirm their entry.")
    ] = None,
    *,
    data: Data,
    results: o.Results = o.RESULTS,
    submissions: o.Submissions = None,
    workers: o.Workers = None,
    as_json: o.Json = False,
) -> None:
    """Verify the cards, records and leaderboard. Exits with 1 if any is unsound or out of date."""
    from drivegaze.submissions.checking import confirm

    if predictions is None and (data.dataset or data.truth):
        raise InputError(
            "To confirm an entry, give its prediction files too: drivegaze check PREDICTIONS --dataset NAME"
        )
    faults = drivegaze.check(results, submissions)
    confirmed: list[drivegaze.Result] = []
    if predictions:
        confirmed, unconfirmed = confirm(predictions, data.opened(), results, submissions, workers)
        faults += unconfirmed
    if as_json:
        print_json(
            {"passed": not faults, "faults": faults, "confirmed": [str(result.path) for result in confirmed]}
        )
    else:
        for result in confirmed:
            print(
                f"Confirmed: the files give the numbers of {result.model}@{result.version} on "
                f"{result.signature.title}."
            )
        if not faults:
            print("Every card and record is sound, and the leaderboard is current.")
    if faults:
        complain(faults)
        raise Exit(FAILED)
