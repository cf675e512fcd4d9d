"""The main flows in Firefox. Playwright needs a build of its own, so Mozilla's driver is used."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from pages.made import IN_SIGHT, RANKED, ROWS


@pytest.fixture
def firefox(tmp_path):
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on the PATH")
    driver = Marionette(bin=path, headless=True, port=0, workspace=str(tmp_path), gecko_log=str(tmp_path))
    driver.start_session()
    yield driver
    driver.cleanup()
    driver.instance = None  # its profile cannot be removed once Python is shutting down


def test_the_main_flows(firefox, board, crowded, diagnosis, sheet):
    """One test, since starting Firefox takes longer than all the flows."""

    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def until(condition):
        Wait(firefox, timeout=30).until(lambda _: condition())

    def shows(words):
        until(lambda: words in find("main").text)

    def names():
        return [
            row[0]
            for row in firefox.execute_script(f"return ({ROWS})([...document.querySelectorAll('tbody tr')])")
        ]

    def is_in_sight(element):
        return firefox.execute_script(f"return ({IN_SIGHT})(arguments[0])", [element])

    firefox.set_window_rect(width=1280, height=800)
    firefox.navigate(board.as_uri())
    assert (names(), "benchmark=" in firefox.get_url()) == (RANKED, True)
    find("#axis [value=action]").click()
    find("#sort-Maps-lat").click()
    assert names()[:3] == [RANKED[1], "mean-map", RANKED[0]]
    find("#view-history").click()
    shows("Regression in sharp@2")
    firefox.find_element(By.LINK_TEXT, "Compare these versions").click()
    shows("Regression: sharp@2 is worse than sharp@1 in KLD (action lat).")
    find("#swap").click()
    shows("Regression: sharp@1 is worse than sharp@2 in KLD (overall, action none).")
    firefox.go_back()
    shows("Regression: sharp@2")

    firefox.navigate(diagnosis.page.as_uri())
    find("#stratum [value='action:lat']").click()
    pictures = [each.rect for each in find("article").find_elements(By.CSS_SELECTOR, ".picture")]
    assert ("action: lat" in find("article").text, len(pictures), len({each["y"] for each in pictures})) == (
        True,
        4,
        1,
    )
    find("#view-time").click()
    shows("Choose a dot")
    video, frame = find("[data-frame]").get_attribute("data-frame").split("/")
    find("[data-frame] circle").click()
    shows(f"Video {video}, frame {frame}")

    firefox.navigate(sheet.as_uri())
    assert (
        find(".command").text.startswith("drivegaze curate export"),
        find("img").get_property("naturalWidth") > 0,
    ) == (True, True)

    firefox.set_window_rect(width=500, height=700)  # as narrow as its window goes
    firefox.navigate(crowded.as_uri())
    find("tbody th").send_keys(Keys.END, *[Keys.DOWN] * 12, *[Keys.LEFT] * 5)
    assert is_in_sight(firefox.get_active_element())
    until(lambda: is_in_sight(find("#sort-Maps-model")))
    find("#find").send_keys("talk")
    assert names() == ["talker"]
