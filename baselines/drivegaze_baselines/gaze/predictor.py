"""Runs a gaze model over clips, doing each frame's work once and keeping every core busy.

The calling thread only fetches frames, in order. Readers decode and resize them meanwhile, and workers run
the network: on a GPU one worker, on batches; on a CPU one per core, which wastes less than splitting every
layer among the cores.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from drivegaze import Clip, InputError
from drivegaze_baselines.devices import Placement, cpu_cores, threads_of
from drivegaze_baselines.gaze.acceleration import accelerated
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.headers import RELEASED
from drivegaze_baselines.imaging import Size

MOST_WORKERS = 8  # each holds a clip's activations, up to a gigabyte
GPU_BATCH = 8
PASSES_PER_CALL = 8  # for each worker, so that little time goes in waiting for the last


class _Picture(NamedTuple):
    pixels: Tensor
    original_size: Size


class _AtOnce(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future:
        future: Future = Future()
        future.set_result(function(*arguments, **named))
        return future


class _SharedFeatures:
    """Features that the first worker to need them computes for all."""

    def __init__(self, compute: Callable[[], Tensor]) -> None:
        self._held: Callable[[], Tensor] | Tensor = compute
        self._lock = Lock()

    def get(self) -> Tensor:
        with self._lock:
            if not isinstance(self._held, Tensor):
                self._held = self._held()
            return self._held


class _ClipInputs(NamedTuple):
    """The inputs that a worker needs to predict one clip."""

    features: list[_SharedFeatures]
    frames: list[Clip]
    last: Future[_Picture]
    truth_size: Size


class GazePredictor:
    """The predictor of the gaze model `name`.

    Args:
        weights: The authors' file, a checkpoint from `train`, or "seeded" for untrained weights.
            By default, the authors' release.
        device: By default the first there is of CUDA, MPS and the CPU.
        precision: "bfloat16" and "float16" are faster where the device has them, and change the scores.
        batch_size: The clips in one pass through the network.
        options: Those of `open_model`.
    """

    public_options = ("precision", "template", "trained_on", "speed_unit", "members", "backbone")
    neutral_options = ("batch_size",)
    stateless = True  # what it keeps between clips only saves work

    def __init__(
        self,
        name: str,
        /,
        weights: str | Path | None = None,
        device: str | None = None,
        precision: str = "float32",
        batch_size: int | None = None,
        **options: Any,
    ) -> None:
        if batch_size is not None and not (isinstance(batch_size, int) and batch_size > 0):
            raise InputError(f"The option batch_size takes a whole number from 1 up, not {batch_size!r}.")
        self._placement = Placement.chosen(device, precision)
        self.device = self._placement.device
        self._open_model = partial(open_model, name, weights or RELEASED, **options)
        self.model = self._open_model()
        self.model.network = accelerated(self.model.network).to(self.device)
        self.card = self.model.card

        on_cpu, cores = self.device.type == "cpu", cpu_cores()
        workers = min(cores, MOST_WORKERS) if on_cpu else 1
        self._clips_per_pass = batch_size or (1 if on_cpu else GPU_BATCH)
        self.batch_size = max(PASSES_PER_CALL, 2 * self._clips_per_pass) * workers
        self._readers: Executor = threads_of(cores, 1)
        self._workers: Executor = threads_of(workers, cores // workers if on_cpu else 1)
        self.start_video()

    def plain(self) -> "GazePredictor":
        """A copy that runs the network as its authors wrote it, in the calling thread, to count its cost."""
        plain = copy.copy(self)
        plain.model = self._open_model()
        plain.model.network.eval().to(self.device)
        plain._readers = plain._workers = _AtOnce()
        return plain

    def start_video(self) -> None:
        self._video: str | None = None
        self._pictures: dict[int, Future[_Picture]] = {}
        self._features: dict[tuple[int | None, ...], _SharedFeatures] = {}

    def predict(self, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
        passes: list[Future[list[np.ndarray]]] = []
        try:
            for start in range(0, len(clips), self._clips_per_pass):
                batch = [self._inputs_of(clip) for clip in clips[start : start + self._clips_per_pass]]
                passes.append(self._workers.submit(self._run, batch))
            for each in passes:
                yield from each.result()
        finally:
            for each in passes:
                each.cancel()

    def _inputs_of(self, clip: Clip) -> _ClipInputs:
        if clip.video_id != self._video:
            self.start_video()
            self._video = clip.video_id
        window, span = self.model.window(clip), self.model.network.span
        frames = [each for each in window if each]
        self._forget_before(min(each.frame for each in frames))
        for each in frames:
            if each.frame not in self._pictures:
                fetched = [each.fetch(layer) for layer in self.model.layers]
                self._pictures[each.frame] = self._readers.submit(self._read, fetched)
        numbers = [each.frame if each else None for each in window]
        runs = [tuple(numbers[start : start + span]) for start in range(0, len(numbers), span)]
        for run in runs:
            if run not in self._features:
                pictures = [None if number is None else self._pictures[number] for number in run]
                self._features[run] = _SharedFeatures(partial(self._encode, pictures))
        features = [self._features[run] for run in runs]
        return _ClipInputs(features, frames, self._pictures[clip.frame], clip.shape)

    def _forget_before(self, frame: int) -> None:
        self._pictures = {number: each for number, each in self._pictures.items() if number >= frame}
        self._features = {
            run: each
            for run, each in self._features.items()
            if all(number is None or number >= frame for number in run)
        }

    def _read(self, fetched: Sequence[Callable[[], np.ndarray]]) -> _Picture:
        layers = [decode() for decode in fetched]
        return _Picture(self.model.picture(layers), layers[0].shape[:2])

    def _encode(self, pictures: Sequence[Future[_Picture] | None]) -> Tensor:
        packed = self.model.packed([each.result().pixels if each else None for each in pictures])
        return self.model.network.encode(packed[None].to(self.device))

    @torch.inference_mode()
    def _run(self, batch: list[_ClipInputs]) -> list[np.ndarray]:
        with self._placement.autocast():
            # Newest first, since the worker with the clip before is busy with the one before that.
            features = [[each.get() for each in reversed(clip.features)][::-1] for clip in batch]
            contexts = [self.model.context(clip.frames, clip.last.result().pixels) for clip in batch]
            maps = self.model.decode(
                torch.cat([torch.cat(runs, dim=2) for runs in features]),
                *(torch.stack(parts).to(self.device) for parts in zip(*contexts, strict=True)),
            )
        return [
            self.model.finished(each, clip.last.result().original_size, clip.truth_size)[0].cpu().numpy()
            for each, clip in zip(maps.float().split(1), batch, strict=True)
        ]
