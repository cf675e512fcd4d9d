"""The frozen features of training frames, computed once and kept on disk."""

import numpy as np
from transformers import __version__ as transformers_version

from drivegaze.digests import digest
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.families import EncodedImage
from drivegaze_baselines.weight_files import cached_tensors


class FeatureCache:
    """Encodes pictures as `backbone` does, and keeps the first `gigabytes` of results on disk."""

    def __init__(self, backbone: LanguageBackbone, gigabytes: float) -> None:
        self._backbone, self._room = backbone, gigabytes * 1e9
        self._kept: set[str] = set()
        settings = backbone.processor.image_processor.to_json_string()
        self._folder = digest(backbone.files.digest, backbone.placement, settings, transformers_version)[:16]

    def encode(self, picture: np.ndarray) -> EncodedImage:
        key = digest(picture.shape, picture.tobytes())[:32]
        if key not in self._kept and self._room <= 0:
            return self._backbone.encode(picture)
        name, device = f"features/{self._folder}/{key}", str(self._backbone.device)
        image = EncodedImage(**cached_tensors(name, lambda: self._backbone.encode(picture)._asdict(), device))
        if key not in self._kept:
            self._kept.add(key)
            self._room -= sum(tensor.nbytes for tensor in image)
        return image
