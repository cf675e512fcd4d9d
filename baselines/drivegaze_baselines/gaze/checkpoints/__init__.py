"""Weights in and out of the gaze networks."""

from drivegaze_baselines.gaze.checkpoints.loading import load_network, load_with_notes, save_network
from drivegaze_baselines.gaze.checkpoints.seeded import seeded_network

__all__ = ["load_network", "load_with_notes", "save_network", "seeded_network"]
