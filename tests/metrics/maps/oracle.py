"""The default map protocol in plain float64 NumPy, straight from its definition."""

import numpy as np

E = 2.2204e-16


def resize(image, shape):
    def weights(inputs, outputs):
        step = inputs / outputs
        distance = np.abs(np.arange(inputs) + 0.5 - (np.arange(outputs)[:, None] + 0.5) * step)
        triangle = np.maximum(0, 1 - distance / max(step, 1))
        return triangle / triangle.sum(axis=1, keepdims=True)

    if image.shape == shape:
        return image
    mixed = weights(image.shape[0], shape[0]) @ image @ weights(image.shape[1], shape[1]).T
    return mixed.astype(np.float32).astype(np.float64)


def outranks(positives, positive_weights, negatives, negative_weights):
    """The chance that a positive is higher than a negative, a tie counting one half."""
    order = np.argsort(negatives)
    running = np.concatenate([[0], np.cumsum(negative_weights[order])])
    below = running[np.searchsorted(negatives[order], positives, "left")]
    at_most = running[np.searchsorted(negatives[order], positives, "right")]
    return np.average((below + at_most) / 2, weights=positive_weights) / running[-1]


def flat_pixels(points, shape):
    x, y = np.floor(np.reshape(points, (-1, 2))).astype(int).T
    return (y * shape[1] + x)[(x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])]


def score(prediction, truth, fixations, baseline, pool, values="density"):
    shape = truth.shape
    predicted, true = prediction.astype(np.float64), truth.astype(np.float64).ravel()
    if values == "log":
        predicted = np.exp(predicted - predicted.max())
    predicted = resize(predicted, shape).ravel()
    if values == "scores":
        predicted = predicted - min(predicted.min(), 0)
    constant = predicted.min() == predicted.max()
    p = predicted / predicted.sum() if predicted.any() else predicted
    q = true / true.sum()
    b = resize(baseline.astype(np.float64), shape).ravel()
    b = b / b.sum()
    z = 0 * p if constant else (predicted - predicted.mean()) / predicted.std()
    gain = np.log2(E + p) - np.log2(E + b)
    ones = np.ones(q.size)

    fixated = flat_pixels(fixations, shape)
    pooled = flat_pixels(np.asarray(pool) * shape[::-1], shape)
    hit, never = predicted[fixated], np.delete(predicted, fixated)
    thresholds = np.unique(hit)[::-1]
    hit_rates = [0, *((hit >= t).mean() for t in thresholds), 1]
    alarm_rates = [0, *((never >= t).mean() for t in thresholds), 1]
    levels = 0 * p if constant else np.floor(10 * (predicted - predicted.min()) / np.ptp(predicted))
    return {
        "kld": np.sum(q * np.log(E + q / (p + E))),
        "cc": 0 if constant else np.corrcoef(predicted, true)[0, 1],
        "sim": np.minimum(p, q).sum(),
        "zero_mass": q[p == 0].sum(),
        "nss_density": q @ z,
        "auc_density": outranks(predicted, q, predicted, ones),
        "sauc_density": outranks(predicted, q, predicted, b),
        "ig_density": q @ gain,
        "nss": z[fixated].mean(),
        "auc": outranks(hit, None, predicted, ones),
        "auc_judd": np.trapezoid(hit_rates, alarm_rates),
        "auc_borji": outranks(levels[fixated], None, levels, ones),
        "sauc": outranks(hit, None, predicted[pooled], np.ones(pooled.size)),
        "ig": gain[fixated].mean(),
    }
