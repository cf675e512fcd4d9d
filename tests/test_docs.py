"""Every `sh` and `python` block of the manual runs, in order, from an empty folder, and the site builds."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import drivegaze
from drivegaze.digests import digest_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
INSTALLED = Path(sys.executable).parent
TUTORIAL = ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)

STILLS = 20  # five of them are test stills, which is the fewest that give a verdict
# The command itself, except that it knows the generated stills in place of the hundred real ones.
LAUNCHER = """#!{python}
from dataclasses import replace
from pathlib import Path

from drivegaze.cli import main
from drivegaze.datasets.readers import traffic_stills as stills

stills.STILLS = replace(stills.STILLS, checksum_file=Path({checksums!r}))
listed = stills.TrafficStills.listed
stills.TrafficStills.listed = lambda self: [video for video in listed(self) if int(video) <= {count}]
main()
"""


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Run a page's blocks with the `drivegaze` in `commands`. Returns what its commands printed."""

    def run(page, commands=INSTALLED):
        assert (commands / "drivegaze").is_file()  # or another on the PATH would pass in its place
        (tmp_path / "work").mkdir()
        monkeypatch.chdir(tmp_path / "work")
        monkeypatch.setenv("PATH", str(commands), prepend=os.pathsep)
        names, printed = {}, ""
        for language, code in BLOCK.findall(read(page)):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
            else:
                done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True, check=False)
                assert done.returncode == 0, f"{code}\n{done.stderr}"
                printed += done.stdout
        return printed

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and BLOCK.search(read(page))], ids=name_of
)
def test_the_examples_run(page, run_examples):
    run_examples(page)


def generate_stills(data):
    """Pictures of noise, at which drivers look near the middle."""
    random, shape = np.random.default_rng(0), (192, 256)
    pictures, gaze = data / "traffic_images", data / "eye_tracking_data/top-down attention"
    pictures.mkdir(parents=True)
    gaze.mkdir(parents=True)
    for number in range(1, STILLS + 1):
        Image.fromarray(random.integers(0, 256, (*shape, 3), np.uint8)).save(pictures / f"{number}.bmp")
        middle = np.array(shape) / 2 + random.normal(0, 4, 2)
        marked = np.zeros(shape, np.uint8)
        marked[tuple(random.normal(middle, 10, (60, 2)).astype(int).T)] = 1
        savemat(gaze / f"{number}.mat", {"fixationPts": marked})


def test_the_tutorial_runs_on_generated_stills(run_examples, serve, tmp_path):
    data, checksums, launcher = tmp_path / "data", tmp_path / "checksums.txt", tmp_path / "bin/drivegaze"
    generate_stills(data)
    checksums.write_text("".join(f"{digest_file(f)}  {f.relative_to(data)}\n" for f in data.rglob("*.*")))
    launcher.parent.mkdir()
    launcher.write_text(LAUNCHER.format(python=sys.executable, checksums=str(checksums), count=STILLS))
    launcher.chmod(0o755)
    serve(data)

    printed = run_examples(TUTORIAL, launcher.parent)
    assert "No regression from my_model@1 to my_model@2; it is better in KLD (overall" in printed
    assert Path("worst.png").is_file()
    assert "colourful-middle" in read(Path("results/index.html"))


def test_the_tutorial_shows_what_the_real_stills_give(run_examples, serve, monkeypatch):
    """DRIVEGAZE_TEST_BIN may name the `bin` of another environment, to try the drivegaze installed there."""
    if not (checkout := os.environ.get("DRIVEGAZE_TEST_STILLS")):
        pytest.skip("needs the traffic stills: set DRIVEGAZE_TEST_STILLS to a checkout of their repository")
    serve(Path(checkout).resolve() / "data")
    if other := os.environ.get("DRIVEGAZE_TEST_BIN"):
        monkeypatch.delenv("PYTHONPATH", raising=False)

    printed = run_examples(TUTORIAL, Path(other or INSTALLED).resolve())
    shown = "".join(re.findall(r"^```text\n(.*?)^```", read(TUTORIAL), re.DOTALL | re.MULTILINE))
    quoted = re.findall(r"KLD (?:is|of) (\d\.\d+)", read(TUTORIAL))
    flowing = " ".join(printed.split())
    wanted = [" ".join(line.split()) for line in [*shown.splitlines(), *quoted]]
    assert [line for line in wanted if line not in flowing] == [], printed


def test_the_python_reference_has_every_public_name():
    listed = re.findall(r"^::: drivegaze\.(\w+)$", read(ROOT / "docs/reference/python.md"), re.MULTILINE)
    assert sorted(listed) == sorted(drivegaze.__all__)


def test_the_site_builds_strictly(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "--min-relative" in read(tmp_path / "reference/commands.html")
    assert "Predict and score every frame" in read(tmp_path / "reference/python.html")
    assert 'id="drivegaze.plugins.FrameStore"' in read(tmp_path / "reference/plugin-api.html")
    assert 'href="repository/CONTRIBUTING.html#add-a-dataset"' in read(tmp_path / "plugins.html")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
