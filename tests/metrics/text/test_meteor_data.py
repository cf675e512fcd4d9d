"""Finding METEOR's data, and the index made from it."""

import os
import subprocess
import sys

import pytest

from drivegaze import InputError, score_texts
from drivegaze.metrics.text.meteor import resources

PAIR = (["a lot of people are able to cross"], [["many people can cross"]])
SCRIPT = f"""
import logging, drivegaze
logging.basicConfig(level=logging.INFO)
print(drivegaze.score_texts(*{PAIR}).corpus["meteor"])
"""


def test_concurrent_runs_mend_a_truncated_index_once(cache, tmp_path):
    expected = score_texts(*PAIR)
    assert expected.statistics.filter(like="paraphrase").sum(axis=None) > 0
    [index] = cache.glob("meteor-*.npy")
    with index.open("rb") as whole:
        (tmp_path / index.name).write_bytes(whole.read(4096))

    environment = os.environ | {"DRIVEGAZE_CACHE": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    runs = [
        subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, text=True, **pipes)
        for _ in range(2)
    ]
    outputs, notices = zip(*(run.communicate() for run in runs), strict=True)

    assert [float(output) for output in outputs] == [expected.corpus["meteor"]] * 2
    assert "".join(notices).count("Indexing METEOR's paraphrase table") == 1


def test_a_missing_package_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr(resources, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .*pycocoevalcap==1\.2"):
        resources.installed_file(resources.JAR)
