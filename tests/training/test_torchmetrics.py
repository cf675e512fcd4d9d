"""`MapMetrics` against the tables of a run."""

import pytest
import torch
from torch.utils.data import DataLoader

import drivegaze
from drivegaze.torchmetrics import MapMetrics

KEYS = ["kld", "cc", "nss"]


def logits_of(pictures):
    return torch.as_tensor(pictures)[..., ::4, ::4, 0] / 64


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo").subset(["test-01", "test-02"], every=4)


def test_the_means_are_those_of_a_run_overall_and_per_stratum(demo):
    samples, pictures = demo.samples(inputs=[], fixations=True, strata=True), demo.samples((144, 256))
    metric = MapMetrics(KEYS, values="log", axes=demo.axes)
    for batch, shown in zip(DataLoader(samples, 7), DataLoader(pictures, 7), strict=True):
        metric(logits_of(shown["video"]), batch["map"], batch["strata"], batch["fixations"])
    result = drivegaze.evaluate(lambda clip: logits_of(clip.image), demo, values="log")
    scores = result.scores
    expected = {key: result.overall[key] for key in KEYS}
    for name, axis in demo.axes.items():
        for stratum in axis.strata:
            own = scores[[stratum in label.split("+") for label in demo.frames[name]]]
            expected |= {f"{key}/{name}/{stratum}": own[key].mean() for key in KEYS}
    found = {key: value.item() for key, value in metric.compute().items()}
    assert found == pytest.approx(expected, rel=1e-5, nan_ok=True)


def test_processes_are_joined_by_frame_and_blank_truth_counts_for_nothing():
    truths = torch.tensor([[[1.0, 0]], [[0, 0]], [[1, 0]], [[1, 0]]])
    predictions = torch.tensor([[[1.0, 0]], [[1, 1]], [[1, 3]], [[1, 3]]])
    other = MapMetrics(["sim"])
    other.update(predictions[2:], truths[2:])

    def gather(state, group):
        return [state, other.totals if state.is_floating_point() else other.counts]

    metric = MapMetrics(["sim"], dist_sync_fn=gather, distributed_available_fn=lambda: True)
    metric.update(predictions[:2], truths[:2])
    assert metric.compute() == {"sim": (1 + 0.25 + 0.25) / 3}


def test_the_state_moves_to_a_device(demo):
    metric = MapMetrics(axes={"action": demo.axes["action"]}).to("meta")
    metric.update(torch.empty(1, 4, 4, device="meta"), torch.rand(1, 8, 8), {"action": ["stop"]})
    assert metric.compute()["kld/action/stop"].is_meta


@pytest.mark.parametrize(
    ("strata", "message"), [(None, "strata=True"), ({"action": ["stpo"]}, "Did you mean 'stop'")]
)
def test_missing_or_unknown_labels_are_refused(strata, message, demo):
    with pytest.raises(drivegaze.InputError, match=message):
        MapMetrics(axes={"action": demo.axes["action"]}).update(*torch.rand(2, 1, 4, 4), strata)
