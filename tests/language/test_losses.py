"""Each loss, against a calculation by hand."""

from math import exp, log

import pytest
import torch

from drivegaze_baselines.language import losses
from drivegaze_baselines.language.backbone_files import free_memory
from drivegaze_baselines.language.models.gazexplain import GRID, on_grid
from drivegaze_baselines.training.answers import what_and_why


def maps(*rows):
    return torch.tensor(rows, dtype=torch.float32)[:, None]


def test_divergence_normalises_and_floors():
    assert losses.divergence(maps([1, 3]), maps([2, 2])).item() == pytest.approx(
        0.5 * log(2) + 0.5 * log(2 / 3)
    )
    missed = log(1 / 1e-6) + 1e-6 * log(1e-6)
    assert losses.divergence(maps([0, 1]), maps([1, 0])).item() == pytest.approx(missed)


def test_blur_gap_hinges_on_each_map():
    def kl(p, q):
        return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))

    # On two cells with zeros around them, each keeps a weight of 1 and gives e^-0.5 to the other.
    blurred = (0.9 + 0.1 * exp(-0.5)) / (1 + exp(-0.5))
    right = 0 + 0.3 * (kl(0.9, blurred) - 0 + 0.05)
    wrong = kl(0.2, 0.9)  # blurring helps by far more than the margin, so the hinge is 0
    loss = losses.blur_gap(maps([0.9, 0.1], [0.9, 0.1]), maps([0.9, 0.1], [0.2, 0.8]))
    assert loss.item() == pytest.approx((right + wrong) / 2, rel=1e-5)


def test_info_nce_runs_from_visual_to_text():
    visual, text = torch.tensor([[2.0, 0], [0, 5]]), torch.tensor([[4.0, 3], [12, 5]])
    cosines = [(4 / 5, 12 / 13), (5 / 13, 3 / 5)]  # with its own text, and with the other
    expected = sum(log(1 + exp((other - own) / 0.07)) for own, other in cosines) / 2
    assert losses.info_nce(visual, text).item() == pytest.approx(expected, rel=1e-5)


def test_lladas_map_loss():
    cross_entropy = -(log(0.6) + 0.5 * log(0.2) + 0.5 * log(0.8)) / 2
    divergence = 2 / 3 * log((2 / 3) / 0.75) + 1 / 3 * log((1 / 3) / 0.25)
    loss = losses.llada_map(maps([0.6, 0.2]), maps([1, 0.5]))
    assert loss.item() == pytest.approx(2 * (cross_entropy + 0.1 * divergence), rel=1e-5)


def test_similarity_gap():
    visual, text = torch.tensor([[1.0, 0], [3, 4]]), torch.tensor([[0.0, 0, 2], [7, 0, 0]])
    assert losses.similarity_gap(visual, text).item() == pytest.approx(2 * 0.6**2 / 4)


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        (
            "1. Number of regions: 1\n2. Region 1: A car\n3. Reason 1: It brakes",
            (None, "\n3. Reason 1: It brakes"),
        ),
        ("A road. I watch a car. I will look left. It may turn.", (None, " It may turn.")),
        ("A road. A car. A bus. It turns.\nIt is slow.", (None, " It turns.\nIt is slow.")),
        ({"what": "A car.", "why": "It brakes."}, ("A car. ", "It brakes.")),
        ("A car.", ("A car.", "")),
    ],
)
def test_an_answer_parts_into_what_and_why(reference, parts):
    what, why = parts
    assert what_and_why(reference) == (what or reference.removesuffix(why), why)


@pytest.mark.parametrize("shape", [(32, 32), (17, 45), (6, 8)])
def test_gazexplains_pooling_is_torchs_adaptive_one(shape):
    patches = torch.rand(2, 3, *shape, generator=torch.Generator().manual_seed(0))
    assert on_grid(patches).allclose(torch.nn.functional.adaptive_avg_pool2d(patches, GRID), atol=1e-6)


def test_blocks_that_torch_has_cached_count_as_free(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10, 100))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 70)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 30)
    assert free_memory(torch.device("cuda")) == 50
