"""Tables of scores: models down, and metrics and strata across, as in the papers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from drivegaze.common.errors import listing
from drivegaze.metrics.catalog import IG_SHARE
from drivegaze.metrics.metric import Metric
from drivegaze.reports.caveats import caveats
from drivegaze.reports.content import THIN_MARK, Cell, Column, Row, Section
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


def label_of(entry: Entry, with_version: bool = False) -> str:
    marks = [
        *filter(None, [entry.record.card.backbone.rpartition("/")[2]]),
        *["untrained"] * entry.record.card.untrained,
        *[f"{len(entry.results)} seeds"] * (len(entry.results) > 1),
        *["training overlap"] * bool(overlaps(entry.record)),
    ]
    name = entry.name if with_version or entry.first.version != "1" else entry.model
    return f"{name} ({', '.join(marks)})" if marks else name


def title_of(entry: Entry) -> str:
    return entry.first.signature.title + " (synthetic data)" * entry.record.synthetic


def score_table(
    layouts: Sequence[Layout],
    *,
    average: str = "frames",
    intervals: bool = True,
    by_regime: bool = False,
    ranks: bool = True,
    signed: bool = True,
) -> Table:
    """Stack a section per layout. `signed` adds each benchmark's signature to the notes."""
    sections = [_section(layout, average, intervals, by_regime, signed) for layout in layouts]
    facts = list(dict.fromkeys(column for layout in layouts for column in layout.facts))
    scores = list(dict.fromkeys(column for layout in layouts for column in layout.scores))
    groups = {group: place for place, group in enumerate(dict.fromkeys(column.group for column in scores))}
    table = Table(
        [RANK, MODEL] if ranks else [MODEL],
        [*sorted(scores, key=lambda column: groups[column.group]), *facts],
        sections,
    )
    cells = [cell for row in table.rows for cell in row.cells.values() if isinstance(cell, Cell)]
    priors = dict.fromkeys(
        score.gain_over.model for layout in layouts for score in layout.scores.values() if score.gain_over
    )
    method = [
        f"Means over {'frames' if average == 'frames' else 'videos, each counting alike'}; "
        "the best is in bold."
    ]
    method += ["Brackets hold 95% intervals over videos."] * any(cell.interval for cell in cells)
    method += ["Mean ± standard deviation over seeds."] * any(cell.deviation is not None for cell in cells)
    method += [THIN_NOTE] * any(cell.thin for cell in cells)
    method += [f"A gain is the improvement on {listing(list(priors))}."] * bool(priors)
    if ranks:
        metrics = [metric_of(layout.entries, layout.rank_by) for layout in layouts]
        if ranked_by := list(dict.fromkeys(metric.label for metric in metrics if metric.ranks)):
            method.append(f"Ranked by {listing(ranked_by)}.")
        if any(row.cells.get(CLOSE) for row in table.rows):
            table.columns.append(CLOSE)
            method.append(
                "“Close to” names the next better rank, where a paired test cannot tell the two apart."
            )
    table.notes = [" ".join(method)]
    return table


def _section(layout: Layout, average: str, intervals: bool, by_regime: bool, signed: bool) -> Section:
    first = layout.entries[0]
    order = list(ranked(layout.entries, layout.rank_by, average).items())
    by_regime &= any(entry.record.card.regime != "undeclared" for entry in layout.entries)
    if by_regime:
        order.sort(key=lambda placed: list(REGIMES).index(placed[0].record.card.regime))
    sharing, versions = (
        Counter(place.rank for _, place in order),
        Counter(entry.model for entry in layout.entries),
    )
    rows: dict[Entry, dict[Column, Cell | str]] = {
        entry: {
            RANK: f"{rank}{'=' * (sharing[rank] > 1)}" if rank else "",
            CLOSE: f"rank {close_to}" if close_to else "",
            MODEL: layout.label(entry) if layout.label else label_of(entry, versions[entry.model] > 1),
            **{column: fact(entry) for column, fact in layout.facts.items()},
        }
        for entry, (rank, close_to) in order
    }
    frames: dict[Column, Cell | str] = {MODEL: "frames"}
    videos: dict[Column, Cell | str] = {MODEL: "videos"}
    for column, score in layout.scores.items():
        size = first.definitions.size(score.selection)
        frames[column], videos[column] = (f"{count:,}" for count in size)
        cells = {entry: cell for entry in rows if (cell := _cell(entry, score, average, intervals, size[1]))}
        sign = 1 if score.gain_over else metric_of(layout.entries, score.metric).sign
        shown = {
            entry: round(sign * cell.value, cell.digits)
            for entry, cell in cells.items()
            if entry.is_ranked(score.metric)
        }
        best = max(shown.values()) if len(set(shown.values())) > 1 else None
        for entry, cell in cells.items():
            is_best = best is not None and shown.get(entry) == best
            rows[entry][column] = cell._replace(best=True) if is_best else cell
    shown_rows = {
        entry: cells
        for entry, cells in rows.items()
        if not entry.first.is_ceiling or cells.keys() & layout.scores.keys()
    }
    body = [
        Row(cells, REGIMES[entry.record.card.regime] if by_regime or entry.first.is_ceiling else "")
        for entry, cells in shown_rows.items()
    ]
    notes = (
        caveats(
            [entry for entry in layout.entries if entry in shown_rows],
            {score.metric for score in layout.scores.values()},
            {axis for score in layout.scores.values() for axis, _ in score.selection},
        )
        + [f"Signature: {first.first.signature}".replace("|", " | ")] * signed
    )
    return Section(title_of(first), [*body, Row(frames, is_count=True), Row(videos, is_count=True)], notes)


def _cell(entry: Entry, score: Score, average: str, intervals: bool, videos: int) -> Cell | None:
    metric, selection, prior = score
    estimate = own = entry.estimate(metric, selection, average)
    if own and prior:
        base = prior.estimate(metric, selection, average)
        estimate = base and improvement(own, base, entry.metric(metric))
    if not (own and estimate):
        return None
    # A gain over itself is exactly 0, and a share of itself exactly 1.
    varies = entry is not prior and not (entry.first.is_ceiling and metric == IG_SHARE.key)
    return Cell(
        estimate.value,
        estimate.interval if intervals and varies else None,
        own.deviation if varies else None,
        thin=videos < FEWEST_VIDEOS,
        signed=bool(prior),
    )
