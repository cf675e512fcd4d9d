"""One benchmark's leaderboard page."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from drivegaze.errors import counted, listing
from drivegaze.metrics.catalog import find_metric
from drivegaze.reports.markdown import Link, code_block, escape, render
from drivegaze.reports.published import reported_markdown
from drivegaze.reports.scores import (
    MAP_HEADLINE,
    TEXT_HEADLINE,
    THIN_NOTE,
    Layout,
    Score,
    headline,
    label_of,
    overall_columns,
    primary_metrics,
    score_table,
    strata_columns,
    title_of,
)
from drivegaze.reports.table import Column, Table, text_table
from drivegaze.results.entries import Entry, named, ranked
from drivegaze.results.statistics import FEWEST_VIDEOS, Selection
from drivegaze.submissions.card import Submission

SYNTHETIC_WARNING = (
    "> **Synthetic data or untrained weights.** These numbers exercise the pipeline, and say nothing of "
    "real drivers.\n"
)
MOST_STRATA = 40  # of an axis on a page; `drivegaze table` shows any number
Cards = Mapping[tuple[str, str], Submission]  # by name and version


@dataclass
class Contest:
    """The entries of a benchmark that give maps, or those that give texts."""

    kind: str
    entries: list[Entry]
    metrics: list[str]
    cards: Cards

    @cached_property
    def primary(self) -> str:
        return next(
            key
            for key in primary_metrics(self.entries)
            if ("text" in find_metric(key).needs) == (self.kind == "Texts")
        )

    @cached_property
    def prior(self) -> Entry | None:
        found = named(self.entries, "mean-map" if self.kind == "Maps" else "constant-text")
        return found[-1] if found else None

    @cached_property
    def strata(self) -> dict[str, list[Selection]]:
        first = self.entries[0].first
        return {
            axis: found
            for axis in first.record.axes
            if 0 < len(found := first.selections([axis])) <= MOST_STRATA
        }

    @property
    def leaders(self) -> list[Entry]:
        return [entry for entry, rank in ranked(self.entries, self.primary, "frames") if rank == 1]

    def table(
        self,
        scores: Mapping[Column, Score],
        facts: bool = False,
        most: int | None = None,
        intervals: bool = True,
    ) -> Table:
        entries = [entry for entry, _ in ranked(self.entries, self.primary, "frames")][:most]
        columns = {
            Column("", "Regime"): lambda entry: entry.record.card.regime,
            Column("", "Inputs"): lambda entry: (
                ", ".join(entry.record.card.inputs)
                or ("undeclared" if entry.record.card.regime == "undeclared" else "none")
            ),
            Column("", "Origin"): lambda entry: entry.record.origin,
        }
        if self.strata:
            columns = {Column("", "Worst stratum"): self._worst_stratum} | columns
        layout = Layout(entries, scores, self.primary, columns if facts else {}, self._label)
        return score_table(
            [layout], by_regime=self.kind == "Texts" and most is None, signed=False, intervals=intervals
        )

    def overall(self, metrics: Sequence[str]) -> dict[Column, Score]:
        return overall_columns(metrics) | (overall_columns([self.primary], self.prior) if self.prior else {})

    def summary(self, most: int) -> str:
        """For the index: the first entries, overall and on the papers' axes."""
        parts = [render(self.table(self.overall(self.metrics), most=most), titled=False)]
        axes = [axis for axis in self.strata if axis in ("action", "context", "scenario")]
        parts += [_bare(self.table(self.by_stratum(axis), most=most)) for axis in axes]
        if len(self.entries) > most:
            parts.append(
                f"These are the first {most} of {len(self.entries)}; the benchmark's page has all.\n"
            )
        return "\n".join(parts)

    def by_stratum(self, axis: str, gain: bool = False) -> dict[Column, Score]:
        """For texts, a scenario has all four metrics, as the W3DA papers lay it out."""
        metrics = self.metrics if (self.kind, axis, gain) == ("Texts", "scenario", False) else [self.primary]
        return strata_columns(self.strata[axis], metrics, self.prior if gain else None)

    def heat_map_table(self, most: int) -> Table:
        selections = [selection for found in self.strata.values() for selection in found][:MOST_STRATA]
        return self.table(
            overall_columns([self.primary]) | strata_columns(selections, [self.primary]),
            most=most,
            intervals=False,
        )

    def markdown(self) -> str:
        parts = [
            f"## {self.kind}\n",
            render(self.table(self.overall([self.primary]), facts=True), titled=False),
            _bare(self.table(overall_columns(self.metrics))),
        ]
        if self.prior is None:
            floor = (
                "Run `mean-map` on this benchmark to see each model's gain over it."
                if self.kind == "Maps"
                else (
                    "The floors `constant-text` and `shuffled-text` need training answers: "
                    "give `-D train_texts=FILE`."
                )
            )
            parts.append(f"{floor}\n")
        if self.strata:
            parts.append(
                f"![{find_metric(self.primary).label} of each model in each "
                f"stratum]({self.kind.lower()}.png)\n"
            )
        for axis in self.strata:
            parts += [f"### By {escape(axis)}\n", _bare(self.table(self.by_stratum(axis)))]
            if self.prior:
                gains = _bare(self.table(self.by_stratum(axis, gain=True)))
                parts.append(folded(f"Gain over {self.prior.model}, in each stratum", gains))
        is_text = self.kind == "Texts"
        keys = dict.fromkeys(
            key
            for entry in self.entries
            for key in entry.record.metrics
            if ("text" in find_metric(key).needs) == is_text
        )
        for part in dict.fromkeys(key.rpartition(".")[0] for key in keys):
            if others := [key for key in keys if key.rpartition(".")[0] == part and key not in self.metrics]:
                parts.append(
                    folded(
                        f"The '{part}' part alone" if part else "Other metrics",
                        _bare(self.table(overall_columns(others))),
                    )
                )
        return "\n".join(parts)

    def _label(self, entry: Entry) -> str:
        card = self.cards.get((entry.model, entry.first.version))
        address = card and (card.paper or card.code)
        return Link(label_of(entry), address) if address else label_of(entry)

    def _worst_stratum(self, entry: Entry) -> str:
        sign = 1 if find_metric(self.primary).higher_is_better else -1
        values = {
            selection[0]: estimate.value
            for found in self.strata.values()
            for selection in found
            if entry.first.sums.size(selection)[1] >= FEWEST_VIDEOS
            and (estimate := entry.estimate(self.primary, selection))
        }
        if not values:
            return ""
        worst = min(values, key=lambda stratum: sign * values[stratum])
        return f"{worst[1]} ({values[worst]:.2f})"


class Page:
    """`entries` are the latest version of each model."""

    def __init__(self, entries: Sequence[Entry], cards: Cards) -> None:
        self.entries, self.cards, self.first = (
            sorted(entries, key=lambda entry: entry.name),
            cards,
            entries[0].first,
        )
        self.title = title_of(entries[0])
        self.contests = [
            Contest(kind, [entry for entry in self.entries if any(map(entry.has, metrics))], metrics, cards)
            for kind, choices in (("Maps", MAP_HEADLINE), ("Texts", TEXT_HEADLINE))
            if (metrics := headline(entries, choices))
        ]

    def markdown(self) -> str:
        frames, videos = self.first.sums.size()
        signature = self.first.signature
        described = "; ".join(part for part in (signature.truth, signature.strata) if part)
        size = f"{counted(frames, 'frame')} of {counted(videos, 'video')}."
        commands = [result.record.provenance.command for entry in self.entries for result in entry.results]
        parts = [
            f"# {escape(self.title)}\n",
            *[SYNTHETIC_WARNING] * (not self.first.is_real),
            f"{size} Truth and labels: {escape(described)}.\n" if described else f"{size}\n",
            *(contest.markdown() for contest in self.contests),
            *self._submissions(),
            "## Reproduce\n",
            "Only results with this signature are ranked together:\n",
            code_block([f"{field}: {value}" for field, value in signature if value != ""]) + "\n",
            "A `measured` row was run by drivegaze, and a `scored` row comes from its authors' files. "
            "These commands give the rows:\n",
            code_block(commands) + "\n",
            *filter(None, [reported_markdown(signature.dataset) if self.first.is_real else ""]),
        ]
        return "\n".join(parts)

    def _submissions(self) -> list[str]:
        cards = [
            card for entry in self.entries if (card := self.cards.get((entry.model, entry.first.version)))
        ]
        if not cards:
            return []
        rows: list[list] = [
            [
                f"{card.name}@{card.version}",
                listing(card.authors, 4),
                listing(card.training_data) or "none",
                f"{card.parameters:,}",
                card.licence,
                Link("paper", card.paper) if card.paper else "",
                Link("code", card.code) if card.code else "",
            ]
            for card in cards
        ]
        headings = ["Model", "Authors", "Training data", "Parameters", "Licence", "Paper", "Code"]
        return ["## Submissions\n", render(text_table("", headings, rows))]


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{html.escape(summary, quote=False)}</summary>\n\n{markdown}\n</details>\n"


def _bare(table: Table) -> str:
    """Without the notes that the page's first table gives."""
    table.notes = [THIN_NOTE] * (THIN_NOTE in table.notes[0])
    table.sections[0].notes = []
    return render(table, titled=False)
