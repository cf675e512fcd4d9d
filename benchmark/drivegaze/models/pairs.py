"""Any gaze model with any captioner, which describes the frame with the predicted map laid over it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

import numpy as np

from drivegaze.captioner import Captioner, Question, question_of
from drivegaze.common.errors import InputError
from drivegaze.media.overlay import overlay
from drivegaze.models.cards import ModelCard
from drivegaze.models.modules import own_modules
from drivegaze.models.predictor import Clip, Prediction, Predictor

HINT = "The heat map over the picture shows where the driver looks; yellow is most."
QUESTION = "What is the driver looking at, and why?"


class Pair:
    """A gaze model and a captioner as one predictor."""

    takes_what_there_is = True

    def __init__(self, gaze: Predictor, captioner: Captioner) -> None:
        if gaze.card.outputs and "map" not in gaze.card.outputs:
            raise InputError(f"{gaze.card.name} gives no maps, so it cannot stand before the plus.")
        if not isinstance(captioner, Captioner):
            raise InputError(f"{captioner.card.name} is no captioner. After the plus, name qwen-vl or llava.")
        self.gaze, self.captioner, self.batch_size = gaze, captioner, captioner.batch_size
        self.device = getattr(gaze, "device", getattr(captioner, "device", "cpu"))
        self.stateless = all(getattr(part, "stateless", False) for part in (gaze, captioner))
        self.halves = gaze, captioner
        self.fingerprint = " ".join(getattr(part, "fingerprint", "") for part in self.halves).strip()
        self.public_options = [
            *(f"gaze.{name}" for name in getattr(gaze, "public_options", ())),
            *getattr(captioner, "public_options", ()),
        ]
        self.neutral_options = getattr(captioner, "neutral_options", ())
        self.card = self._card()
        if hasattr(gaze, "start_video"):
            self.start_video = gaze.start_video
        getattr(gaze, "want", lambda outputs: None)(frozenset({"map"}))

    def predict(self, clips: Sequence[Clip]) -> Iterator[Prediction]:
        with own_modules(self.gaze):
            maps = list(self._maps(clips))
        ask = getattr(self.captioner, "question_for", question_of)
        questions = [
            Question([overlay(clip.image, self._density(image))], f"{HINT} {ask(clip) or QUESTION}")
            for clip, image in zip(clips, maps, strict=True)
        ]
        with own_modules(self.captioner):
            yield from map(Prediction, maps, self.captioner.answer(questions))

    def plain(self) -> "Pair":
        """A copy whose cost can be counted."""
        return Pair(self.gaze.plain() if hasattr(self.gaze, "plain") else self.gaze, self.captioner)

    def _maps(self, clips: Sequence[Clip]) -> Iterator[np.ndarray]:
        for batch in _batches(clips, getattr(self.gaze, "batch_size", None) or len(clips)):
            for output in self.gaze.predict(batch):
                image = (output if isinstance(output, Prediction) else Prediction(output)).map
                if image is None:
                    raise InputError(f"{self.gaze.card.name} gave no map.")
                yield image

    def _density(self, image: np.ndarray) -> np.ndarray:
        return np.exp(image - image.max()) if self.card.values == "log" else image

    def fit(self, training: Any) -> None:
        for part in self.halves:
            with own_modules(part):
                getattr(part, "fit", lambda training: None)(training)

    def _card(self) -> ModelCard:
        gaze, captioner = self.gaze.card, self.captioner.card
        return gaze.model_copy(
            update={
                "name": f"{gaze.name}+{captioner.name}"[:100],
                "summary": f"{captioner.name} describes the frame under the map of {gaze.name}",
                "inputs": tuple(dict.fromkeys(("video", *gaze.inputs, "question"))),
                "outputs": ("map", "text"),
                "regime": captioner.regime if gaze.regime in ("prior", "zero-shot") else gaze.regime,
                "training_data": tuple(dict.fromkeys((*gaze.training_data, *captioner.training_data))),
                "backbone": captioner.backbone,
                "citation": "; ".join(filter(None, (gaze.citation, captioner.citation))),
                "untrained": gaze.untrained or captioner.untrained,
            }
        )


def _batches(clips: Sequence[Clip], most: int) -> Iterator[list[Clip]]:
    """Split clips as a gaze model is promised them: of one video, and no more than it asks for."""
    for _, group in groupby(clips, attrgetter("video_id")):
        while batch := list(islice(group, most)):
            yield batch


def shared_out(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The gaze model's options, which are `weights` and any `gaze.KEY`; and the rest, for the captioner."""
    own = {key: value for key, value in options.items() if key == "weights" or key.startswith("gaze.")}
    return (
        {key.removeprefix("gaze."): value for key, value in own.items()},
        {key: value for key, value in options.items() if key not in own},
    )
