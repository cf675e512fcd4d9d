"""From a user's choice of models, metrics and strata to a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivegaze.common.errors import InputError, choose, counted
from drivegaze.metrics.catalog import BUILT_IN, IG_SHARE
from drivegaze.reports.caveats import own_caveats
from drivegaze.reports.content import Cell, Column
from drivegaze.reports.controls import controls_table
from drivegaze.reports.costs import cost_facts
from drivegaze.reports.paper import add_reported, labeller, latex_key, side_by_side
from drivegaze.reports.protocols import protocol_table
from drivegaze.reports.scores import (
    MAP_HEADLINE,
    TEXT_HEADLINE,
    WELL_FORMED,
    Layout,
    Score,
    TableStyle,
    benchmark_names,
    headline,
    overall_columns,
    primary_metrics,
    score_table,
    strata_columns,
)
from drivegaze.reports.table import Table
from drivegaze.reports.transfer import transfer_table
from drivegaze.results.entries import (
    PRIMARY,
    Entry,
    by_benchmark,
    latest,
    matching,
    metric_of,
    named,
    require_named,
)
from drivegaze.results.overlap import TRANSFERRED
from drivegaze.results.result import Names, Result, split_names
from drivegaze.results.statistics import AVERAGES
from drivegaze.results.store import Store
from drivegaze.results.submission import cards_folder, read_cards

_MOST_DIGITS = 9


def make_table(
    results: str | Path | Iterable[Result] = "results",
    *,
    datasets: Names = None,
    split: str | None = None,
    protocols: Names = None,
    signature: str | None = None,
    models: Names = None,
    metrics: Names = None,
    by: Names = None,
    strata: Names = None,
    average: str = "frames",
    gain_over: str | None = None,
    intervals: bool = True,
    cost: bool = False,
    transfer: bool = False,
    controls: bool = False,
    reported: bool = False,
    seeds: bool = False,
    across: bool = False,
    plain: bool = False,
    overall: bool = True,
    colour: bool = True,
    digits: int = 3,
    caption: str = "",
    label: str = "",
    names: Mapping[str, str] | None = None,
    citations: Mapping[str, str] | None = None,
) -> Table:
    """A table of stored or given results, with a section per benchmark.

    Args:
        datasets: Only these datasets; by default all.
        split: Only results on this split.
        signature: Only the benchmark whose folder's name ends with this key.
        protocols: Only these. With several, the table shows how values and ranks move between them.
        models: Each is `model`, for its latest version, or `model@version`.
        metrics: By default the headline metrics overall, and KLD or CIDEr-R in each stratum.
        by: The axes; by default all. "action,weather" crosses two, a list sets them side by side, and []
            shows none.
        strata: Only these strata.
        average: Over "frames", or over the means of "videos".
        gain_over: A model, such as "mean-map", to show every score as an improvement on.
        cost: Add each model's parameters, and its FLOPs and time for a frame.
        transfer: Set each model's training data against the benchmarks.
        controls: Show what each model loses under its controls.
        reported: Add the rows that papers report, marked and unranked.
        seeds: Add a row for each seed.
        across: Set the benchmarks side by side, in place of one below another.
        plain: Leave out the ranks, the counts, the gain column and the signature, as papers do.
        overall: Whether the scores over all frames stand before the strata.
        colour: In LaTeX, colour each row's best and worst strata.
        caption: The table's caption.
        label: Its key for LaTeX's references.
        names: By model, what to call its row.
        citations: By model, its key for LaTeX's citations.
    """
    if not (isinstance(digits, int) and 0 <= digits <= _MOST_DIGITS):
        raise InputError(f"--digits takes a whole number from 0 to {_MOST_DIGITS}.")
    average = choose(average, AVERAGES, "average")
    stored = Store(results).load() if isinstance(results, str | Path) else list(results)
    known = sorted({result.signature.dataset for result in stored})
    order = [choose(name, known, "dataset among the results:") for name in split_names(datasets)] or known
    stored = matching(
        [result for result in stored if result.signature.dataset in order], split, None, signature
    )
    protocol_names = split_names(protocols)
    if protocol_names:
        stored = [
            result for name in dict.fromkeys(protocol_names) for result in matching(stored, protocol=name)
        ]
    benchmarks = sorted(
        by_benchmark(stored).values(), key=lambda entries: order.index(entries[0].first.signature.dataset)
    )

    everyone = [entry for entries in benchmarks for entry in entries]
    for reference in (*split_names(models), *filter(None, [gain_over]), *(names or ()), *(citations or ())):
        require_named(everyone, reference)
    shown = [(entries, chosen) for entries in benchmarks if (chosen := _chosen(entries, split_names(models)))]
    rows = [entry for _, chosen in shown for entry in chosen]
    keys = _metric_keys(rows, metrics)
    style = TableStyle(
        average, intervals, digits, seeds=seeds, tones=colour, counts=not plain, signed=not plain
    )
    titles: dict[str, Any] = {"caption": caption, "label": latex_key(label, "label")}
    if transfer:
        wanted = {name.casefold() for name in split_names(models)}
        trained = [
            [
                each
                for each in entries
                if not wanted
                or wanted
                & {
                    each.name.casefold(),
                    each.model.casefold(),
                    each.model.casefold().partition(TRANSFERRED)[0],
                }
            ]
            for entries in benchmarks
        ]
        return replace(transfer_table(list(filter(None, trained)), keys, style), **titles)
    if len(protocol_names) > 1:
        return replace(
            protocol_table([chosen for _, chosen in shown], protocol_names, keys, average, digits), **titles
        )

    crossings = None if by is None else [split_names(each) for each in ([by] if isinstance(by, str) else by)]
    axes = {axis: strata for entry in rows for axis, strata in entry.definitions.axes.items()}
    crossings = crossings and [
        list(dict.fromkeys(choose(name, axes, "axis") for name in crossing))
        for crossing in crossings
        if crossing
    ]
    every_stratum = dict.fromkeys(
        stratum for entry in rows for each in entry.definitions.axes.values() for stratum in each
    )
    kept = {choose(name, every_stratum, "stratum") for name in split_names(strata)}
    layouts = [
        _layout(
            chosen,
            keys,
            crossings,
            kept,
            _prior(entries, gain_over),
            [] if plain else named(entries, "mean-map"),
        )
        for entries, chosen in shown
    ]
    for layout in () if overall else layouts:
        layout.scores = {
            column: each for column, each in layout.scores.items() if each.selection
        } or layout.scores
    if controls:
        return replace(
            controls_table(
                [(entries, layout) for (entries, _), layout in zip(shown, layouts, strict=True)], style
            ),
            **titles,
        )
    for layout in layouts:
        layout.label = labeller(layout.entries, names or {}, citations or {})
        if cost:
            layout.facts = cost_facts(
                read_cards(cards_folder(results, None)) if isinstance(results, str | Path) else {}
            )
    only_texts = all(
        metric_of(rows, score.metric).is_text for layout in layouts for score in layout.scores.values()
    )
    by_regime = only_texts and len({entry.record.card.regime for entry in rows}) > 1
    table = score_table(layouts, **style._replace(by_regime=by_regime, ranks=not (plain or across))._asdict())
    for section, layout in zip(table.sections, layouts, strict=True) if reported else ():
        add_reported(table, section, layout, digits)
    return replace(
        side_by_side(table, benchmark_names([each for _, each in shown])) if across else table, **titles
    )


def short_table(results: Sequence[Result], neighbours: Sequence[Result] = ()) -> Table:
    """The headline metrics of new results.

    With `neighbours`, the one result stands among those next in rank.
    """
    layouts = []
    for entries in by_benchmark([*results, *neighbours]).values():
        new = [entry for entry in entries if any(result in results for result in entry.results)]
        shown = list(dict.fromkeys([*latest(entries), *new])) if neighbours else new
        layouts += [_layout(shown, [], [], set(), None, [])] if new else []
        if new and neighbours:
            layouts[-1].around, layouts[-1].rank_by = new[0], primary_metrics(new)[0]
    table = score_table(
        layouts, intervals=False, counts=False, ranks=any(len(each.entries) > 1 for each in layouts)
    )
    for section, layout in zip(table.sections, layouts, strict=True):
        frames, videos = layout.entries[0].first.sums.size()
        section.title += f": {counted(frames, 'frame')} of {counted(videos, 'video')}"
        section.notes = [
            note
            for entry in layout.entries
            if entry.first in results and not entry.first.is_ceiling
            for note in own_caveats(entry, {score.metric for score in layout.scores.values()})
        ]
        for row in section.rows:
            row.cells.update(
                {
                    column: cell._replace(thin=False)
                    for column, cell in row.cells.items()
                    if isinstance(cell, Cell)
                }
            )
    return replace(table, notes=[])


def _chosen(entries: Sequence[Entry], models: Sequence[str]) -> list[Entry]:
    if not models:
        return latest(entries)
    return list(dict.fromkeys(found[-1] for reference in models if (found := named(entries, reference))))


def _metric_keys(entries: Sequence[Entry], names: Names) -> list[str]:
    present = dict.fromkeys(key for entry in entries for key in entry.metrics)
    reasons = {
        key: reason
        for entry in entries
        for key, reason in entry.record.unavailable.items()
        if key not in present
    }
    if IG_SHARE.key not in present:
        reasons[IG_SHARE.key] = "It needs the human ceiling of the same benchmark: drivegaze run human."
    if split_names(names) == ["all"]:
        return list(present)
    keys = [choose(name, [*present, *reasons], "metric among the results:") for name in split_names(names)]
    if absent := [f"There is no {key}. {reasons[key]}" for key in keys if key in reasons]:
        raise InputError(*absent)
    return keys


def _prior(entries: Sequence[Entry], name: str | None) -> Entry | None:
    if name is None:
        return None
    if not (found := named(entries, name)):
        raise InputError(
            f"{name} has no result on {entries[0].first.signature.title}. "
            "Run it there, or choose a --dataset."
        )
    return found[-1]


def _layout(
    entries: list[Entry],
    keys: list[str],
    crossings: list[list[str]] | None,
    strata: set[str],
    prior: Entry | None,
    mean_map: list[Entry],
) -> Layout:
    definitions = entries[0].definitions
    texts, added = headline(entries, TEXT_HEADLINE), [[key] for key in definitions.added]
    keys = [key for key in keys if key.rpartition(".")[2] in (*BUILT_IN, *definitions.added)]
    # Only references with parts have a form for answers to keep.
    form = [WELL_FORMED] * any("." in key for entry in entries for key in entry.record.metrics)
    scores: dict[Column, Score] = overall_columns(
        entries, keys or headline(entries, (*MAP_HEADLINE, *TEXT_HEADLINE, *form, *added)), prior
    )
    if mean_map and not (keys or prior) and mean_map[-1].has(PRIMARY[0]):
        scores |= overall_columns(entries, PRIMARY[:1], mean_map[-1])
    for crossing in [[axis] for axis in definitions.axes] if crossings is None else crossings:
        if not set(crossing) <= set(definitions.axes):
            continue
        selections = [
            each for each in definitions.selections(crossing) if _is_kept(each, strata, definitions.axes)
        ]
        groups = [keys] if keys else [[key] for key in primary_metrics(entries)]
        if not keys and texts and crossing == ["scenario"]:  # as the W3DA papers lay it out
            groups[-1] = texts
        for metrics in groups:
            scores |= strata_columns(entries, selections, metrics, prior)
    ranking = [key for key in keys if metric_of(entries, key).ranks]
    return Layout(entries, scores, (ranking or keys or primary_metrics(entries))[0])


def _is_kept(
    selection: Sequence[tuple[str, str]], strata: set[str], axes: dict[str, tuple[str, ...]]
) -> bool:
    """Of crossed axes, one with no stratum named keeps all of its own."""
    narrowed = [stratum in strata for axis, stratum in selection if strata & set(axes[axis])]
    return not strata or (bool(narrowed) and all(narrowed))
