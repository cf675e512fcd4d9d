"""Time pysaliency in its own environment: pysaliency_process.py (arrays | loop | models) CASE.npz

Prints the seconds per frame and the mean scores. Importing and compiling are not counted.
"""

import json
import sys
import time
import timeit
import types
import warnings

import numpy as np

sys.modules["torch"] = types.ModuleType("torch")  # pysaliency imports it, for models that are not used here
warnings.simplefilter("ignore")

import pysaliency  # noqa: E402
from imageio import imread  # noqa: E402
from pysaliency import metrics, precomputed_models, roc  # noqa: E402

EPSILON = 2.2204e-16


def five_metrics(prediction, truth, fixations):
    """What the methods of its models call for each frame, in the float64 that they load maps as."""
    prediction, truth, (x, y) = prediction.astype(float), truth.astype(float), fixations.T
    return {
        "kld": metrics.MIT_KLDiv(prediction, truth),
        "cc": metrics.CC(prediction, truth),
        "sim": metrics.SIM(prediction, truth),
        "nss": metrics.NSS(prediction, x, y).mean(),
        "auc": roc.general_rocs_per_positive(prediction[y, x], prediction.flatten()).mean(),
    }


def loop(predictions, truths, fixations):
    frames = zip(map(imread, predictions), map(imread, truths), fixations, strict=True)
    scores = [five_metrics(*frame) for frame in frames]
    return {key: np.mean([each[key] for each in scores]) for key in scores[0]}


def models(predictions, truths, fixations):
    """The way of its manual. The true maps stand in for the scenes, which it knows by their hashes."""
    stimuli = pysaliency.FileStimuli(truths.tolist())
    model, gold = (
        precomputed_models.SaliencyMapModelFromFiles(stimuli, files.tolist())
        for files in (predictions, truths)
    )
    x, y = fixations.reshape(-1, 2).T
    frame = np.repeat(range(len(fixations)), fixations.shape[1])
    points = pysaliency.Fixations.create_without_history(x, y, frame)
    return {
        "kld": model.image_based_kl_divergence(
            stimuli, gold, minimum_value=0, log_regularization=EPSILON, quotient_regularization=EPSILON
        ),
        "cc": model.CC(stimuli, gold),
        "sim": model.SIM(stimuli, gold),
        "nss": model.NSS(stimuli, points),
        "auc": model.AUCs(stimuli, points).mean(),
    }


def measure(way, path):
    case = dict(np.load(path))
    five_metrics(np.eye(2), np.eye(2), np.zeros((1, 2), int))  # its AUC is compiled on first use
    if way == "arrays":
        seconds = min(timeit.repeat(lambda: five_metrics(**case), number=1, repeat=7))
        return {"seconds": seconds, "scores": five_metrics(**case)}
    start = time.perf_counter()
    scores = {"loop": loop, "models": models}[way](**case)
    return {"seconds": (time.perf_counter() - start) / len(case["truths"]), "scores": scores}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
