"""Starts the training of a language model."""

from collections import Counter
from functools import partial
from pathlib import Path

from pydantic import NonNegativeFloat

from drivegaze import Dataset, InputError
from drivegaze.plugins import Strict, changed, log
from drivegaze_baselines.language.backbone import LanguageBackbone
from drivegaze_baselines.language.backbone_files import BackboneFiles
from drivegaze_baselines.language.checkpoints import LanguageCheckpoint
from drivegaze_baselines.language.conversation import FOUR_SENTENCES
from drivegaze_baselines.language.entries import CARDS, loaded_card
from drivegaze_baselines.language.features import FeatureCache
from drivegaze_baselines.language.models.base import LanguageModel, Switches
from drivegaze_baselines.language.models.catalog import MODELS
from drivegaze_baselines.training import job


class TrainingOptions(Strict):
    """The options of `train` that are not stored among a model's switches.

    Attributes:
        feature_cache: The gigabytes of frozen features to keep on disk.
        recompute: Whether to compute the language model's activations again in the backward pass.
    """

    backbone: str | Path = ""
    feature_cache: NonNegativeFloat = 20
    recompute: bool = False


def open_for_training(key: str, start: job.Start) -> LanguageModel:
    options, model_class = dict(start.options), MODELS[key]
    settings = changed(
        TrainingOptions(recompute=start.placement.device.type == "cuda"),
        {name: options.pop(name) for name in TrainingOptions.model_fields if name in options},
        f"option of {key}",
    )
    if len(given := [*start.backbones, *filter(None, [settings.backbone])]) > 1:
        raise InputError(f"{key} has one backbone. Give --backbone once.")
    earlier = LanguageCheckpoint(key, start.weights) if start.weights else None
    stored = earlier.header.switches if earlier else {}
    switches = changed(model_class.default_switches, stored | options, f"option of {key}")
    switches = _suited_to(switches, key, start.training, start.validation)

    named = str(given[0]) if given else ""
    if earlier:
        files = earlier.backbone_files(named, start.placement, switches.uses_language)
    else:
        files = BackboneFiles(named or CARDS[key].backbone, start.placement, switches.uses_language)
    backbone = LanguageBackbone(files, switches.uses_language)
    if settings.recompute:
        backbone.decoder.activation_checkpointing_enable()
        backbone.decoder.train()  # or the layers would not recompute; these backbones have no dropout
    card = loaded_card(
        key,
        files.name,
        outputs=switches.outputs,
        training_data=earlier.origin.training_data if earlier else (),
    )
    questions = Counter(filter(None, start.training.frames.get("question", ())))
    commonest = max(questions, key=questions.__getitem__, default=FOUR_SENTENCES)
    model = model_class(backbone, card, switches, commonest, len(questions) > 1)
    if earlier:
        earlier.load_into(model.network)
    model.encode = FeatureCache(backbone, settings.feature_cache).encode
    return model


def _suited_to(switches: Switches, key: str, training: Dataset, validation: Dataset) -> Switches:
    """Switch off a pathway that the data has no truth for, or refuse a model that needs it."""
    for kind, pathway, rest, remedy in (
        ("text", "gaze", switches.for_maps(), "Make a set that has them with `drivegaze curate`"),
        ("map", "caption", switches.for_texts(), "Train fsdam, whose caption pathway can learn alone"),
    ):
        if kind in switches.outputs and kind not in {*training.gives, *rest.outputs}:
            log.warning(
                "%s has no %ss, so only the %s pathway of %s is trained.", training.name, kind, pathway, key
            )
            switches = rest
        for split in (training, validation):
            if kind in switches.outputs and kind not in split.gives:
                raise InputError(
                    f"{key} learns from {kind}s too, and {split.name}/{split.split} has none. {remedy}."
                )
    return switches


train = partial(job.train, job.Family(CARDS, MODELS, open_for_training, precision="bfloat16"))
