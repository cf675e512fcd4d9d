"""The language models' losses, other than the cross-entropy of their words. Each is taken in float32."""

from collections.abc import Callable
from functools import wraps

import torch
from torch import Tensor
from torch.nn import functional

from drivegaze.plugins import kld
from drivegaze_baselines.gaze.losses import MAP_AXES, kl_divergence
from drivegaze_baselines.imaging import blur, gaussian_kernel

_FSDAM_FLOOR = 1e-6
_EPSILON = 1e-7


def _in_float32(loss: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    @wraps(loss)
    def exact(first: Tensor, second: Tensor) -> Tensor:
        with torch.autocast(first.device.type, enabled=False):
            return loss(first.float(), second.float())

    return exact


def _floored(maps: Tensor) -> Tensor:
    return (maps / maps.sum(MAP_AXES, keepdim=True)).clamp(min=_FSDAM_FLOOR)


def _divergences(predicted: Tensor, truth: Tensor) -> Tensor:
    return kld(_floored(predicted), _floored(truth), epsilon=0)


@_in_float32
def divergence(predicted: Tensor, truth: Tensor) -> Tensor:
    """KL(truth || predicted), with both summing to 1 and floored."""
    return _divergences(predicted, truth).mean()


@_in_float32
def blur_gap(predicted: Tensor, truth: Tensor) -> Tensor:
    """FSDAM's gaze loss: `divergence`, plus 0.3 of a hinge on how much worse a map gets when blurred."""
    blurred = blur(predicted, gaussian_kernel(predicted.new_tensor(1), radius=3), "constant")
    sharp = _divergences(predicted, truth)
    return (sharp + 0.3 * (_divergences(blurred, truth) - sharp + 0.05).relu()).mean()


@_in_float32
def info_nce(visual: Tensor, text: Tensor) -> Tensor:
    """FSDAM's alignment loss: each row of `visual` should pick its own row of `text`, by cosine."""
    logits = _cosines(visual, text) / 0.07
    return functional.cross_entropy(logits, torch.arange(len(logits), device=logits.device))


@_in_float32
def llada_map(predicted: Tensor, truth: Tensor) -> Tensor:
    """LLada's loss on maps in 0..1: 2 * (binary cross-entropy + 0.1 * KL divergence)."""
    if not predicted.isfinite().all():  # which the cross-entropy would abort on
        return predicted.sum()
    return 2 * (
        functional.binary_cross_entropy(predicted, truth) + 0.1 * kl_divergence(predicted, truth, _EPSILON)
    )


@_in_float32
def similarity_gap(visual: Tensor, text: Tensor) -> Tensor:
    """GazeXplain's alignment loss: rows that are alike in one should be as alike in the other."""
    return functional.mse_loss(_cosines(visual, visual), _cosines(text, text))


def _cosines(rows: Tensor, columns: Tensor) -> Tensor:
    return functional.normalize(rows, dim=1) @ functional.normalize(columns, dim=1).T
