import shutil
from pathlib import Path

import numpy as np
from results.made_up import drives

import drivegaze
from drivegaze.results.store import Store

ROOT = Path(__file__).parents[2]


def pages():
    return {
        str(path): path.read_bytes() for kind in ("md", "html") for path in Path("results").rglob(f"*.{kind}")
    }


def store(dataset, name, level, **card):
    made = drives(name=dataset)
    noise = np.random.default_rng(0).normal(0, 0.01, 80)
    return Store("results").add(
        [made.result(name, card=card, kld=level + noise + (made.frames["action"] == "lat"))], [None]
    )[0]


def test_a_page_says_all_that_a_reader_needs(cli):
    store("bdda", "mean-map", 2, regime="prior")
    stored = store("bdda", "ours", 1, regime="few-shot", inputs=["video", "task"], training_data=["W3DA"])
    assert cli("leaderboard").status == 0
    page = stored.path.with_name("README.md").read_text()
    [row] = [line for line in page.splitlines() if "few-shot" in line and "ours" in line]
    for expected in (
        "| 1 ",
        "training overlap",
        "**+1.000**",
        "lat (2.00)",
        "video, task",
        "measured",
        "<sub>[",
    ):
        assert expected in row
    for expected in (
        "dataset: bdda",
        "drivegaze run",
        "†",
        "(maps.png)",
        "## Reported in papers",
        "arXiv:2404.08749",
        "FSDAM (seed 1)",
    ):
        assert expected in page
    assert stored.path.with_name("maps.png").exists()
    assert f"({stored.path.parent.name}/README.md)" in Path("results/LEADERBOARD.md").read_text()
    assert {path.name for path in Path("results/reported").iterdir()} >= {"dreyeve.md", "lbw.md", "w3da.md"}


def test_rebuilding_gives_the_same_text_and_clears_what_is_left_over(cli):
    store("bdda", "ours", 1)
    cli("leaderboard")
    before = pages()
    gone = store("lbw", "ours", 1).path
    cli("leaderboard")
    assert "results/reported/lbw.md" not in pages()
    gone.unlink()
    Path("results/LEADERBOARD.md").unlink()
    cli("leaderboard")
    assert pages() == before


def test_check_covers_the_html_page(cli):
    store("bdda", "ours", 1)
    cli("leaderboard")
    page = Path("results/index.html")
    page.write_text(page.read_text().replace('"1.40', '"0.40'))
    assert drivegaze.check() == [f"{page} is not current. Run: drivegaze leaderboard"]


def test_only_the_latest_version_stands_on_the_leaderboard(cli):
    store("bdda", "ours", 1)
    store("bdda", "ours", 3)
    cli("leaderboard")
    index = Path("results/LEADERBOARD.md").read_text()
    assert "ours@2" in index
    assert "1.40" not in index


def test_synthetic_and_untrained_results_stay_off_a_real_leaderboard(cli):
    shutil.copytree(ROOT / "results", "results", ignore=shutil.ignore_patterns("synthetic"))
    shutil.copytree(ROOT / "submissions", "submissions")
    before = pages()
    store("bdda", "random", 1, untrained=True)
    cli("run center --dataset demo --every 40")
    cli("leaderboard")
    assert {name: text for name, text in pages().items() if "synthetic" not in name} == before
    assert "random (untrained)" in Path("results/synthetic/LEADERBOARD.md").read_text()
    assert "Synthetic data or untrained weights" in Path("results/synthetic/index.html").read_text()


def test_the_committed_leaderboard_is_current():
    assert drivegaze.check(ROOT / "results") == []
