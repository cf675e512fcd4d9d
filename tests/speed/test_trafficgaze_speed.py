"""`mean-map` on TrafficGaze's real test split, beside plain SciPy on a sample of it."""

import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter

import drivegaze
from drivegaze.datasets.means import reference_of

SAMPLE = 100


@pytest.mark.targets
def test_mean_map_on_trafficgaze(benchmark, figures, shared, tmp_path):
    root = shared / "data/trafficgaze"
    dataset = drivegaze.open_dataset("trafficgaze", root=root)
    command = [sys.executable, "-m", "drivegaze", "run", "mean-map", "-d", "trafficgaze", "--root", root]
    benchmark.pedantic(subprocess.run, (command,), {"cwd": tmp_path, "check": True, "capture_output": True})
    scores = drivegaze.Result.load(next(tmp_path.rglob("*.json"))).scores.sample(SAMPLE, random_state=0)
    cells = {video: loadmat(root / f"fixdata/fixdata{int(video)}.mat")["fixdata"] for video in dataset.videos}
    p = reference_of(dataset.training).baseline
    z, start, plain = (p - p.mean()) / p.std(), time.perf_counter(), []
    for video, frame in zip(scores["video"], scores["frame"], strict=True):
        x, y = cells[video][frame - 1][0][:, -2:].T
        marked = np.zeros((720, 1280))
        marked[y, x] = 1
        q = gaussian_filter(marked, 40) / marked.sum()
        kld = (q * np.log(2.2204e-16 + q / (p + 2.2204e-16))).sum()
        plain.append([kld, np.corrcoef(p.ravel(), q.ravel())[0, 1], np.minimum(p, q).sum(), z[y, x].mean()])
    seconds = (time.perf_counter() - start) / SAMPLE * len(dataset.frames)
    error = np.abs(scores[["kld", "cc", "sim", "nss"]].to_numpy() - plain).max()
    benchmark.extra_info["largest_error"] = error
    assert error < 1e-4
    figures.speed_up(
        "`mean-map` on TrafficGaze", benchmark.stats["mean"], "plain SciPy, from a sample", seconds, 10
    )
