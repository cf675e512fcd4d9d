import lzma
import pickle
import sys
from pathlib import Path

import h5py
import pytest
import torch
from gaze.authors import seeded_state, write_checkpoint, write_keras, write_tensorflow
from gaze.footage import SMALL
from safetensors.torch import save_file
from torch.testing import assert_close

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze.acceleration import accelerated
from drivegaze_baselines.gaze.catalog import build_network
from drivegaze_baselines.gaze.checkpoints import load_network, load_with_notes, save_network
from drivegaze_baselines.gaze.seeded import seeded_network, seeded_ranges, uniform
from drivegaze_baselines.weight_files import read_checkpoint


@pytest.fixture
def cdnn():
    return seeded_state(build_network("cdnn"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights"


def refusal(name, path):
    with pytest.raises(InputError) as caught:
        load_network(name, path)
    assert all(fault.startswith(str(path)) for fault in caught.value.faults)
    return str(caught.value)


def test_seeded_numbers_depend_on_name_and_seed_alone():
    assert uniform("coarse", (3,)) == pytest.approx([0.14189081, 0.49710354, 0.55605256])
    first, again, other = (seeded_network("cdnn", seed).output.weight for seed in (1, 1, 2))
    assert first.equal(again)
    assert not first.equal(other)


def test_our_checkpoint_restores_the_architecture_weights_and_notes(path):
    saved = build_network("scout", width=12, depths=(1, 1, 1, 1), fused=(2,))
    save_network(saved, path, {"trained_on": "demo"})
    loaded, notes = load_with_notes("SCOUT", path)
    assert_close(loaded.state_dict(), saved.state_dict(), atol=0, rtol=0)
    assert not loaded.training
    assert notes == {"trained_on": "demo"}
    assert "holds weights for scout, not vinet" in refusal("vinet", path)


def test_our_checkpoints_of_deepgaze_i_may_hold_alexnets_dense_layers(path):
    state = build_network("deepgaze1").state_dict()
    header = '{"format": 1, "network": "deepgaze1", "options": {}, "notes": {}}'
    dense = {"members.0.backbone.layers.classifier.6.bias": torch.zeros(1000)}
    save_file(state | dense, path, {"drivegaze": header})
    assert_close(load_network("deepgaze1", path).state_dict(), state, atol=0, rtol=0)


def test_an_accelerated_network_is_not_saved(path):
    with pytest.raises(ValueError, match="accelerated"):
        save_network(accelerated(build_network("cdnn")), path)


def test_scouts_fused_levels_and_attributes_come_from_the_file(path):
    torch.save(seeded_state(build_network("scout", fused=[2], attributes=9)), path)
    assert load_network("scout", path).options == {"fused": [2], "attributes": 9}
    assert "holds weights for scout, not scout-notask" in refusal("scout-notask", path)


@pytest.mark.parametrize("name", SMALL)
def test_the_authors_keys_are_named_as_their_own_networks_and_no_others(name, path):
    network = build_network(name, **{key: value for key, value in SMALL[name].items() if key != "size"})
    torch.save(dict.fromkeys(seeded_ranges(network), torch.zeros(1)), path)
    for other in SMALL.keys() - {name}:
        assert f"holds weights for {name}, not {other}." in refusal(other, path)


def test_a_header_with_impossible_options_is_reported(path):
    header = '{"format": 1, "network": "mlnet", "options": {"width": -1}, "notes": {}}'
    save_file({}, path, {"drivegaze": header})
    assert "describes a network that cannot be built" in refusal("mlnet", path)


def test_a_data_parallel_prefix_is_dropped(cdnn, path):
    torch.save({f"module.{key}": tensor for key, tensor in cdnn.items()}, path)
    assert load_network("cdnn", path).output.weight.equal(cdnn["convu0.weight"])


def test_keras_layers_are_numbered_in_file_order(path):
    keys = ["convolution2d_99_W", "convolution2d_99_b", "convolution2d_100_W", "eltwiseproduct_4_W"]
    state, _ = read_checkpoint(write_keras({key: torch.zeros(1) for key in keys}, path))
    assert list(state) == [
        "convolution2d_1_W",
        "convolution2d_1_b",
        "convolution2d_2_W",
        "eltwiseproduct_1_W",
    ]


def test_every_misfit_is_named_at_once(cdnn, path):
    del cdnn["convd2.0.bias"]
    cdnn |= {
        "extra": torch.zeros(1),
        "convu0.bias": torch.zeros(2),
        "convd1.0.bias": torch.full([24], torch.nan),
    }
    torch.save(cdnn, path)
    missing, extra, misshapen, diverged = refusal("cdnn", path).splitlines()
    assert "lacks 1 tensor: convd2.0.bias" in missing
    assert "has 1 tensor too many: extra" in extra
    assert "convu0.bias is (2,), not (1,)" in misshapen
    assert "NaN or infinite values: convd1.0.bias" in diverged


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"fc.weight": torch.zeros(1)}, "any other gaze network; its keys are fc.weight"),
        ({"pre_final_conv.bias": torch.zeros(1)}, "holds weights for mlnet-port, not mlnet"),
        ([torch.zeros(1)], "not a dictionary of tensors"),
    ],
)
def test_other_torch_files_are_told_apart(content, message, path):
    torch.save(content, path)
    assert message in refusal("mlnet", path)


@pytest.mark.parametrize("kept", [0, 5, 100, -100])
@pytest.mark.parametrize(
    "write",
    [torch.save, save_file, write_keras, lambda state, path: write_checkpoint("cdnn", state, path.parent)],
)
def test_a_truncated_file_is_reported(write, kept, path):
    write({"conv_W": torch.ones(48, 24, 3, 3)}, path)
    path.write_bytes(path.read_bytes()[:kept])
    assert "cut short" in refusal("cdnn", path)


def test_paths_that_hold_no_checkpoint_are_reported(path):
    assert "no such file" in refusal("cdnn", path)
    assert "a folder with 0 TensorFlow checkpoints" in refusal("cdnn", path.parent)
    path.write_text("<!DOCTYPE html><title>Quota exceeded</title>")
    assert "web page" in refusal("cdnn", path)


def test_a_header_from_another_version_is_reported(cdnn, path):
    save_file(cdnn, path, {"drivegaze": '{"model": "cdnn"}'})
    assert "Upgrade drivegaze" in refusal("cdnn", path)


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_code_is_refused_and_not_run(zipped, path):
    witness = path.with_name("ran")

    class Toucher:
        def __reduce__(self):
            return Path.touch, (witness,)

    torch.save({"state_dict": Toucher()}, path, _use_new_zipfile_serialization=zipped)
    assert "pickled code" in refusal("cdnn", path)
    assert not witness.exists()


def test_hdf5_links_to_other_files_are_refused(path):
    other = write_keras({"conv_W": torch.zeros(1)}, path.with_name("other"))
    with h5py.File(write_keras({"conv_W": torch.zeros(1)}, path), "a") as file:
        del file["conv/conv_W"]
        file["conv/conv_W"] = h5py.ExternalLink(str(other), "conv/conv_W")
    assert "points into another file" in refusal("mlnet", path)


def test_without_tensorflow_the_message_says_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    (tmp_path / "model.ckpt.index").write_bytes(b"never converted")
    assert "pip install tensorflow" in refusal("bddanet", tmp_path)


def test_tensorflow_is_needed_only_once(path, monkeypatch):
    pytest.importorskip("tensorflow")
    expected = seeded_network("bddanet")
    write_tensorflow(seeded_state(expected), path)
    load_network("bddanet", path)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert_close(load_network("bddanet", path).state_dict(), expected.state_dict(), atol=0, rtol=0)


def test_mlnet_loads_the_file_that_keras_1_writes(shared, path):
    path.write_bytes(
        lzma.decompress((shared / "data/authors-formats/mlnet_salicon_weights.pkl.xz").read_bytes())
    )
    with h5py.File(path) as file:
        prior = file["eltwiseproduct_1/param_0"][()]
    assert load_network("mlnet", path).prior.detach().numpy() == pytest.approx(prior)


def test_cdnn_loads_the_file_that_python_2_writes(shared):
    path = shared / "data/authors-formats/model_best_traffic_net.tar"
    theirs = torch.load(path, weights_only=False, encoding="latin1")["state_dict"]
    network = load_network("cdnn", path)
    assert network.output.weight.equal(theirs["convu0.weight"])
    assert network.down[3][4].running_var.equal(theirs["convd4.4.running_var"])


def test_integers_that_are_pickled_as_text_are_read(cdnn, path):
    torch.save({"state_dict": cdnn, "optim_dict": {1 << 40: 0}}, path, _use_new_zipfile_serialization=False)
    binary = pickle.dumps(1 << 40, 2)[2:-1]
    assert path.read_bytes().count(binary) == 1
    path.write_bytes(path.read_bytes().replace(binary, b"I%d\n" % (1 << 40)))
    assert load_network("cdnn", path).output.weight.equal(cdnn["convu0.weight"])
