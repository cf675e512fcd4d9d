"""From a track of speeds to each frame's longitudinal label (Kotseruba and Tsotsos, IV 2024)."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from drivegaze.strata.actions import longitudinal_labels
from drivegaze.strata.change_points import segment_ends
from drivegaze.strata.telemetry_files import LONGEST_STEP, SPEED_UNITS, Track

PENALTY = 100.0  # (km/h)² per change point; chosen on DR(eye)VE's training videos
# Every track is resampled to one rate, so that the labels do not depend on the video's.
_RATE = 25
_MEDIAN_SAMPLES, _SHORTEST_SEGMENT, _CUT_EVERY = 20, 10, 5
_LONGEST_SEGMENT = 5 * 60 * _RATE
_STOPPED = 1  # km/h
_REACH = 1.0  # seconds that a label carries beyond the first and last speed


def labelled_spans(track: Track) -> list[tuple[float, float]]:
    """The times that get a label, as the first and last of each stretch."""
    return [(known[0] - _REACH, known[-1] + _REACH) for known, _ in _unbroken(track)]


def longitudinal_at(times: np.ndarray, track: Track, penalty: float = PENALTY) -> pd.Categorical:
    """The label at each of some rising times; missing where the track has a gap."""
    acceleration, stopped = np.full(len(times), np.nan), np.zeros(len(times), bool)
    for known, speeds in _unbroken(track):
        grid = known[0] + np.arange(round((known[-1] - known[0]) * _RATE) + 1) / _RATE
        # Rounding undoes the conversion to m/s, which could lift 1 km/h over the limit for "stopped".
        resampled = np.interp(grid, known, speeds / SPEED_UNITS["km/h"]).round(6)
        smooth = median_filter(resampled, _MEDIAN_SAMPLES, mode="nearest")
        covered = slice(*times.searchsorted((known[0] - _REACH, known[-1] + _REACH)))
        nearest = np.rint((times[covered] - known[0]) * _RATE).astype(int).clip(0, len(grid) - 1)
        acceleration[covered] = _accelerations(smooth, penalty)[nearest]
        stopped[covered] = smooth[nearest] <= _STOPPED
    labels = longitudinal_labels(acceleration, stopped)
    labels[np.isnan(acceleration)] = np.nan
    return labels


def _unbroken(track: Track) -> list[tuple[np.ndarray, np.ndarray]]:
    """The times and speeds of each stretch without a gap that is long enough to have a slope."""
    breaks = np.flatnonzero(np.diff(track.times) > LONGEST_STEP) + 1
    stretches = zip(np.split(track.times, breaks), np.split(track.speeds, breaks), strict=True)
    return [
        (known, speeds) for known, speeds in stretches if len(known) > 1 and known[-1] - known[0] >= 1 / _RATE
    ]


def _accelerations(speeds: np.ndarray, penalty: float) -> np.ndarray:
    """For each sample of speeds in km/h, the mean acceleration of its segment in m/s²."""
    bounds = [0, *segment_ends(speeds, penalty, _SHORTEST_SEGMENT, _CUT_EVERY, _LONGEST_SEGMENT)]
    slopes = [(speeds[stop - 1] - speeds[start]) / (stop - 1 - start) for start, stop in pairwise(bounds)]
    return np.repeat(slopes, np.diff(bounds)) * _RATE * SPEED_UNITS["km/h"]
