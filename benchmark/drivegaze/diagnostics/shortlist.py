"""Keeping the few most telling frames of many, whatever the order in which they come."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from drivegaze.datasets.base import Dataset
from drivegaze.diagnostics.findings import in_stratum
from drivegaze.diagnostics.prioritisation import FAILURES
from drivegaze.reports.boards import MOST_STRATA
from drivegaze.results.statistics import Selection

MOST_PLOTS = 200  # and about as many spikes in them all
WORST, LOSSES, GAINS = "Worst frames", "Largest losses", "Largest gains"
_APART = 60  # frame numbers: about two seconds. Nearer frames show the same scene.
_SPIKES_ACROSS = 25  # a video's spikes lie at least this part of its length apart
_FILTERED = (4, 2)  # the most frames for a stratum or a class, and for both at once

Maps = list[np.ndarray | None]  # the truth, then each subject's prediction
Filter = tuple[Selection, str]  # a stratum and a failure class; either may be empty


class Pick(NamedTuple):
    """A frame for the gallery. Of two with the same `merit`, that with the higher `tie` comes first."""

    row: int
    merit: float
    maps: Maps
    tie: float = 0


class Offer(NamedTuple):
    """Some frames, with a value of each field for each. `failures` index `FAILURES`, or are -1."""

    rows: np.ndarray
    merits: np.ndarray  # NaN to be passed over
    ties: np.ndarray
    failures: np.ndarray
    maps: Callable[[int], Maps]  # of a row


class Shortlist:
    """The `count` frames of highest merit, at least `apart` frame numbers from others of their video."""

    def __init__(self, places: np.ndarray, count: int, apart: int) -> None:
        """`places` holds the video and the frame number of each row of the dataset."""
        self._places, self._count, self._apart = places, count, apart
        self._best: dict[tuple[int, int], Pick] = {}  # by video and stretch of time
        self._floor = -np.inf

    def add(self, offer: Offer, wanted: np.ndarray | bool = True) -> None:
        found = np.flatnonzero((offer.merits >= self._floor) & wanted)
        for at in found[np.argsort(-offer.merits[found])].tolist():
            pick = Pick(int(offer.rows[at]), float(offer.merits[at]), [], float(offer.ties[at]))
            if pick.merit < self._floor:
                break
            video, frame = self._places[pick.row].tolist()
            rival = self._best.get(stretch := (video, frame // self._apart))
            if rival is None or _rank(pick) < _rank(rival):
                self._best[stretch] = pick._replace(maps=offer.maps(pick.row))
            # Each frame that is shown before the last can rule out the best of the stretch on either side.
            if len(self._best) > max(3 * self._count - 2, 0):
                self._floor = self._best.pop(max(self._best, key=lambda key: _rank(self._best[key]))).merit

    def picks(self) -> list[Pick]:
        chosen: list[Pick] = []
        for pick in sorted(self._best.values(), key=_rank):
            videos, frames = (self._places[[other.row for other in chosen]] - self._places[pick.row]).T
            if ((videos != 0) | (abs(frames) >= self._apart)).all():
                chosen.append(pick)
        return chosen[: self._count]


def _rank(pick: Pick) -> tuple[float, float, int]:
    return -pick.merit, -pick.tie, pick.row


class Shortlists:
    """All that a gallery shows: the frames of each heading under each filter, and each video's spikes.

    It is safe to share between threads.

    Attributes:
        apart: The least distance between two frames of one video under a heading, in frame numbers.
        strata: Those that can be filtered by.
    """

    def __init__(self, dataset: Dataset, axes: Sequence[str], count: int) -> None:
        spans, numbers = list(dataset.spans.values()), dataset.frames["frame"].to_numpy()
        sizes = [span.stop - span.start for span in spans]
        self._places = np.column_stack([np.repeat(np.arange(len(spans)), sizes), numbers])
        self._lengths = [int(numbers[span.stop - 1] - numbers[span.start]) + 1 for span in spans]
        self._count, self._lock = count, Lock()
        self._spikes = min(count, MOST_PLOTS // (sum(size > 1 for size in sizes) or 1) or 1)
        self.apart = max(min(_APART, sum(self._lengths) // (count or 1)), 1) if dataset.has_clips else 1
        self.strata: dict[Selection, np.ndarray] = {}
        for axis in axes:
            if len(self.strata) + len(names := dataset.axes[axis].strata) <= MOST_STRATA:
                self.strata |= {((axis, name),): in_stratum(dataset, axis, name) for name in names}
        self._lists: dict[str, dict[Filter, Shortlist]] = {}
        self._by_video: dict[Hashable, Shortlist] = {}

    def add_scores(self, offer: Offer, earlier: np.ndarray | None = None) -> None:
        """Take a subject's losses as merits: its worst frames or, given an `earlier` one's, its changes."""
        offer = offer._replace(merits=_finite(offer.merits), maps=cache(offer.maps))
        self._add_spikes(WORST, offer, self._spikes)
        if earlier is None:
            self.add(WORST, offer)
            return
        change = offer.merits - _finite(earlier)
        lost, gained = (
            offer._replace(merits=np.where(each > 1e-9, each, np.nan)) for each in (change, -change)
        )
        self.add(LOSSES, lost)
        self.add(GAINS, gained)
        self._add_spikes(LOSSES, lost, min(self._spikes, 1))

    def add(self, heading: str, offer: Offer) -> None:
        """Offer frames to the lists of one heading."""
        strata = {(): np.ones(len(offer.rows), bool)} | {
            stratum: inside for stratum, each in self.strata.items() if (inside := each[offer.rows]).any()
        }
        classes = {"": strata[()]} | {
            FAILURES[code]: offer.failures == code for code in set(offer.failures.tolist()) - {-1}
        }
        with self._lock:
            lists = self._lists.setdefault(heading, {})
            for stratum, inside in strata.items():
                for failure, failed in classes.items():
                    if (stratum, failure) not in lists:
                        most = (self._count, *_FILTERED)[bool(stratum) + bool(failure)]
                        lists[stratum, failure] = Shortlist(self._places, min(most, self._count), self.apart)
                    lists[stratum, failure].add(offer, inside & failed)

    def _add_spikes(self, kind: str, offer: Offer, count: int) -> None:
        videos = self._places[offer.rows, 0]
        with self._lock:
            for video in set(videos.tolist()):
                if (length := self._lengths[video]) > 1:
                    own = Shortlist(self._places, count, max(length // _SPIKES_ACROSS, 1, self.apart // 4))
                    self._by_video.setdefault((kind, video), own).add(offer, videos == video)

    def picks(self) -> dict[str, dict[Filter, list[Pick]]]:
        """By heading and filter."""
        return {
            heading: {key: lists[key].picks() for key in sorted(lists)}
            for heading, lists in self._lists.items()
        }

    def spikes(self) -> list[Pick]:
        """The worst frames of each video, and with two subjects its largest loss."""
        return [pick for each in self._by_video.values() for pick in each.picks()]


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)
