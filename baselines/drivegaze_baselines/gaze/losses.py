"""Each model's training loss, as its authors define it. Maps are (..., height, width); lower is better."""

from torch import Tensor
from torch.nn import functional

from drivegaze.plugins import kld
from drivegaze_baselines.imaging import peak_scaled

MAP_AXES = (-2, -1)

VINET_EPSILON = 2.2204e-16
SCOUT_EPSILON = 1.19e-7
DREYEVENET_EPSILON = 1e-7


def _density(maps: Tensor) -> Tensor:
    """Divide each map by its sum. A blank map stays blank, so it cannot turn a batch's loss into NaN."""
    totals = maps.sum(MAP_AXES, keepdim=True)
    return maps / totals.where(totals > 0, 1)


def kl_divergence(predicted: Tensor, truth: Tensor, epsilon: float) -> Tensor:
    """The loss of ViNet, SCOUT and each output of DReyeVENet, which differ in `epsilon`."""
    return kld(_density(predicted), _density(truth), epsilon=epsilon).mean()


def cross_entropy(log_density: Tensor, truth: Tensor) -> Tensor:
    """BDD-ANet's loss. With fixation counts as `truth`, it is DeepGaze's negative log likelihood."""
    return -(_density(truth) * log_density).sum(MAP_AXES).mean()


def binary_cross_entropy(predicted: Tensor, truth: Tensor) -> Tensor:
    """CDNN's loss, against the truth scaled to a peak of 1."""
    return functional.binary_cross_entropy(predicted, peak_scaled(truth))


def mlnet_loss(predicted: Tensor, truth: Tensor, prior: Tensor) -> Tensor:
    """Squared error, weighted towards salient pixels, plus a penalty on the prior. `truth` is in 0..1.

    `prior` is the departure from a flat prior: `MLNet.prior`, or `MLNetPort.prior - 1`.
    """
    return ((peak_scaled(predicted) - truth) ** 2 / (1.1 - truth)).mean() + prior.square().mean()
