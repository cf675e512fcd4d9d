"""The leaderboard's files, and which are stale. The same records always give the same text."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from drivegaze.common.files import replacing, stage_text
from drivegaze.reports.boards import Board, Cards, Contest
from drivegaze.reports.content import Link
from drivegaze.reports.explorer import explorer_page
from drivegaze.reports.pages import benchmark_page, figure_name, index_page, reported_page
from drivegaze.reports.published import reported_datasets
from drivegaze.results.entries import by_benchmark
from drivegaze.results.overlap import footage
from drivegaze.results.result import Result
from drivegaze.results.store import REPORTED, SYNTHETIC, Store
from drivegaze.results.submission import cards_folder, read_cards

INDEX, EXPLORER, PAGE = "LEADERBOARD.md", "index.html", "README.md"
STAMP = "<!-- Made by `drivegaze leaderboard` from the records. Edits here are lost. -->\n\n"


def write_leaderboard(results: str | Path = "results", submissions: str | Path | None = None) -> Path:
    """Rebuild the leaderboard of a results folder, and return the path of its Markdown index.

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
        self.figures: dict[Path, dict[Path, Contest]] = {}  # by the page that shows them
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
        unillustrated = [page for page, figures in self.figures.items() if not all(map(Path.exists, figures))]
        return list(dict.fromkeys([*changed, *unillustrated, *self._left_over()]))

    def stage(self, staged: ExitStack) -> None:
        """Write what is stale. It takes its place when `staged` closes without an error.

        A page takes its place after its figures, so that after a crash it is never current without them.
        """
        stale = self.stale()
        left_over = [path for path in stale if path not in self.texts]

        def tidy(error_type: object, *_: object) -> None:
            for path in left_over if error_type is None else ():
                figures = [path.with_name(figure_name(kind)) for kind in ("Maps", "Texts")]
                for file in (*(figures if path.name == PAGE else ()), path):
                    file.unlink(missing_ok=True)

        staged.push(tidy)
        for path in stale:
            if path in self.texts:
                stage_text(staged, path, self.texts[path])
            for figure, contest in self.figures.get(path, {}).items():
                from drivegaze.reports.figures import MOST_ROWS, heat_map

                scratch = staged.enter_context(replacing(figure))
                heat_map(contest.heat_map_table(MOST_ROWS), contest.metric(contest.primary), scratch)

    def _left_over(self) -> list[Path]:
        found = [
            path
            for folder in (self.store.folder, self.store.folder / SYNTHETIC)
            for pattern in (f"*/{PAGE}", f"{REPORTED}/*.md", INDEX, EXPLORER)
            for path in folder.glob(pattern)
        ]
        return sorted(
            path
            for path in found
            if path not in self.texts and _read(path).removeprefix("<!doctype html>\n").startswith(STAMP)
        )

    def _add(self, results: Sequence[Result], folder: Path) -> None:
        is_real = results[0].is_real
        boards = {
            self.store.folder_of(signature, is_real) / PAGE: Board(entries, self.cards)
            for signature, entries in by_benchmark(results).items()
        }
        for path, board in boards.items():
            self.texts[path] = STAMP + benchmark_page(board)
            self.figures[path] = {
                path.with_name(figure_name(each.kind)): each for each in board.contests if each.strata
            }

        def link(text: str, path: Path) -> Link:
            return Link(text, path.relative_to(folder).as_posix())

        links = {board: link(board.title, path) for path, board in boards.items()}
        papers = [link(*each) for each in self._reported(boards)] if is_real else []
        self.texts[folder / INDEX] = STAMP + index_page(links, papers, EXPLORER)
        self.texts[folder / EXPLORER] = explorer_page(list(links), STAMP)

    def _reported(self, boards: dict[Path, Board]) -> list[tuple[str, Path]]:
        """The page that holds each dataset's reported rows. A dataset with no results gets one of its own."""
        found = []
        for key, name in reported_datasets().items():
            path = next(
                (path for path, board in boards.items() if footage(board.first.signature.dataset) == key),
                None,
            )
            if path is None:
                path = self.store.folder / REPORTED / f"{key}.md"
                self.texts[path] = STAMP + reported_page(name)
            found.append((name, path))
        return found


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
