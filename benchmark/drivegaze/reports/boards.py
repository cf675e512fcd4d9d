"""What a leaderboard shows of one benchmark, as tables. The Markdown and the HTML are both made from it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from drivegaze.common.errors import counted, listing
from drivegaze.metrics.metric import Metric
from drivegaze.reports.content import Column, Link
from drivegaze.reports.costs import cost_facts
from drivegaze.reports.scores import (
    MAP_HEADLINE,
    TEXT_HEADLINE,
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
from drivegaze.reports.table import Table
from drivegaze.results.entries import Entry, by_benchmark, latest, named, ranked
from drivegaze.results.result import Result
from drivegaze.results.statistics import FEWEST_VIDEOS, Selection
from drivegaze.results.submission import Submission

MOST_STRATA = 40  # of an axis on a leaderboard; `drivegaze table` shows any number
SYNTHETIC_WARNING = (
    "Synthetic data or untrained weights.",
    "These numbers exercise the pipeline, and say nothing of real drivers.",
)
ORIGINS = "A `measured` row was run by drivegaze, and a `scored` row comes from its authors' files."
Cards = Mapping[tuple[str, str], Submission]  # by name and version
Facts = Mapping[Column, Callable[[Entry], str]]


@dataclass
class Contest:
    """The entries of a benchmark that give maps, or those that give texts. `metrics` are the headline."""

    kind: str
    entries: list[Entry]
    metrics: list[str]
    cards: Cards

    @property
    def of_texts(self) -> bool:
        return self.kind == "Texts"

    def metric(self, key: str) -> Metric:
        return self.entries[0].metric(key)

    @cached_property
    def primary(self) -> str:
        own = (key for key in primary_metrics(self.entries) if self.metric(key).is_text == self.of_texts)
        return next(own, self.metrics[0])

    @cached_property
    def other_metrics(self) -> list[str]:
        keys = dict.fromkeys(key for entry in self.entries for key in entry.metrics)
        return [key for key in keys if self.metric(key).is_text == self.of_texts and key not in self.metrics]

    @cached_property
    def prior(self) -> Entry | None:
        found = named(self.entries, "constant-text" if self.of_texts else "mean-map")
        return found[-1] if found else None

    @cached_property
    def strata(self) -> dict[str, list[Selection]]:
        every = self.entries[0].definitions.strata
        return {axis: found for axis, found in every.items() if 0 < len(found) <= MOST_STRATA}

    @property
    def selections(self) -> list[Selection]:
        """The strata of all axes."""
        return [selection for found in self.strata.values() for selection in found]

    @cached_property
    def ranks(self) -> dict[Entry, int | None]:
        """Best first."""
        return {entry: place.rank for entry, place in ranked(self.entries, self.primary, "frames").items()}

    @property
    def facts(self) -> Facts:
        facts: dict[str, Callable[[Entry], str]] = (
            {"Worst stratum": self._worst_stratum} if self.strata else {}
        )
        facts |= {"Regime": lambda entry: entry.record.card.regime}
        facts |= {"Inputs": lambda entry: ", ".join(inputs_of(entry)) or "none"}
        if any(entry.record.card.backbone for entry in self.entries):
            facts |= {"Backbone": lambda entry: entry.record.card.backbone}
        facts |= {"Origin": lambda entry: entry.record.origin}
        costs = cost_facts(self.cards) if any(entry.record.cost.parameters for entry in self.entries) else {}
        return {Column("", name): fact for name, fact in facts.items()} | costs

    def table(
        self,
        scores: Mapping[Column, Score],
        facts: bool = False,
        most: int | None = None,
        intervals: bool = True,
    ) -> Table:
        layout = Layout(
            list(self.ranks)[:most], scores, self.primary, self.facts if facts else {}, self.label
        )
        return score_table(
            [layout], by_regime=self.of_texts and most is None, signed=False, intervals=intervals
        )

    def overall(self, metrics: Sequence[str]) -> dict[Column, Score]:
        return overall_columns(self.entries, metrics) | (
            overall_columns(self.entries, [self.primary], self.prior) if self.prior else {}
        )

    def by_stratum(self, axis: str, gain: bool = False) -> dict[Column, Score]:
        """For texts, a scenario has all the headline metrics, as the W3DA papers lay it out."""
        metrics = self.metrics if self.of_texts and axis == "scenario" and not gain else [self.primary]
        return strata_columns(self.entries, self.strata[axis], metrics, self.prior if gain else None)

    def heat_map_table(self, most: int) -> Table:
        strata = strata_columns(self.entries, self.selections[:MOST_STRATA], [self.primary])
        return self.table(overall_columns(self.entries, [self.primary]) | strata, most=most, intervals=False)

    def label(self, entry: Entry) -> str:
        card = self.cards.get((entry.model, entry.first.version))
        address = card and (card.paper or card.code)
        return Link(label_of(entry), address) if address else label_of(entry)

    def _worst_stratum(self, entry: Entry) -> str:
        sign = self.metric(self.primary).sign
        values = {
            selection[0]: estimate.value
            for selection in self.selections
            if entry.definitions.size(selection)[1] >= FEWEST_VIDEOS
            and (estimate := entry.estimate(self.primary, selection))
        }
        if not values:
            return ""
        worst = min(values, key=lambda stratum: sign * values[stratum])
        return f"{worst[1]} ({values[worst]:.2f})"


class Board:
    """One benchmark. Of each model's `versions`, the latest stands among the `entries`."""

    def __init__(self, entries: Sequence[Entry], cards: Cards) -> None:
        self.versions: dict[str, list[Entry]] = defaultdict(list)
        for entry in (each for each in entries if not each.record.spec.control):
            self.versions[entry.model].append(entry)
        self.entries = sorted(latest(entries), key=lambda entry: entry.name)
        self.models = [entry for entry in self.entries if not entry.first.is_ceiling]
        self.first, self.title = self.entries[0].first, title_of(self.entries[0])
        self.submissions = {
            entry: card for entry in self.entries if (card := cards.get((entry.model, entry.first.version)))
        }
        self.contests = [
            Contest(
                kind,
                [entry for entry in self.entries if {*metrics} & {*entry.record.metrics}],
                metrics,
                cards,
            )
            for kind, choices in (("Maps", MAP_HEADLINE), ("Texts", TEXT_HEADLINE))
            if (metrics := headline(self.entries, choices))
        ]

    @property
    def description(self) -> str:
        (frames, videos), signature = self.first.sums.size(), self.first.signature
        size = f"{counted(frames, 'frame')} of {counted(videos, 'video')}."
        described = "; ".join(filter(None, (signature.truth, signature.strata)))
        return f"{size} Truth and labels: {described}." if described else size

    @property
    def signature_lines(self) -> list[str]:
        return [f"{field}: {value}" for field, value in self.first.signature if value != ""]


def boards_of(results: Sequence[Result], cards: Cards) -> list[Board]:
    """A board for each benchmark, the most telling first. Where titles agree, they name their truth."""
    boards = [Board(entries, cards) for entries in by_benchmark(results).values()]
    truths = defaultdict(set)
    for board in boards:
        truths[board.title].add(board.first.signature.truth)
    for board in boards:
        if len(truths[board.title]) > 1 and (truth := board.first.signature.truth):
            board.title += f", {truth.partition(',')[0]}"
    return sorted(boards, key=_how_telling, reverse=True)


def _how_telling(board: Board) -> tuple[bool, bool, bool, int]:
    """Whole splits come first, then those on which models saw pictures, those of maps, and the largest."""
    has_pictures = any("video" in entry.record.card.inputs for entry in board.models)
    has_maps = not all(contest.of_texts for contest in board.contests)
    return not board.first.signature.subset, has_pictures, has_maps, len(board.models)


def inputs_of(entry: Entry) -> Sequence[str]:
    """A model that says nothing of itself may have read anything."""
    card = entry.record.card
    return card.inputs or ["undeclared"] * (card.regime == "undeclared")


def submission_facts(card: Submission) -> dict[str, str]:
    return {
        "Authors": listing(card.authors, 4),
        "Training data": listing(card.training_data) or "none",
        "Parameters": f"{card.parameters:,}",
        "Licence": card.licence,
        "Paper": card.paper and Link("paper", card.paper),
        "Code": card.code and Link("code", card.code),
    }
