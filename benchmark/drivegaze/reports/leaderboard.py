"""The leaderboard's files, and which are stale. The same records always give the same text."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from drivegaze.common.errors import InputError
from drivegaze.common.files import replacing, stage_text
from drivegaze.common.garbage import collection_paused
from drivegaze.reports.boards import Board, Cards, Contest, boards_of
from drivegaze.reports.content import Link
from drivegaze.reports.explorer import explorer_page
from drivegaze.reports.pages import benchmark_page, figure_name, index_page, reported_page
from drivegaze.reports.published import reported_datasets
from drivegaze.reports.stamps import is_ours, read_page, stamp_figure, stamped
from drivegaze.results.overlap import footage
from drivegaze.results.result import Result
from drivegaze.results.store import REPORTED, SYNTHETIC, Store
from drivegaze.results.submission import cards_folder, read_cards

INDEX, EXPLORER, PAGE = "LEADERBOARD.md", "index.html", "README.md"
_FIGURES = [figure_name(kind) for kind in ("Maps", "Texts")]


def write_leaderboard(
    results: str | Path = "results", submissions: str | Path | None = None, replace: bool = False
) -> Path:
    """Rebuild the leaderboard of a results folder, and return the path of its Markdown index.

    `submissions` holds the cards; by default it is the folder of that name beside `results`.
    Only with `replace` is a file overwritten that the leaderboard did not write, or that was edited since.
    """
    store = Store(results)
    store.require_results()
    with store.exclusive(), ExitStack() as staged:
        Leaderboard(store, store.load(), read_cards(cards_folder(results, submissions))).stage(
            staged, replace
        )
    return store.folder / INDEX


def address_of_newest(results: str | Path) -> tuple[Result, str]:
    """The result that was stored last, and the address of its benchmark on the page that shows it."""
    store = Store(results)
    path = max(store.require_results(), key=lambda each: each.stat().st_mtime_ns)
    result, page = Result.load(path), path.parents[1] / EXPLORER
    shown_on = page if page.exists() and is_ours(page) else store.folder / EXPLORER
    return result, f"{shown_on.absolute().as_uri()}#benchmark={result.signature.key}"


def require_own_files(store: Store) -> None:
    """Before any work, refuse a results folder in which rebuilding might replace a user's file."""
    _refuse_others(file for page in _possible_pages(store) for file in _with_figures(page))


def _possible_pages(store: Store) -> list[Path]:
    reported = [store.folder / REPORTED / f"{key}.md" for key in reported_datasets()]
    return reported + [
        place / name
        for folder in (store.folder, store.folder / SYNTHETIC)
        for place, name in (
            (folder, INDEX),
            (folder, EXPLORER),
            *((each, PAGE) for each in folder.glob(f"*-{'[0-9a-f]' * 8}")),
        )
    ]


def _with_figures(page: Path) -> list[Path]:
    return [*(map(page.with_name, _FIGURES) if page.name == PAGE else ()), page]


def _is_ours(file: Path) -> bool:
    return is_ours(file, file.with_name(PAGE) if file.name in _FIGURES else None)


def _refuse_others(files: Iterable[Path]) -> None:
    if others := [file for file in files if file.exists() and not _is_ours(file)]:
        raise InputError(
            *(
                f"{file} was edited, or was not written by drivegaze, and the leaderboard would replace it. "
                "Move it away, name another --results, or run `leaderboard` with --replace."
                for file in others
            )
        )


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
        changed = [path for path, text in self.texts.items() if read_page(path) != text]
        unillustrated = [page for page, figures in self.figures.items() if not all(map(Path.exists, figures))]
        return list(dict.fromkeys([*changed, *unillustrated, *self._left_over()]))

    def stage(self, staged: ExitStack, replace: bool = False) -> None:
        """Write what is stale. It takes its place when `staged` closes without an error.

        A page takes its place after its figures, so that after a crash it is never current without them.
        """
        stale = self.stale()
        pages = [path for path in stale if path in self.texts]
        if not replace:
            _refuse_others(file for page in pages for file in (page, *self.figures.get(page, ())))
        left_over = [
            file for page in stale if page not in self.texts for file in _with_figures(page) if _is_ours(file)
        ]

        def tidy(error_type: object, *_: object) -> None:
            for file in left_over if error_type is None else ():
                file.unlink(missing_ok=True)

        staged.push(tidy)
        for path in pages:
            stage_text(staged, path, self.texts[path])
            for figure, contest in self.figures.get(path, {}).items():
                from drivegaze.reports.figures import MOST_ROWS, heat_map

                scratch = staged.enter_context(replacing(figure))
                heat_map(contest.heat_map_table(MOST_ROWS), contest.metric(contest.primary), scratch)
                stamp_figure(scratch)

    def _left_over(self) -> list[Path]:
        return sorted(
            path for path in _possible_pages(self.store) if path not in self.texts and is_ours(path)
        )

    @collection_paused()
    def _add(self, results: Sequence[Result], folder: Path) -> None:
        is_real = results[0].is_real
        boards = {
            self.store.folder_of(board.first.signature, is_real) / PAGE: board
            for board in boards_of(results, self.cards)
        }
        for path, board in boards.items():
            self.texts[path] = stamped(benchmark_page(board))
            self.figures[path] = {
                path.with_name(figure_name(each.kind)): each for each in board.contests if each.strata
            }

        def link(text: str, path: Path) -> Link:
            return Link(text, path.relative_to(folder).as_posix())

        links = {board: link(board.title, path) for path, board in boards.items()}
        papers = [link(*each) for each in self._reported(boards)] if is_real else []
        self.texts[folder / INDEX] = stamped(index_page(links, papers, EXPLORER))
        self.texts[folder / EXPLORER] = stamped(explorer_page(list(links)))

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
                self.texts[path] = stamped(reported_page(name))
            found.append((name, path))
        return found
