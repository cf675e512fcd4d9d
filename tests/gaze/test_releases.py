import subprocess
import sys
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from torch.testing import assert_close

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze.catalog import build_network, find_entry
from drivegaze_baselines.gaze.checkpoints import load_network, save_network
from drivegaze_baselines.gaze.entries import Release
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.networks import cdnn
from drivegaze_baselines.gaze.training import start_from


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A release whose URL is `tmp_path / "release.pt"` on a local server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Release("cdnn.pt", f"http://127.0.0.1:{server.server_port}/release.pt", "nothing", direct=True)
        server.shutdown()


def test_the_releases_can_be_read_without_torch():
    script = "import sys, drivegaze_baselines.gaze.networks.cdnn; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_direct_link_is_downloaded_on_first_use_only(served, tmp_path, monkeypatch):
    monkeypatch.setattr(cdnn, "CDNN", replace(cdnn.CDNN, release=served))
    released = build_network("cdnn")
    save_network(released, tmp_path / "release.pt")
    load_network("cdnn")
    (tmp_path / "release.pt").unlink()
    assert load_network("cdnn").output.weight.equal(released.output.weight)


def test_a_failed_download_leaves_no_file(served):
    with pytest.raises(InputError, match=r"download failed .*404.* save it as"):
        served.fetch("cdnn")
    assert not served.path.exists()


def test_without_a_direct_link_the_message_says_where_to_get_and_put_the_file():
    with pytest.raises(InputError) as caught:
        load_network("vinet")
    assert find_entry("vinet").release.url in str(caught.value)
    assert str(find_entry("vinet").release.path) in str(caught.value)


def test_of_several_releases_one_is_asked_for_under_its_own_name():
    with pytest.raises(InputError, match="Keep its name"):
        load_network("scout")


@pytest.mark.parametrize(("name", "frozen"), [("deepgaze1", "members.0.backbone"), ("bddanet", "encoder")])
def test_training_takes_only_the_frozen_backbone_from_the_release(name, frozen):
    released, model = build_network(name), open_model(name, None)
    save_network(released, find_entry(name).release.path)
    expected = {key: tensor.clone() for key, tensor in model.network.state_dict().items()}
    expected |= released.get_submodule(frozen).state_dict(prefix=f"{frozen}.")
    start_from(model, [])
    assert_close(model.network.state_dict(), expected, atol=0, rtol=0)


def test_a_network_with_no_released_weights_asks_to_be_trained():
    with pytest.raises(InputError, match="Train it"):
        load_network("scout-notask")
