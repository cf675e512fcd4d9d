"""An object detector of the transformers library, from the Hub or from a folder."""

from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from drivegaze.common.errors import InputError
from drivegaze.diagnostics.detectors import Detection
from drivegaze.digests import digest
from drivegaze_baselines.devices import Placement

_CONFIDENCE = 0.5  # the library's default


class PretrainedDetector:
    """Weights are read from safetensors files only, and no code that comes with a model is run."""

    def __init__(self, name: str, device: str | None = None) -> None:
        folder = Path(name).expanduser()
        if not folder.is_dir() and (folder.is_absolute() or name.startswith(".")):
            raise InputError(f"{name}: no such folder. Give --detector a model's folder, or its Hub id.")
        source, self.name = (str(folder), folder.resolve().name) if folder.is_dir() else (name, name)
        self._device = Placement.chosen(device).device
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # or it lists weights that are unused, and harmless
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
            model, loading = transformers.AutoModelForObjectDetection.from_pretrained(
                source, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
            if loading["missing_keys"]:
                raise ValueError("Its files lack some of a detector's weights, which would be random.")
        except Exception as error:  # the library and the Hub's client raise many kinds
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The detector '{name}' could not be loaded: {cause}\nGive --detector the Hub id of an "
                "object detector with safetensors weights or, offline, a folder that holds one. With "
                "--detector none, only regions and directions are located."
            ) from error
        finally:
            transformers.logging.set_verbosity(verbosity)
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
