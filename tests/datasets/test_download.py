import functools
import http.server
import threading

import pytest

from drivegaze.datasets.scout import files
from drivegaze.digests import digest_file


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Serve a folder on loopback as the repository, with an empty cache. Returns the paths requested."""
    requested, servers = [], []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            requested.append(self.path)

    def start(folder):
        server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers.append(server)
        monkeypatch.setenv("DRIVEGAZE_SCOUT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
        files._show_terms.cache_clear()
        return requested

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_listed_checksums_are_those_of_the_real_files(annotations):
    folder = annotations / "extra_annotations"
    assert {name: digest_file(folder / name) for name in files.checksums()} == files.checksums()


def test_only_the_needed_files_are_downloaded_and_only_once(cli, serve, annotations):
    requested = serve(annotations / "extra_annotations")
    first = cli("run center --dataset lbw-gaze --limit 50 --json")
    assert "Downloading annotations" in first.err
    assert "terms" in first.err
    assert all(path.startswith("/LBW/") and "Subject16" not in path for path in requested)
    count = len(requested)
    assert count == len(set(requested))

    local = cli("run center --dataset lbw-gaze --limit 50 --json --annotations", annotations)
    assert cli("run center --dataset lbw-gaze --limit 50 --json").json == first.json == local.json
    assert len(requested) == count


def test_a_file_with_the_wrong_checksum_is_refused_and_not_kept(cli, serve, tmp_path):
    (tmp_path / "served/LBW").mkdir(parents=True)
    (tmp_path / "served/LBW/train_test.json").write_text('{"test": []}')
    serve(tmp_path / "served")
    outcome = cli("run center --dataset lbw-gaze")
    assert outcome.status == 2
    assert "checksum is wrong" in outcome.err
    assert not list((tmp_path / "cache").rglob("*.json"))


def test_offline_the_message_says_how_to_supply_the_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    outcome = cli("run center --dataset dreyeve-gaze")
    assert outcome.status == 2
    assert "no connection" in outcome.err
    assert "--annotations" in outcome.err
