"""A split as training examples, in any order.

A video cannot be read at random, and decoding it again in each epoch would cost more than most networks do.
So each video is read once, and its resized frames and targets go to an archive in the cache. Memory holds
only the batches in hand.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from zipfile import ZipFile

import numpy as np
import torch
from torch import Tensor

from drivegaze import Clip, Dataset, InputError
from drivegaze.digests import digest, stamp
from drivegaze.plugins import ClipInputs, VideoReader, cached, track
from drivegaze_baselines.devices import cpu_cores, threads_of
from drivegaze_baselines.training.answers import what_and_why
from drivegaze_baselines.training.trainable import Example, Trainable

_REVISION = 2  # raise it whenever a model's pictures or targets change
_OPEN_VIDEOS = 64


class Examples:
    """The frames of `dataset` whose truth is not blank.

    Attributes:
        rows: Each example's row of the dataset's frames.
        spans: The positions of each video's examples.
        identity: Changes whenever the examples do.
    """

    def __init__(self, model: Trainable, dataset: Dataset) -> None:
        self.model, self.dataset = model, dataset
        self._archives: list[Path] = []
        frames: list[np.ndarray] = []
        threads = threads_of(cpu_cores(), 1)
        try:
            with track(f"Preparing {dataset.name}/{dataset.split}", len(dataset.videos)) as advance:
                for path, numbers in threads.map(self._prepare, dataset.videos):
                    self._archives.append(path)
                    frames.append(numbers)
                    advance(1)
        finally:
            threads.shutdown(cancel_futures=True)
        self._frames, self._bounds = np.concatenate(frames), np.cumsum([0, *map(len, frames)])
        if not len(self):
            raise InputError(f"Every chosen map of {dataset.name}/{dataset.split} is blank. Choose others.")
        self.spans = [span for span in map(range, self._bounds, self._bounds[1:]) if span]
        self.rows = np.concatenate(
            [
                dataset.spans[video].start + dataset.numbers(video).searchsorted(numbers)
                for video, numbers in zip(dataset.videos, frames, strict=True)
            ]
        )
        self._texts = []
        if "text" in model.card.outputs:
            questions = dataset.frames.get("question", [""] * len(dataset.frames))
            self._texts = list(zip(questions, dataset.references(), strict=True))
        self.identity = digest(*(path.name for path in self._archives), *self._texts)
        self._opened = lru_cache(_OPEN_VIDEOS)(self._open)

    def __len__(self) -> int:
        return len(self._frames)

    def example(self, position: int, random: Random | None = None) -> Example:
        archive, clip = self._find(position)
        window = self.model.window(clip)
        pictures = {each.frame: self._picture(archive, each) for each in window if each}
        in_order = [pictures[each.frame] if each else None for each in window]
        target = _read(archive, f"target/{clip.frame}").float()
        example = self.model.example(window, in_order, target, random)
        if self._texts:
            question, answers = self._texts[self.rows[position]]
            example.inputs.append(question)
            example.targets.extend(what_and_why(random.choice(answers) if random else answers[0]))
        return example

    def colours(self, position: int) -> Tensor:
        """The resized frame of one example."""
        archive, clip = self._find(position)
        return _read(archive, f"picture/{clip.frame}")

    def _picture(self, archive: ZipFile, clip: Clip) -> Tensor:
        colours = _read(archive, f"picture/{clip.frame}")
        # The other layers are a file per frame already, and far too large to keep twice.
        others = [clip.fetch(layer)() for layer in self.model.layers[1:]]
        return torch.cat([colours, self.model.picture(others)]) if others else colours

    def _find(self, position: int) -> tuple[ZipFile, Clip]:
        archive, source = self._opened(int(self._bounds.searchsorted(position, "right")) - 1)
        return archive, Clip(source, int(self._frames[position]))

    def _open(self, index: int) -> tuple[ZipFile, ClipInputs]:
        reader = self.dataset.read(self.dataset.videos[index], layers=())
        return ZipFile(self._archives[index]), ClipInputs(self.dataset, reader, self.model.card)

    def _prepare(self, video: str) -> tuple[Path, np.ndarray]:
        """A video's archive, and the frames that have a target in it."""
        dataset, model = self.dataset, self.model
        key = digest(
            _REVISION,
            (type(model).__name__, model.size, model.map_size, model.card.frames, model.picture_key),
            (dataset.name, dataset.split, dataset.variant, video, dataset.source_digest(video)),
            dataset.numbers(video).tobytes(),
            [stamp(file) for file in dataset.pictures(video).files],
        )

        def read(path: Path) -> tuple[Path, np.ndarray]:
            with ZipFile(path) as archive:
                names = [name.partition("/") for name in archive.namelist()]
            return path, np.array([int(frame) for kind, _, frame in names if kind == "target"], np.int64)

        return cached(f"training/{key}.zip", partial(self._write, video), read)

    def _write(self, video: str, path: Path) -> None:
        reader = self.dataset.read(video, layers=["map"] if "map" in self.dataset.gives else [])
        with reader, ZipFile(path, "w") as archive:
            source, sizes = ClipInputs(self.dataset, reader, self.model.card), {}
            for frame, truth, fixations in _truths(reader):
                for clip in self.model.window(Clip(source, frame)):
                    if clip and clip.frame not in sizes:
                        picture = clip.fetch()()
                        sizes[clip.frame] = picture.shape[:2]
                        _write(archive, f"picture/{clip.frame}", self.model.picture([picture]))
                _write(archive, f"target/{frame}", self.model.target(truth, fixations, sizes[frame]).half())


def _truths(reader: VideoReader) -> Iterator[tuple[int, Tensor, np.ndarray]]:
    """Yield each frame whose map is not blank, with that map and its (x, y) fixations."""
    for block in reader:
        # With texts alone, no loss reads the maps.
        maps, fixations = block.truth()[:2] if block.piece else ([np.eye(2)] * len(block.frames), None)
        points = np.empty((0, 3)) if fixations is None else fixations
        for position, (image, frame) in enumerate(zip(maps, block.frames.tolist(), strict=True)):
            if image.min() < image.max():
                yield frame, torch.tensor(image.astype(np.float32)), points[points[:, 0] == position, 1:]


def _write(archive: ZipFile, name: str, tensor: Tensor) -> None:
    with archive.open(name, "w") as file:
        np.save(file, tensor.contiguous().numpy())


def _read(archive: ZipFile, name: str) -> Tensor:
    with archive.open(name) as file:
        return torch.from_numpy(np.lib.format.read_array(file))
