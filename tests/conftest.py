import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keep the tests out of the user's cache, unless DRIVEGAZE_CACHE names one to use."""
    with pytest.MonkeyPatch.context() as patch:
        folder = os.environ.get("DRIVEGAZE_CACHE") or str(tmp_path_factory.mktemp("cache"))
        patch.setenv("DRIVEGAZE_CACHE", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def shared():
    """The folder of golden values and of real data that may not be redistributed."""
    folder = os.environ.get("DRIVEGAZE_TEST_DATA")
    if not folder:
        pytest.skip("needs golden values and real data: set DRIVEGAZE_TEST_DATA to their folder")
    return Path(folder).resolve()
