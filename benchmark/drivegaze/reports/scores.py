"""Tables of scores: models down, and metrics and strata across, as in the papers."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from drivegaze.common.errors import listing
from drivegaze.metrics.catalog import IG_SHARE
from drivegaze.metrics.metric import Metric
from drivegaze.reports.caveats import caveats
from drivegaze.reports.content import THIN_MARK, Cell, Column, Row, Section
from drivegaze.reports.costs import COST_NOTE, FLOPS
from drivegaze.reports.table import Table
from drivegaze.results.entries import PRIMARY, Entry, improvement, metric_of, ranked
from drivegaze.results.overlap import overlaps
from drivegaze.results.statistics import FEWEST_VIDEOS, Selection

RANK, MODEL, CLOSE = Column("", "Rank"), Column("", "Model"), Column("", "Close to")
MAP_HEADLINE = (
    ("kld",),
    ("cc",),
    ("sim",),
    ("nss", "nss_density"),
    ("auc", "auc_density", "auc_judd"),
    ("ig_share",),
)
MEANING = (("facts",), ("entailment",))
TEXT_HEADLINE = (
    ("bleu4",),
    ("meteor",),
    ("rouge_l",),
    ("cider_r",),
    *MEANING,
    ("contradiction",),
    ("bertscore",),
)
WELL_FORMED = ("well_formed",)
THIN_NOTE = f"{THIN_MARK} rests on fewer than {FEWEST_VIDEOS} videos."
REGIMES = {
    "full": "Fully trained",
    "zero-shot": "Zero-shot",
    "in-context": "In-context",
    "few-shot": "Few-shot",
    "undeclared": "Regime undeclared",
    "prior": "Floors and priors",
    "ceiling": "Ceiling, unranked",
}


_NEIGHBOURS = 2  # on either side


class TableStyle(NamedTuple):
    """What a table of scores shows, beside the scores.

    Attributes:
        by_regime: Rows are grouped by training regime.
        signed: Each benchmark's signature is among the notes.
        counts: Two last rows count each column's frames and videos.
        seeds: Each seed has a row, above their mean.
        tones: Each row's best and worst strata are marked.
    """

    average: str = "frames"
    intervals: bool = True
    digits: int = 3
    by_regime: bool = False
    ranks: bool = True
    signed: bool = False
    counts: bool = True
    seeds: bool = False
    tones: bool = False


class Score(NamedTuple):
    """What one column holds. With `gain_over`, it is the improvement on that entry."""

    metric: str
    selection: Selection = ()
    gain_over: Entry | None = None


@dataclass
class Layout:
    """How to draw one benchmark. `facts` gives a row's further columns, such as its regime."""

    entries: Sequence[Entry]
    scores: Mapping[Column, Score]
    rank_by: str
    facts: Mapping[Column, Callable[[Entry], str]] = field(default_factory=dict)
    label: Callable[[Entry], str] | None = None
    around: Entry | None = None  # if given, only it and its neighbours in rank are shown


def headline(entries: Sequence[Entry], choices: Sequence[Sequence[str]]) -> list[str]:
    """For each group of alternatives, the first that any entry has."""
    found = ([key for key in keys if any(entry.has(key) for entry in entries)] for keys in choices)
    return [keys[0] for keys in found if keys]


def primary_metrics(entries: Sequence[Entry]) -> list[str]:
    return headline(entries, [[PRIMARY[0], "cc"], [PRIMARY[1], "meteor"]]) or [entries[0].record.metrics[0]]


def overall_columns(
    entries: Sequence[Entry], metrics: Sequence[str], gain_over: Entry | None = None, group: str = ""
) -> dict[Column, Score]:
    return {
        Column(group, _heading(metric_of(entries, metric), gain_over)): Score(metric, (), gain_over)
        for metric in metrics
    }


def strata_columns(
    entries: Sequence[Entry],
    selections: Sequence[Selection],
    metrics: Sequence[str],
    gain_over: Entry | None = None,
) -> dict[Column, Score]:
    """With one metric, the strata stand under their axis. With several, metrics stand under strata."""
    columns = {}
    for selection in selections:
        axes, strata = (" & ".join(names) for names in zip(*selection, strict=True))
        for metric in metrics:
            heading = _heading(metric_of(entries, metric), gain_over)
            column = (
                Column(f"{axes} ({heading})", strata)
                if len(metrics) == 1
                else Column(f"{axes} {strata}", heading)
            )
            columns[column] = Score(metric, selection, gain_over)
    return columns


def _heading(metric: Metric, gain_over: Entry | None) -> str:
    return f"{metric.label} gain ↑" if gain_over else metric.heading


def label_of(entry: Entry, with_version: bool = False, name: str = "") -> str:
    """A row's name, with what a reader must know of it. `name` stands for the model and its backbone."""
    backbone = entry.record.card.backbone.rpartition("/")[2]
    marks = [
        *[backbone] * (not name and backbone not in entry.first.model),
        *["untrained"] * entry.record.card.untrained,
        *[f"{len(entry.results)} seeds"] * (len(entry.results) > 1),
        *["training overlap"] * bool(overlaps(entry.record)),
    ]
    name = name or (entry.name if with_version or entry.first.version != "1" else entry.model)
    return f"{name} ({', '.join(marks)})" if marks else name


def title_of(entry: Entry) -> str:
    return entry.first.signature.title + " (synthetic data)" * entry.record.synthetic


def benchmark_names(benchmarks: Sequence[Sequence[Entry]]) -> list[str]:
    """For each benchmark its dataset, with as much more as tells it from the others."""
    signatures = [entries[0].first.signature for entries in benchmarks]
    names = [each.dataset for each in signatures]
    for part in ("split", "protocol", "truth", "subset", "key"):
        values = [str(getattr(each, part)).partition(",")[0] for each in signatures]
        alike = [
            {value for other, value in zip(names, values, strict=True) if other == name} for name in names
        ]
        names = [
            f"{name}, {value}" if value and len(own) > 1 else name
            for name, value, own in zip(names, values, alike, strict=True)
        ]
    return [
        name + " (synthetic)" * each[0].record.synthetic for name, each in zip(names, benchmarks, strict=True)
    ]


def score_table(layouts: Sequence[Layout], **styling: Any) -> Table:
    """Stack a section per layout. The keywords are the fields of `TableStyle`."""
    style = TableStyle(**styling)
    sections = [_section(layout, style) for layout in layouts]
    facts = list(dict.fromkeys(column for layout in layouts for column in layout.facts))
    scores = list(dict.fromkeys(column for layout in layouts for column in layout.scores))
    groups = {group: place for place, group in enumerate(dict.fromkeys(column.group for column in scores))}
    table = Table(
        [RANK, MODEL] if style.ranks else [MODEL],
        [*sorted(scores, key=lambda column: groups[column.group]), *facts],
        sections,
    )
    cells = [cell for row in table.rows for cell in row.cells.values() if isinstance(cell, Cell)]
    priors = dict.fromkeys(
        score.gain_over.model for layout in layouts for score in layout.scores.values() if score.gain_over
    )
    method = [f"Means over {'frames' if style.average == 'frames' else 'videos, each counting alike'}."]
    second = ", and the second underlined" * any(cell.second for cell in cells)
    method += [f"The best is in bold{second}."] * any(cell.best for cell in cells)
    method += ["Brackets hold 95% intervals over videos."] * any(cell.interval for cell in cells)
    method += ["Mean ± standard deviation over seeds."] * any(cell.deviation is not None for cell in cells)
    method += [THIN_NOTE] * any(cell.thin for cell in cells)
    method += [f"A gain is the improvement on {listing(list(priors))}."] * bool(priors)
    method += [COST_NOTE] * (FLOPS in facts)
    if style.ranks:
        metrics = [metric_of(layout.entries, layout.rank_by) for layout in layouts]
        if ranked_by := list(dict.fromkeys(metric.label for metric in metrics if metric.ranks)):
            method.append(f"Ranked by {listing(ranked_by)}.")
        # The test is of the overall score, and would be misread beside other columns alone.
        shows_it = any(Score(layout.rank_by) in layout.scores.values() for layout in layouts)
        if shows_it and any(row.cells.get(CLOSE) for row in table.rows):
            table.columns.append(CLOSE)
            method.append(
                "“Close to” names the next better rank, where a paired test cannot tell the two apart."
            )
    table.notes = [" ".join(method)]
    return table


def score_cell(entry: Entry, score: Score, style: TableStyle) -> Cell | None:
    """An entry's score in one column; None if it has none."""
    metric, selection, prior = score
    estimate = own = entry.estimate(metric, selection, style.average)
    if own and prior:
        base = prior.estimate(metric, selection, style.average)
        estimate = base and improvement(own, base, entry.metric(metric))
    if not (own and estimate):
        return None
    # A gain over itself is exactly 0, and a share of itself exactly 1.
    varies = entry is not prior and not (entry.first.is_ceiling and metric == IG_SHARE.key)
    return Cell(
        estimate.value,
        estimate.interval if style.intervals and varies else None,
        own.deviation if varies else None,
        thin=entry.definitions.size(selection)[1] < FEWEST_VIDEOS,
        signed=bool(prior),
        digits=style.digits,
    )


def marked(cells: Mapping[Entry, Cell], score: Score) -> dict[Entry, Cell]:
    """Mark the best and the second of a column's ranked cells, as they are printed, but never the last."""
    shown = {
        entry: _merit(entry, cell, score) for entry, cell in cells.items() if entry.is_ranked(score.metric)
    }
    places = {value: place for place, value in enumerate(sorted(set(shown.values()), reverse=True)[:-1][:2])}
    return {
        entry: cell
        if (place := places.get(shown.get(entry, math.nan))) is None
        else cell._replace(best=not place, second=bool(place))
        for entry, cell in cells.items()
    }


def _merit(entry: Entry, cell: Cell, score: Score) -> float:
    return round((1 if score.gain_over else entry.metric(score.metric).sign) * cell.value, cell.digits)


def _section(layout: Layout, style: TableStyle) -> Section:
    first, places = layout.entries[0], ranked(layout.entries, layout.rank_by, style.average)
    by_regime = style.by_regime and any(entry.record.card.regime != "undeclared" for entry in layout.entries)
    order = list(places)
    if layout.around:
        middle = order.index(layout.around)
        order = order[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS + 1]
    if by_regime:
        order.sort(key=lambda entry: list(REGIMES).index(entry.record.card.regime))
    columns = {
        column: marked({entry: cell for entry in places if (cell := score_cell(entry, score, style))}, score)
        for column, score in layout.scores.items()
    }
    order = [
        entry
        for entry in order
        if not entry.first.is_ceiling or any(entry in cells for cells in columns.values())
    ]
    sharing, versions = (
        Counter(place.rank for place in places.values()),
        Counter(entry.model for entry in places),
    )
    rows = []
    for entry in order:
        rank, close_to = places[entry]
        label = layout.label(entry) if layout.label else label_of(entry, versions[entry.model] > 1)
        group = REGIMES[entry.record.card.regime] if by_regime or entry.first.is_ceiling else ""
        scores = {column: cells[entry] for column, cells in columns.items() if entry in cells}
        cells: dict[Column, Cell | str] = {
            RANK: f"{rank}{'=' * (sharing[rank] > 1)}" if rank else "",
            CLOSE: f"rank {close_to}" if close_to else "",
            MODEL: label,
            **{column: fact(entry) for column, fact in layout.facts.items()},
            **(_toned(entry, scores, layout) if style.tones else scores),
        }
        rows += [*(_seed_rows(entry, layout, style, group) if style.seeds else ()), Row(cells, group)]
    for kind, name in enumerate(("frames", "videos") if style.counts else ()):
        sizes = {
            column: f"{first.definitions.size(score.selection)[kind]:,}"
            for column, score in layout.scores.items()
        }
        rows.append(Row({MODEL: name, **sizes}, is_count=True))
    notes = caveats(
        order,
        {score.metric for score in layout.scores.values()},
        {axis for score in layout.scores.values() for axis, _ in score.selection},
    )
    notes += [f"Signature: {first.first.signature}".replace("|", " | ")] * style.signed
    return Section(title_of(first), rows, notes)


def _seed_rows(entry: Entry, layout: Layout, style: TableStyle, group: str) -> Iterator[Row]:
    for result in entry.results if len(entry.results) > 1 else ():
        seed = replace(entry, results=[result])
        name = layout.label(seed) if layout.label else label_of(seed)
        cells = {
            column: cell
            for column, score in layout.scores.items()
            if (cell := score_cell(seed, score, style))
        }
        blank = dict.fromkeys([RANK, CLOSE, *layout.facts], "")
        yield Row({**blank, MODEL: f"{name}, seed {result.record.seed}", **cells}, group)


def _toned(entry: Entry, cells: dict[Column, Cell], layout: Layout) -> dict[Column, Cell]:
    """Mark a row's best and worst stratum, for each metric on each axis."""
    groups: dict[tuple, dict[Column, float]] = defaultdict(dict)
    for column, cell in cells.items():
        if (score := layout.scores[column]).selection:
            axes = tuple(axis for axis, _ in score.selection)
            groups[score.metric, axes][column] = _merit(entry, cell, score)
    for merits in groups.values():
        tones = {max(merits.values()): "best", min(merits.values()): "worst"}
        for column, merit in merits.items() if len(tones) > 1 else ():
            cells[column] = cells[column]._replace(tone=tones.get(merit, ""))
    return cells
