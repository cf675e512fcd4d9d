import functools
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a family's tiny random model, made on first use."""
    from language.tiny import write_backbone

    root = tmp_path_factory.mktemp("backbones")

    @functools.cache
    def folder(family, seed=0):
        return write_backbone(family, root / f"tiny-{family}{'-other' * seed}", seed)

    return folder
