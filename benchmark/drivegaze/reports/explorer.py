"""The leaderboard as one HTML page. Numbers and verdicts go in as text; its script only arranges them."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from drivegaze.common.errors import counted, listing
from drivegaze.metrics.catalog import BUILT_IN, IG_SHARE
from drivegaze.reports.boards import ORIGINS, SYNTHETIC_WARNING, Board, Contest, inputs_of, submission_facts
from drivegaze.reports.caveats import own_caveats
from drivegaze.reports.content import Quantity
from drivegaze.reports.costs import COST_NOTE, DEVICE
from drivegaze.reports.html import render
from drivegaze.reports.page_changes import history_data, pairs_data
from drivegaze.reports.page_data import Json, cell_data, table_data
from drivegaze.reports.published import reported, reported_datasets
from drivegaze.reports.scores import (
    CLOSE,
    MODEL,
    RANK,
    Layout,
    label_of,
    overall_columns,
    score_table,
    strata_columns,
)
from drivegaze.results.entries import Entry
from drivegaze.results.overlap import footage

_SCRIPTS = ("elements", "address", "headings", "tables", "tooltip", "scores", "compare", "views", "explorer")
_UNDER_THE_NAME = ("Regime", "Inputs", "Origin")  # every other fact gets a column
_BENCHMARK_OPTIONS = ("--root", "--split", "--protocol", "--data-option")


def explorer_page(boards: Sequence[Board]) -> str:
    """The page of some benchmarks, which are all real or all synthetic."""
    is_real = boards[0].first.is_real
    return render(
        __package__,
        "explorer.html",
        [f"{name}.js" for name in _SCRIPTS],
        warning=None if is_real else SYNTHETIC_WARNING,
        origins=ORIGINS.replace("`", ""),
        data={
            "benchmarks": list(map(_benchmark, boards)),
            "papers": [_papers(key, name) for key, name in reported_datasets().items() if is_real],
        },
    )


def _benchmark(board: Board) -> Json:
    signature = board.first.signature
    return {
        "key": signature.key,
        "title": board.title,
        "partial": bool(signature.subset),
        "footage": footage(signature.dataset),
        "description": f"{counted(len(board.models), 'model')} on {board.description}",
        "signature": board.signature_lines,
        "arguments": _benchmark_arguments(board),
        "contests": [_contest(board, contest) for contest in board.contests],
        "histories": [history_data(versions) for _, versions in sorted(board.versions.items())],
    }


def _benchmark_arguments(board: Board) -> str:
    """The options that name a benchmark's whole split, as the command of one of its rows has them."""
    words = ["--dataset", board.first.signature.dataset]
    with suppress(ValueError):
        given = pairwise(shlex.split(board.first.record.provenance.command)[3:])
        words += [word for pair in given if pair[0] in _BENCHMARK_OPTIONS for word in pair]
    return shlex.join(words)


def _contest(board: Board, contest: Contest) -> Json:
    """`models` are the ranked entries, then their other versions. `strata` start with all frames."""
    definitions, primary = contest.entries[0].definitions, contest.primary
    others = [
        version
        for entry in contest.ranks
        for version in reversed(board.versions[entry.model])
        if version is not entry and any(map(version.has, contest.metrics))
    ]
    entries = [*contest.ranks, *others]
    keys = list(dict.fromkeys([primary, *contest.metrics, *contest.other_metrics]))
    metrics = [_metric(contest, entries, key) for key in keys]
    if contest.prior:
        metrics.insert(len(contest.metrics), _metric(contest, list(contest.ranks), primary, contest.prior))
    return {
        "kind": contest.kind,
        "strata": [
            dict(zip(("axis", "name"), selection[0] if selection else ("", "overall"), strict=True))
            | dict(zip(("frames", "videos"), map("{:,}".format, definitions.size(selection)), strict=True))
            for selection in ((), *contest.selections)
        ],
        **_fact_columns(contest),
        "models": [_model(board, contest, entry) for entry in entries],
        "metrics": metrics,
        "pairs": pairs_data(board, contest, entries, [key for key in keys if key != IG_SHARE.key]),
    }


def _fact_columns(contest: Contest) -> Json:
    """The facts that get a column, and a note on them. A device that all rows share is said once."""
    elsewhere, note = {*_UNDER_THE_NAME, "Backbone"}, ""
    if DEVICE in contest.facts:
        devices, note = set(map(contest.facts[DEVICE], contest.entries)) - {""}, COST_NOTE
        if len(devices) < 2:
            elsewhere.add(DEVICE.label)
            note += "".join(f" These are on {device}." for device in devices)
    return {"facts": [each.label for each in contest.facts if each.label not in elsewhere], "costNote": note}


def _model(board: Board, contest: Contest, entry: Entry) -> Json:
    card, submission = entry.record.card, board.submissions.get(entry)
    own = {column.label: fact(entry) for column, fact in contest.facts.items()}
    declared = submission_facts(submission) if submission else {"Training data": listing(card.training_data)}
    facts = [("Version", entry.first.version), *declared.items(), *own.items()]
    return {
        "id": entry.name,
        "name": entry.model,
        "label": label_of(entry, with_version=entry not in contest.ranks),
        "about": " · ".join(dict.fromkeys(own[name] for name in _UNDER_THE_NAME if own[name] != "none")),
        "argument": shlex.quote(entry.name),
        "regime": card.regime,
        "inputs": inputs_of(entry),
        "ceiling": entry.first.is_ceiling,
        "summary": card.summary,
        "facts": {name: cell_data(fact) for name, fact in facts if fact},
        "costs": {name: fact.value for name, fact in own.items() if isinstance(fact, Quantity)},
        "caveats": own_caveats(entry, [contest.primary]),
        "commands": [result.record.provenance.command for result in entry.results],
    }


def _metric(contest: Contest, entries: Sequence[Entry], key: str, prior: Entry | None = None) -> Json:
    """The ranking by one metric, or by its gain, and the scores of each of `entries` in each stratum."""
    metric, ranked = contest.metric(key), list(contest.ranks)
    columns = overall_columns(ranked, [key], prior) | strata_columns(ranked, contest.selections, [key], prior)
    places = {entry: str(place) for place, entry in enumerate(entries)}
    tables = [
        score_table([Layout(each, columns, key, label=places.__getitem__)])
        for each in (ranked, entries[len(ranked) :])
        if each
    ]
    rows = {
        int(str(row.cells[MODEL])): row.cells for table in tables for row in table.rows if not row.is_count
    }
    # A table leaves out the ceiling where it has no score, but other metrics may stand beside this one.
    rows |= {place: {RANK: "", CLOSE: ""} for place in range(len(entries)) if place not in rows}
    return {
        "key": f"{key}-gain" if prior else key,
        "of": key,
        "heading": tables[0].columns[0].label,
        "summary": f"The improvement in {metric.label} on {prior.model}" if prior else metric.summary,
        "higher": bool(prior) or metric.higher_is_better,
        "headline": key in contest.metrics or not (key in BUILT_IN or "." in key),
        "ranking": [
            {"model": place, "rank": cells[RANK], "close": cells[CLOSE]}
            | ({"unranked": reason} if (reason := entries[place].why_unranked(key)) else {})
            for place, cells in rows.items()
            if place < len(ranked)
        ],
        "scores": {place: [cell_data(cells.get(each)) for each in columns] for place, cells in rows.items()},
        "notes": tables[0].all_notes,
    }


def _papers(key: str, name: str) -> Json:
    found = reported(key)
    assert found
    tables = [{"source": cell_data(source)} | table_data(table) for source, table in found.tables.items()]
    return {"key": key, "title": name, "caution": found.caution, "tables": tables}
