"""The plain NumPy and SciPy forms that drivegaze is timed against."""

from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
from imagecodecs import png_decode
from PIL import Image
from scipy.ndimage import gaussian_filter

from drivegaze.common.cores import usable_cores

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


def dreyeve_gaze(dataset):
    """The mean KLD, CC and SIM of the centre prior, a frame at a time."""
    rows, columns = np.mgrid[:108, :192]
    p = np.exp(-(((columns - 95.5) / 24) ** 2) / 2 - ((rows - 53.5) / 13.5) ** 2 / 2)
    p /= p.sum()
    scores = []
    for video in dataset.videos:
        source = dataset.truth(video)
        for start, stop in zip(*source.samples(dataset.numbers(video)), strict=True):
            counts = np.zeros((108, 192))
            np.add.at(counts, (source.cells[start:stop, 1], source.cells[start:stop, 0]), 1)
            g = gaussian_filter(counts, 6, mode="reflect", truncate=4)
            g /= g.sum()
            inside = g > 0
            kld = np.sum(g[inside] * np.log(g[inside] / p[inside]))
            scores.append((kld, np.corrcoef(g.ravel(), p.ravel())[0, 1], np.minimum(g, p).sum()))
    return dict(zip(("kld", "cc", "sim"), np.mean(scores, axis=0), strict=True))


def mean_scores(predictions, truths):
    """The five metrics over pairs of maps. A prediction of another size is resized."""
    scores = []
    for prediction, truth in zip(predictions, truths, strict=False):
        if prediction.shape != truth.shape:
            prediction = np.asarray(Image.fromarray(prediction).resize(truth.shape[::-1], Image.BILINEAR))
        scores.append(five_metrics(prediction, truth))
    return {key: np.mean([each[key] for each in scores]) for key in scores[0]}


def files(paths):
    return (np.load(path) if path.suffix == ".npy" else np.asarray(Image.open(path)) for path in paths)


def video(path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            luma = frame.to_ndarray()[: frame.height].astype(np.float32)
            yield np.round((luma.clip(16, 235) - 16) * (255 / 219)).astype(np.uint8)


def decode_only(paths):
    """Read and decode PNG files on every core, with the library that drivegaze uses."""
    cores = usable_cores()
    with ThreadPoolExecutor(cores) as threads:
        shares = (paths[core::cores] for core in range(cores))
        return sum(
            threads.map(lambda share: sum(png_decode(each.read_bytes()).size for each in share), shares)
        )


def decode_videos(paths, file_per_core):
    """Decode videos on every core, and do nothing with the frames."""

    def decode(path):
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "NONE" if file_per_core else "AUTO"
            return sum(1 for _ in container.decode(stream))

    with ThreadPoolExecutor(usable_cores() if file_per_core else 1) as threads:
        return sum(threads.map(decode, paths))
