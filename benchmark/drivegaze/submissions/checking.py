"""Verifying cards, records and leaderboards, and confirming an entry from its files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from drivegaze.common.errors import InputError
from drivegaze.reports.boards import Cards
from drivegaze.reports.leaderboard import Leaderboard
from drivegaze.results.repeats import same_numbers
from drivegaze.results.result import Result
from drivegaze.results.store import SYNTHETIC, Store
from drivegaze.results.submission import cards_folder, read_cards

if TYPE_CHECKING:
    from drivegaze.datasets.base import Dataset


def check(results: str | Path = "results", submissions: str | Path | None = None) -> list[str]:
    """Every fault of a results folder and its cards; empty if all is well. It needs no dataset."""
    store, folder = Store(results), cards_folder(results, submissions)
    store.require_results()
    faults: list[str] = []
    cards, stored = None, None
    try:
        cards = read_cards(folder)
    except InputError as error:
        faults += error.faults
    try:
        stored = store.load()
    except InputError as error:
        faults += error.faults
    if stored is not None:
        faults += _record_faults(store, stored)
        if cards is not None:
            faults += _card_faults(cards, stored, folder)
            try:
                stale = _committed(Leaderboard(store, stored, cards).stale(), store, stored)
                faults += [f"{path} is not current. Run: drivegaze leaderboard" for path in stale]
            except InputError as error:
                faults += error.faults
    return faults


def confirm(
    predictions: str | Path,
    dataset: "Dataset",
    results: str | Path = "results",
    submissions: str | Path | None = None,
    workers: int | None = None,
) -> tuple[list[Result], list[str]]:
    """Rescore submitted files. Returns the stored results that they confirm, and the faults."""
    from drivegaze.running.evaluation import evaluate
    from drivegaze.submissions.checksums import checksum_of, matches

    source, cards = Path(predictions), read_cards(cards_folder(results, submissions))
    if not source.exists():
        raise InputError(
            f"{source}: no such file or folder. Download the predictions from the address on their card."
        )
    blocks = {
        key: block
        for key, card in cards.items()
        for block in card.predictions
        if block.dataset == dataset.name
    }
    checksum = checksum_of(source)
    owners = {key: block for key, block in blocks.items() if block.sha256 == checksum} or {
        key: block for key, block in blocks.items() if matches(source, block.sha256)
    }
    if not owners:
        return [], [
            f"{source} has the checksum {checksum}, which no card lists for {dataset.name}. "
            "The files are not those submitted."
        ]
    confirmed, faults = [], []
    for stored in Store(results).load(dataset.name):
        if (
            (block := owners.get((stored.model, stored.version)))
            and stored.record.submitted
            and stored.signature.split == dataset.split
        ):
            again = evaluate(
                source,
                dataset,
                protocol=stored.signature.protocol,
                values=block.values,
                shift=block.shift,
                workers=workers,
            )
            if differences := stored.signature.differences(again.signature):
                faults.append(
                    f"{stored.path} was scored on other data: "
                    f"the signatures differ in {'; '.join(differences)}."
                )
            elif not same_numbers(stored.record, again.record):
                faults.append(f"{stored.path} holds other numbers than its predictions give.")
            else:
                confirmed.append(stored)
    return confirmed, faults if confirmed or faults else [
        f"The card of {source} has no result on the {dataset.split} split of {dataset.name}."
    ]


def _committed(paths: list[Path], store: Store, stored: Sequence[Result]) -> list[Path]:
    """Beside real results, the synthetic pages are scratch work that git ignores."""
    has_real = any(result.is_real for result in stored)
    return [path for path in paths if not (has_real and path.is_relative_to(store.folder / SYNTHETIC))]


def _record_faults(store: Store, stored: Sequence[Result]) -> Iterator[str]:
    for result in stored:
        if result.record.checksum != result.record.numbers_digest():
            yield (
                f"{result.path} was edited: its numbers do not match their checksum. "
                "Restore it, or score the model again."
            )
        elif result.path != store.path_of(result):
            yield (
                f"{result.path} holds {result.model}@{result.version}, which belongs in "
                f"{store.path_of(result)}. Move it back."
            )


def _card_faults(cards: Cards, stored: Sequence[Result], folder: Path) -> Iterator[str]:
    submitted = [result for result in stored if result.record.submitted]
    for result in submitted:
        if (card := cards.get((result.model, result.version))) is None:
            yield f"{result.path} was submitted, but its card is not in {folder}. Add the card."
            continue
        for key, value in card.declared.items():
            if (recorded := getattr(result.record.card, key)) != value:
                yield (
                    f"{folder / card.file_name} gives {key} as {value}, but {result.path} has {recorded}. "
                    "Submit it again with --replace."
                )
        if result.record.origin == "scored" and not any(
            each.dataset == result.signature.dataset and each.sha256 for each in card.predictions
        ):
            yield (
                f"{folder / card.file_name} lacks the address and checksum of its predictions for "
                f"{result.signature.dataset}."
            )
    entered = {(result.model, result.version) for result in submitted}
    for card in cards.values():
        if (card.name, card.version) not in entered:
            yield f"{folder / card.file_name} has no result. Enter it with drivegaze submit, or remove it."
