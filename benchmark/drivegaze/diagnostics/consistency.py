"""Whether a map attends to what its explanation names, and more so than to what other frames' name."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from drivegaze.common.progress import track
from drivegaze.common.terms import Text
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.reading import VideoReader
from drivegaze.diagnostics.boxes import Box, coverage
from drivegaze.diagnostics.detectors import Locator
from drivegaze.diagnostics.vocabulary import Mention, Vocabulary

SHUFFLES = 5
_SUPPORTED = 0.05  # of the map. A place that holds less is named, but not attended to.


class Place(NamedTuple):
    """Where a mention is in one picture. A thing that is not found has no box."""

    mention: Mention
    boxes: tuple[Box, ...]
    margin: tuple[float, float] | None = None  # across and down, around a thing


class Grounder:
    """Turns explanations into places."""

    def __init__(self, vocabulary: Vocabulary, locator: Locator) -> None:
        self.vocabulary, self.locator = vocabulary, locator

    def mentions(self, text: Text) -> tuple[Mention, ...]:
        """Those that can be looked for. Of a thing that the locator does not know, its direction is left."""
        things = self.vocabulary.things
        kept = (
            each._replace(name="")
            if each.name in things and not self.locator.can_find(things[each.name].labels)
            else each
            for each in self.vocabulary.mentions(text)
        )
        return tuple(dict.fromkeys(filter(any, kept)))

    def places(self, mentions: Sequence[Mention], reader: VideoReader, frame: int) -> list[Place]:
        vocabulary, places = self.vocabulary, []
        has_things = any(name in vocabulary.things for name, _ in mentions)
        detections = self.locator.detect(reader, frame) if has_things else ()
        detections = [each for each in detections if not _is_own_bonnet(each.box)]
        for mention in mentions:
            side = vocabulary.directions[mention.direction].box if mention.direction else None
            if thing := vocabulary.things.get(mention.name):
                found = [
                    box for label, box in detections if label in thing.labels and _is_centred_in(box, side)
                ]
                found.sort(key=lambda box: box[1] - box[3])  # the tallest, and so the nearest, first
                places.append(Place(mention, tuple(found), vocabulary.margin))
            else:
                box = vocabulary.regions[mention.name].box if mention.name else side
                assert box
                places.append(Place(mention, ((side[0], box[1], side[2], box[3]) if side else box,)))
        return places


def _is_own_bonnet(box: Box) -> bool:
    """Detectors take it for a car: a wide strip along the bottom of the picture."""
    left, top, right, bottom = box
    return right - left > 0.6 and top > 0.6 and bottom > 0.9


def _is_centred_in(box: Box, area: Box | None) -> bool:
    left, top, right, bottom = area or (0, 0, 1, 1)
    x, y = (min(max((box[axis] + box[axis + 2]) / 2, 0), 1) for axis in (0, 1))
    return left <= x <= right and top <= y <= bottom


class Consistency(NamedTuple):
    """A value per row of the dataset. Scores are NaN with no map, and where the text names nothing."""

    named: np.ndarray  # whether the explanation names any place that can be looked for
    grounded: np.ndarray  # whether any was found
    own: np.ndarray
    shuffled: np.ndarray  # a column per shuffle


def measure_consistency(
    dataset: Dataset,
    rows: Sequence[int],
    texts: Mapping[int, Text],
    maps: np.ndarray | None,
    grounder: Grounder,
) -> Consistency:
    """`maps` holds a density for each row of the dataset."""
    count, parse = len(dataset.frames), cache(grounder.mentions)
    said = {
        row: parse(texts[row]) if isinstance(texts[row], str) else grounder.mentions(texts[row])
        for row in rows
    }
    named = [row for row in rows if said[row]]
    donors = dict(zip(named, _shuffles(np.array(named, int)).tolist(), strict=True))
    found = Consistency(
        np.zeros(count, bool),
        np.zeros(count, bool),
        np.full(count, np.nan),
        np.full((count, SHUFFLES), np.nan),
    )
    found.named[named] = True
    with track("Grounding explanations", len(named)) as advance:
        for row, reader, frame in dataset.visit(named):
            explanations = [said[each] for each in (row, *(donors[row] if maps is not None else ()))]
            mentions = list(dict.fromkeys(mention for each in explanations for mention in each))
            places = dict(zip(mentions, grounder.places(mentions, reader, frame), strict=True))
            found.grounded[row] = any(places[mention].boxes for mention in said[row])
            if maps is not None:
                density = maps[row].astype(float)
                masks = {mention: _mask(place, density.shape) for mention, place in places.items()}
                own, *others = (support(density, [masks[each] for each in one]) for one in explanations)
                found.own[row], found.shuffled[row, : len(others)] = own, others
            advance(1)
    return found


def support(density: np.ndarray, masks: Sequence[np.ndarray]) -> float:
    """The map's share on the named places, times the share of those places that it attends to.

    Without the second factor, naming more could never lower the score.
    """
    shares = density / density.sum()
    attended = np.mean([np.vdot(shares, mask) >= _SUPPORTED for mask in masks])
    return min(float(np.vdot(shares, np.max(masks, axis=0)) * attended), 1.0)


def separation(own: np.ndarray, shuffled: np.ndarray) -> float | None:
    """The AUC: the chance that a frame's own explanation outscores a shuffled one. Ties count half."""
    own, others = own[~np.isnan(own)], np.sort(shuffled[~np.isnan(shuffled)])
    if not (own.size and others.size):
        return None
    return float(
        (others.searchsorted(own, "left") + others.searchsorted(own, "right")).mean() / 2 / others.size
    )


def _shuffles(rows: np.ndarray) -> np.ndarray:
    """For each row, the others whose explanations it is given. Each shuffle uses every explanation once."""
    order = np.random.default_rng(0).permutation(len(rows))
    donors = np.empty((len(rows), max(min(SHUFFLES, len(rows) - 1), 0)), int)
    for shift, column in enumerate(donors.T, 1):
        column[order] = rows[np.roll(order, shift)]
    return donors


def _mask(place: Place, shape: tuple[int, int]) -> np.ndarray:
    (across, down), mask = place.margin or (0, 0), np.zeros(shape)
    for left, top, right, bottom in place.boxes:
        np.maximum(
            mask, coverage((left - across, top - down, right + across, bottom + down), shape), out=mask
        )
    return mask
