"""The language models, as `train` starts them."""

from collections import Counter
from functools import partial
from pathlib import Path

from pydantic import NonNegativeFloat

from drivegaze import Dataset
from drivegaze.common.errors import InputError
from drivegaze.common.progress import log
from drivegaze.models.cards import Strict, changed
from drivegaze_baselines.language.backbone import Backbone
from drivegaze_baselines.language.checkpoints import Checkpoint
from drivegaze_baselines.language.conversation import FOUR_SENTENCES
from drivegaze_baselines.language.entries import CARDS, loaded_card
from drivegaze_baselines.language.features import FeatureCache
from drivegaze_baselines.language.models.base import LanguageModel, Switches
from drivegaze_baselines.language.models.catalog import MODELS
from drivegaze_baselines.language.sources import Source
from drivegaze_baselines.training import job


class Means(Strict):
    """Options that trade time for space, and leave the outcome as it is.

    Attributes:
        feature_cache: The gigabytes of frozen features to keep on disk.
        recompute: Whether to compute the language model's activations again in the backward pass.
    """

    backbone: str | Path = ""
    feature_cache: NonNegativeFloat = 20
    recompute: bool = False


def open_for_training(key: str, start: job.Start) -> LanguageModel:
    options, kind = dict(start.options), MODELS[key]
    means = changed(
        Means(recompute=start.placement.device.type == "cuda"),
        {name: options.pop(name) for name in Means.model_fields if name in options},
        f"option of {key}",
    )
    if len(given := [*start.backbones, *filter(None, [means.backbone])]) > 1:
        raise InputError(f"{key} has one backbone. Give --backbone once.")
    earlier = Checkpoint(key, start.weights) if start.weights else None
    switches = changed(
        kind.usual_switches, (earlier.header.switches if earlier else {}) | options, f"option of {key}"
    )
    switches = _fitting(switches, key, start.training, start.validation)

    named = given[0] if given else earlier.backbone if earlier else CARDS[key].backbone
    source = Source(str(named), start.placement, switches.uses_language)
    if earlier:
        earlier.check(source)
    backbone = Backbone(source, switches.uses_language)
    if means.recompute:
        backbone.decoder.activation_checkpointing_enable()
        backbone.decoder.train()  # or the layers would not recompute; these backbones have no dropout
    card = loaded_card(
        key,
        source.name,
        outputs=("map", "text") if switches.writes else ("map",),
        training_data=earlier.origin.training_data if earlier else (),
    )
    questions = Counter(filter(None, start.training.frames.get("question", ())))
    model = kind(
        backbone,
        card,
        switches,
        max(questions, key=questions.__getitem__, default=FOUR_SENTENCES),
        len(questions) > 1,
    )
    if earlier:
        earlier.fill(model.network)
    model.see = FeatureCache(backbone, means.feature_cache).see
    return model


def _fitting(switches: Switches, key: str, training: Dataset, validation: Dataset) -> Switches:
    """Where there are no texts to learn from, a model that can do without them does."""
    if switches.writes and "text" not in training.gives and not switches.for_maps().writes:
        log.warning("%s has no texts, so only the gaze pathway of %s is trained.", training.name, key)
        switches = switches.for_maps()
    for split in (training, validation):
        if switches.writes and "text" not in split.gives:
            raise InputError(
                f"{key} learns from texts too, and {split.name}/{split.split} has none. Make a set that has "
                "them with `drivegaze curate`."
            )
    return switches


train = partial(job.train, job.Family(CARDS, MODELS, open_for_training, precision="bfloat16"))
