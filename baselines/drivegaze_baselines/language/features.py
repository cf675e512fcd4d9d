"""The frozen features of training frames, computed once and kept on disk."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import __version__ as transformers_version

from drivegaze.common.files import cached
from drivegaze.digests import digest
from drivegaze_baselines.language.backbone import Backbone
from drivegaze_baselines.language.families import Sight


class FeatureCache:
    """Sees as `backbone` does. Frames past the first `gigabytes` are encoded again each time."""

    def __init__(self, backbone: Backbone, gigabytes: float) -> None:
        self._backbone, self._room = backbone, gigabytes * 1e9
        self._kept: set[str] = set()
        settings = backbone.processor.image_processor.to_json_string()
        self._folder = digest(backbone.source.digest, backbone.placement, settings, transformers_version)[:16]

    def see(self, picture: np.ndarray) -> Sight:
        key = digest(picture.shape, picture.tobytes())[:32]
        if key not in self._kept and self._room <= 0:
            return self._backbone.see(picture)
        sight = cached(
            f"features/{self._folder}/{key}.safetensors",
            lambda path: save_file(self._backbone.see(picture)._asdict(), path),
            self._read,
        )
        if key not in self._kept:
            self._kept.add(key)
            self._room -= sum(tensor.nbytes for tensor in sight)
        return sight

    def _read(self, path: Path) -> Sight:
        try:
            return Sight(**load_file(path, str(self._backbone.device)))
        except SafetensorError as error:
            raise ValueError(error) from error  # which the cache takes as a reason to write it again
