"""Going back to chosen frames of a dataset."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby

from drivegaze.datasets.base import Dataset
from drivegaze.running.clips import VideoInputs


def visit(dataset: Dataset, rows: Iterable[int]) -> Iterator[tuple[int, VideoInputs, int]]:
    """Each row with its open video and its frame's number. Rows come in order, as a video cannot go back."""
    videos, numbers = dataset.frames["video"].to_numpy(), dataset.frames["frame"].to_numpy()
    for video, own in groupby(sorted(rows), videos.__getitem__):
        with closing(VideoInputs(dataset, video)) as inputs:
            for row in own:
                yield row, inputs, int(numbers[row])
