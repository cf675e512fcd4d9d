import shutil

import pytest
from curation.drives import save_drives

from drivegaze import curation, open_dataset


@pytest.fixture(scope="session")
def mined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mined")
    curation.mine(
        open_dataset("folder", root=save_drives(folder / "data"), split="train"), folder / "work", rate=6
    )
    return folder / "work"


@pytest.fixture
def work(mined, tmp_path):
    """Six pairs: frames 3 and 11 of the videos 01, 02 and 03."""
    return shutil.copytree(mined, tmp_path / "work")
