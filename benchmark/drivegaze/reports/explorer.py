"""The leaderboard as one HTML page. Numbers and verdicts go in as text; its script only arranges them."""

import shlex
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from itertools import islice
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from drivegaze.common.errors import listing
from drivegaze.metrics.catalog import IG_SHARE
from drivegaze.reports.boards import ORIGINS, SYNTHETIC_WARNING, Board, Contest, inputs_of, submission_facts
from drivegaze.reports.caveats import own_caveats
from drivegaze.reports.changes import change_cell, history_table, p_text
from drivegaze.reports.content import Cell, Link
from drivegaze.reports.html import render
from drivegaze.reports.published import reported, reported_datasets
from drivegaze.reports.scores import CLOSE, MODEL, RANK, Layout, overall_columns, score_table, strata_columns
from drivegaze.reports.table import Table
from drivegaze.results.comparison import Comparison, Gate
from drivegaze.results.entries import Entry
from drivegaze.results.overlap import footage
from drivegaze.results.versions import history_of

# Pairs grow with the square of the models, so only so many are tested ahead.
MOST_PAIRED = 20
MOST_COMPARISONS = 1000

Json = dict[str, Any]


def explorer_page(boards: Sequence[Board], stamp: str) -> str:
    """`stamp` is an HTML comment for the top of the file."""
    is_real = boards[0].first.is_real
    content = {
        "benchmarks": [_benchmark(board) for board in boards],
        "papers": [_papers(key, name) for key, name in reported_datasets().items() if is_real],
    }
    style = _source("explorer.css")
    script = "\n".join(_source(f"{name}.js") for name in ("elements", "scores", "changes", "explorer"))
    return render(
        __package__,
        "explorer.html",
        stamp=Markup(stamp),
        warning=None if is_real else SYNTHETIC_WARNING,
        origins=ORIGINS.replace("`", ""),
        content=htmlsafe_json_dumps(content, ensure_ascii=False, separators=(",", ":")),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    )


def _source(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _benchmark(board: Board) -> Json:
    signature = board.first.signature
    return {
        "key": signature.key,
        "title": board.title,
        "footage": footage(signature.dataset),
        "description": board.description,
        "signature": board.signature_lines,
        "contests": [_contest(board, contest) for contest in board.contests],
        "histories": [
            {"model": model} | _table(history_table(history_of(versions, Gate())))
            for model, versions in sorted(board.versions.items())
        ],
    }


def _contest(board: Board, contest: Contest) -> Json:
    """A model's scores are a list in the order of `strata`, whose first is all frames."""
    definitions, primary = contest.entries[0].definitions, contest.primary
    keys = list(dict.fromkeys([primary, *contest.metrics, *contest.other_metrics]))
    metrics = [_metric(contest, key) for key in keys]
    if contest.prior:
        metrics.insert(len(contest.metrics), _metric(contest, primary, contest.prior))
    return {
        "kind": contest.kind,
        "strata": [
            dict(zip(("axis", "name"), selection[0] if selection else ("", "overall"), strict=True))
            | dict(zip(("frames", "videos"), map("{:,}".format, definitions.size(selection)), strict=True))
            for selection in ((), *contest.selections)
        ],
        "models": [_model(board, contest, entry) for entry in contest.ranks],
        "metrics": metrics,
        "pairs": _pairs(contest, [key for key in keys if key != IG_SHARE.key]),
    }


def _model(board: Board, contest: Contest, entry: Entry) -> Json:
    card, submission = entry.record.card, board.submissions.get(entry)
    facts = {"Version": entry.first.version} | {
        column.label: fact(entry) for column, fact in contest.facts.items()
    }
    facts |= submission_facts(submission) if submission else {"Training data": listing(card.training_data)}
    return {
        "name": entry.model,
        "label": contest.label(entry),
        "argument": shlex.quote(entry.name),
        "regime": card.regime,
        "inputs": inputs_of(entry),
        "summary": card.summary,
        "facts": {name: _cell(fact) for name, fact in facts.items() if fact},
        "caveats": own_caveats(entry, [contest.primary]),
        "commands": [result.record.provenance.command for result in entry.results],
    }


def _metric(contest: Contest, key: str, prior: Entry | None = None) -> Json:
    """The table that ranks by one metric, or by its gain. A row names its model by its place in `models`."""
    metric, entries = contest.metric(key), list(contest.ranks)
    scores = overall_columns(entries, [key], prior) | strata_columns(
        entries, contest.selections, [key], prior
    )
    places = {entry: str(place) for place, entry in enumerate(entries)}
    table = score_table([Layout(entries, scores, key, label=places.__getitem__)], signed=False)
    return {
        "key": f"{key}-gain" if prior else key,
        "of": key,
        "heading": table.columns[0].label,
        "summary": f"The improvement in {metric.label} on {prior.model}" if prior else metric.summary,
        "higher": bool(prior) or metric.higher_is_better,
        "headline": key in contest.metrics,
        "rows": [
            {
                "model": int(str(row.cells[MODEL])),
                "rank": row.cells[RANK],
                "close": row.cells[CLOSE],
                "scores": [_cell(row.cells.get(column)) for column in scores],
            }
            for row in table.rows
            if not row.is_count
        ],
        "notes": table.all_notes,
    }


def _pairs(contest: Contest, keys: Sequence[str]) -> Json:
    """By "metric old new": for each stratum, what `compare --metric` gives as change, p-value and verdict."""
    entries = [entry for entry in contest.ranks if entry.is_ranked(contest.primary)]
    places = {entry: place for place, entry in enumerate(contest.ranks)}
    strata = [("overall", "all"), *(selection[0] for selection in contest.selections)]
    pairs = {}
    for key, old, new in _paired(entries, contest.prior, keys):
        if all(each.has(key) and each.is_ranked(key) for each in (old, new)):
            found = {
                (each.axis, each.stratum): [_cell(change_cell(each)), p_text(each), each.verdict]
                for each in Comparison(old, new, Gate(key)).gated_differences
            }
            pairs[f"{key} {places[old]} {places[new]}"] = [found.get(stratum) for stratum in strata]
    return pairs


def _paired(
    entries: Sequence[Entry], prior: Entry | None, keys: Sequence[str]
) -> Iterator[tuple[str, Entry, Entry]]:
    """The first models and the prior with each other, a metric at a time; and the rest with the leader."""
    first = [entry for place, entry in enumerate(entries) if place < MOST_PAIRED or entry is prior]
    every = ((key, old, new) for key in keys for place, old in enumerate(first) for new in first[:place])
    yield from islice(every, MOST_COMPARISONS)
    yield from ((keys[0], old, entries[0]) for old in entries[MOST_PAIRED:] if old is not prior)


def _papers(key: str, name: str) -> Json:
    found = reported(key)
    assert found
    tables = [{"source": _cell(source)} | _table(table) for source, table in found.tables.items()]
    return {"key": key, "title": name, "caution": found.caution, "tables": tables}


def _table(table: Table) -> Json:
    columns = [*table.keys, *table.columns]
    return {
        "columns": [column._asdict() | {"numeric": table.is_numeric(column)} for column in columns],
        "rows": [
            {"group": row.group, "cells": [_cell(row.cells.get(column)) for column in columns]}
            for row in table.rows
        ],
        "notes": table.all_notes,
    }


def _cell(cell: Cell | str | None) -> object:
    """A number is [text, interval], and then a 1 if it is the best."""
    if isinstance(cell, Cell):
        return [cell.text + cell.suffix, cell.interval_text, *[1] * cell.best]
    return {"text": cell, "address": cell.address} if isinstance(cell, Link) else cell
