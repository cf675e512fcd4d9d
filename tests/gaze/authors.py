"""Writes checkpoints the way each model's authors do."""

from collections import defaultdict
from importlib.util import find_spec

import h5py
import numpy as np
import torch
from safetensors.torch import save_file

from drivegaze_baselines.gaze.seeded import seeded_ranges, seeded_tensor


def seeded_state(network):
    return {key: seeded_tensor(key, shape, *span) for key, (shape, span) in seeded_ranges(network).items()}


def write_keras(state, path):
    layers = defaultdict(dict)
    for key, tensor in state.items():
        layer, weight = key.split("/") if "/" in key else (key.rpartition("_")[0], key)
        layers[layer]["param_0" if layer.startswith("eltwiseproduct") else weight] = tensor.numpy()
    with h5py.File(path, "w") as file:
        file.attrs["layer_names"] = np.array(["input_1", *layers], "S")
        file.create_group("input_1").attrs["weight_names"] = []
        for layer, weights in layers.items():
            group = file.create_group(layer)
            group.attrs["weight_names"] = np.array(list(weights), "S")
            group.update(weights)
    return path


def write_tensorflow(state, folder):
    from tensorflow import raw_ops

    state = {**state, "global_step": torch.tensor(7), "readout_conv1/bias/Adam": torch.zeros(16)}
    raw_ops.SaveV2(
        prefix=str(folder / "model.ckpt-7"),
        tensor_names=list(state),
        shape_and_slices=[""] * len(state),
        tensors=[tensor.numpy() for tensor in state.values()],
    )
    return folder


def write_checkpoint(name, state, folder):
    path = folder / "weights"
    if name in ("mlnet", "dreyevenet"):
        write_keras(state, path)
    elif name == "bddanet" and find_spec("tensorflow"):
        write_tensorflow(state, path)
    elif name == "bddanet":  # what the one-time conversion leaves
        save_file(state, path)
    elif name == "cdnn":  # from a PyTorch that neither zipped its files nor counted batches
        state = {key: tensor for key, tensor in state.items() if "num_batches" not in key}
        torch.save({"epoch": 3, "state_dict": state}, path, _use_new_zipfile_serialization=False)
    else:
        torch.save(state, path)
    return path
