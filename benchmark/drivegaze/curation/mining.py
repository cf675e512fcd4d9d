"""The first step: find the moments when gaze shifts, and export the frames on either side."""

from collections.abc import Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import PNG, png_encode

from drivegaze.common.cores import thread_count
from drivegaze.common.errors import InputError, counted, listing
from drivegaze.common.progress import log, track
from drivegaze.curation.algorithm import PAPER_RATE, Curves, Rules, best_anchors, likely_frames, measure
from drivegaze.curation.exporting import Summary, summarise
from drivegaze.curation.histograms import histograms
from drivegaze.curation.lists import held_frames, listed_frames
from drivegaze.curation.workspace import PAIRS, RECORD, TABLE, Pair, Record, Workspace, file_stem, ledger_of
from drivegaze.datasets.base import MOST_RATE, Dataset
from drivegaze.datasets.skimming import KeptFrames, seeking
from drivegaze.datasets.truth import video_under
from drivegaze.media.ids import Frame
from drivegaze.media.layout import canonical, natural_order
from drivegaze.models.cards import changed

_GAP = 1.5  # times the usual difference between the numbers of two frames
_SHORT_VIDEO, _MOST_SHELVED = 2000, 64  # frames


def mine(
    dataset: Dataset,
    folder: str | Path,
    *,
    subset: str | Path | None = None,
    rate: float | None = None,
    workers: int | None = None,
    replace: bool = False,
    **rules: Any,
) -> Summary:
    """Start a working folder with the largest shifts of gaze in each video.

    Args:
        subset: A list of frames, such as FSDAM's workbook. They are the anchors, and all are selected.
        rate: Frame numbers per second. By default the dataset's, or else 30.
        replace: Start afresh in a folder that was mined before. Its table is kept under another name.
        rules: The fields of `Rules`, such as `per_video`.
    """
    folder, checked = Path(folder).expanduser(), changed(Rules(), rules, "setting")
    threads = thread_count(workers)
    _check(dataset, folder, rate, replace)
    listed = listed_frames(dataset, Path(subset).expanduser()) if subset else {}
    (ledger := ledger_of(folder)).require_unedited(PAIRS)
    with ledger.replacing(PAIRS) as scratch:
        pairs = _Miner(dataset, checked, rate, scratch / PAIRS).run(listed, threads)
        record = Record(
            origin=dataset.origin,
            split=dataset.split,  # type: ignore[arg-type]
            synthetic=dataset.synthetic,
            has_pictures="video" in dataset.inputs,
            rules=checked,
            pairs=pairs,
        )
        workspace = Workspace(folder, record)
        for name, pair in workspace.pairs.items() if listed else ():
            # As if typed, so that `select` keeps them.
            workspace.rows[name] |= {"scenario": listed[pair.video, pair.frame], "selected": "yes"}
    _set_aside(folder / TABLE)
    workspace.save()
    return summarise(workspace)


class _Miner:
    def __init__(self, dataset: Dataset, rules: Rules, rate: float | None, output: Path) -> None:
        self.dataset, self.rules, self.rate, self.output = dataset, rules, rate, output
        self.short: list[str] = []
        self.untimed: list[str] = []

    def run(self, listed: Collection[Frame], workers: int) -> list[Pair]:
        """The pairs of all videos in order or, if any frames are `listed`, those that start on them."""
        dataset, pairs = self.dataset, []
        anchors: dict[str, list[int]] = {} if listed else {video: [] for video in dataset.videos}
        for video, frame in sorted(listed, key=lambda each: (natural_order(each[0]), each[1])):
            anchors.setdefault(video, []).append(frame)
        with (
            _pool(workers) as loaders,
            _pool(workers if dataset.has_clips else 1) as readers,  # stills may share one open file
            track("Mining videos", len(anchors)) as advance,
        ):
            for found in readers.map(partial(self._mine, loaders), anchors, anchors.values()):
                pairs += found
                advance(1)
        if self.untimed:
            log.warning("The frame rate is not known, and is taken as %d. --rate sets it.", PAPER_RATE)
        if self.short:
            log.warning(
                "Passed over %s with too few frames (--min-frames).", counted(len(self.short), "video")
            )
        if not pairs:
            raise InputError(
                f"No shift of gaze was found in {dataset.name}/{dataset.split}. If its videos are short, "
                "lower --min-frames and --min-delta. If it has only stills, list some with --subset."
            )
        return pairs

    def _mine(self, loaders: Executor, video: str, listed: list[int]) -> list[Pair]:
        numbers = held_frames(self.dataset, video) if listed else self.dataset.numbers(video)
        rules, after_gap = self._timing(video, numbers)
        truth = self.dataset.truth(video)
        kept_frames = (
            KeptFrames()
            if not listed and video_under(truth) and _can_keep_frames(len(numbers), rules)
            else None
        )
        blocks = histograms(self.dataset, video, numbers, rules.histogram, loaders, kept_frames)
        watch = (lambda so_far: kept_frames.keep(likely_frames(so_far, rules))) if kept_frames else None
        curves = measure(blocks, after_gap, rules, watch)
        if not listed and curves.usable.sum() < rules.min_frames:
            self.short.append(video)
            return []
        anchors = numbers.searchsorted(listed).tolist() or best_anchors(curves, rules)
        pairs = [self._pair(video, numbers, anchor, curves) for anchor in anchors]
        paired = {number for pair in pairs for number in (pair.frame, pair.next_frame)}
        self._export(video, sorted(paired), kept_frames)
        return pairs

    def _timing(self, video: str, numbers: np.ndarray) -> tuple[Rules, np.ndarray]:
        """The rules in this video's frames, and which of them follow a gap."""
        rate, differences = self.rate or self.dataset.rate(video), np.diff(numbers, prepend=numbers[0])
        if len(numbers) == 1 or not (rate or self.dataset.has_clips):
            return self.rules.at(0), np.zeros(len(numbers), bool)  # each key frame pairs with the next
        if not rate:
            self.untimed.append(video)
        step = float(np.quantile(differences[1:], 0.5, method="lower"))
        return self.rules.at((rate or PAPER_RATE) / step), differences > _GAP * step

    def _pair(self, video: str, numbers: np.ndarray, anchor: int, curves: Curves) -> Pair:
        frame = int(numbers[anchor])
        if not curves.usable[anchor]:
            raise InputError(f"Frame {frame} of video {video} has a blank map. Take it off the list.")
        rows = self.dataset.frames[self.dataset.spans.get(video, slice(0))]
        [row] = rows[rows["frame"] == frame].to_dict("records") or [{}]
        return Pair(
            video=video,
            frame=frame,
            next_frame=int(numbers[anchor + curves.deltas[anchor]]),
            kl=float(curves.divergences[anchor]),
            strata={axis: str(row.get(axis, "")) for axis in self.dataset.axes},
            references=row.get("references", []),
            question=row.get("question", ""),
        )

    def _export(self, video: str, numbers: list[int], kept_frames: KeptFrames | None) -> None:
        dataset, frames = self.dataset, np.array(numbers)
        with dataset.read(video, frames, through=lambda truth: seeking(truth, kept_frames)) as reader:
            for number in numbers:
                self._save("gaze", file_stem(video, number), reader.take(1)[0].truth().maps[0])
        with dataset.read(video, frames, (), through=seeking) as reader:
            for number in numbers if "video" in dataset.inputs else ():
                self._save("camera", file_stem(video, number), reader.image(number))

    def _save(self, kind: str, stem: str, image: np.ndarray) -> None:
        if image.dtype.kind == "f":
            image = np.rint(image / image.max() * 65535).astype(np.uint16)
        (self.output / kind).mkdir(parents=True, exist_ok=True)
        (self.output / kind / f"{stem}.png").write_bytes(png_encode(image, level=1, filter=PNG.FILTER.SUB))


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    """Threads that drop the waiting work on an error or Ctrl-C."""
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _can_keep_frames(frames: int, rules: Rules) -> bool:
    """In a long video, decoding again from a few key frames costs less than watching for the best pairs."""
    return frames <= _SHORT_VIDEO and rules.max_delta + 2 * rules.per_video <= _MOST_SHELVED


def _check(dataset: Dataset, folder: Path, rate: float | None, replace: bool) -> None:
    if "map" not in dataset.gives:
        raise InputError(f"{dataset.name}/{dataset.split} has no maps, so there is no gaze to mine.")
    if rate is not None and not 0 < rate <= MOST_RATE:
        raise InputError(f"--rate takes the frames per second, above 0 and up to {MOST_RATE}.")
    if (folder / RECORD).exists():
        if not replace:
            raise InputError(
                f"{folder} was mined before. Name another folder, or start afresh with --replace."
            )
    elif any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Name a new or empty folder.")
    stems: dict[str, str] = {}
    if alike := [
        f"{first} and {video}"
        for video in dataset.videos
        if (first := stems.setdefault(canonical(file_stem(video, 0)), video)) != video
    ]:
        raise InputError(f"The videos {listing(alike, 4)} would share file names. Rename one of each two.")


def _set_aside(table: Path) -> None:
    if table.exists():
        names = (table.with_stem(f"{table.stem}-{number}") for number in count(1))
        kept = table.rename(next(name for name in names if not name.exists()))
        log.warning("The earlier table is now %s.", kept)
