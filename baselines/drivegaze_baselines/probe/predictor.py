"""Running a trained `probe`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from drivegaze import Clip
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.headers import RELEASED
from drivegaze_baselines.probe.model import load_probe


class ProbePredictor:
    """`probe`, by default with the head that was trained on the traffic stills.

    Args:
        weights: A checkpoint from `train probe`.
        backbone: Where its backbone is, if that has moved or must not be downloaded.
        precision: Of the backbone. "bfloat16" is faster where the device has it, and changes the scores.
    """

    public_options = ("precision", "backbone")
    stateless = True  # what it keeps between clips only saves work

    def __init__(
        self,
        weights: str | Path = RELEASED,
        backbone: str | None = None,
        device: str | None = None,
        precision: str = "float32",
    ) -> None:
        placement = Placement.chosen(device, precision)
        self.probe = load_probe(weights, placement, backbone)
        self.probe.network.to(placement.device).eval()
        self.card, self.device = self.probe.card, placement.device
        self.start_video()

    def start_video(self) -> None:
        self._features: dict[int, Tensor] = {}

    def predict(self, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
        return map(self._predict, clips)

    @torch.inference_mode()
    def _predict(self, clip: Clip) -> np.ndarray:
        history = clip.history
        first = min(each.frame for each in history)
        self._features = {frame: kept for frame, kept in self._features.items() if frame >= first}
        for each in history:
            if each.frame not in self._features:
                picture = torch.tensor(each.fetch()())[None].permute(0, 3, 1, 2)
                self._features[each.frame] = self.probe.views(picture)[0]
        features = torch.stack([self._features[each.frame] for each in history])
        maps = self.probe.maps(features[None], self.probe.context(clip)[None].to(self.device))
        return maps.mean(0)[0].cpu().numpy()
