"""Drawing the frames of a few-shot study."""

import numpy as np
import pandas as pd

from drivegaze import Dataset, InputError
from drivegaze.plugins import choose, counted
from drivegaze_baselines.training.batches import seed_of


def drawn(dataset: Dataset, shots: int, axis: str | None, seed: int) -> Dataset:
    """`shots` frames at random. The strata of `axis` take turns, so they share alike until one runs out."""
    frames = dataset.frames
    if not 0 < shots <= len(frames):
        raise InputError(
            f"--shots takes a number from 1 up to the {counted(len(frames), 'frame')} that "
            f"{dataset.name}/{dataset.split} has to train on, not {shots}."
        )
    order = np.random.default_rng(seed_of("shots", seed)).permutation(len(frames))
    rule = f"--shots {shots}"
    if axis:
        axis = choose(axis, dataset.axes, f"axis of {dataset.name}:")
        strata = pd.Series(pd.factorize(frames[axis])[0][order])
        order = order[np.argsort(strata.groupby(strata).cumcount().to_numpy(), kind="stable")]
        rule += f" --by {axis}"
    return dataset.keeping(frames.iloc[np.sort(order[:shots])], rule)
