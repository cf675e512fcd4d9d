"""The axis `typicality`: how far each frame's true map lies from the baseline map."""

from pathlib import Path

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.common.files import cached
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.fingerprint import maps_digest
from drivegaze.datasets.means import MOST_MAPS, Reference, reference_of
from drivegaze.datasets.reading import Block
from drivegaze.digests import digest
from drivegaze.metrics.maps.scorer import MapScorer
from drivegaze.metrics.protocols import find_protocol

AXIS = "typicality"
STRATA: tuple[str, ...] = ("typical", "middling", "atypical")


def add_typicality(dataset: Dataset, required: bool) -> None:
    """Label each frame by the baseline's KLD on it, cut where the training frames fall into thirds.

    With no training maps there is no such axis, which is an error only if it is `required`.
    """
    if dataset.frames.empty:
        return
    found = dataset.as_found()
    training = found.training
    if training is None or "map" not in dataset.gives & training.gives:
        if required:
            raise InputError(
                f"The axis {AXIS} compares true maps with the mean training map, and {dataset.name} has no "
                "training split with maps. Leave -D typicality out."
            )
        return
    if AXIS in dataset.axes:
        raise InputError(f"{dataset.name} has labels called {AXIS} already. Leave -D typicality out.")
    dataset.training = dataset if training is found else training
    reference = reference_of(training)
    cuts = np.nanquantile(_divergences(training.thinned(MOST_MAPS), reference), [1 / 3, 2 / 3])
    divergences = _divergences(found, reference)
    labels = np.array(STRATA)[cuts.searchsorted(divergences)]
    dataset.add_axis(AXIS, STRATA, np.where(np.isnan(divergences), "", labels))


def _divergences(dataset: Dataset, reference: Reference) -> np.ndarray:
    """The KLD of the baseline on each frame; NaN where the truth is blank."""
    scorer = MapScorer(find_protocol("default"), reference.baseline, None)

    def of_block(block: Block) -> np.ndarray:
        batch = scorer.prepare(block.truth().maps, None)
        return np.where(batch.blank, np.nan, batch.baseline_kld)

    def write(path: Path) -> None:
        title = f"Comparing the {dataset.split} split with the mean map"
        np.savez(path, divergences=np.concatenate(list(dataset.map_blocks(of_block, title))))

    def read(path: Path) -> np.ndarray:
        with np.load(path) as arrays:
            return arrays["divergences"]

    return cached(f"typicality/1-{digest(maps_digest(dataset), reference.digest)}.npz", write, read)
