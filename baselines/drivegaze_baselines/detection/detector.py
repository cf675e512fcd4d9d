"""An object detector of the transformers library, from the Hub or from a folder."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from drivegaze import InputError
from drivegaze.digests import digest
from drivegaze.plugins import Detection
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.hub import load_pretrained, quietly

_CONFIDENCE = 0.5  # the library's default


class PretrainedDetector:
    """A `Detector` that runs the model `name`, which is a Hub id or a folder."""

    def __init__(self, name: str, device: str | None = None) -> None:
        folder = Path(name).expanduser()
        if not folder.is_dir() and (folder.is_absolute() or name.startswith(".")):
            raise InputError(f"{name}: no such folder. Give --detector a model's folder, or its Hub id.")
        source, self.name = (str(folder), folder.resolve().name) if folder.is_dir() else (name, name)
        self._device = Placement.chosen(device).device

        def explain(error: Exception) -> str:
            cause = str(error).strip().partition("\n")[0]
            return (
                f"The detector '{name}' could not be loaded: {cause}\nGive --detector the Hub id of an "
                "object detector with safetensors weights or, offline, a folder that holds one. With "
                "--detector none, only regions and directions are located."
            )

        with quietly(explain):
            self._processor = AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
            model, missing = load_pretrained(AutoModelForObjectDetection, source)
            if missing:
                raise ValueError("Its files lack some of a detector's weights, which would be random.")
        weights = [digest(each.float().numpy().tobytes()) for each in model.state_dict().values()]
        self.identity = digest(weights, model.config, self._processor, _CONFIDENCE)
        self._model, self._names = model.to(self._device).eval(), model.config.id2label
        self.labels = set(self._names.values())

    def detect(self, picture: np.ndarray) -> list[Detection]:
        inputs = self._processor(images=Image.fromarray(picture), return_tensors="pt").to(self._device)
        with torch.inference_mode():
            outputs = self._model(**inputs)
        height, width = picture.shape[:2]
        [found] = self._processor.post_process_object_detection(
            outputs, threshold=_CONFIDENCE, target_sizes=[(height, width)]
        )
        boxes = (found["boxes"].cpu() / torch.tensor([width, height] * 2)).clamp(0, 1).tolist()
        labels = found["labels"].tolist()
        return [Detection(self._names[label], tuple(box)) for label, box in zip(labels, boxes, strict=True)]
