"""Runs a user's trained `nn.Module` over clips."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from drivegaze import Clip
from drivegaze_baselines.devices import Placement, clips_per_pass, cpu_cores, threads_of
from drivegaze_baselines.own.model import OwnModel

_PASSES_PER_CALL = 4  # the later ones' pictures are decoded while the network works


class OwnPredictor:
    """The predictor of the network `target`, which it calls from one thread."""

    public_options = ("precision",)
    neutral_options = ("batch_size",)
    stateless = True  # what it keeps between clips only saves work

    def __init__(
        self,
        target: Any,
        name: str,
        /,
        weights: str | Path,
        device: str | None = None,
        precision: str = "float32",
        batch_size: int | None = None,
        **options: Any,
    ) -> None:
        self._placement = Placement.chosen(device, precision)
        self.device = self._placement.device
        self._clips_per_pass = clips_per_pass(batch_size, self.device)
        self.batch_size = _PASSES_PER_CALL * self._clips_per_pass
        self.model = OwnModel.load(target, name, weights, options)
        self.card, self.network = self.model.card, self.model.network.to(self.device).eval()
        self._readers = threads_of(cpu_cores(), 1)
        self._pictures: dict[tuple[str, int], Future[Tensor]] = {}

    def start_video(self) -> None:
        self._pictures = {}

    def predict(self, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
        pictures = list(map(self._fetched, clips))
        for start in range(0, len(clips), self._clips_per_pass):
            part = slice(start, start + self._clips_per_pass)
            inputs = [
                self.model.inputs(clip, [each.result() for each in own])
                for clip, own in zip(clips[part], pictures[part], strict=True)
            ]
            with torch.no_grad():
                logits = self.model.logits(default_collate(inputs), self._placement)
            yield from logits.cpu().numpy()

    def _fetched(self, clip: Clip) -> list[Future[Tensor]]:
        """Start on the pictures of a clip that no earlier one had, and forget those that have passed."""
        history, video = clip.history, clip.video_id
        self._pictures = {
            key: each
            for key, each in self._pictures.items()
            if key[0] == video and key[1] >= history[0].frame
        }
        for each in history:
            if (video, each.frame) not in self._pictures:
                read = self._readers.submit(lambda decode: self.model.picture([decode()]), each.fetch())
                self._pictures[video, each.frame] = read
        return [self._pictures[video, each.frame] for each in history]
