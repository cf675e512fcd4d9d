"""Verifying cards, records and leaderboards, and confirming an entry from its files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from drivegaze.common.errors import InputError, listing
from drivegaze.reports.boards import Cards
from drivegaze.reports.leaderboard import Leaderboard
from drivegaze.results.record import Record
from drivegaze.results.repeats import same_numbers
from drivegaze.results.result import Result
from drivegaze.results.store import SYNTHETIC, Store
from drivegaze.results.submission import Submission, cards_folder, read_cards
from drivegaze.submissions.names import built_in_names, spelling

if TYPE_CHECKING:
    from drivegaze.datasets.base import Dataset

_NOT_FROM_FILES = (
    "format",
    "version",
    "order",
    "seed",
    "spec",
    "signature",
    "provenance",
    "home",
    "checksum",
    "cells",
)
_SINCE_FORMAT_1 = (
    "resized",
    "label_hashes",
    "negative_frames",
    "added_metrics",
    "metrics",
    "columns",
    "unavailable",
)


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
    blocks = {block for card in cards.values() for block in card.predictions if block.dataset == dataset.name}
    checksum = checksum_of(source)
    owners = {each for each in blocks if each.sha256 == checksum} or {
        each for each in blocks if matches(source, each.sha256)
    }
    if not owners:
        return [], [
            f"{source} has the checksum {checksum}, which no card lists for {dataset.name}. "
            "The files are not those submitted."
        ]
    confirmed, faults = [], []
    for stored in Store(results).load(dataset.name):
        card = cards.get((stored.model, stored.version))
        block = card and card.files_for(dataset.name, stored.record.seed)
        if card and block and block in owners and stored.signature.split == dataset.split:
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
            elif stored.record.text_revision != again.record.text_revision:
                faults.append(
                    f"{stored.path} was scored by an earlier revision of the text metrics. Submit it again."
                )
            elif not same_numbers(stored.record, again.record):
                faults.append(f"{stored.path} holds other numbers than its predictions give.")
            elif fields := _unlike_fields(stored.record, again.record, card):
                faults.append(f"{stored.path} differs from what its predictions give in {listing(fields)}.")
            else:
                confirmed.append(stored)
    return confirmed, faults if confirmed or faults else [
        f"The card of {source} has no result on the {dataset.split} split of {dataset.name}."
    ]


def _unlike_fields(stored: Record, again: Record, card: Submission) -> list[str]:
    """The fields, other than the sums, in which a submitted record is not what its files give."""
    expected = again.model_copy(
        update={"card": again.card.model_copy(update=card.declared), "submitted": True}
    )
    fields = {*Record.model_fields} - {*_NOT_FROM_FILES, *(_SINCE_FORMAT_1 if stored.format == 1 else ())}
    unlike = [
        name
        for name in Record.model_fields
        if name in fields and getattr(stored, name) != getattr(expected, name)
    ]
    if stored.format == 1:  # which cannot have the metrics that were added to every run since
        added = {each.key for each in again.added_metrics}
        unlike += [
            name
            for name in ("metrics", "columns", "unavailable")
            if [*getattr(stored, name)]
            != [key for key in getattr(again, name) if key.rpartition(".")[2] not in added]
        ]
    return unlike


def _committed(paths: list[Path], store: Store, stored: Sequence[Result]) -> list[Path]:
    """Beside real results, the synthetic pages are scratch work that git ignores."""
    has_real = any(result.is_real for result in stored)
    return [path for path in paths if not (has_real and path.is_relative_to(store.folder / SYNTHETIC))]


def _record_faults(store: Store, stored: Sequence[Result]) -> Iterator[str]:
    for result in stored:
        if result.record.checksum != result.record.numbers_digest():
            yield (
                f"{result.path} was edited: it does not match its checksum. "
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
        if result.record.origin == "scored" and not (
            (block := card.files_for(result.signature.dataset, result.record.seed)) and block.sha256
        ):
            yield (
                f"{folder / card.file_name} lacks the address and checksum of its predictions for "
                f"{result.signature.dataset}."
            )
    first = {(each.signature, spelling(each.model)): each.record.order for each in reversed(submitted)}
    for result in stored:
        since = first.get((result.signature, spelling(result.model)))
        if since and not result.record.submitted and result.record.order >= since:
            yield f"{result.path} has the name of a submitted entry, but no card. Submit it, or remove it."
    entered = {(result.model, result.version) for result in submitted}
    for card in cards.values():
        if spelling(card.name) in built_in_names():
            yield f"{folder / card.file_name} has the name of a built-in model. Submit it under another."
        if (card.name, card.version) not in entered:
            yield f"{folder / card.file_name} has no result. Enter it with drivegaze submit, or remove it."
