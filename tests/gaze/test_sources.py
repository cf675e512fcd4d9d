import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from torch.testing import assert_close

from drivegaze.common.errors import InputError
from drivegaze_baselines.gaze.catalog import NETWORKS, build_network
from drivegaze_baselines.gaze.checkpoints import load_network, save_network
from drivegaze_baselines.gaze.models.opening import open_model
from drivegaze_baselines.gaze.pretrained import start_from
from drivegaze_baselines.gaze.sources import SOURCES, Source, fetch


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A source whose URL is `tmp_path / "release.pt"` on a local server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Source("cdnn.pt", f"http://127.0.0.1:{server.server_port}/release.pt", "nothing", direct=True)
        server.shutdown()


def test_every_network_says_where_its_weights_are():
    assert list(SOURCES) == list(NETWORKS)


def test_the_sources_can_be_read_without_torch():
    script = "import sys, drivegaze_baselines.gaze.sources; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_direct_link_is_downloaded_on_first_use_only(served, tmp_path, monkeypatch):
    monkeypatch.setitem(SOURCES, "cdnn", served)
    released = build_network("cdnn")
    save_network(released, tmp_path / "release.pt")
    load_network("cdnn")
    (tmp_path / "release.pt").unlink()
    assert load_network("cdnn").output.weight.equal(released.output.weight)


def test_a_failed_download_leaves_no_file(served):
    with pytest.raises(InputError, match=r"download failed .*404.* save it as"):
        fetch(served)
    assert not served.path.exists()


def test_without_a_direct_link_the_message_says_where_to_get_and_put_the_file():
    with pytest.raises(InputError) as caught:
        load_network("vinet")
    assert SOURCES["vinet"].url in str(caught.value)
    assert str(SOURCES["vinet"].path) in str(caught.value)


def test_of_several_releases_one_is_asked_for_under_its_own_name():
    with pytest.raises(InputError, match="Keep its name"):
        load_network("scout")


@pytest.mark.parametrize(("name", "frozen"), [("deepgaze1", "members.0.backbone"), ("bddanet", "encoder")])
def test_training_takes_only_the_frozen_backbone_from_the_release(name, frozen):
    released, model = build_network(name), open_model(name, None)
    save_network(released, SOURCES[name].path)
    expected = {key: tensor.clone() for key, tensor in model.network.state_dict().items()}
    expected |= released.get_submodule(frozen).state_dict(prefix=f"{frozen}.")
    start_from(model, [])
    assert_close(model.network.state_dict(), expected, atol=0, rtol=0)


def test_a_network_with_no_released_weights_asks_to_be_trained():
    with pytest.raises(InputError, match="Train it"):
        load_network("scout-notask")
