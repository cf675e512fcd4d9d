import csv
import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from results.made_up import drives

import drivegaze
from drivegaze.results.store import Store

DRIVES = drives()
RAMP = np.repeat(np.arange(8) / 100, 10)
NAMES = [
    "../x",
    "a|b",
    "<script>alert(1)</script>",
    "=1+1",
    "50%_x",
    r"\input{x} $y$ #1 &~^",
    "[red]*b*_i_`c`",
    "[a](http://b.c)",
    "Żółć 模型",
]


def result(name, level, dataset=DRIVES, **identity):
    return dataset.result(
        name,
        kld=level + RAMP + 0.5 * (DRIVES.frames["action"] == "lat"),
        cc=np.full(80, 1 / level),
        **identity,
    )


def test_the_markdown_has_the_shape_of_the_papers_table():
    table = drivegaze.make_table([result("mean-map", 2), result("ours", 1)], intervals=False)
    cells = [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in table.to_markdown().splitlines()
        if line.startswith("| ")
    ]
    assert [heading.replace("&nbsp;", " ") for heading in cells[0]] == [
        "Rank",
        "Model",
        "KLD ↓",
        "CC ↑",
        "KLD gain ↑",
        "<sub>action (KLD ↓)</sub><br>none",
        "<sub>action (KLD ↓)</sub><br>lat",
        "<sub>context (KLD ↓)</sub><br>signalized/yield",
    ]
    assert cells[1] == [
        "1",
        "ours",
        "**1.235**",
        "**1.000**",
        "**+1.000**",
        "**1.035**",
        "**1.535**",
        "**1.205**†",
    ]
    assert cells[2] == ["2", "mean-map", "2.235", "0.500", "+0.000", "2.035", "2.535", "2.205†"]
    counts = [" ".join(cell[5:-6] for cell in row[1:]) for row in cells[3:]]
    assert counts == ["frames 80 80 80 48 32 20", "videos 8 8 8 8 8 2"]


def test_ranks_go_by_value_and_neighbours_that_cannot_be_told_apart_are_marked():
    noise = np.random.default_rng(0).normal(0, 0.1, (3, 80))
    results = [
        DRIVES.result(name, kld=level + own) for name, level, own in zip("abc", (1, 1, 2), noise, strict=True)
    ]
    assert drivegaze.make_table(results).to_frame()["Rank"].tolist() == ["1", "2", "3"]


def test_gains_are_positive_when_better_whatever_the_direction():
    frame = drivegaze.make_table([result("mean-map", 2), result("ours", 1)], gain_over="mean-map").to_frame()
    assert frame.loc[0, ["KLD gain", "CC gain", "action (KLD gain): lat"]].tolist() == pytest.approx(
        [1, 0.5, 1]
    )


def test_seeds_show_as_mean_and_deviation():
    table = drivegaze.make_table(
        [result("ours", level, seed=seed) for seed, level in enumerate((1, 2, 3))], metrics="kld", by=[]
    )
    assert "ours (3 seeds)" in str(table)
    assert "2.235&nbsp;±&nbsp;1.000" in str(table)
    assert "2.235 $\\pm$ 1.000" in table.to_latex()


def test_datasets_stack_but_are_never_ranked_together(cli):
    Store("results").add([result("a", 1), result("b", 2), result("b", 9, drives(name="second"))], [None] * 3)
    rows = list(
        csv.DictReader(
            io.StringIO(
                cli("table --dataset second,made-up --metric KLD --by action --strata lat -f csv").out
            )
        )
    )
    assert [(row["Benchmark"].split(",")[0], row["Model"], row["Rank"]) for row in rows] == [
        ("second", "b", "1"),
        ("made-up", "a", "1"),
        ("made-up", "b", "2"),
    ]
    assert float(rows[0]["action (KLD): lat"]) == pytest.approx(9.535)
    assert (rows[0]["action (KLD): lat frames"], "action (KLD): none" in rows[0]) == ("32", False)
    assert "videos, each counting alike" in cli("table --average videos --model b@1").out


@pytest.mark.parametrize(
    "flags",
    [
        "--model c",
        "--metric kl",
        "--by acton",
        "--strata lats",
        "--format html",
        "--average mean",
        "--gain-over x",
    ],
)
def test_an_unknown_choice_is_refused(cli, flags):
    Store("results").add([result("a", 1)], [None])
    outcome = cli(f"table {flags}")
    assert (outcome.status, "Unknown" in outcome.err) == (2, True)


@pytest.fixture
def odd_names(cli):
    Store("results").add([result(name, level) for level, name in enumerate(NAMES, 1)], [None] * len(NAMES))


@pytest.mark.usefixtures("odd_names")
def test_any_name_stays_plain_text_in_every_output(cli, tmp_path):
    assert cli("leaderboard").status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["results"]
    for page in ("results/LEADERBOARD.md", *Path("results").glob("made-up*/README.md")):
        cells = [
            token.children
            for token in MarkdownIt("commonmark").enable("table").parse(Path(page).read_text())
            if token.children
        ]
        assert set(NAMES) <= {
            parts[0].content for parts in cells if [part.type for part in parts] == ["text"]
        }
    names = [row["Model"] for row in csv.DictReader(io.StringIO(cli("table -f csv").out))]
    assert names == [f"'{name}" if name == "=1+1" else name for name in NAMES]
    assert all(name in cli("table").out for name in NAMES)


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)
@pytest.mark.usefixtures("odd_names")
@pytest.mark.parametrize("main", ["table", "paper"])
def test_the_latex_compiles_alone_and_inside_a_paper(cli, main):
    assert cli("table --output table.tex").status == 0
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}After.\end{document}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=batchmode", main], check=True, capture_output=True
    )
    text = subprocess.run(
        ["pdftotext", f"{main}.pdf", "-"], check=True, capture_output=True, text=True
    ).stdout
    assert all(shown in text for shown in ("a|b", "<script>", "50%", "1.235"))
    assert ("After." in text) == (main == "paper")


def test_seeds_with_checkpoints_of_their_own_make_one_row_as_in_fsdams_table_6(cli):
    for seed, nss in enumerate((4.10, 3.98, 4.15), 1):
        made = DRIVES.result("fsdam", seed, {"backbone": "lab/vlm-7b"}, nss=np.full(80, nss))
        made.record = made.record.model_copy(update={"options": {"weights": f"s{seed}.safetensors"}})
        assert Store("results").add([made], [None])[0].version == "1"
    [row] = cli("table --json").json
    assert (row["Model"], f"{row['NSS']:.2f} ± {row['NSS sd']:.2f}") == (
        "fsdam (vlm-7b, 3 seeds)",
        "4.08 ± 0.09",
    )
    assert cli("leaderboard").status == 0
    for text in (cli("history fsdam -f markdown").out, next(Path("results").glob("*/README.md")).read_text()):
        assert "4.077&nbsp;±&nbsp;0.087" in text
        assert "lab/vlm-7b" in text
