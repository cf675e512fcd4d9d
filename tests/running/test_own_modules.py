"""Each model of the user's has its own modules, compiled from the source as it is now."""

import os
import py_compile
import sys
from pathlib import Path

import numpy as np
import pytest

import drivegaze

HELPER = "import numpy as np\nblob = np.eye(4) * {} + 1\n"
FORMS = {
    "at the top": "from net import blob\ndef predict(clip):\n    return blob\n",
    "on first use": "def predict(clip):\n    import net\n    return net.blob\n",
    "from a package": "from parts.net import blob\ndef predict(clip):\n    return blob\n",
}


@pytest.fixture
def demo(cli):
    return drivegaze.open_dataset("demo").subset(every=64)


def write_model(folder, form, height):
    Path(folder, "parts").mkdir(parents=True, exist_ok=True)
    for name in ("net.py", "parts/net.py"):
        Path(folder, name).write_text(HELPER.format(height))
    Path(folder, f"{folder}_model.py").write_text(FORMS[form])
    return f"{folder}/{folder}_model.py:predict"


def kld_of(height, dataset):
    return drivegaze.evaluate(lambda clip: np.eye(4) * height + 1, dataset).overall["kld"]


@pytest.mark.parametrize("form", FORMS)
def test_two_models_with_helpers_of_one_name_each_get_their_own(demo, form):
    results = drivegaze.evaluate_all([write_model("old", form, 1), write_model("new", form, 9)], demo)
    assert [each.overall["kld"] for each in results] == [kld_of(1, demo), kld_of(9, demo)]
    assert "net" not in sys.modules


def test_an_edit_that_bytecode_would_miss_is_taken_up(demo):
    model, helper = write_model("own", "at the top", 1), Path("own/net.py")
    py_compile.compile(str(helper))
    before = helper.stat()
    drivegaze.evaluate(model, demo)
    helper.write_text(HELPER.format(9))
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert drivegaze.evaluate(model, demo).overall["kld"] == kld_of(9, demo)
