"""Scores of a predicted attention map against the true one."""

from drivegaze.metrics.maps.scoring import score_map

__all__ = ["score_map"]
