"""The leaderboard's Markdown: an index, and a page per benchmark."""

from collections.abc import Mapping, Sequence

from drivegaze.common.errors import listing
from drivegaze.metrics.catalog import IG_SHARE
from drivegaze.reports.boards import ORIGINS, SYNTHETIC_WARNING, Board, Contest, submission_facts
from drivegaze.reports.content import Link
from drivegaze.reports.disagreement import disagreements
from drivegaze.reports.markdown import code_block, escape, folded, render
from drivegaze.reports.published import reported
from drivegaze.reports.scores import THIN_NOTE, overall_columns, strata_columns
from drivegaze.reports.table import Table, text_table

MOST_IN_INDEX = 10
_IN_STRATA = {
    IG_SHARE.key: "Share of the explainable information",
    "facts": "Facts",
    "entailment": "Entailment",
}
_WARNING = "> **{}** {}\n".format(*SYNTHETIC_WARNING)


def index_page(boards: Mapping[Board, Link], papers: Sequence[Link], explorer: str) -> str:
    """`boards` and `papers` give the links to their pages, and `explorer` the address of the HTML one."""
    rows: list[list] = []
    for board, link in boards.items():
        counts = (f"{count:,}" for count in (*board.first.sums.size(), len(board.models)))
        leaders = "; ".join(filter(None, map(_leaders, board.contests)))
        rows.append([link, *counts, leaders, board.first.signature.key])
    headings = ["Benchmark", "Frames", "Videos", "Models", "Ranked first", "Signature"]
    parts = [
        "# Leaderboard\n",
        *[_WARNING] * any(not board.first.is_real for board in boards),
        render(text_table("", headings, rows)),
        f"To sort, filter and compare, open {escape(Link(explorer, explorer))} in a browser.\n",
    ]
    if papers:
        parts.append(f"Numbers that papers report, unranked: {', '.join(map(escape, papers))}.\n")
    for board, link in boards.items():
        if not board.first.signature.subset:
            parts += [f"## {escape(link)}\n", *map(_summary, board.contests)]
    return "\n".join(parts)


def benchmark_page(board: Board) -> str:
    commands = [result.record.provenance.command for entry in board.entries for result in entry.results]
    parts = [
        f"# {escape(board.title)}\n",
        *[_WARNING] * (not board.first.is_real),
        f"{escape(board.description)}\n",
        *map(_contest, board.contests),
        *_submissions(board),
        "## Reproduce\n",
        "Only results with this signature are ranked together:\n",
        code_block(board.signature_lines) + "\n",
        f"{ORIGINS} These commands give the rows:\n",
        code_block(commands) + "\n",
        *(_reported(board.first.signature.dataset) if board.first.is_real else []),
    ]
    return "\n".join(parts)


def reported_page(dataset: str) -> str:
    """For a dataset that only papers have numbers on."""
    return "\n".join(
        [f"# {escape(dataset)}\n", "No model has been measured on it here.\n", *_reported(dataset)]
    )


def _leaders(contest: Contest) -> str:
    leaders = [entry.model for entry, rank in contest.ranks.items() if rank == 1]
    return f"{listing(leaders, 3)} ({contest.metric(contest.primary).label})" if leaders else ""


def _summary(contest: Contest) -> str:
    """The first entries, overall and on the papers' axes."""
    most = MOST_IN_INDEX
    parts = [render(contest.table(contest.overall(contest.metrics), most=most), titled=False)]
    axes = [axis for axis in contest.strata if axis in ("action", "context", "scenario", "typicality")]
    parts += [_bare(contest.table(contest.by_stratum(axis), most=most)) for axis in axes]
    if len(contest.entries) > most:
        parts.append(f"These are the first {most} of {len(contest.entries)}; the benchmark's page has all.\n")
    return "\n".join(parts)


def _contest(contest: Contest) -> str:
    parts = [
        f"## {contest.kind}\n",
        render(contest.table(contest.overall([contest.primary]), facts=True), titled=False),
        _bare(contest.table(overall_columns(contest.entries, contest.metrics))),
        "".join(
            f"- {escape(entry.model)}: {escape(summary)}\n"
            for entry in contest.ranks
            if (summary := entry.record.card.summary)
        ),
    ]
    if contest.of_texts and (statements := disagreements(contest.entries, contest.primary)):
        parts.append(f"### Where meaning and {contest.metric(contest.primary).label} disagree\n")
        parts.append("".join(f"- {escape(statement)}\n" for statement in statements))
    if contest.prior is None:
        parts.append(
            "The floors `constant-text` and `shuffled-text` need training answers: "
            "give `-D train_texts=FILE`.\n"
            if contest.of_texts
            else "Run `mean-map` on this benchmark to see each model's gain over it.\n"
        )
    if contest.strata:
        label = contest.metric(contest.primary).label
        parts.append(f"![{label} of each model in each stratum]({figure_name(contest.kind)})\n")
    for axis in contest.strata:
        parts += [f"### By {escape(axis)}\n", _bare(contest.table(contest.by_stratum(axis)))]
        if contest.prior:
            gains = _bare(contest.table(contest.by_stratum(axis, gain=True)))
            parts.append(folded(f"Gain over {contest.prior.model}, in each stratum", gains))
        for key in (key for key in contest.metrics if key in _IN_STRATA):
            table = contest.table(strata_columns(contest.entries, contest.strata[axis], [key]))
            parts.append(folded(f"{_IN_STRATA[key]}, in each stratum", _bare(table)))
    by_part: dict[str, list[str]] = {"": []}
    for key in contest.other_metrics:
        by_part.setdefault(key.rpartition(".")[0], []).append(key)
    parts += [
        folded(
            f"The '{part}' part alone" if part else "Other metrics",
            _bare(contest.table(overall_columns(contest.entries, keys))),
        )
        for part, keys in by_part.items()
        if keys
    ]
    return "\n".join(parts)


def figure_name(kind: str) -> str:
    return f"{kind.lower()}.png"


def _submissions(board: Board) -> list[str]:
    facts = [{"Model": entry.name} | submission_facts(card) for entry, card in board.submissions.items()]
    if not facts:
        return []
    return ["## Submissions\n", render(text_table("", list(facts[0]), [list(row.values()) for row in facts]))]


def _reported(dataset: str) -> list[str]:
    if not (found := reported(dataset)):
        return []
    parts = ["## Reported in papers\n", f"{escape(found.caution)}\n"]
    for source, table in found.tables.items():
        parts += [f"Source: {escape(source)}\n", render(table)]
    return parts


def _bare(table: Table) -> str:
    """Without the notes that the page's first table gives."""
    table.notes = [THIN_NOTE] * (THIN_NOTE in table.notes[0])
    table.sections[0].notes = []
    return render(table, titled=False)
