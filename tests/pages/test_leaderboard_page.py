"""index.html, in a real browser."""

import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from own_files import save, save_maps
from pages.made import DRIVES, IN_SIGHT, LONG, ODD, RANKED, ROWS, SHARP, names, publish, result, rows
from playwright.sync_api import expect
from results.made_up import MadeUp, drives

import drivegaze
from drivegaze.reports import page_changes

CARD = """
name = "ours"
version = "1"
authors = ["A. Driver"]
paper = ""
code = ""
licence = "MIT"
regime = "prior"
training_data = []
inputs = []
parameters = 0
predictions = [{ dataset = "folder", address = "https://example.org/maps.zip" }]
"""
COMMITTED = Path(__file__).parents[2] / "results"
# Chooses each metric on each axis, but only overall for metrics other than KLD, and reads the first table.
EVERY_VIEW = f"""() => {{
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const choose = (id, value) => Object.assign(all(id)[0], {{value}}).dispatchEvent(new Event('change'));
    if (!all('#axis').length) return all('#metric option').map(metric => {{
        choose('#metric', metric.value);
        const [table] = all('table');
        const place = all('thead th', table).findIndex(cell => cell.textContent === metric.text);
        return [metric.text, ['overall'], ({ROWS})(all('tbody tr, tfoot tr', table))
            .map(row => [row[0], row[place]])];
    }});
    return all('#metric option').flatMap(metric =>
        all('#axis option').slice(1, metric.text.startsWith('KLD') ? 9 : 2).map(axis => {{
            choose('#metric', metric.value);
            choose('#axis', axis.value);
            const [table] = all('table');
            const strata = all('thead th', table).slice(1).map(cell => cell.textContent);
            return [metric.text, strata, ({ROWS})(all('tbody tr, tfoot tr', table))];
        }}));
}}"""


def follow(page, name, **options):
    """Click a link, and wait until its view is drawn."""
    page.evaluate("() => { drawn = new Promise(done => addEventListener('hashchange', () => done())); }")
    page.get_by_role("link", name=name, **options).first.click()
    page.evaluate("drawn")


def markdown_numbers(page):
    """By (metric, stratum, model): the value and interval of each cell of a benchmark's page."""
    numbers = {}
    for table in re.findall(r"^\| Rank .*\n(?:\|.*\n)+", page, re.MULTILINE):
        text = (
            html.unescape(re.sub(r"</?(sub|ins)>|\*\*", "", table)).replace("\xa0", " ").replace("<br>", "\n")
        )
        headings, _, *lines = (
            [cell.strip() for cell in line.split("|")[1:]] for line in text.split("|\n")[:-1]
        )
        metric = re.search(r"\((.*)\)", headings[1])
        for line in lines:
            for heading, cell in zip(headings[2:], line[2:], strict=True):
                if cell not in ("", "-") and (metric or heading.endswith(("↑", "↓"))):
                    place = (metric[1], heading) if metric else (heading, "overall")
                    numbers[*place, re.sub(r"^\[(.*)\]\(.*\)$", r"\1", line[1])] = cell
    return numbers


@pytest.mark.parametrize(
    "page_path", sorted(COMMITTED.glob("*-test-*/README.md")), ids=lambda path: path.parent.name
)
def test_every_number_of_the_markdown_is_on_the_page(visit, page_path):
    expected = markdown_numbers(page_path.read_text(encoding="utf-8"))
    page = visit(COMMITTED / "index.html", f"benchmark={page_path.parent.name[-8:]}&intervals=1")
    shown = {
        (metric, stratum, name): cell
        for metric, strata, lines in page.evaluate(EVERY_VIEW)
        for name, *cells in lines
        for stratum, cell in zip(strata, cells, strict=True)
    }
    assert len({(metric, stratum) for metric, stratum, _ in expected}) >= 9
    assert {key: shown[key] for key in expected} == expected


def test_a_row_says_what_it_is_and_unlike_benchmarks_stay_apart(visit, board):
    page = visit(board, "axis=context&intervals=1")
    assert names(page) == RANKED
    assert page.locator("tbody small").first.inner_text() == "full · video, task · measured"
    table = drivegaze.make_table(board.parent, datasets="bdda", metrics="kld", by="context")
    cells = [table.rows[1].cells[column] for column in table.columns]
    assert rows(page)[1][1:] == [f"{cell.text}{cell.suffix}\n{cell.interval_text}" for cell in cells]
    assert re.fullmatch(r"1\.6\d\d ± 0\.0\d\d†\n.*", rows(page)[1][2])
    page.select_option("#benchmark", label="second, test split")
    assert names(page) == ["elsewhere"]


def test_a_heading_sorts_best_first_then_reverses_then_lets_go(visit, board):
    page, by_cc = visit(board), [RANKED[1], RANKED[0], *RANKED[2:]]
    for expected, order in ((by_cc, ["descending"]), (by_cc[::-1], ["ascending"]), (RANKED, [])):
        page.get_by_role("button", name="CC ↑").click()
        assert names(page) == expected
        assert [each.get_attribute("aria-sort") for each in page.locator("[aria-sort]").all()] == order
    page.select_option("#axis", "action")
    page.get_by_role("button", name="lat").click()
    assert names(page)[:3] == [RANKED[1], "mean-map", RANKED[0]]
    assert page.locator(".rank").all_inner_texts()[:3] == ["2", "3", "1"]


def test_filters_hide_rows_keep_ranks_and_survive_in_the_address(visit, board):
    page = visit(board)
    page.get_by_role("group", name="May use").get_by_label("task").uncheck()
    assert names(page) == RANKED[1:]
    page.get_by_role("group", name="Regime").get_by_label("undeclared").uncheck()
    page.reload()
    assert (names(page), page.locator(".rank").all_inner_texts()) == (RANKED[1:3], ["2", "3"])
    page.get_by_label("Find a model").press_sequentially("MEAN")
    assert names(page) == ["mean-map"]
    page.get_by_label("Find a model").fill("nothing")
    assert page.get_by_text("No model of this benchmark passes").is_visible()


def test_a_copied_link_shows_the_same_view_after_a_rebuild_or_says_what_is_gone(visit, tmp_path):
    index = publish(tmp_path, result("good", 1), result("bad", 2))
    page = visit(index, "view=compare")
    link, before = page.url, (page.inner_text("h1"), page.inner_text("#conclusion"), rows(page))
    other = drives(name="a-larger-one")
    publish(tmp_path, result("best", 0.5), result("good", 0.7), *(result(n, 1, on=other) for n in "abcd"))
    assert visit(index).inner_text("h1") == "a-larger-one, test split"
    page = visit(link)
    assert (page.inner_text("h1"), page.inner_text("#conclusion"), rows(page)) == before
    assert page.get_by_role("alert").count() == 0

    next(tmp_path.glob("bdda-*/bad@1.json")).unlink()
    publish(tmp_path)
    assert "no longer has the result “bad@1”" in visit(link).get_by_role("alert").inner_text()
    shutil.rmtree(next(tmp_path.glob("bdda-*")))
    publish(tmp_path)
    page = visit(link)
    assert ("no longer has the benchmark" in page.get_by_role("alert").inner_text(), page.url) == (True, link)
    page.select_option("#a", "c@1")
    assert page.get_by_role("alert").count() == 0


def test_back_returns_through_every_view(visit, board):
    page, seen = visit(board), []
    for move in (
        lambda: page.select_option("#axis", "action"),
        lambda: page.get_by_role("button", name="lat").click(),
        lambda: follow(page, "History"),
        lambda: page.select_option("#benchmark", label="second, test split"),
    ):
        seen.append((page.url, page.inner_text("main")))
        move()
    assert len(set(seen)) == 4
    for address, text in reversed(seen):
        page.go_back()
        expect(page.locator("main")).to_have_text(text, use_inner_text=True)
        assert page.url == address


@pytest.mark.parametrize("name", ["mean-map", ODD[2]])
def test_each_order_of_two_models_gets_what_the_command_says(visit, cli, board, name):
    page, conclusions = visit(board), []
    follow(page, name, exact=True)
    for order in (["sharp@2", f"{name}@1"], [f"{name}@1", "sharp@2"]):
        command = shlex.split(page.inner_text(".command"))
        assert command[-2:] == order
        comparison = drivegaze.compare(*order, results=board.parent, metrics="kld")
        printed = cli(shlex.join(command[1:]), "--results", board.parent, "--format", "markdown").out
        cells = [line.split("|") for line in printed.splitlines() if line.startswith("| KLD")]
        assert [[cell.strip("†") for cell in row[1:5]] for row in rows(page)] == [
            [html.unescape(cell.strip()).replace("<br><sub>", "\n").replace("\xa0", " ")
             .removesuffix("</sub>")
             for cell in (row[3], row[6], row[4], row[5])]
            for row in cells
        ]  # fmt: skip
        conclusions.append(page.inner_text("#conclusion"))
        assert conclusions[-1].startswith("Regression") == bool(comparison.regressions)
        page.get_by_role("button", name="Swap").click()
    assert conclusions[0].startswith(
        f"Regression: {name}@1 is worse than sharp@2 in KLD (overall, action none"
    )
    assert conclusions[1].startswith(
        "Regression: sharp@2 is worse than mean-map@1 in KLD (action lat)"
        if name == "mean-map"
        else "No regression"
    )
    assert page.locator(".pair h2").all_inner_texts() == [RANKED[0], name]


def test_few_videos_and_unranked_rows_get_no_verdict(visit, tmp_path, crowded):
    few = drives(videos=4)
    index = publish(tmp_path, *(few.result(name, kld=np.arange(40.0) + n) for n, name in enumerate("ab")))
    assert visit(index, "view=compare").inner_text("#conclusion").startswith("No verdict on a@1 against b@1")
    page = visit(crowded, "view=compare&a=negative")
    assert page.locator(".verdict").count() == 0
    assert "negative is unranked: this protocol scored negative values" in page.inner_text("#content")


def test_results_are_compared_only_on_the_axes_that_they_share(visit, tmp_path):
    older = MadeUp("bdda", video=DRIVES.frames["video"], action=DRIVES.frames["action"])
    page = visit(publish(tmp_path, result("old", 2, on=older), result("new", 1)), "view=compare")
    assert [row[1] for row in rows(page)] == ["better", "better", "better", "not compared"]
    follow(page, "Scores")
    page.select_option("#axis", "context")
    assert [row[2] == "–" for row in rows(page)] == [False, True]  # noqa: RUF001


def test_a_pair_past_the_bound_gets_no_verdict_but_the_command(visit, board, tmp_path, monkeypatch):
    monkeypatch.setattr(page_changes, "MOST_PAIRED", 2)
    page = visit(
        publish(shutil.copytree(board.parent, tmp_path / "results")), "view=compare&a=<script>&b=seeded"
    )
    assert page.locator("td.verdict").count() == 0
    assert page.inner_text(".command").endswith("'<script>@1' seeded@1")
    page.select_option("#b", "sharp@2")
    assert page.locator("td.verdict").first.inner_text() == "better"


def test_the_history_gives_a_regressions_size_and_strata_and_leads_to_its_versions(visit, board):
    [loss] = drivegaze.compare("sharp@1", "sharp@2", results=board.parent).regressions
    page = visit(board, "view=history")
    assert [(row[0], row[3]) for row in rows(page)] == [("1", ""), ("2", "REGRESSION in KLD (action lat)")]
    [[stratum, _, old, new, change, *_]] = rows(page, 1)
    assert (stratum, old, new) == ("action lat", f"{loss.old:.3f}", f"{loss.new:.3f}")
    assert change.startswith("+0.700\n[")
    follow(page, "Compare these versions")
    assert page.inner_text("#conclusion") == "Regression: sharp@2 is worse than sharp@1 in KLD (action lat)."
    assert ["lat", "worse: REGRESSION", change, old, new] in [row[:5] for row in rows(page)]


@pytest.mark.parametrize("view", ["scores", "compare", "history"])
def test_on_a_phone_long_names_leave_room_for_the_scores(visit, crowded, view):
    page = visit(crowded, f"view={view}", width=340)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    row = page.locator("tbody tr:not(.ceiling)").first
    assert row.locator("th").bounding_box()["width"] < 340 * 0.45
    for cell in row.locator("td.number").all():
        cell.evaluate("cell => cell.scrollIntoView({block: 'center', inline: 'end'})")
        assert (cell.evaluate(IN_SIGHT), row.locator("th").evaluate(IN_SIGHT)) == (True, True)


@pytest.mark.parametrize("width", [1600, 340], ids=["it fits", "it scrolls sideways"])
def test_the_headings_stay_while_the_page_scrolls(visit, crowded, width):
    page = visit(crowded, width=width)
    page.locator("tbody tr").nth(12).evaluate("row => row.scrollIntoView()")
    assert page.locator("tbody tr").first.bounding_box()["y"] < -400
    page.wait_for_function(IN_SIGHT, arg=page.get_by_role("button", name="KLD").first.element_handle())


def test_the_page_that_the_command_names_shows_a_synthetic_run_beside_real_results(visit, cli, board):
    shutil.copytree(board.parent, "results")
    for command in ("run uniform --dataset demo --every 20", "run center --dataset demo --every 40"):
        assert cli(command).status == 0
    page = visit(re.search(r"open (\S+)", cli("leaderboard").err)[1])
    assert (names(page), "Synthetic data" in page.inner_text(".warning:visible")) == (["center"], True)
    assert page.inner_text("h1") == "demo, test split, partial (--every 40) (synthetic data)"
    page.set_viewport_size({"width": 340, "height": 800})
    assert page.locator("h1").evaluate(IN_SIGHT)
    assert page.locator("#benchmark option:checked").inner_text().startswith("Partial: demo")


def test_a_search_finds_a_text_model_and_a_model_of_another_benchmark(visit, crowded, board):
    page = visit(crowded)
    page.get_by_label("Find a model").press_sequentially("talk")
    assert (page.locator("table").count(), names(page)) == (1, ["talker"])
    page = visit(board, "find=elsewhere")
    follow(page, "second, test split")
    assert names(page) == ["elsewhere"]


def test_the_arrow_keys_keep_the_focus_in_sight(visit, crowded):
    page = visit(crowded, width=340)
    page.locator("tbody th").first.focus()
    for key in ("End", *["ArrowDown"] * 9, *["ArrowLeft"] * 9, *["ArrowUp"] * 9, "ArrowRight"):
        page.keyboard.press(key)
        assert page.evaluate(f"({IN_SIGHT})(document.activeElement)"), key
    assert page.evaluate(
        "[document.activeElement.cellIndex, document.activeElement.parentElement.rowIndex]"
    ) == [1, 1]


def test_reported_tables_fit_keep_their_row_labels_and_are_not_ranked(visit, board):
    page = visit(board, "view=reported")
    assert "These BDD-A rows are copied" in page.inner_text("#heading")
    assert ["CDNN", "1.84", "0.62"] in [row[:3] for row in rows(page)]
    assert page.locator(".rank, thead button, td[style]").count() == 0
    assert set(page.locator("tbody th small").all_inner_texts()) == {"reported"}
    for dataset in page.locator("#dataset option").all_inner_texts():
        page.select_option("#dataset", label=dataset)
        assert page.locator(".scroll").evaluate_all(
            "all => all.every(it => it.scrollWidth <= it.clientWidth)"
        )
    table = visit(board, "view=reported&dataset=dreyeve", width=340).locator("table").nth(2)
    table.locator("td").last.evaluate("cell => cell.scrollIntoView({block: 'center', inline: 'end'})")
    assert table.evaluate("table => table.parentElement.scrollLeft") > 100
    for label in (table.locator("tbody th").last, table.locator("th[colspan] span").last):
        assert label.evaluate(IN_SIGHT)


def test_it_opens_on_the_benchmark_with_pictures_and_then_the_most_models(visit, tmp_path):
    def first_with(dataset, count, **card):
        added = [result(f"model-{n}", n, on=drives(name=dataset), **card) for n in range(count)]
        return visit(publish(tmp_path, *added)).inner_text("h1").partition(",")[0]

    first_with("a-few", 1)
    assert first_with("more", 3) == "more"
    assert first_with("pictures", 1, **SHARP) == "pictures"


def test_the_ceiling_the_costs_close_ranks_and_unranked_rows_are_shown(visit, crowded):
    page = visit(crowded)
    headings = page.locator("thead").first.locator("th").all_inner_texts()
    table = {row[0]: dict(zip(headings, row, strict=True)) for row in rows(page)}
    assert (list(table)[0], table["human"]["CC ↑"], list(table)[-1]) == ("human", "0.900", "negative")  # noqa: RUF015
    ranks = page.locator("tbody").first.locator(".rank").all_inner_texts()
    assert ranks == ["", *map(str, range(1, 22)), ""]
    assert [row["Close to"] for row in table.values()][:4] == ["", "", "rank 1", ""]
    assert page.locator("mark").all_inner_texts() == ["human ceiling", "unranked"]
    assert page.locator("tr", has_text="negative").locator("td[style]").count() == 0
    assert "These are on cpu" in page.inner_text("#content")
    for heading, expected in (
        ("Parameters", ["1 k", "1 M", "1 G", ""]),
        ("Time", ["0.002 µs", "2 µs", "2 ms", ""]),
    ):
        page.get_by_role("button", name=heading).click()
        assert [row[headings.index(heading)] for row in rows(page)[1:5]] == expected
    page.get_by_role("button", name="KLD").first.click()
    assert (names(page)[1].startswith(LONG), names(page)[-1]) == (True, "negative")


def test_the_commands_for_submitting_put_a_model_on_the_page(visit, cli):
    save_maps("truth/{video}/{frame}.png")
    save("my.py", "def predict(clip):\n    return [[1, 2], [3, 4]]\n")
    cli("run center --truth truth")
    index = publish(Path("results").absolute())
    for command in "\n".join(visit(index, "view=submit").locator(".command").all_inner_texts()).splitlines():
        outcome = cli(command.removeprefix("drivegaze").replace("ROOT", "truth"))
        assert outcome.status == 0, outcome.err
        if "--template" in command:
            save("card.toml", CARD)
    assert "ours" in names(visit(index))


def test_the_keyboard_alone_sorts_and_reads_a_cell(visit, board):
    page = visit(board, "axis=action")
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
    expect(page.get_by_label("New", exact=True)).to_have_value(f"{name}@1")


def test_on_a_phone_only_tables_scroll_sideways_and_a_tap_shows_the_counts(visit, board):
    for view in ("compare&a=" + ODD[1], "history", "reported", "submit", "&axis=context"):
        page = visit(board, f"view={view}", width=340)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.locator("tbody td").nth(1).tap()
    tip = page.get_by_role("tooltip")
    assert tip.inner_text().endswith("Frames\n20\nVideos\n2, too few for a verdict")
    assert 0 <= tip.bounding_box()["x"] <= 340 - tip.bounding_box()["width"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_better_a_cell_the_stronger_its_tint_and_all_stay_readable(visit, board, scheme):
    page = visit(board, scheme=scheme)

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


def test_a_nonsensical_address_shows_the_first_view(visit, board):
    assert (
        names(visit(board, "view=constructor&benchmark=%&metric=__proto__&axis=<b>&sort=x&reversed"))
        == RANKED
    )


def test_the_pages_policy_refuses_what_it_does_not_hold(browser, board):
    page = browser.new_page(offline=True)
    page.goto(board.as_uri())
    refused = page.evaluate("""() => new Promise(resolve => {
        addEventListener('securitypolicyviolation', event => resolve(event.effectiveDirective));
        fetch('data:,').then(() => resolve('nothing'), () => {});
    })""")
    assert refused == "connect-src"
    page.close()
