import math

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from torch.testing import assert_close

from drivegaze_baselines import imaging
from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.catalog import find_entry
from drivegaze_baselines.gaze.layers import theano_upsample
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.network import GazeNetwork
from drivegaze_baselines.gaze.networks.mlnet.model import letterboxed, unletterboxed


def flat_frame(colour, height, width):
    return torch.tensor(colour, dtype=torch.uint8).view(1, 3, 1, 1).repeat(1, 1, height, width)


def without_network(name, size=None):
    network, entry = GazeNetwork(), find_entry(name)
    network.options, network.frames = {}, 16
    return entry.model_class()(network, entry.card, size)


def input_of(name, colour, height, width):
    model = without_network(name)
    return model.packed([model.picture([np.full((height, width, 3), colour, np.uint8)])])[:, 0]


def row(*values):
    return torch.tensor([[values]], dtype=torch.float32)


def test_theano_upsampling_starts_on_the_first_sample_and_holds_the_last():
    assert theano_upsample(row(0, 4), (1, 4)).flatten().tolist() == [0, 2, 4, 4]
    assert theano_upsample(row(0, 4), (1, 8)).flatten().tolist() == [0, 0, 1, 2, 3, 4, 4, 4]


def test_mlnet_sees_a_wide_frame_between_black_bars_as_bgr_less_its_means():
    pictures = input_of("mlnet", (200, 100, 0), 90, 160)
    assert pictures.shape == (3, 480, 640)
    black, colour = [-103.939, -116.779, -123.68], [-103.939, -16.779, 76.32]
    assert_close(pictures[:, [59, 60, 419, 420], 0].T, torch.tensor([black, colour, colour, black]))


def test_a_tall_frame_gets_its_odd_column_of_padding_on_the_right():
    assert letterboxed(flat_frame((9, 9, 9), 8, 2), (4, 4))[0, 0, 0].tolist() == [0, 9, 0, 0]


def test_mlnet_output_crops_the_bars_away_before_it_scales():
    maps = torch.tensor([[[9.0, 9], [1, 2], [4, 3], [9, 9]]])
    assert unletterboxed(maps, (2, 2)).tolist() == [[[0.25, 0.5], [1, 0.75]]]


@pytest.mark.parametrize(
    ("name", "size", "red"),
    [
        ("cdnn", (192, 320), 0.2),
        ("bddanet", (576, 1024), 51),
        ("deepgaze1", (576, 1024), 51),
        ("mlnet-port", (240, 320), (0.2 - 0.485) / 0.229),
        ("vinet", (224, 384), (0.2 - 0.485) / 0.229),
        ("scout", (224, 224), (0.2 - 0.485) / 0.229),
    ],
)
def test_inputs_have_the_authors_size_and_scale(name, size, red):
    assert_close(input_of(name, (51, 0, 0), 30, 40)[0], torch.full(size, float(red)))


def test_dreyevenet_centres_colour_and_flow_as_bgr_and_leaves_the_segmentation():
    model = without_network("dreyevenet", [32, 32])
    model.network.template = torch.tensor([10.0, 20, 30]).view(3, 1, 1)
    flow = np.zeros((32, 32, 3), np.uint8)
    flow[:16, :, 0] = 8
    picture = model.picture([np.full((9, 9, 3), 50, np.uint8), flow, np.full((5, 5, 19), 0.5, np.float32)])
    assert_close(model.packed([picture])[:7, 0, 0, 0], torch.tensor([20, 30, 40, 0, 0, 4, 0.5]))


def test_mlnets_target_is_letterboxed_like_the_frame_whatever_the_shape_of_the_truth():
    target = open_model("mlnet", None, width=8).target(torch.ones(9, 9), np.empty((0, 2)), (90, 160))
    assert target[:, 0].round().tolist() == [0] * 7 + [1] * 45 + [0] * 8


def test_deepgazes_target_counts_the_fixations():
    model = without_network("deepgaze1", [128, 128])
    target = model.target(torch.ones(32, 32), np.array([[10.0, 3], [10, 3], [99, 3]]), (32, 32))
    assert (target[12, 40], target.sum()) == (2, 2)


def test_antialiased_resizing_is_within_one_level_of_pillow():
    picture = np.random.default_rng(0).integers(0, 256, (270, 480, 3), np.uint8)
    expected = np.asarray(Image.fromarray(picture).resize((96, 56), Image.Resampling.BILINEAR), int)
    ours = imaging.resized(torch.from_numpy(picture).permute(2, 0, 1)[None], (56, 96), antialias=True)
    assert np.abs(ours[0].permute(1, 2, 0).numpy() - expected).max() <= 1


def test_vinet_output_blurs_without_repeating_the_edge_pixel():
    maps = np.random.default_rng(0).random((12, 17), np.float32)
    expected = gaussian_filter(maps, 2, mode="mirror", radius=5)
    [finished] = without_network("vinet").finished(torch.from_numpy(maps)[None], (12, 17), (3, 3))
    assert_close(finished, torch.from_numpy(expected))


def test_the_center_bias_is_renormalised_at_its_new_size():
    model = without_network("deepgaze1", [128, 128])
    model.network.template = row(0.25, 0.75)[0].log()
    [bias] = model.context([], None)
    assert_close(bias.exp() * 128 * 128, torch.tensor([0.5] * 64 + [1.5] * 64).expand(128, -1))


def test_losses_match_hand_calculations():
    divergence = 0.5 * math.log(0.5 / 0.25) + 0.5 * math.log(0.5 / 0.75)
    assert losses.kl_divergence(row(1, 3), row(2, 2), losses.VINET_EPSILON) == pytest.approx(
        divergence, abs=1e-6
    )
    assert losses.cross_entropy(row(0.25, 0.75).log(), row(3, 0)) == pytest.approx(math.log(4))
    assert losses.binary_cross_entropy(row(0.5, 0.75), row(9, 0)) == pytest.approx(math.log(8) / 2)
    squared_error = (0.5**2 / 1.1 + 0.5**2 / 0.6) / 2
    assert losses.mlnet_loss(row(2, 4), row(0, 0.5), row(1, 0)) == pytest.approx(squared_error + 0.5)


def test_a_prediction_of_zero_where_the_driver_looked_has_a_finite_gradient():
    predicted = row(0, 1, 0).requires_grad_()
    loss = losses.kl_divergence(predicted, row(1, 0, 0), losses.VINET_EPSILON)
    loss.backward()
    assert loss.item() == pytest.approx(-math.log(losses.VINET_EPSILON))
    assert predicted.grad.isfinite().all()
