import shutil

import numpy as np
import pytest
from pages.made import LONG, ODD, SHARP, publish, result
from playwright.sync_api import sync_playwright
from results.made_up import drives

import drivegaze
from drivegaze import curation


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    """A leaderboard whose leader has a regression in turns."""
    return publish(
        tmp_path_factory.mktemp("board") / "results",
        result("sharp", 1.5, **SHARP),
        result("sharp", 0.2, 2.0, cc=0.6, **SHARP),
        *(
            result("seeded", 1.5 + n / 10, cc=0.8, seed=n, regime="few-shot", inputs=["video"])
            for n in (1, 2)
        ),
        result("mean-map", 2, cc=0.3, regime="prior"),
        *(result(name, level, cc=1 / level) for level, name in enumerate(ODD, 4)),
        drives(name="second").result("elsewhere", kld=np.zeros(80)),
    )


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """A leaderboard of long names, with costs, a ceiling, an unranked row and texts."""
    made, ones = drives(name="crowded"), np.ones(80)
    costs = [{"parameters": 10**power, "seconds": 2 / 10**power, "device": "cpu"} for power in (3, 9, 6)]
    return publish(
        tmp_path_factory.mktemp("crowded") / "results",
        *(result(f"{LONG}{n}", 1 + n / 2, on=made, cost=(*costs, None)[min(n, 3)]) for n in range(20)),
        result(f"{LONG}0", 1.001, on=made, lateral=0.001, cost=costs[0], summary="Again"),
        result(f"{LONG}-twin", 1.002, on=made, seed=5),
        result("negative", -5, on=made).with_fields(negative_frames=3),
        made.result("human", card={"regime": "ceiling"}, cc=0.9 * ones),
        made.result("talker", cider_r=ones, rouge_l=ones / 2),
    )


@pytest.fixture(scope="session")
def diagnosis(tmp_path_factory):
    """A comparison of `uniform` with `center`, on every eighth frame of the demo."""
    demo = drivegaze.open_dataset("demo").subset(every=8)
    return drivegaze.diagnose("center", demo, against="uniform", output=tmp_path_factory.mktemp("diagnosis"))


@pytest.fixture(scope="session")
def sheet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheet") / "Ada's <b>shots"
    curation.mine(drivegaze.open_dataset("demo", split="train").subset(["train-01"]), folder, per_video=3)
    curation.select(folder, by="action", target=3)
    return curation.caption(folder, keep_texts=True).sheet


@pytest.fixture(scope="module")  # no wider, since playwright holds this thread's event loop meanwhile
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(has_touch=True, offline=True)


@pytest.fixture
def visit(tab):
    """Opens a page afresh. Any error, dialog or request but for the page itself fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message),
        "dialog": lambda dialog: (faults.append(dialog), dialog.dismiss()),
        "request": lambda each: (
            each.is_navigation_request() or each.url[:5] == "data:" or faults.append(each)
        ),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(page, state="", width=1280, scheme="light"):
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(page if isinstance(page, str) else f"{page.as_uri()}#{state}")
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
