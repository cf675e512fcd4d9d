"""Adding an entry: its card, its record and the leaderboard, all or nothing."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError, choose, listing
from drivegaze.common.files import stage_text
from drivegaze.common.limits import MOST_CARD_BYTES
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.opening import open_dataset
from drivegaze.metrics.catalog import ALWAYS_COMPUTED
from drivegaze.metrics.custom import load_metrics
from drivegaze.metrics.protocols import find_protocol
from drivegaze.models.registry import registered
from drivegaze.models.spec import ModelSpec
from drivegaze.reports.leaderboard import Leaderboard, require_own_files
from drivegaze.results.result import Names, Result, split_names
from drivegaze.results.store import Store
from drivegaze.results.submission import Predictions, Submission, cards_folder, read_card, read_cards
from drivegaze.running.benchmark import benchmarks
from drivegaze.running.evaluation import missing_floors
from drivegaze.running.runs import Executor, run_models
from drivegaze.submissions.checksums import checksum_of, matches
from drivegaze.submissions.names import require_free_name, spelling


def submit(
    source: Any,
    card: str | Path | Submission,
    dataset: Dataset | str,
    *,
    protocol: str = "default",
    metrics: Names = None,
    results: str | Path = "results",
    submissions: str | Path | None = None,
    replace: bool = False,
    dry_run: bool = False,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
) -> Result:
    """Score a model or its files, store the card and the record, and rebuild the leaderboard.

    Args:
        source: The `Path` of prediction files, or a model as `evaluate` takes it.
        card: The card, or the path of its TOML file.
        metrics: Installed metrics to add, such as "entailment".
        replace: Whether the card and numbers of the same name and version may be overwritten.
        dry_run: Check and score everything, but write nothing.

    Raises:
        InputError: With the faults of the card and of the predictions together. Nothing is changed.
    """
    dataset = open_dataset(dataset) if isinstance(dataset, str) else dataset
    store, folder = Store(results), cards_folder(results, submissions)
    installed = [*ALWAYS_COMPUTED, *registered("metrics")]  # so that anyone can confirm the entry
    added = load_metrics(choose(name, installed, "installed metric") for name in split_names(metrics))
    require_own_files(store)
    faults: list[str] = []
    submission = files = None
    try:
        submission = card if isinstance(card, Submission) else read_card(Path(card))
        require_free_name(submission.name)
        if isinstance(source, Path) and source.exists():
            files = _files_entry(submission, dataset, source, seed, read_cards(folder))
            others = [each for each in submission.predictions if each.dataset != files.dataset]
            submission = submission.model_copy(update={"predictions": (*others, files)})
        _merged(submission, read_cards(folder), _stored(store), replace)
    except InputError as error:
        faults += error.faults
    if dataset.subset_rule:
        faults.append(f"A submission covers a whole split. Drop {dataset.subset_rule}.")
    if faults and not isinstance(source, Path):  # running a model is too long a wait for a typing error
        raise InputError(*faults)

    try:
        declared, executor = (
            submission.declared if submission else {},
            Executor(dataset, thread_count(workers)),
        )
        spec = ModelSpec(
            source,
            options or {},
            seed,
            files.values if files else None,
            files.shift if files else 0,
            declared,
        )
        chosen, [model] = find_protocol(protocol), executor.load([spec])
        if submission:
            faults += _undeclared(model.predictor, submission)
        if faults and not isinstance(source, Path):
            raise InputError()
        under = benchmarks(dataset, [chosen], added)
        with run_models(executor, [model], under, store) as [scored]:
            if faults or submission is None:
                raise InputError()
            result, floors = (
                scored.with_fields(submitted=True),
                missing_floors(store, under, [scored], executor.threads),
            )
            with store.exclusive() if not dry_run else nullcontext():
                return _enter(store, folder, submission, result, floors, replace, dry_run)
    except InputError as error:
        raise InputError(*faults, *error.faults) from None


def _enter(
    store: Store,
    folder: Path,
    submission: Submission,
    result: Result,
    floors: Sequence[Result],
    replace: bool,
    dry_run: bool,
) -> Result:
    """Look at the store afresh, since another submission may have come in meanwhile."""
    cards, stored = read_cards(folder), _stored(store)
    submission = _merged(submission, cards, stored, replace)
    if len(submission.to_toml().encode()) > MOST_CARD_BYTES:
        raise InputError(
            f"The stored card would be over the limit of {MOST_CARD_BYTES >> 10} KiB. Shorten it."
        )
    placed = store.place(result, submission.version, replace)
    # An earlier run may have given the same numbers, without this card.
    is_lacking = not {*result.record.added_metrics} <= {*placed.record.added_metrics}
    if not placed.record.submitted or placed.record.card != result.record.card or is_lacking:
        placed = store.place(result, submission.version, replace=True)
    if dry_run:
        return Result(placed.record, None, placed.scores)
    added = [placed, *(store.place(floor, None) for floor in floors)]
    with ExitStack() as staged:
        stage_text(staged, folder / submission.file_name, submission.to_toml())
        for each in added:
            store.write(each, staged)
        kept = [each for each in stored if each.path not in {new.path for new in added}]
        Leaderboard(
            store, [*kept, *added], cards | {(submission.name, submission.version): submission}
        ).stage(staged)
    return placed


def _stored(store: Store) -> list[Result]:
    return store.load() if store.paths() else []


def _files_entry(
    submission: Submission,
    dataset: Dataset,
    source: Path,
    seed: int,
    cards: Mapping[tuple[str, str], Submission],
) -> Predictions:
    """The card's block for these files, with their checksum and seed."""
    seeds = [each.seed for each in submission.predictions if each.dataset == dataset.name]
    block = submission.files_for(dataset.name, seed)
    if block is None or len(seeds) > len(set(seeds)):
        raise InputError(
            f'The card needs one [[predictions]] block with dataset = "{dataset.name}" and the address '
            "of the files."
        )
    earlier = cards.get((submission.name, submission.version))
    stored = [each for each in (earlier.predictions if earlier else ()) if each.dataset == dataset.name]
    is_of_another_seed = any(each.sha256 == block.sha256 and (each.seed or 0) != seed for each in stored)
    if block.sha256 and not is_of_another_seed and not matches(source, block.sha256):
        raise InputError(
            f"{source} has the checksum {checksum_of(source)}, not the card's. "
            "Submit the files at the card's address, or empty its sha256."
        )
    checksum = block.sha256 if block.sha256 and not is_of_another_seed else checksum_of(source)
    return block.model_copy(update={"sha256": checksum, "seed": seed or None})


def _merged(
    submission: Submission,
    cards: Mapping[tuple[str, str], Submission],
    stored: Sequence[Result],
    replace: bool,
) -> Submission:
    """The card to store, with the predictions that it already has for other datasets. Refuses a clash."""
    name, version = submission.name, submission.version
    taken = {other for other, _ in cards} | {result.model for result in stored}
    if clash := [other for other in taken if other != name and spelling(other) == spelling(name)]:
        raise InputError(
            f"The name '{name}' clashes with '{clash[0]}', which differs only in letter case or "
            "punctuation. Choose another."
        )
    owners = {author for (other, _), card in cards.items() if other == name for author in card.authors}
    if owners and not owners & set(submission.authors) and not replace:
        raise InputError(
            f"The name '{name}' clashes with an entry by {listing(sorted(owners))}. "
            "Choose another, or give --replace if it is yours."
        )
    own = [each for each in submission.predictions if each.sha256]
    if (earlier := cards.get((name, version))) is None:
        return submission.model_copy(update={"predictions": tuple(own)})
    changed = [
        key
        for key, value in earlier
        if key not in ("format", "predictions") and value != getattr(submission, key)
    ]
    blocks = {(each.dataset, each.seed): each for each in earlier.predictions}
    changed += ["predictions"] * any(blocks.get((each.dataset, each.seed), each) != each for each in own)
    if changed and not replace:
        raise InputError(
            f"{name}@{version} is already submitted, and the cards differ in {listing(changed)}. "
            "Give a new version, or --replace."
        )
    on = {
        result.signature
        for result in stored
        if (result.model, result.version) == (name, version) and result.record.submitted
    }
    if len(on) > 1 and set(changed) & set(submission.declared):
        raise InputError(
            f"{name}@{version} has results on several benchmarks that repeat its {listing(changed)}. "
            "Give a new version."
        )
    return submission.model_copy(
        update={"predictions": tuple((blocks | {(each.dataset, each.seed): each for each in own}).values())}
    )


def _undeclared(predictor: Any, submission: Submission) -> list[str]:
    """A model's own card may know of inputs that the submitted one leaves out."""
    if getattr(predictor, "takes_what_there_is", False):
        return []
    hidden = [name for name in predictor.card.inputs if name not in submission.inputs]
    return (
        [f"The model reads {listing(hidden)}, which the card's inputs leave out. Add it."] if hidden else []
    )
