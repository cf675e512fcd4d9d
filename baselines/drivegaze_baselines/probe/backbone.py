"""The frozen vision transformer, and the features of its patches."""

import json
from inspect import signature
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from drivegaze import InputError
from drivegaze.digests import digest_files
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.hub import loading, model_folder
from drivegaze_baselines.imaging import IMAGENET_DEVIATION, IMAGENET_MEAN, per_channel

LEVELS = 5  # the layers a third and two thirds of the way up, and the last three


class Backbone:
    """Any plain vision transformer of the transformers library, by its Hub id or folder.

    Attributes:
        name: The Hub id, or the folder without its path.
        revision: The Hub's commit; None for a folder.
        digest: Identifies the weights.
        channels: The features of one patch.
    """

    def __init__(self, given: str, placement: Placement, revision: str | None = None) -> None:
        self.placement, is_local = placement, Path(given).expanduser().is_dir()
        with loading(given, "a vision transformer"):
            self.folder = model_folder(given, ["*.json", "*.safetensors"], revision).resolve()
            model, report = AutoModel.from_pretrained(
                self.folder, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
            self.model = getattr(model, "vision_model", model).to(placement.device, torch.float32).eval()
            settings = self.folder / "preprocessor_config.json"
            scaling = json.loads(settings.read_bytes()) if settings.is_file() else {}
        config = self.model.config
        if not isinstance(getattr(config, "patch_size", None), int) or hasattr(config, "depths"):
            raise InputError(
                f"{given}: a model of the type '{config.model_type}' has no single grid of patches. Give a "
                "plain vision transformer in the format of transformers, such as facebook/dinov2-base."
            )
        if lacking := [key for key in report["missing_keys"] if not key.startswith("pooler")]:
            raise InputError(
                f"{given}: its files lack {min(lacking)}, which would be random. Get them again."
            )
        self.name = self.folder.name if is_local else given
        self.revision = None if is_local else self.folder.name
        self.digest = digest_files(sorted(self.folder.glob("*.safetensors")))[:16]
        self.patch, self.channels = config.patch_size, LEVELS * config.hidden_size
        self._mean = tuple(scaling.get("image_mean", IMAGENET_MEAN))
        self._deviation = tuple(scaling.get("image_std", IMAGENET_DEVIATION))
        self._accepted = signature(self.model.forward).parameters
        config.mask_ratio = 0.0  # a masked autoencoder would hide most patches

    @torch.no_grad()
    def features(self, pictures: Tensor, grid: tuple[int, int]) -> Tensor:
        """From (batch, 3, height, width) bytes to (batch, patches, channels) in float16, row by row."""
        size, patches = (grid[0] * self.patch, grid[1] * self.patch), grid[0] * grid[1]
        pixels = functional.interpolate(pictures, size, mode="bilinear", antialias=True)
        pixels = pixels.to(self.placement.device) / 255
        pixels = (pixels - per_channel(self._mean, pixels)) / per_channel(self._deviation, pixels)
        in_order = torch.arange(patches, device=pixels.device).expand(len(pixels), -1)
        optional = {"interpolate_pos_encoding": True, "noise": in_order}
        with self.placement.autocast():
            layers = self.model(
                pixels,
                output_hidden_states=True,
                **{name: value for name, value in optional.items() if name in self._accepted},
            ).hidden_states
        # Class and register tokens come before the patches.
        last = len(layers) - 1
        chosen = [
            layers[n][:, -patches:] for n in (last // 3, 2 * last // 3, max(last - 2, 0), last - 1, last)
        ]
        return torch.cat([functional.layer_norm(each.float(), each.shape[-1:]) for each in chosen], -1).half()
