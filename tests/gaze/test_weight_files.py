import os

import pytest
import torch
from safetensors import SafetensorError

from drivegaze_baselines import weight_files
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.weight_files import cached_tensors, read_checkpoint, write_safetensors


@pytest.fixture
def umask():
    usual = os.umask(0o022)
    yield os.umask
    os.umask(usual)


@pytest.mark.skipif(os.name != "posix", reason="modes are as on POSIX")
@pytest.mark.parametrize(("mask", "mode"), [(0o022, 0o644), (0o007, 0o660), (0o077, 0o600)])
def test_checkpoints_and_cached_tensors_get_the_mode_of_the_umask(mask, mode, umask, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path))
    umask(mask)
    open_model("cdnn", None).save(tmp_path / "cdnn.safetensors", {})
    cached_tensors("kept", lambda: {"ones": torch.ones(2)})
    modes = {path.stem: path.stat().st_mode & 0o777 for path in tmp_path.glob("*.safetensors")}
    assert modes == {"cdnn": mode, "kept": mode}


def test_a_failed_write_names_the_file_and_leaves_the_earlier_one(tmp_path, monkeypatch):
    path, transposed = tmp_path / "weights", torch.arange(6.0).view(2, 3).T
    write_safetensors(path, {"kernel": transposed}, {"epoch": "1"})

    def disk_full(tensors, scratch, metadata):
        scratch.write_bytes(b"half")
        raise SafetensorError("No space left on device")

    monkeypatch.setattr(weight_files, "save_file", disk_full)
    with pytest.raises(OSError, match=r"No space left.*weights"):
        write_safetensors(path, {"kernel": torch.zeros(1)})
    tensors, metadata = read_checkpoint(path)
    assert (tensors["kernel"].tolist(), metadata) == ([[0, 3], [1, 4], [2, 5]], {"epoch": "1"})
    assert list(tmp_path.iterdir()) == [path]


def test_damaged_cached_tensors_are_computed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path))
    (tmp_path / "kept.safetensors").write_bytes(b"damaged")
    assert cached_tensors("kept", lambda: {"ones": torch.ones(2)})["ones"].tolist() == [1, 1]
    assert cached_tensors("kept", dict)["ones"].tolist() == [1, 1]
