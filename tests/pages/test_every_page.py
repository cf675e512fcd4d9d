"""What the three pages share, and the curation sheet's commands, in a real browser."""

import shlex
from pathlib import Path

import pytest
from curation.drives import save_drives

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
COLOURS = "['backgroundColor', 'color'].map(part => getComputedStyle(document.body)[part])"
# Draws each view in turn, and lists the serious faults that axe finds in it.
FAULTS = """async states => {
    const faults = [];
    for (const state of states) {
        if (state) await new Promise(done => { onhashchange = done; location.hash = state; });
        for (const each of document.querySelectorAll('details')) each.open = true;
        const { violations } = await axe.run({ resultTypes: ['violations'], preload: false });
        for (const { id, impact, nodes } of violations) {
            if (['serious', 'critical'].includes(impact)) faults.push([state, id, nodes[0].html]);
        }
    }
    return faults;
}"""


def test_the_three_pages_have_one_style_sheet_and_one_dark_mode(visit, board, diagnosis, sheet):
    pages = [
        (visit(page, scheme="dark").evaluate(COLOURS), page.read_text())
        for page in (board, diagnosis.page, sheet)
    ]
    assert [colours for colours, _ in pages] == [["rgb(16, 21, 27)", "rgb(233, 238, 244)"]] * 3
    assert len({text.partition("<style>")[2].partition("</style>")[0] for _, text in pages}) == 1
    assert all("default-src &#39;none&#39;" in text for _, text in pages)


@pytest.mark.skipif(not AXE.exists(), reason="needs axe-core: run `npm install` in the repository")
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_no_view_has_a_serious_fault_of_accessibility(visit, board, crowded, diagnosis, sheet, width, scheme):
    spike = diagnosis.summary()["gallery"]["Largest losses"][0]
    views = {
        board: [
            "axis=context&intervals=1&sort=gone",
            "view=compare",
            "view=history",
            "view=submit",
            "view=reported&dataset=lbw",
        ],
        crowded: ["view=scores&sort=Time"],
        diagnosis.page: [
            "stratum=action:lat&class=missed cue",
            "view=strata",
            "view=time&frame={video}/{frame}".format(**spike),
        ],
        sheet: [""],
    }
    for path, states in views.items():
        page = visit(path, width=width, scheme=scheme)
        page.evaluate(AXE.read_text(encoding="utf-8") + "; null")
        assert page.evaluate(FAULTS, states) == [], path.name


def test_the_commands_that_the_sheet_prints_run_from_anywhere(visit, cli, sheet):
    page = visit(sheet, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    commands = [shlex.split(each) for each in page.locator(".command").all_inner_texts()]
    assert commands[0] == ["drivegaze", "curate", "export", str(sheet.parent)]
    outcomes = [cli(shlex.join(command[1:])) for command in commands]
    assert [each.status for each in outcomes] == [0, 0]
    assert outcomes[1].out.count("train-01") == 3


def test_the_commands_that_the_steps_print_lead_from_mining_to_a_dataset(cli):
    save_drives(Path("data"))
    Path("data/texts.csv").write_text(
        "video,frame,text\n" + "".join(f"0{video},{frame},A van.\n" for video in "123" for frame in range(20))
    )
    outcome, steps = cli("curate mine 'my shots' --truth data --rate 6"), []
    for _ in range(3):
        command = next(line for line in outcome.err.splitlines() if line.startswith("  drivegaze "))
        steps.append(command.split()[2])
        outcome = cli(command.removeprefix("  drivegaze"))
        assert outcome.status == 0, outcome.err
    assert steps == ["select", "caption", "export"]
    assert "A van." in Path("my shots/dataset/train/texts.json").read_text()
