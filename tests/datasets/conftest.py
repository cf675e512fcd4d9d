import pytest
from datasets.miniature import write_annotations


@pytest.fixture(scope="session")
def small_annotations(tmp_path_factory):
    return write_annotations(tmp_path_factory.mktemp("annotations"))
