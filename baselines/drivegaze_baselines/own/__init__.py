"""Training and running a user's own `nn.Module`. The harness finds this through `drivegaze.frameworks`.

It is asked about every model of a user who has torch, so it needs no other part of the `models` extra.
"""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from torch import nn

from drivegaze import Predictor
from drivegaze.plugins import imported

HEADER_KEY = "drivegaze-module"


def is_network(target: object) -> bool:
    return isinstance(target, nn.Module) or (inspect.isclass(target) and issubclass(target, nn.Module))


def runs(target: Any, options: Mapping[str, Any]) -> bool:
    """Whether a network is to be given pictures. One that loads its own weights is a model of clips."""
    if "weights" not in options:
        return False
    with suppress(Exception):  # whoever loads the file reports what is wrong with it
        from safetensors import safe_open

        with safe_open(Path(options["weights"]).expanduser(), "pt") as file:
            if HEADER_KEY in file.metadata():
                return True
    if hasattr(target, "predict"):
        return False
    return not (inspect.isclass(target) and "weights" in inspect.signature(target).parameters)


def load(target: Any, name: str, /, **options: Any) -> Predictor:
    return imported(f"{__name__}.predictor:OwnPredictor", name, "models")(target, name, **options)


def train(target: Any, name: str, code: str, /, *arguments: Any, **settings: Any) -> dict[str, Any]:
    return imported(f"{__name__}.training:train", name, "models")(target, name, code, *arguments, **settings)
