"""The compact form in which `golden/` keeps the output of the authors' networks.

Each case has its whole manifest and a fixed sample of each output. To write them from a folder that holds
<case>/manifest.json and <case>/output*.npy, run: python tests/gaze/parity_values.py FOLDER
"""

import json
import lzma
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("golden")
SAMPLE_SIZE = 2048


def sample(output):
    """The values at fixed, scattered positions. NumPy guarantees this generator's stream."""
    return output.ravel()[np.random.RandomState(0).permutation(output.size)[:SAMPLE_SIZE]]


def read_manifest(case):
    """The case's source, output shape and tolerance, and the key, shape and range of each tensor."""
    return json.loads(lzma.decompress((FOLDER / f"{case}.json.xz").read_bytes()))


def read_samples(case):
    with np.load(FOLDER / f"{case}.npz") as samples:
        return dict(samples)


def read_outputs(folder):
    return {path.stem: np.load(path).squeeze() for path in sorted(folder.glob("output*.npy"))}


def write_case(folder):
    (FOLDER / f"{folder.name}.json.xz").write_bytes(lzma.compress((folder / "manifest.json").read_bytes()))
    samples = {trial: sample(output) for trial, output in read_outputs(folder).items()}
    np.savez_compressed(FOLDER / f"{folder.name}.npz", **samples)


if __name__ == "__main__":
    for manifest in Path(sys.argv[1]).glob("*/manifest.json"):
        write_case(manifest.parent)
