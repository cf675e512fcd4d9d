"""Results with chosen per-frame scores, built through the same summing as a run's."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from drivegaze import Dataset, ModelCard
from drivegaze.results.record import Provenance, Signature
from drivegaze.running.benchmark import Benchmark
from drivegaze.running.entrant import Entrant
from drivegaze.running.summing import Summer
from drivegaze.strata.axes import ACTION, CONTEXT

PROVENANCE = Provenance(
    time="2027-01-01T00:00:00+00:00", versions={}, commit=None, device="cpu", command="drivegaze run"
)


class MadeUp(Dataset):
    split = "test"

    def __init__(self, name="made-up", **columns):
        self.name, self.frames = name, pd.DataFrame(columns).astype({"video": str})
        self.frames["frame"] = self.frames.groupby("video").cumcount()
        self.axes = {
            axis: known for axis, known in (("action", ACTION), ("context", CONTEXT)) if axis in columns
        }
        self.summer = Summer(self, np.zeros(len(self.frames), bool))

    def source_digest(self, video):
        return video

    def result(self, name="model", seed=0, card=None, protocol="default", **metrics):
        fields = dict.fromkeys(Signature.model_fields, "")
        signature = Signature(
            **fields | {"dataset": self.name, "split": "test", "protocol": protocol, "revision": 1}
        )
        benchmark = Benchmark(self, None, signature, SimpleNamespace(keys=list(metrics)), {})
        entrant = Entrant(None, ModelCard(name=name, outputs=["map"], **card or {}), seed)
        sheet = np.column_stack([*metrics.values(), np.zeros(len(self.frames))])
        return self.summer.result(entrant, benchmark, sheet, PROVENANCE, {})


def drives(videos=8, name="made-up"):
    """Videos of ten frames: six of `none`, then four of `lat`. The first two also yield at a signal."""
    context = [["signalized/yield" * (video < 2)] * 10 for video in range(videos)]
    return MadeUp(
        name,
        video=np.repeat(range(videos), 10),
        action=(["none"] * 6 + ["lat"] * 4) * videos,
        context=np.ravel(context),
    )
