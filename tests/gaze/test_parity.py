"""Our networks against their authors' code, given the same seeded weights and inputs.

A sample of each output is in `golden/`. With DRIVEGAZE_TEST_DATA, the whole output is compared too.
DRIVEGAZE_PARITY_SEED and DRIVEGAZE_PARITY_DIR (holding <case>/output.npy) select outputs for another seed.
"""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from gaze.authors import write_checkpoint
from gaze.parity_values import read_manifest, read_outputs, read_samples, sample

from drivegaze_baselines.gaze.acceleration import accelerated
from drivegaze_baselines.gaze.checkpoints import load_network
from drivegaze_baselines.gaze.seeded import seeded_ranges, seeded_tensor, uniform

SEED = int(os.environ.get("DRIVEGAZE_PARITY_SEED") or 0)


def draw(name, *shape):
    return uniform(name, shape, SEED)


def batch(array):
    return torch.tensor(np.array(array), dtype=torch.float32)[None]


def pixels(frames, height, width):
    coarse = draw("coarse", 3, frames, -(-height // 32), -(-width // 32)).repeat(32, 2).repeat(32, 3)
    return np.floor(192 * coarse[..., :height, :width] + 64 * draw("fine", 3, frames, height, width))


def scaled(*shape):
    return batch(((pixels(*shape).T / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).T)


def deepgaze_inputs():
    y, x = np.ogrid[:277, :483]
    bias = -4 * (y / 277 - 0.45) ** 2 - 3 * (x / 483 - 0.55) ** 2
    return batch(pixels(1, 277, 483)[:, 0]), batch(bias - np.log(np.exp(bias).sum()))


def scout_inputs(far=False):
    distance = 10000 if far else 100 * draw("dist_to_inters", 1)[0]
    measures = [4 * draw("cur_acc", 16) - 2, 60 * draw("cur_speed", 16), np.full(16, distance)]
    labels = np.floor(draw("labels", 3) * [5, 5, 2]) + np.array([5, 5, 15])
    if far:
        labels[2] = 0
    return scaled(16, 224, 224), batch(measures), batch(labels).long()


def dreyevenet_inputs():
    branches = {"image": 3, "flow": 3, "semseg": 19}.items()
    clips = [batch(2 * draw(f"{name}_small", channels, 16, 32, 48) - 1) for name, channels in branches]
    return clips, [batch(2 * draw(f"{name}_full", channels, 128, 192) - 1) for name, channels in branches]


CASES = {
    "deepgaze1": ("deepgaze1", deepgaze_inputs),
    "deepgaze2e": ("deepgaze2e", deepgaze_inputs),
    "mlnet": ("mlnet", lambda: [batch((pixels(1, 480, 640)[::-1, 0].T - [103.939, 116.779, 123.68]).T)]),
    "mlnet_port": ("mlnet-port", lambda: [scaled(1, 240, 320)[:, :, 0]]),
    "cdnn": ("cdnn", lambda: [batch(pixels(1, 192, 320)[:, 0] / 255)]),
    "vinet16": ("vinet", lambda: [scaled(16, 224, 384)]),
    "vinet32": ("vinet", lambda: [scaled(32, 224, 384)]),
    "scout_notask": ("scout-notask", lambda: [scaled(16, 224, 224)]),
    "scout_task": ("scout", scout_inputs),
    "scout_plus": ("scout-plus", lambda: [scaled(16, 224, 224), batch(pixels(1, 128, 128)[0] / 255)]),
    "bddanet": ("bddanet", lambda: [batch(pixels(4, 576, 1024))]),
    "dreyevenet": ("dreyevenet", dreyevenet_inputs),
}


def authors_state(manifest):
    return {
        entry["key"]: torch.zeros(entry["shape"], dtype=torch.int64)
        if entry["lo"] is None
        else seeded_tensor(entry["key"], entry["shape"], entry["lo"], entry["hi"], SEED)
        for entry in manifest["tensors"]
    }


def assert_product_draws_from_the_same_ranges(network, manifest):
    ranges = seeded_ranges(network)
    for entry in manifest["tensors"]:
        # The manifest tunes EfficientNet's batch norms one by one.
        if entry["key"] in ranges and not ("._bn" in entry["key"] and entry["key"].endswith("weight")):
            assert ranges[entry["key"]][1] == (entry["lo"], entry["hi"]), entry["key"]


def references(case):
    """The authors' outputs by trial, each with the function that picks the same values from ours."""
    if folder := os.environ.get("DRIVEGAZE_PARITY_DIR"):
        return [(read_outputs(Path(folder, case)), np.asarray)]
    found = [(read_samples(case), sample)]
    if folder := os.environ.get("DRIVEGAZE_TEST_DATA"):
        found.append((read_outputs(Path(folder, "golden/models", case)), np.asarray))
    return found


@pytest.mark.parity
@pytest.mark.parametrize("case", CASES)
def test_plain_and_accelerated_networks_give_the_authors_output(case, tmp_path, record_property):
    manifest, recorded = read_manifest(case), references(case)
    name, make_inputs = CASES[case]
    path = write_checkpoint(name, authors_state(manifest), tmp_path)
    plain = load_network(name, path)
    if path.is_file():
        path.unlink()  # over a gigabyte in all

    trials = {"output": make_inputs()}
    if any("output_far" in outputs for outputs, _ in recorded):
        trials["output_far"] = scout_inputs(far=True)
    for form, network in {"plain": plain, "accelerated": accelerated(plain)}.items():
        for trial, inputs in trials.items():
            with torch.inference_mode():
                output = network(*inputs)[0].numpy()
            assert output.shape == tuple(size for size in manifest["output_shape"] if size > 1)
            errors = [
                pick(output) - (np.log(outputs[trial]) if manifest["compare"] == "log" else outputs[trial])
                for outputs, pick in recorded
            ]
            error = float(np.abs(np.concatenate(errors, axis=None)).max())
            record_property(f"{form} {trial}", error)
            assert error <= manifest["atol"], f"{form} {trial}"
    assert_product_draws_from_the_same_ranges(plain, manifest)
