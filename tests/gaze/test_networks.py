"""Every network, on small inputs at sizes that its authors never used."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze import winograd
from drivegaze_baselines.gaze.acceleration import accelerated
from drivegaze_baselines.gaze.catalog import build_network, gaze_entries
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.network import ClipNetwork
from drivegaze_baselines.gaze.seeded import seeded_network

SMALL_SCOUT = {"width": 12, "depths": (2, 1, 2, 1)}
OPTIONS = {
    "deepgaze2e": {"heads": 2},
    "mlnet": {"width": 8},
    "mlnet-port": {"width": 8},
    "vinet": {"frames": 16},
    "scout": SMALL_SCOUT,
    "scout-notask": SMALL_SCOUT,
    "scout-plus": {**SMALL_SCOUT, "fused": (0, 1, 2, 3)},
}
LOG_DENSITIES = ("deepgaze1", "deepgaze2e", "bddanet")


@pytest.fixture(autouse=True)
def repeatable():
    torch.manual_seed(0)


def inputs_for(name):
    """A batch of two, and the shape of its output."""
    frames, clip = torch.randn(2, 3, 40, 56), torch.randn(2, 3, 16, 32, 64)
    match name:
        case "deepgaze1" | "deepgaze2e":
            return [255 * torch.rand(2, 3, 131, 141), torch.randn(2, 131, 141)], (2, 131, 141)
        case "mlnet" | "mlnet-port":
            return [frames], (2, 5, 7)
        case "cdnn":
            return [frames], (2, 40, 56)
        case "scout":
            return [clip, torch.randn(2, 3, 16), torch.randint(30, (2, 3))], (2, 32, 64)
        case "scout-plus":
            return [clip, torch.rand(2, 1, 128, 128)], (2, 32, 64)
        case "bddanet":
            return [255 * torch.rand(2, 3, 3, 96, 128)], (2, 3, 6, 8)
        case "dreyevenet":
            clips = [torch.randn(2, channels, 16, 8, 8) for channels in (3, 3, 19)]
            return [clips, [torch.randn(2, channels, 32, 32) for channels in (3, 3, 19)]], (2, 32, 32)
    return [clip], (2, 32, 64)


def second_of(inputs):
    return [second_of(part) if isinstance(part, list) else part[1:] for part in inputs]


@pytest.mark.parametrize("name", gaze_entries())
def test_no_acceleration_batch_or_encoding_in_pieces_changes_a_map(name, monkeypatch):
    monkeypatch.setattr(winograd, "gains_here", lambda: True)
    plain = seeded_network(name, **OPTIONS.get(name, {}))
    fast = accelerated(plain)
    inputs, shape = inputs_for(name)
    tolerance = {"atol": 2e-4 if name in LOG_DENSITIES else 2e-5, "rtol": 0}
    with torch.inference_mode():
        expected = plain(*inputs)
        assert expected.shape == shape
        assert expected[1].std() > 1e-3
        assert_close(maps := fast(*inputs), expected, **tolerance)
        assert_close(fast(*second_of(inputs)), expected[1:], **tolerance)
        if isinstance(fast, ClipNetwork):
            clip, *context = inputs
            pieces = [fast.encode(frames) for frames in clip.split(fast.span, dim=2)]
            assert len(pieces) > 1
            assert_close(fast.decode(torch.cat(pieces, dim=2), *context), maps)


@pytest.mark.parametrize(
    ("conv", "shape"),
    [
        (nn.Conv2d(64, 72, 3, padding=1), (2, 64, 61, 83)),
        (nn.Conv3d(64, 64, 3, padding=1), (2, 64, 5, 9, 14)),
        (nn.Conv3d(72, 64, (5, 3, 3), (5, 1, 1), (0, 1, 1), bias=False), (1, 72, 11, 18, 20)),
    ],
)
def test_winograds_convolution_is_the_ordinary_one(conv, shape):
    features, fast = torch.randn(shape), winograd.Winograd(conv)
    with torch.inference_mode():
        assert_close(fast(features), conv(features), atol=5e-5, rtol=0)
    assert winograd.suits(conv)
    assert "kernels" in vars(fast)  # it did not leave the work to `conv`


@pytest.mark.parametrize(("capability", "used"), [("AVX2", True), ("AVX512", False)])
def test_winograds_algorithm_is_used_only_where_it_gains(capability, used, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    layers = accelerated(build_network("cdnn")).modules()
    assert any(isinstance(layer, winograd.Winograd) for layer in layers) is used


def test_training_leaves_deepgazes_backbone_frozen():
    backbone = build_network("deepgaze1").train().members[0].backbone
    assert not any(layer.training for layer in backbone.modules())
    assert not any(tensor.requires_grad for tensor in backbone.parameters())


def test_accelerated_deepgaze_follows_a_change_of_frame_size():
    plain = seeded_network("deepgaze1")
    fast = accelerated(plain)
    for size in [(130, 170), (141, 129)]:
        inputs = 255 * torch.rand(1, 3, *size), torch.zeros(1, *size)
        with torch.inference_mode():
            assert_close(fast(*inputs), plain(*inputs), atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("vinet", {"frames": 8}, "Choose 16 or 32"),
        ("scout", {"width": 16}, "multiple of 6"),
        ("scout-plus", {**SMALL_SCOUT, "fused": [4]}, "0 to 3"),
        ("cdnn", {"width": 8}, "no option width"),
        ("scuot", {}, "Did you mean 'scout'"),
    ],
)
def test_impossible_configurations_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        build_network(name, **options)


def test_inputs_that_the_decoder_cannot_line_up_are_refused():
    network = build_network("scout-notask", **SMALL_SCOUT)
    with pytest.raises(InputError, match="multiple of 32"):
        open_model("scout-notask", None, size=[32, 48], **SMALL_SCOUT)
    with pytest.raises(InputError, match="16 frames, not 8"):
        network(torch.zeros(1, 3, 8, 32, 32))


def test_deepgaze_on_fewer_backbones_is_named_for_them(tmp_path):
    model = open_model("deepgaze2e", None, members="densenet201,ResNet50", heads=1)
    model.save(tmp_path / "two.safetensors", {"regime": "full"})
    loaded = open_model("deepgaze2e", tmp_path / "two.safetensors")
    assert loaded.card.name == "deepgaze2e-resnet50-densenet201"
    assert len(loaded.backbones()) == 2
