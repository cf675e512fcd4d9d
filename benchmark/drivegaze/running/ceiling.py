"""The human ceiling as a result, beside those of the models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drivegaze.common.errors import InputError
from drivegaze.datasets import HUMAN
from drivegaze.datasets.ceiling import human_ceiling
from drivegaze.metrics.maps.ceiling import CEILING_KEYS
from drivegaze.models.spec import ModelSpec
from drivegaze.results.result import Result
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.models import Model
from drivegaze.running.records import Recorder
from drivegaze.running.scores import Scores

_BY_OBSERVER = "Each observer's fixations are scored against a map of the other observers'."
_BY_POINT = (
    "Each fixation is scored against a map of all the others. The data does not say whose each is, so a "
    "person's own fixations help, and this ceiling is optimistic."
)


def ceiling_results(under: Sequence[Benchmark]) -> list[Result]:
    """Score the ceiling on each benchmark whose maps are scored by the default arithmetic."""
    if not (usable := [each for each in under if each.protocol.maps == "default"]):
        raise InputError("The human ceiling is defined under the default protocol. Add it to --protocol.")
    dataset = usable[0].dataset
    ceiling = human_ceiling(dataset)
    sigma, weight = ceiling.smoothing
    summary = (
        f"{_BY_OBSERVER if ceiling.has_ids else _BY_POINT} The blur (sigma {sigma:g} pixels) and the weight "
        f"of the baseline map ({weight:g} fixations) were chosen on the training split."
    )
    card = HUMAN.card.model_copy(update={"summary": summary, "training_data": dataset.training.origin})  # type: ignore[union-attr]
    model, results = Model(ModelSpec(card.name), card), []
    rows, recorder = np.arange(len(dataset.frames)), Recorder(dataset, ceiling.blank)
    for benchmark in usable:
        scorer = benchmark.scorers[0]
        sheet = scorer.blank_sheet(len(rows))
        sheet[:, [scorer.keys.index(key) for key in CEILING_KEYS]] = ceiling.scores
        scores = Scores(rows, ceiling.blank, np.zeros((len(rows), 4), np.int32), [sheet], outputs=("map",))
        results += recorder.results(model, scores, [replace(benchmark, scorers=(scorer,), added=())])
    return results
