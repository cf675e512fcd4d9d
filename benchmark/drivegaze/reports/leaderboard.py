"""The leaderboard: an index, and a page per benchmark. The same records always give the same text."""

import posixpath
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from drivegaze.errors import listing
from drivegaze.files import replacing, stage_text
from drivegaze.metrics.catalog import find_metric
from drivegaze.reports.markdown import Link, escape, render
from drivegaze.reports.pages import SYNTHETIC_WARNING, Cards, Page
from drivegaze.reports.published import reported_datasets, reported_markdown
from drivegaze.reports.table import text_table
from drivegaze.results.entries import by_benchmark, latest
from drivegaze.results.overlap import footage
from drivegaze.results.result import Result
from drivegaze.results.store import SYNTHETIC, Store
from drivegaze.submissions.card import cards_folder, read_cards

INDEX = "LEADERBOARD.md"
STAMP = "<!-- Made by `drivegaze leaderboard` from the records. Edits here are lost. -->\n\n"
MOST_IN_INDEX = 10


def write_leaderboard(results: str | Path = "results", submissions: str | Path | None = None) -> Path:
    """Rebuild the leaderboard of a results folder, and return the path of its index.

    `submissions` holds the cards; by default it is the folder of that name beside `results`.
    """
    store = Store(results)
    store.require_results()
    with store.exclusive(), ExitStack() as staged:
        Leaderboard(store, store.load(), read_cards(cards_folder(results, submissions))).stage(staged)
    return store.folder / INDEX


class Leaderboard:
    """Synthetic and untrained results get an index of their own, in a folder that git ignores.

    Only where there is no real result do they fill the main index, under a warning.
    """

    def __init__(self, store: Store, results: Sequence[Result], cards: Cards) -> None:
        self.store, self.cards = store, cards
        self.pages: dict[Path, Page] = {}
        self.texts: dict[Path, str] = {}
        real, unreal = (
            [result for result in results if result.is_real == wanted] for wanted in (True, False)
        )
        if real:
            self._add(real, store.folder)
        if unreal:
            self._add(unreal, store.folder / SYNTHETIC if real else store.folder)

    def stale(self) -> list[Path]:
        """The pages that are absent, out of date or left over. Figures count only by being there."""
        changed = [path for path, text in self.texts.items() if _read(path) != text]
        unillustrated = [
            path
            for path, page in self.pages.items()
            if not all(figure.exists() for figure in _figures(path, page))
        ]
        return list(dict.fromkeys([*changed, *unillustrated, *self._left_over()]))

    def stage(self, staged: ExitStack) -> None:
        """Write what is stale. It takes its place when `staged` closes without an error."""
        stale = self.stale()
        left_over = [path for path in stale if path not in self.texts]

        def tidy(error_type: object, *_: object) -> None:
            for path in left_over if error_type is None else ():
                for file in (path, path.with_name("maps.png"), path.with_name("texts.png")):
                    file.unlink(missing_ok=True)

        staged.push(tidy)
        for path in stale:
            if path in self.texts:
                stage_text(staged, path, self.texts[path])
            if path in self.pages and (figures := _figures(path, self.pages[path])):
                from drivegaze.reports.figures import MOST_ROWS, heat_map

                for figure, contest in zip(figures, self.pages[path].contests, strict=True):
                    heat_map(
                        contest.heat_map_table(MOST_ROWS),
                        contest.primary,
                        staged.enter_context(replacing(figure)),
                    )

    def _left_over(self) -> list[Path]:
        folders = (self.store.folder, self.store.folder / SYNTHETIC)
        found = [
            path
            for folder in folders
            for pattern in ("*/README.md", "reported/*.md", INDEX)
            for path in folder.glob(pattern)
        ]
        return sorted(path for path in found if path not in self.texts and _read(path).startswith(STAMP))

    def _add(self, results: Sequence[Result], folder: Path) -> None:
        is_real = results[0].is_real
        pages = {
            self.store.folder_of(signature, is_real) / "README.md": Page(latest(entries), self.cards)
            for signature, entries in by_benchmark(results).items()
        }
        self.pages |= pages
        self.texts |= {path: STAMP + page.markdown() for path, page in pages.items()}

        def link(text: str, path: Path) -> Link:
            return Link(text, posixpath.join(*path.relative_to(folder).parts))

        rows: list[list] = []
        for path, page in pages.items():
            leaders = [
                f"{listing([entry.model for entry in each.leaders], 3)} ({find_metric(each.primary).label})"
                for each in page.contests
                if each.leaders
            ]
            counts = (*page.first.sums.size(), len(page.entries))
            rows.append(
                [
                    link(page.title, path),
                    *(f"{count:,}" for count in counts),
                    "; ".join(leaders),
                    page.first.signature.key,
                ]
            )
        headings = ["Benchmark", "Frames", "Videos", "Models", "Ranked first", "Signature"]
        parts = [
            "# Leaderboard\n",
            *[SYNTHETIC_WARNING] * (not is_real),
            render(text_table("", headings, rows)),
        ]
        if is_real:
            parts.append(
                "Numbers that papers report, unranked: "
                f"{', '.join(escape(link(*each)) for each in self._reported(pages))}.\n"
            )
        for path, page in pages.items():
            if not page.first.signature.subset:
                parts.append(f"## {escape(link(page.title, path))}\n")
                parts += [contest.summary(MOST_IN_INDEX) for contest in page.contests]
        self.texts[folder / INDEX] = STAMP + "\n".join(parts)

    def _reported(self, pages: dict[Path, Page]) -> list[tuple[str, Path]]:
        """The page that holds each dataset's reported rows. A dataset with no results gets one of its own."""
        found = []
        for key, name in reported_datasets().items():
            path = next(
                (path for path, page in pages.items() if footage(page.first.signature.dataset) == key), None
            )
            if path is None:
                path = self.store.folder / "reported" / f"{key}.md"
                self.texts[path] = (
                    f"{STAMP}# {escape(name)}\n\nNo model has been measured on it "
                    f"here.\n\n{reported_markdown(key)}"
                )
            found.append((name, path))
        return found


def _figures(path: Path, page: Page) -> list[Path]:
    return [path.with_name(f"{contest.kind.lower()}.png") for contest in page.contests if contest.strata]


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
