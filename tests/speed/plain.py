"""The plain NumPy and SciPy forms that drivegaze is timed against."""

import numpy as np

E = 2.2204e-16


def five_metrics(prediction, truth):
    predicted, true = prediction.astype(np.float64).ravel(), truth.astype(np.float64).ravel()
    p, q = predicted / predicted.sum(), true / true.sum()
    z = (predicted - predicted.mean()) / predicted.std()
    # 8-bit levels need no sorting, and a careful script would know that.
    levels = (
        prediction.ravel()
        if prediction.dtype == np.uint8
        else np.unique(prediction.ravel(), return_inverse=True)[1]
    )
    counts = np.bincount(levels)
    return {
        "kld": np.sum(q * np.log(E + q / (p + E))),
        "cc": np.mean(z * (true - true.mean())) / true.std(),
        "sim": np.minimum(p, q).sum(),
        "nss_density": np.sum(q * z),
        "auc_density": np.sum(np.bincount(levels, q) * (np.cumsum(counts) - counts / 2)) / q.size,
    }
