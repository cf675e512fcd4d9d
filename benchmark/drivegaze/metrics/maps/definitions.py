"""The map metrics of the default protocol, each a plain function of NumPy arrays or torch tensors.

Every argument is a (..., height, width) map that sums to 1, and the result has a value for each map.
`fixations` and `pool` are maps too: the share of the points on each pixel. A blank prediction is all zeros.
Runs use Numba kernels for speed, which are tested against these. Definitions follow Bylinskii et al., 2019.
"""

import math
from typing import Any

from array_api_compat import array_namespace

from drivegaze.metrics.metric import Metric, described

Maps = Any
EPSILON = 2.2204e-16
_PIXELS = (-2, -1)
_SHARE = (0, 1)


@described("KLD", lower_is_better=True, range=(0, math.inf))
def kld(prediction: Maps, truth: Maps, *, epsilon: float = EPSILON) -> Maps:
    """Kullback-Leibler divergence from the truth, in nats."""
    xp, ratios = array_namespace(prediction), truth / (prediction + epsilon)
    ratios += epsilon
    terms = xp.log(ratios)
    terms *= truth  # in place, since a new array costs more than the product
    return xp.sum(terms, axis=_PIXELS)


@described("CC", range=(-1, 1))
def cc(prediction: Maps, truth: Maps) -> Maps:
    """Pearson correlation with the truth."""
    (ours, our_deviation), (theirs, their_deviation) = _centred(prediction), _centred(truth)
    return array_namespace(prediction).mean(ours * theirs, axis=_PIXELS) / our_deviation / their_deviation


@described("SIM", range=_SHARE)
def sim(prediction: Maps, truth: Maps) -> Maps:
    """Probability mass shared with the truth."""
    xp = array_namespace(prediction)
    return xp.sum(xp.minimum(prediction, truth), axis=_PIXELS)


@described("Zero mass", lower_is_better=True, range=_SHARE)
def zero_mass(prediction: Maps, truth: Maps) -> Maps:
    """Share of the truth on pixels predicted as 0."""
    xp = array_namespace(prediction)
    return xp.sum(truth * xp.astype(prediction == 0, truth.dtype), axis=_PIXELS)


@described("NSS (density)")
def nss_density(prediction: Maps, truth: Maps) -> Maps:
    """Expected NSS of fixations drawn from the truth."""
    centred, deviation = _centred(prediction)
    return array_namespace(prediction).sum(truth * centred, axis=_PIXELS) / deviation


@described("AUC (density)", range=_SHARE)
def auc_density(prediction: Maps, truth: Maps) -> Maps:
    """Expected AUC of fixations drawn from the truth."""
    uniform = array_namespace(prediction).full_like(truth, 1 / math.prod(truth.shape[-2:]))
    return _outranks(prediction, truth, uniform)


@described("sAUC (density)", range=_SHARE)
def sauc_density(prediction: Maps, truth: Maps, baseline: Maps) -> Maps:
    """AUC of the truth against the baseline."""
    return _outranks(prediction, truth, baseline)


@described("IG (density)")
def ig_density(prediction: Maps, truth: Maps, baseline: Maps) -> Maps:
    """Expected information gain, in bits."""
    xp = array_namespace(prediction)
    return xp.sum(truth * (xp.log2(prediction + EPSILON) - xp.log2(baseline + EPSILON)), axis=_PIXELS)


@described("NSS")
def nss(prediction: Maps, fixations: Maps) -> Maps:
    """Mean standardised prediction at the fixations."""
    return nss_density(prediction, fixations)


@described("AUC", range=_SHARE)
def auc(prediction: Maps, fixations: Maps) -> Maps:
    """Chance that a fixation outranks a random pixel."""
    return auc_density(prediction, fixations)


@described("AUC-Judd", range=_SHARE)
def auc_judd(prediction: Maps, fixations: Maps) -> Maps:
    """ROC area with thresholds at the fixations."""
    xp = array_namespace(prediction)
    if prediction.ndim > 2:
        return xp.stack([auc_judd(*pair) for pair in zip(prediction, fixations, strict=True)])
    fixated = fixations > 0
    thresholds = xp.sort(xp.unique_values(prediction[fixated]), descending=True)
    others = xp.sort(prediction[~fixated])
    passing = xp.astype(prediction[fixated] >= thresholds[:, None], fixations.dtype)
    missed = xp.astype(xp.searchsorted(others, thresholds), fixations.dtype) / others.shape[0]
    zero, one = xp.zeros_like(missed[:1]), xp.ones_like(missed[:1])
    hits, alarms = xp.concat([zero, passing @ fixations[fixated], one]), xp.concat([zero, 1 - missed, one])
    return xp.sum((alarms[1:] - alarms[:-1]) * (hits[1:] + hits[:-1]) / 2)


@described("AUC-Borji", range=_SHARE)
def auc_borji(prediction: Maps, fixations: Maps) -> Maps:
    """ROC area with thresholds a tenth apart."""
    xp = array_namespace(prediction)
    heights = prediction - xp.min(prediction, axis=_PIXELS, keepdims=True)
    span = xp.max(heights, axis=_PIXELS, keepdims=True)
    return auc_density(xp.floor(heights / xp.where(span > 0, span, 1) * 10), fixations)


@described("sAUC", range=_SHARE)
def sauc(prediction: Maps, fixations: Maps, pool: Maps) -> Maps:
    """Chance that a fixation outranks other videos' fixations."""
    return _outranks(prediction, fixations, pool)


@described("IG")
def ig(prediction: Maps, fixations: Maps, baseline: Maps) -> Maps:
    """Information gain over the baseline, in bits."""
    return ig_density(prediction, fixations, baseline)


DEFINITIONS = {
    Metric.of(function): function
    for function in (
        *(kld, cc, sim, zero_mass, nss_density, auc_density, sauc_density, ig_density),
        *(nss, auc, auc_judd, auc_borji, sauc, ig),
    )
}


def _centred(maps: Maps) -> tuple[Maps, Maps]:
    """Each map less its mean, and its standard deviation. A constant map gives zeros and 1."""
    xp = array_namespace(maps)
    centred = maps - maps[..., :1, :1]  # so that a constant map is exactly 0
    centred -= xp.mean(centred, axis=_PIXELS, keepdims=True)
    variance = xp.mean(centred * centred, axis=_PIXELS)
    return centred, xp.sqrt(xp.where(variance > 0, variance, 1))


def _outranks(prediction: Maps, positives: Maps, negatives: Maps) -> Maps:
    """The chance that the prediction is higher at a draw from `positives` than at one from `negatives`.

    A tie counts one half: it is the mean over breaking ties by position one way, and then the other.
    """
    xp = array_namespace(prediction)
    flat = [
        xp.reshape(each, (*each.shape[:-2], -1))
        for each in xp.broadcast_arrays(prediction, positives, negatives)
    ]
    total = 0
    for values, chosen, others in (flat, [xp.flip(each, axis=-1) for each in flat]):
        order = xp.argsort(values, axis=-1, stable=True)
        chosen, others = (xp.take_along_axis(each, order, axis=-1) for each in (chosen, others))
        total += xp.sum(chosen * (xp.cumulative_sum(others, axis=-1) - others / 2), axis=-1)
    return total / 2
