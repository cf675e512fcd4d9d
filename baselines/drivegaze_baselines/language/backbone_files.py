"""Finds a backbone's files, and checks that it can run before its weights are downloaded or loaded."""

from contextlib import AbstractContextManager
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import torch
from safetensors import safe_open
from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoConfig, AutoModelForImageTextToText

from drivegaze import InputError
from drivegaze.digests import digest, stamp
from drivegaze.plugins import log
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.hub import hub_revisions, loading, model_folder
from drivegaze_baselines.language.entries import backbone_name
from drivegaze_baselines.language.families import family_of

_SMALL_FILES = ["*.json", "*.jinja", "*.txt", "*.model"]
_SAMPLED = 4_096  # values of each tensor that go into the digest


class BackboneFiles:
    """The files of a backbone, by its Hub id or folder. Without `language`, only its vision part must fit.

    Attributes:
        family: None for a model that can only be prompted, which needs `any_family`.

    Raises:
        InputError: If it cannot be had, is of the wrong kind, or will not fit where it is to run.
    """

    def __init__(
        self,
        given: str,
        placement: Placement,
        language: bool = True,
        revision: str | None = None,
        any_family: bool = False,
    ) -> None:
        self.given, self.name, self.placement = given, backbone_name(given), placement
        self.is_local = Path(given).expanduser().is_dir()
        with self.reading():
            self.folder = model_folder(given, _SMALL_FILES, revision)
            self._config = AutoConfig.from_pretrained(self.folder, trust_remote_code=False)
        self.hub_revisions, self.family = hub_revisions(given, self.folder), family_of(self._config)
        if type(self._config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise InputError(
                f"{given}: a model of the type '{self._config.model_type}' does not write about pictures. "
                "Choose one that transformers loads with AutoModelForImageTextToText."
            )
        if not (self.family or any_family):
            raise InputError(
                f"{given}: this model of the type '{self._config.model_type}' can be prompted, but not "
                "trained on. Choose a backbone of the Qwen2-VL, Qwen2.5-VL or SmolVLM family, or a LLaVA or "
                "LLaVA-NeXT that sees through CLIP or SigLIP."
            )
        self.config(language)
        if not self.is_local and not any(self.folder.glob("*.safetensors")):
            log.info("Downloading %s. The Hugging Face cache keeps it for later runs.", given)
        with self.reading():
            self.folder = model_folder(given, [*_SMALL_FILES, "*.safetensors"], self.hub_revisions.get(given))
        if not any(self.folder.glob("*.safetensors")):
            raise InputError(f"{given}: has no weights in safetensors files. Pickled ones are never loaded.")

    def config(self, language: bool) -> Any:
        """Return the configuration to load, or refuse it if its weights will not fit in memory."""
        config = deepcopy(self._config)
        if not language:
            config.text_config.num_hidden_layers = 0
        with self.reading(), torch.device("meta"):
            outline = AutoModelForImageTextToText.from_config(deepcopy(config))
        device, dtype = self.placement.device, self.placement.dtype
        needed, free = outline.num_parameters() * dtype.itemsize, free_memory(device)
        if needed > free:
            halved = ", --option precision=bfloat16" * (dtype == torch.float32)
            raise InputError(
                f"{self.given} needs {needed / 1e9:.1f} GB for its weights, and {device} has "
                f"{free / 1e9:.1f} GB free. Try another --device{halved}, an endpoint, or a smaller "
                "backbone such as HuggingFaceTB/SmolVLM-256M-Instruct."
            )
        return config

    @cached_property
    def digest(self) -> str:
        """A hash of a sample of every tensor, which is the same in other shards or in a wider type."""
        samples = set()
        with self.reading():
            for path in self.folder.glob("*.safetensors"):
                with safe_open(path, "pt") as file:
                    for key in file.keys():  # noqa: SIM118 (it is no dictionary)
                        tensor = file.get_slice(key)
                        start = tensor[:8] if tensor.get_shape() else file.get_tensor(key)
                        samples.add(digest(start.flatten()[:_SAMPLED].bfloat16().float().numpy().tobytes()))
        return digest(*sorted(samples))[:16]

    @property
    def fingerprint(self) -> str:
        """A hash that changes whenever any of the files does."""
        return digest(*(stamp(file) for file in sorted(self.folder.iterdir()) if file.is_file()))

    def reading(self) -> AbstractContextManager[None]:
        return loading(self.given, "a vision-language model")


def free_memory(device: torch.device) -> int:
    """The bytes that weights could take on `device`, counting the blocks that torch keeps for reuse."""
    if device.type != "cuda":
        return psutil.virtual_memory().available
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + reusable
