"""The papers' protocols against plain float64 restatements, on seeded maps."""

import numpy as np
import pytest
from metrics.maps import oracle
from metrics.maps.scenes import blobs, eight_bit
from metrics.maps.test_protocols_resizing import pillow

from drivegaze import score_map

F = 2.0**-23
BRIGHT = 0.7 - 1e-6


def linear(inputs, outputs):
    centres = (np.arange(outputs) + 0.5) * inputs / outputs - 0.5
    return np.maximum(0, 1 - np.abs(centres.clip(0, inputs - 1)[:, None] - np.arange(inputs)))


def blurred_linear(inputs, outputs):
    sigma = max(inputs / outputs - 1, 1e-3) / 2
    reach = int(4 * sigma + 0.5)
    bell = np.exp(-((np.arange(-reach, reach + 1) / sigma) ** 2) / 2)
    mirrored = np.pad(np.eye(inputs), [(reach, reach), (0, 0)], "reflect")
    blur = sum(weight * mirrored[i : i + inputs] for i, weight in enumerate(bell / bell.sum()))
    centres = (np.arange(outputs) + 0.5) * inputs / outputs - 0.5
    triangles = np.maximum(0, 1 - np.abs(centres[:, None] - np.arange(-1, inputs + 1)))
    return triangles @ np.pad(blur, [(1, 1), (0, 0)], "reflect")


def box(inputs, outputs):
    edges = np.arange(outputs + 1)[:, None] * inputs / outputs
    return np.diff((edges - np.arange(inputs)).clip(0, 1), axis=0) * outputs / inputs


def as_read(image):
    return image.astype(np.float32, copy=False).astype(np.float64)


def resized(image, shape, weights):
    image = as_read(image)
    if image.shape == shape:
        return image
    mixed = weights(image.shape[0], shape[0]) @ image @ weights(image.shape[1], shape[1]).T
    return as_read(mixed)


def white(image):
    return 255 if image.dtype == np.uint8 else 1


def min_max(image):
    return (image - image.min()) / (image.max() - image.min())


def kld(predicted, true, c):
    p, q = predicted / (predicted.sum() + c), true / (true.sum() + c)
    return np.sum(q * np.log(c + q / (p + c)))


def cc(predicted, true):
    return np.mean((predicted - predicted.mean()) * (true - true.mean())) / (predicted.std() * true.std())


def sim(predicted, true):
    return np.minimum(predicted / predicted.sum(), true / true.sum()).sum()


def area(hit_rates, alarm_rates):
    hits, alarms = np.r_[0, np.round(hit_rates, 4), 1], np.r_[0, alarm_rates, 1]
    order = np.argsort(hits, kind="stable")
    return np.trapezoid(hits[order], alarms[order])


def share_reaching(values, thresholds):
    return 1 - np.searchsorted(np.sort(values), thresholds) / values.size


def scout(prediction, truth, baseline):
    predicted, true = resized(prediction, truth.shape, blurred_linear) / white(prediction), truth / 255
    p, q = ((image + oracle.E) / (image + oracle.E).sum() for image in (predicted, true))
    return {
        "kld": np.sum(q * np.log(q / p)),
        "cc": cc(predicted, true),
        "sim": sim(predicted, true),
        "nss": (predicted[true > 0].mean() - predicted.mean()) / (predicted.std() + F),
    }


def scout_torch(prediction, truth, baseline):
    predicted, true = resized(prediction, truth.shape, linear) / white(prediction), truth / 255
    return {
        "kld": kld(predicted, true, F),
        "cc": cc(predicted, true),
        "sim": sim(min_max(predicted), true),
        "nss": np.sum(true * (predicted - predicted.mean())) / (predicted.std(ddof=1) + F) / true.sum(),
    }


def llada(prediction, truth, baseline, side=256):
    levels = oracle.resize(as_read(prediction), (side, side))
    predicted = levels / white(prediction)
    true = pillow(truth, (side, side)) / 255
    scaled = min_max(levels.astype(np.float32) / np.float32(white(prediction)))
    positive, bright = min_max(true) >= BRIGHT, true >= BRIGHT
    hits, distinct, tenths = scaled[positive], np.unique(scaled[positive]), np.float32(np.arange(1, 10) / 10)
    return {
        "kld": kld(predicted, true, 1e-7),
        "cc": cc(predicted, true),
        "sim": sim(min_max(predicted), true),
        "nss": (predicted[bright].mean() - predicted.mean()) / predicted.std() if bright.any() else None,
        "auc_judd": area(
            share_reaching(hits, distinct), share_reaching(scaled[~positive], distinct).round(4)
        ),
        "auc_borji": area(share_reaching(hits, tenths), [np.mean(scaled > tenth) for tenth in tenths]),
    }


def fsdam(prediction, truth, baseline):
    return llada(prediction, truth, baseline, side=64)


def dreyeve(prediction, truth, baseline):
    predicted, chance = (resized(image, truth.shape, linear) for image in (prediction, baseline))
    p, b = (scaled[truth > 0] / (scaled.sum() + F) for scaled in (min_max(predicted), min_max(chance)))
    true = truth.astype(np.float64)
    return {
        "kld": kld(predicted, true, F),
        "cc": cc(predicted, true),
        "ig": np.mean(np.log2((F + p) / (F + b))),
    }


def bdda(prediction, truth, baseline):
    """For maps whose axes both shrink or both grow."""
    p, q = (image / image.sum() for image in (resized(each, (36, 64), box) for each in (prediction, truth)))
    floored = np.maximum(q, 1e-12)
    return {"kld": np.sum(floored * np.log(floored) - q * np.log(np.maximum(p, 1e-12))), "cc": cc(p, q)}


PLAIN = {each.__name__: each for each in (scout, scout_torch, llada, fsdam, dreyeve, bdda)}
PREDICTIONS = {
    "8-bit": eight_bit,
    "float32": lambda image: image.astype(np.float32),
    "faint": lambda image: image * 1e-9,
    "few levels": lambda image: eight_bit(np.round(image * 5)),
    "hazy": lambda image: image + 0.3,
}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", PREDICTIONS)
@pytest.mark.parametrize("protocol", PLAIN)
def test_protocol_agrees_with_its_plain_restatement(protocol, kind, seed):
    random = np.random.default_rng(seed)
    shape = (256, 256) if seed < 2 else tuple(random.integers((36, 64), 330).tolist())
    size = [shape, shape, (17, 23), tuple(random.integers((36, 64), 400).tolist())][seed % 4]
    # Odd seeds have no zeros in the truth, and so many positives that rounded hit rates tie.
    truth = eight_bit(
        blobs(random, shape, 0.4 if seed % 2 else 0.04) + 0.05 * (seed % 2) * random.random(shape)
    )
    prediction = PREDICTIONS[kind](blobs(random, size, 0.08) * random.uniform(0.8, 1, size))
    baseline = blobs(random, (30, 40), 0.2).astype(np.float32)

    scores = score_map(prediction, truth, baseline=baseline, protocol=protocol)

    assert scores == pytest.approx(PLAIN[protocol](prediction, truth, baseline), abs=1e-5)
