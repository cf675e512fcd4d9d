"""Tables fit for a paper, short ones for a terminal, and what a notebook shows."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from results.made_up import drives

import drivegaze
from drivegaze import InputError

PAPER = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx%s}
\begin{document}See Table~\ref{tab:main}.\input{table}\end{document}
"""


def result(name, level, dataset="dreyeve", seed=0):
    """KLD is `level` in the stratum none, and 1 more in lat."""
    return drives(name=dataset).result(name, seed, kld=level + np.tile([0] * 6 + [1] * 4, 8))


RESULTS = [result("a", 1), result("b", 2), result("c", 3)]


def table(results=RESULTS, **options):
    return drivegaze.make_table(results, **{"by": "action", "intervals": False, "plain": True} | options)


def test_best_second_and_each_rows_strata_are_marked():
    text = table(digits=1, names={"a": "Ours & co"}, citations={"B": "bee2020"}).to_latex()
    blue, orange = r"\textcolor[rgb]{0,0.45,0.7}", r"\textcolor[rgb]{0.8,0.3,0}"
    assert rf"Ours \& co & \textbf{{1.4}} & {blue}{{\textbf{{1.0}}}} & {orange}{{\textbf{{2.0}}}} \\" in text
    assert r"b~\cite{bee2020} & \underline{2.4} &" in text
    assert r"c & 3.4 & " in text
    assert "| <ins>2.400</ins> |" in table().to_markdown()
    assert "textcolor[rgb]" not in table(colour=False).to_latex()


def test_each_seed_has_a_row_above_their_mean():
    seeds = [result("a", level, seed=seed) for seed, level in enumerate((1, 2, 3))]
    frame = table(seeds, seeds=True, by=[]).to_frame()
    assert frame["Model"].tolist() == ["a, seed 0", "a, seed 1", "a, seed 2", "a (3 seeds)"]
    assert [*frame["KLD"], frame["KLD sd"].iloc[-1]] == pytest.approx([1.4, 2.4, 3.4, 2.4, 1])


def test_reported_rows_stand_in_their_columns_and_take_no_rank_or_mark():
    made = table(reported=True, plain=False)
    row = made.to_frame().set_index("Model").loc["ViNet‡"]
    assert (row["Rank"], row["KLD"], row["action (KLD): none"], row["action (KLD): lat"]) == (
        "",
        1.21,
        0.96,
        1.76,
    )
    assert "**1.400**" in made.to_markdown()


def test_datasets_stand_side_by_side():
    frame = table([*RESULTS, result("b", 5, "lbw")], across=True, by=[]).to_frame().set_index("Model")
    assert frame.loc["b", ["dreyeve: KLD", "lbw: KLD"]].tolist() == pytest.approx([2.4, 5.4])


@pytest.mark.parametrize(
    "options", [{"label": r"a}\input{x"}, {"citations": {"a": "a b"}}, {"digits": -1}, {"names": {"z": "Z"}}]
)
def test_what_latex_cannot_take_is_refused(options):
    with pytest.raises(InputError):
        table(**options)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("colours", ["", ",xcolor"])
@pytest.mark.parametrize("by", [None, []])
def test_a_table_fits_a_two_column_paper(tmp_path, colours, by):
    made = table(by=by, reported=True, caption=r"100% of $x_1 \bye", label="tab:main", citations={"a": "key"})
    (tmp_path / "table.tex").write_text(made.to_latex())
    (tmp_path / "paper.tex").write_text(PAPER % colours)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
    assert r"\newlabel{tab:main}{{1}" in (tmp_path / "paper.aux").read_text()


def test_a_run_ends_with_one_short_table_its_path_and_the_next_command(cli):
    first = cli("run center --dataset demo --every 16 --name mine")
    assert len(first.out.splitlines()) <= 6
    assert "mine@1 is in results/" in first.err
    assert cli(first.err.rpartition("Next: drivegaze ")[2]).status == 0
    second = cli("run task-prior --dataset demo --every 16 --name mine --full")
    assert "latlon" in second.out
    assert "Next: drivegaze compare mine@1 mine@2" in second.err


def test_a_submission_is_shown_among_its_neighbours(cli):
    from drivegaze.reports.choosing import short_table

    stored = [result(f"m{level}", level) for level in range(1, 10)]
    frame = short_table([result("new", 5.5)], stored).to_frame()
    assert dict(zip(frame["Model"], frame["Rank"], strict=True)) == {
        "m4": "4",
        "m5": "5",
        "new": "6",
        "m6": "7",
        "m7": "8",
    }


def test_things_show_themselves_in_a_notebook(cli):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [
        "import drivegaze; demo = drivegaze.open_dataset('demo').subset(every=16); demo",
        "a, b = drivegaze.evaluate_all(['center', 'uniform'], demo); a",
        "drivegaze.make_table([a.with_fields(card=a.record.card.model_copy(update={'name': '<i>'})), b])",
        "drivegaze.compare(a, b)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": str(Path.cwd())}}).execute()
    shown = [cell.outputs[-1].data["text/html"] for cell in notebook.cells]
    assert all("<table" in each and "latlon" in each for each in shown)
    assert "&lt;i&gt;" in shown[2]
    assert notebook.cells[1].outputs[0].output_type == "display_data"  # the bar, which has been cleared
