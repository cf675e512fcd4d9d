"""Runs a trained language model over clips."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveInt

from drivegaze import Clip, InputError, Prediction
from drivegaze.captioner import question_of
from drivegaze.plugins import Strict, changed, choose
from drivegaze_baselines.devices import Placement
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.checkpoints import LanguageCheckpoint
from drivegaze_baselines.language.entries import CARDS, loaded_card
from drivegaze_baselines.language.models.base import LanguageModel
from drivegaze_baselines.language.models.catalog import MODELS


class RunOptions(Strict):
    """The options of `run` for a trained model. `backbone` is by default the checkpoint's."""

    backbone: str | Path = ""
    device: str | None = None
    precision: str | None = None
    batch_size: PositiveInt = 16
    outputs: Literal["map", "both"] = "both"


class TrainedPredictor:
    """The predictor of LLada, FSDAM or GazeXplain, from a checkpoint that `train` wrote.

    The backbone loads on first use, when it is known whether its language model is needed.
    """

    public_options = ("precision", "backbone", "outputs")
    stateless = True
    takes_what_there_is = True

    def __init__(self, key: str, /, weights: str | Path | None = None, **given: Any) -> None:
        self._model_class, subject = MODELS[key], f"option of {key}"
        usual = self._model_class.default_switches
        known = [*RunOptions.model_fields, *usual.at_run]
        given = {choose(name, known, f"{subject}:"): value for name, value in given.items()}
        at_run = {name: given.pop(name) for name in usual.at_run if name in given}
        options = changed(RunOptions(), given, subject)
        if not weights:
            raise InputError(
                f"No weights of {key} are published. Train it with `drivegaze train {key} --dataset NAME`, "
                "and pass the checkpoint as --weights."
            )
        self._checkpoint = checkpoint = LanguageCheckpoint(key, weights)
        self._switches = switches = changed(usual, checkpoint.header.switches | at_run, subject)
        if options.outputs == "map" and not switches.draws:
            raise InputError(
                f"{weights}: was trained on texts alone, so it gives no maps. Leave outputs out."
            )
        placement = Placement.chosen(options.device, options.precision, on_gpu="bfloat16")
        self._files = checkpoint.backbone_files(
            str(options.backbone), placement, switches.for_maps().uses_language
        )
        self.hub_revisions = self._files.hub_revisions
        self.device, self.batch_size, regime = placement.device, options.batch_size, checkpoint.origin.regime
        self.card = loaded_card(
            key,
            checkpoint.header.backbone,
            "" if regime == CARDS[key].regime else regime,
            inputs=("video", "question") if checkpoint.header.follows_questions else ("video",),
            outputs=switches.outputs if options.outputs == "both" else ("map",),
            regime=regime,
            training_data=checkpoint.origin.training_data,
        )

    def want(self, outputs: frozenset[str]) -> None:
        if "text" not in outputs and self._switches.draws:
            self.card = self.card.model_copy(update={"outputs": ("map",)})

    @cached_property
    def model(self) -> LanguageModel:
        switches = self._switches if "text" in self.card.outputs else self._switches.for_maps()
        backbone, header = LanguageBackbone(self._files, switches.uses_language), self._checkpoint.header
        model = self._model_class(backbone, self.card, switches, header.question, header.follows_questions)
        self._checkpoint.load_into(model.network)
        model.merge_adapter()
        return model

    @property
    def network(self) -> torch.nn.Module:
        return torch.nn.ModuleList([self.model.backbone.model, self.model.network])

    def predict(self, clips: Sequence[Clip]) -> Iterator[Prediction]:
        model = self.model
        for start in range(0, len(clips), self.batch_size):
            batch = clips[start : start + self.batch_size]
            frames = model.frames(
                (model.picture([clip.image]) for clip in batch), list(map(question_of, batch))
            )
            with torch.no_grad(), model.backbone.placement.autocast():
                maps, texts = model.predict(frames, "text" in self.card.outputs)
            yield from starmap(Prediction, zip_longest(maps, texts))
