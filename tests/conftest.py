import functools
import http.server
import json
import os
import shlex
import socket
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import pytest

from drivegaze.cli import main
from drivegaze.datasets.repositories import show_terms

MIRRORS = ("DRIVEGAZE_SCOUT_URL", "DRIVEGAZE_STILLS_URL", "DRIVEGAZE_CAPTIONS_URL")

if "PYTEST_XDIST_WORKER" in os.environ:
    # Each worker has a core. With more threads than cores, torch's spin while they wait and all but stall.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# Many tests start from an empty cache, and would each compile the kernels again.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parent.parent / ".pytest_cache" / "kernels"))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keep the tests out of the user's cache, unless DRIVEGAZE_CACHE names one to use."""
    with pytest.MonkeyPatch.context() as patch:
        base = tmp_path_factory.getbasetemp()
        shared_by_workers = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        folder = os.environ.get("DRIVEGAZE_CACHE") or str(shared_by_workers / "cache")
        patch.setenv("DRIVEGAZE_CACHE", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which may not be redistributed."""
    folder = os.environ.get("DRIVEGAZE_TEST_DATA")
    if not folder:
        pytest.skip("needs other people's data, which may not be redistributed: set DRIVEGAZE_TEST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def annotations(shared):
    return shared / "data" / "scout-annotations"


@pytest.fixture(scope="session", autouse=True)
def offline():
    """Point downloads at a loopback port that is ours and accepts nothing."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for variable in MIRRORS:
            patch.setenv(variable, f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("NO_PROXY", "127.0.0.1")
        yield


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
        for variable in MIRRORS:
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
        show_terms.cache_clear()
        return requested

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command in this process, from an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(command, *arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*shlex.split(command), *map(str, arguments)])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
