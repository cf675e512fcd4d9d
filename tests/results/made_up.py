"""Results with chosen per-frame scores, built through the same summing as a run's."""

from collections import namedtuple
from threading import Lock
from unittest.mock import patch

import numpy as np
import pandas as pd

from drivegaze import Dataset, ModelCard
from drivegaze.metrics.protocols import find_protocol
from drivegaze.models.spec import ModelSpec
from drivegaze.results.record import Provenance, Signature
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.models import Model
from drivegaze.running.records import Recorder
from drivegaze.running.scores import Scores
from drivegaze.strata.axes import ACTION, CONTEXT

PROVENANCE = Provenance(
    time="2027-01-01T00:00:00+00:00", versions={}, commit=None, device="cpu", command="drivegaze run"
)
_PATCHING = Lock()  # patches that overlap in threads would stay for good


class MadeUp(Dataset):
    split = "test"

    def __init__(self, name="made-up", **columns):
        self.name, self.frames = name, pd.DataFrame(columns).astype({"video": str})
        self.frames["frame"] = self.frames.groupby("video").cumcount()
        self.axes = {
            axis: known for axis, known in (("action", ACTION), ("context", CONTEXT)) if axis in columns
        }
        self.recorder = Recorder(self, np.zeros(len(self.frames), bool))

    def source_digest(self, video):
        return video

    def result(self, name="model", seed=0, card=None, protocol="default", **metrics):
        fields = dict.fromkeys(Signature.model_fields, "")
        signature = Signature(
            **fields | {"dataset": self.name, "split": "test", "protocol": protocol, "revision": 1}
        )
        count = len(self.frames)
        scorer = namedtuple("Scorer", "keys")(tuple(metrics))
        benchmark = Benchmark(self, find_protocol("default"), signature, (scorer,), {})
        model = Model(ModelSpec(name, seed=seed), ModelCard(name=name, **card or {}))
        sheet = np.column_stack([*metrics.values(), np.zeros(count)])
        scores = Scores(
            np.arange(count), np.zeros(count, bool), np.zeros((count, 4), int), [sheet], {}, ("map",)
        )
        with _PATCHING, patch("drivegaze.running.records.provenance_of", return_value=PROVENANCE):
            return self.recorder.results(model, scores, [benchmark], {"drivegaze": "0"})[0]


def drives(videos=8, name="made-up"):
    """Videos of ten frames: six of `none`, then four of `lat`. The first two also yield at a signal."""
    context = [["signalized/yield" * (video < 2)] * 10 for video in range(videos)]
    return MadeUp(
        name,
        video=np.repeat(range(videos), 10),
        action=(["none"] * 6 + ["lat"] * 4) * videos,
        context=np.ravel(context),
    )
