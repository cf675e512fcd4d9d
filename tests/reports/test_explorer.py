"""index.html, in a real browser."""

import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from results.made_up import drives

import drivegaze
from drivegaze.reports import explorer
from drivegaze.results.store import Store

COMMITTED = Path(__file__).parents[2] / "results"
DRIVES = drives(name="bdda")
LATERAL = (DRIVES.frames["action"] == "lat").to_numpy()
ODD = ["<script>", "</script><img src=x onerror=alert(1)>", "\"q\" 'r' <!-- &amp; #a=b"]
RANKED = ["sharp@2 (vlm-256m)", "seeded (2 seeds)", "mean-map", *ODD]
# Each row's name, then the text of its other cells.
ROWS = """rows => rows.filter(row => row.cells.length > 1).map(row => [
    (row.querySelector('.name a') ?? row.cells[0]).textContent,
    ...[...row.querySelectorAll('td:not(.plot)')].map(cell => cell.innerText.trim())])"""
# Chooses each metric on each axis, but only the first axis for metrics other than KLD.
EVERY_VIEW = f"""() => {{
    const all = selector => [...document.querySelectorAll(selector)];
    const choose = (id, value) => Object.assign(all(id)[0], {{value}}).dispatchEvent(new Event('change'));
    return all('#metric option').flatMap(metric =>
        all('#axis option').slice(1, metric.text.startsWith('KLD') ? 9 : 2).map(axis => {{
            choose('#metric', metric.value);
            choose('#axis', axis.value);
            const strata = all('thead th').slice(1).map(cell => cell.textContent);
            return [metric.text, strata, ({ROWS})(all('tbody tr, tfoot tr'))];
        }}));
}}"""


def result(name, level, lateral=0.0, cc=0.5, seed=0, **card):
    noise = np.random.default_rng([len(name), seed]).normal(0, 0.02, (2, 80))
    return DRIVES.result(name, seed, card, kld=level + noise[0] + lateral * LATERAL, cc=cc + noise[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer") / "results"
    sharp = {"regime": "full", "inputs": ["video", "task"], "backbone": "lab/vlm-256m"}
    for each in (
        result("sharp", 1.5, **sharp),
        result("sharp", 0.2, 2.0, cc=0.6, **sharp),
        *(
            result("seeded", 1.5 + seed / 10, cc=0.8, seed=seed, regime="few-shot", inputs=["video"])
            for seed in (1, 2)
        ),
        result("mean-map", 2, cc=0.3, regime="prior"),
        *(result(name, level, cc=1 / level) for level, name in enumerate(ODD, 4)),
        drives(name="second").result("elsewhere", kld=np.zeros(80)),
    ):
        Store(folder).add([each], [None])
    drivegaze.write_leaderboard(folder)
    return folder


@pytest.fixture(scope="module")  # no wider, since playwright holds this thread's event loop meanwhile
def browser():
    if not (
        path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    ):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(has_touch=True, offline=True)


@pytest.fixture
def visit(tab, folder):
    """Opens a view afresh. Any error, dialog or request but for the page itself fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message),
        "dialog": lambda dialog: (faults.append(dialog), dialog.dismiss()),
        "request": lambda request: request.is_navigation_request() or faults.append(request),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(state="", results=folder, width=1200):
        tab.set_viewport_size({"width": width, "height": 800})
        address, was = (results / "index.html").as_uri(), tab.url
        tab.goto(f"{address}#{state}")
        if was.startswith(address):
            tab.reload()
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def rows(page):
    return page.locator("tbody tr").evaluate_all(ROWS)


def names(page):
    return [row[0] for row in rows(page)]


def markdown_numbers(page):
    """By (metric, stratum, model): the value and interval of each cell of a benchmark's page."""
    numbers = {}
    for table in re.findall(r"^\| Rank .*\n(?:\|.*\n)+", page, re.MULTILINE):
        text = html.unescape(re.sub(r"</?sub>|\*\*", "", table)).replace("\xa0", " ").replace("<br>", "\n")
        headings, _, *lines = (
            [cell.strip() for cell in line.split("|")[1:]] for line in text.split("|\n")[:-1]
        )
        metric = re.search(r"\((.*)\)", headings[1])
        for line in lines:
            for heading, cell in zip(headings[2:], line[2:], strict=True):
                if metric or heading.endswith(("↑", "↓")):
                    place = (metric[1], heading) if metric else (heading, "overall")
                    numbers[*place, line[1]] = cell
    return numbers


@pytest.mark.parametrize(
    "page_path", sorted(COMMITTED.glob("*-test-*/README.md")), ids=lambda path: path.parent.name
)
def test_every_number_of_the_markdown_is_on_the_page(visit, page_path):
    expected = markdown_numbers(page_path.read_text(encoding="utf-8"))
    page = visit(f"benchmark={page_path.parent.name[-8:]}&intervals=1", COMMITTED)
    shown = {
        (metric, stratum, name): cell
        for metric, strata, lines in page.evaluate(EVERY_VIEW)
        for name, *cells in lines
        for stratum, cell in zip(strata, cells, strict=True)
    }
    assert len(expected) > 150
    assert {key: shown[key] for key in expected} == expected


def test_a_row_says_what_it_is_and_unlike_benchmarks_stay_apart(visit, folder):
    page = visit("axis=context&intervals=1")
    assert names(page) == RANKED
    assert page.locator("tbody small").first.inner_text() == "full · video, task · measured"
    table = drivegaze.make_table(folder, datasets="bdda", metrics="kld", by="context")
    cells = [table.rows[1].cells[column] for column in table.columns]
    assert rows(page)[1][1:] == [f"{cell.text}{cell.suffix}\n{cell.interval_text}" for cell in cells]
    assert re.fullmatch(r"1\.6\d\d ± 0\.0\d\d†\n.*", rows(page)[1][2])
    page.select_option("#benchmark", label="second, test split")
    assert names(page) == ["elsewhere"]


def test_a_heading_sorts_best_first_then_reverses_then_lets_go(visit):
    page, by_cc = visit(), [RANKED[1], RANKED[0], *RANKED[2:]]
    for expected, order in ((by_cc, ["descending"]), (by_cc[::-1], ["ascending"]), (RANKED, [])):
        page.get_by_role("button", name="CC ↑").click()
        assert names(page) == expected
        assert [each.get_attribute("aria-sort") for each in page.locator("[aria-sort]").all()] == order
    page.select_option("#axis", "action")
    page.get_by_role("button", name="lat").click()
    assert names(page)[:3] == [RANKED[1], "mean-map", RANKED[0]]
    assert page.locator(".rank").all_inner_texts()[:3] == ["2", "3", "1"]


def test_filters_hide_rows_keep_ranks_and_survive_in_the_address(visit):
    page = visit()
    page.get_by_role("group", name="May use").get_by_label("task").uncheck()
    assert names(page) == RANKED[1:]
    page.get_by_role("group", name="Regime").get_by_label("undeclared").uncheck()
    page.reload()
    assert (names(page), page.locator(".rank").all_inner_texts()) == (RANKED[1:3], ["2", "3"])
    page.get_by_label("Find a model").press_sequentially("MEAN")
    assert names(page) == ["mean-map"]
    page.get_by_label("Find a model").fill("nothing")
    assert page.get_by_text("No model passes").is_visible()


@pytest.mark.parametrize("name", ["mean-map", ODD[2]])
def test_two_models_get_the_verdicts_of_the_command_that_is_shown(visit, cli, folder, name):
    page = visit()
    page.get_by_role("link", name=name, exact=True).click()
    command = shlex.split(page.locator("pre", has_text="drivegaze compare").inner_text())
    assert command[-2:] == [f"{name}@1", "sharp@2"]
    printed = cli(shlex.join(command[1:]), "--results", folder, "--format", "markdown").out
    expected = [line.split("|") for line in printed.splitlines() if line.startswith("| KLD")]
    assert [
        [old.strip("†"), new.strip("†"), verdict, change.split()[0]]
        for _, old, new, verdict, change, *_ in rows(page)
    ] == [
        [row[4].strip(), row[5].strip(), row[3].strip().partition(":")[0], row[6].strip().partition("<")[0]]
        for row in expected
    ]
    lateral = "worse" if name == "mean-map" else "better"
    assert [row[3] for row in rows(page)] == ["better", "better", lateral, "too few videos"]
    assert page.locator(".pair h2").all_inner_texts() == [name, RANKED[0]]
    assert "lab/vlm-256m" in page.locator(".pair").inner_text()


def test_a_pair_past_the_bound_gets_no_verdict_but_the_command(visit, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_PAIRED", 2)
    drivegaze.write_leaderboard(shutil.copytree(folder, tmp_path / "results"))
    page = visit("view=compare&a=<script>&b=seeded", tmp_path / "results")
    assert page.locator("td.verdict").count() == 0
    assert page.get_by_text("drivegaze compare").inner_text().endswith("'<script>@1' seeded@1")
    page.select_option("#b", "sharp")
    assert page.locator("td.verdict").first.inner_text() == "better"


def test_the_history_marks_a_regression_and_reported_rows_stand_apart(visit):
    page = visit("view=history")
    assert [(row[0], row[3]) for row in rows(page)] == [("1", ""), ("2", "REGRESSION in KLD (action lat)")]
    page.get_by_role("link", name="Reported").click()
    page.get_by_text("These BDD-A rows are copied").wait_for()
    assert ["CDNN", "reported", "1.84", "0.62"] in [row[:4] for row in rows(page)]
    assert page.locator(".rank, thead button, td[style]").count() == 0


def test_the_keyboard_alone_sorts_and_reads_a_cell(visit):
    page = visit("axis=action")
    page.focus("#intervals")
    for key in ("Tab", "Enter", *["Tab"] * 4, "ArrowDown", "End"):  # sort by name, and go into the table
        page.keyboard.press(key)
    assert names(page)[3:] == ["mean-map", RANKED[1], RANKED[0]]
    tip = page.get_by_role("tooltip")
    name, *_, value = rows(page)[1]
    assert re.fullmatch(
        rf"{re.escape(name)}: lat\nKLD ↓\n{value}\n95% interval\n\[.*\]\nFrames\n32\nVideos\n8",
        tip.inner_text(),
    )
    page.keyboard.press("Escape")
    assert tip.is_hidden()
    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    assert page.get_by_label("One model").input_value() == name


def test_on_a_phone_only_tables_scroll_sideways_and_a_tap_shows_the_counts(visit):
    for view in ("compare&a=" + ODD[1], "history", "reported", "&axis=context"):
        page = visit(f"view={view}", width=340)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.locator("tbody td").nth(1).tap()
    tip = page.get_by_role("tooltip")
    assert tip.inner_text().endswith("Frames\n20\nVideos\n2, too few for a verdict")
    assert 0 <= tip.bounding_box()["x"] <= 340 - tip.bounding_box()["width"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_better_a_cell_the_stronger_its_tint_and_all_stay_readable(visit, scheme):
    page = visit()
    page.emulate_media(color_scheme=scheme)

    def colours(selector, part):
        found = page.locator(selector).evaluate_all(f"all => all.map(each => getComputedStyle(each).{part})")
        return np.array([[*map(float, re.findall(r"[\d.]+", each)), 1][:4] for each in found])

    def luminance(colour):  # as WCAG 2 has it, plus its 0.05
        return ((colour[:, :3] / 255 + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    assert (np.diff(colours("tbody td:nth-of-type(1)", "backgroundColor")[:, 3]) < 0).all()
    tints, card = colours("td[style]", "backgroundColor"), colours(".scroll", "backgroundColor")
    ratios = luminance(tints * tints[:, 3:] + card * (1 - tints[:, 3:])) / luminance(
        colours("td[style]", "color")
    )
    assert np.maximum(ratios, 1 / ratios).min() >= 4.5
    page.locator("tbody td").first.hover()
    assert "95% interval" in page.get_by_role("tooltip").inner_text()


def test_a_nonsensical_address_shows_the_first_view(visit):
    assert names(visit("view=constructor&benchmark=%&metric=__proto__&axis=<b>&sort=x&reversed")) == RANKED


def test_the_pages_policy_refuses_what_it_does_not_hold(browser, folder):
    page = browser.new_page(offline=True)
    page.goto((folder / "index.html").as_uri())
    refused = page.evaluate("""() => new Promise(resolve => {
        addEventListener('securitypolicyviolation', event => resolve(event.effectiveDirective));
        fetch('data:,').then(() => resolve('nothing'), () => {});
    })""")
    assert refused == "connect-src"
    page.close()
