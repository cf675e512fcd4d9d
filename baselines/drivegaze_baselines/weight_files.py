"""Writes safetensors files, and reads those and the authors' formats without running any code in them."""

import io
import pickle
import pickletools
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from drivegaze import InputError
from drivegaze.digests import digest_file
from drivegaze.plugins import cached, counted, replacing

State = dict[str, Tensor]

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_KERAS_NUMBERED = re.compile(r"(convolution2d|eltwiseproduct)_\d+")
_LEGACY_PICKLES = 5  # before the tensors: a magic number, a version, the system, the content and its keys


def write_safetensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    """Write tensors from any device to `path`, atomically and with the mode that the umask gives."""
    with replacing(path) as scratch:
        # The library makes a file that only its owner can read. Asking for the umask would change it.
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            save_file(_apart(tensors), scratch, metadata)
        except SafetensorError as error:  # such as a full disk
            raise OSError(str(error)) from error
        if scratch.stat().st_mode != mode:  # a file system without modes may refuse to set one
            scratch.chmod(mode)


def _apart(tensors: Mapping[str, Tensor]) -> State:
    """The tensors on the CPU, with a copy of any that shares its memory, as tied weights do."""
    state = {key: tensor.cpu().contiguous() for key, tensor in tensors.items()}
    owners = Counter(tensor.untyped_storage().data_ptr() for tensor in state.values())
    return {
        key: tensor.clone() if owners[tensor.untyped_storage().data_ptr()] > 1 else tensor
        for key, tensor in state.items()
    }


def cached_tensors(name: str, compute: Callable[[], State], device: str = "cpu") -> State:
    """Read the tensors of the cache entry `name`, first computing them if it is absent or damaged."""

    def read(path: Path) -> State:
        try:
            return load_file(path, device)
        except SafetensorError as error:
            raise ValueError(error) from error  # which the cache takes as a reason to write it again

    return cached(f"{name}.safetensors", lambda path: write_safetensors(path, compute()), read)


def read_checkpoint(path: Path) -> tuple[State, dict[str, str]]:
    """Read the tensors in `path`, and its metadata if it is a safetensors file.

    The content decides the format, since the suffixes mislead: MLNet's `.pkl` is HDF5, CDNN's `.tar` no tar.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path to the weights.")
    try:
        if path.is_dir() or path.suffix == ".index":
            return _read_tensorflow(path), {}
        with path.open("rb") as file:
            start = file.read(9)
        if start.startswith(_HDF5_SIGNATURE):
            return _read_keras(path), {}
        if start[8:] == b"{":
            with safe_open(path, "pt") as tensors:
                return load_file(path), tensors.metadata() or {}
        return _read_torch(path), {}
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: permission denied. Make it readable.") from error
    except Exception as error:  # each reader has its own family of errors for damaged bytes
        raise InputError(
            f"{path}: cut short, damaged, or not a checkpoint ({type(error).__name__}). Download it again, "
            "unpack it if it came as an archive, and check that it is not a saved web page."
        ) from error


def _read_torch(path: Path) -> State:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            source = file if file.peek(2).startswith(b"PK") else _with_binary_integers(file)
            content = torch.load(source, map_location="cpu", weights_only=True, encoding="latin1")
    except Exception as error:
        if code := re.search(r"GLOBAL (\S+)", str(error)):
            raise InputError(
                f"{path}: holds pickled code ({code[1]}), which is never run. "
                "Ask its author for the tensors alone, as torch.save(model.state_dict(), ...) writes them."
            ) from error
        raise
    if isinstance(content, Mapping):
        content = content.get("state_dict", content)
    if not isinstance(content, Mapping) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in content.items()
    ):
        raise InputError(f"{path}: is not a dictionary of tensors. Save model.state_dict() instead.")
    return {key.removeprefix("module."): tensor for key, tensor in content.items()}  # from DataParallel


def _with_binary_integers(file: IO[bytes]) -> io.BytesIO:
    """Rewrite the large integers in a file of torch's older format, which Python 2 pickles as text.

    Torch's safe loader does not know that opcode. `genops` only parses, so nothing is run here either.
    """
    source, rewritten = io.BytesIO(data := file.read()), io.BytesIO()
    for _ in range(_LEGACY_PICKLES):
        for opcode, value, start in pickletools.genops(source):
            is_text = opcode.name == "INT"
            rewritten.write(pickle.dumps(value, 2)[2:-1] if is_text else data[start : source.tell()])
    rewritten.write(source.read())
    rewritten.seek(0)
    return rewritten


def _read_keras(path: Path) -> State:
    state = {}
    with h5py.File(path, "r") as file:
        layers = file.get("model_weights", file)
        for layer in _names(layers, "layer_names"):
            for weight in _names(layers[layer], "weight_names"):
                data = layers[layer][weight]
                if data.file != file or data.external or data.is_virtual:
                    raise InputError(
                        f"{path}: {weight} points into another file. Save the weights in one file."
                    )
                # Keras names a weight by its position if it has no name, as MLNet's prior has none.
                weight = f"{layer}_W" if weight == "param_0" else weight
                key = weight if weight.startswith(layer) else f"{layer}/{weight}"
                state[key] = torch.from_numpy(np.asarray(data, np.float32))
    return _renumbered(state)


def _names(group: Any, attribute: str) -> list[str]:
    return [name.decode() if isinstance(name, bytes) else name for name in group.attrs[attribute]]


def _renumbered(state: State) -> State:
    """Count unnamed layers from 1. Keras numbers them by how many the saving process had ever made."""
    numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def in_order(layer: re.Match[str]) -> str:
        seen = numbers[layer[1]]
        return f"{layer[1]}_{seen.setdefault(layer[0], len(seen) + 1)}"

    return {_KERAS_NUMBERED.sub(in_order, key): tensor for key, tensor in state.items()}


def _read_tensorflow(path: Path) -> State:
    """Convert a TensorFlow 1 checkpoint once, so that later runs need no TensorFlow."""
    # BDD-ANet's authors predict from the subfolder best_ckpt.
    indexes = [*path.glob("best_ckpt/*.index")] or [*path.glob("*.index")] if path.is_dir() else [path]
    if len(indexes) != 1:
        raise InputError(
            f"{path}: a folder with {counted(len(indexes), 'TensorFlow checkpoint')}. "
            "Name one weights file, or one checkpoint's .index file."
        )
    digest = digest_file(indexes[0])[:16]  # the index holds a checksum of every tensor
    return cached_tensors(f"weights/converted-{digest}", lambda: _convert_tensorflow(indexes[0]))


def _convert_tensorflow(index: Path) -> State:
    try:
        import tensorflow
    except ImportError as error:
        raise InputError(
            f"{index}: a TensorFlow checkpoint, which needs TensorFlow for a one-time conversion. "
            "Run `pip install tensorflow`; it can be removed after the first run."
        ) from error
    reader = tensorflow.train.load_checkpoint(str(index.with_suffix("")))
    return {
        key: torch.tensor(np.asarray(reader.get_tensor(key))) for key in reader.get_variable_to_shape_map()
    }
