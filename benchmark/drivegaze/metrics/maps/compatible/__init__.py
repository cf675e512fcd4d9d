"""The compatibility protocols: each paper's own arithmetic, as a recipe over shared primitives."""

from drivegaze.metrics.maps.compatible.arithmetic import CompatibleArithmetic
from drivegaze.metrics.maps.compatible.recipes import RECIPES

__all__ = ["RECIPES", "CompatibleArithmetic"]
