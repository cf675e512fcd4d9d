"""The batches of an epoch. They follow from the seed and the epoch alone, so a run can resume anywhere."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from random import Random

import numpy as np
from torch.utils.data import default_collate

from drivegaze.digests import digest
from drivegaze_baselines.training.examples import Examples
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Example

_READ_AHEAD = 2  # batches


def seed_of(*parts: object) -> int:
    return int(digest(*parts)[:15], 16)


def shuffled(examples: Examples, recipe: Recipe, seed: int) -> np.ndarray:
    """The positions of one epoch's examples."""
    random = np.random.default_rng(seed)
    if recipe.balance:
        counts: dict[object, int] = {"all": len(examples), "videos": len(examples.spans)}
        count = counts.get(recipe.clips_per_epoch, recipe.clips_per_epoch)
        return random.choice(len(examples), int(count), p=examples.store.weights(recipe.balance))
    if recipe.clips_per_epoch == "videos":
        return random.permutation([random.integers(span.start, span.stop) for span in examples.spans])
    if recipe.mix and "source" in examples.dataset.axes:
        sources = examples.dataset.frames["source"].iloc[examples.rows].astype(str)
        if sources.isin(recipe.mix).all():
            weights = (sources.map(recipe.mix) / sources.map(sources.value_counts())).to_numpy()
            count = len(examples) if recipe.clips_per_epoch == "all" else recipe.clips_per_epoch
            return random.choice(len(examples), count, p=weights / weights.sum())
    order = random.permutation(len(examples))
    return order if recipe.clips_per_epoch == "all" else np.resize(order, recipe.clips_per_epoch)


def in_batches(positions: np.ndarray, size: int) -> list[np.ndarray]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]


def share_of(batch: np.ndarray, process: int, processes: int) -> np.ndarray:
    """One process's part of a batch. If it does not divide, some clips are seen twice."""
    return np.resize(batch, (-(-len(batch) // processes), processes))[:, process]


def loaded(
    examples: Examples, batches: Iterable[np.ndarray], threads: Executor, seed: int | None = None
) -> Iterator[Example]:
    """Read batches while the network works on earlier ones. With a `seed`, they are augmented."""
    waiting: deque[Sequence[Future[Example]]] = deque()

    def oldest() -> Example:
        return default_collate([each.result() for each in waiting.popleft()])

    for batch in batches:
        waiting.append(
            [
                threads.submit(examples.example, position, None if seed is None else Random(seed + position))
                for position in batch.tolist()
            ]
        )
        if len(waiting) > _READ_AHEAD:
            yield oldest()
    while waiting:
        yield oldest()
