"""The gallery: one HTML file that needs no other."""

from collections.abc import Mapping

from drivegaze.common.errors import listing
from drivegaze.datasets.skimming import seeking
from drivegaze.diagnostics.consistency import Grounder
from drivegaze.diagnostics.exhibits import exhibit
from drivegaze.diagnostics.findings import Findings
from drivegaze.diagnostics.prioritisation import FAILURES
from drivegaze.diagnostics.shortlist import MOST_PLOTS, Filter, Pick, Shortlists
from drivegaze.diagnostics.tables import COLUMNS, FRAMES, selections_of
from drivegaze.diagnostics.terms import FAILURE_TERMS, MANOEUVRES, STRATUM_TERMS
from drivegaze.diagnostics.timeplots import time_plots
from drivegaze.reports.content import Cell, Row
from drivegaze.reports.html import render
from drivegaze.reports.table import Table
from drivegaze.results.statistics import Selection

_SCRIPTS = ("elements.js", "address.js", "headings.js", "gallery.js")


def gallery_page(
    subjects: list[Findings], axes: list[str], table: Table, shortlists: Shortlists, grounder: Grounder | None
) -> str:
    """The page of a diagnosis. Each frame is in it once, however many lists and plots lead to it."""
    headings, spikes, latest = shortlists.picks(), shortlists.spikes(), subjects[-1]
    marked = [*spikes, *(pick for lists in headings.values() for pick in lists[(), ""])]
    plots = time_plots(subjects, {pick.row for pick in marked}, MOST_PLOTS)
    plotted = {mark.row for plot in plots for mark in plot.marks}
    listed = [pick for lists in headings.values() for picks in lists.values() for pick in picks]
    picks: dict[int, Pick] = {}
    for pick in (*(pick for pick in spikes if pick.row in plotted), *listed):
        picks.setdefault(pick.row, pick)  # the first has the finest maps
    selections = selections_of(latest.result, axes)
    shaded = {action for plot in plots for action, _, _ in plot.shades}
    return render(
        "drivegaze.diagnostics",
        "gallery.html",
        _SCRIPTS,
        subjects={each.name: _facts(each) for each in subjects},
        result=latest.result,
        metric=latest.result.record.metric(latest.metric),
        table=table,
        stratum_ids=[_id(each) if not each or each in shortlists.strata else None for each in selections],
        failure_columns={COLUMNS[name]: name for name in FAILURES},
        failure_terms=FAILURE_TERMS if "failure" in latest.frames else {},
        exhibits={
            row: exhibit(subjects, picks[row], reader, frame, grounder)
            for row, reader, frame in latest.dataset.visit(picks, seeking)
        },
        apart=shortlists.apart,
        plots=plots,
        most_plots=MOST_PLOTS,
        manoeuvres={action: name for action, name in MANOEUVRES.items() if action in shaded},
        data={
            "headings": [{"title": title, "lists": _lists(lists)} for title, lists in headings.items()],
            "strata": [
                _stratum(selection, row)
                for selection, row in zip(selections, table.sections[-1].rows, strict=True)
                if not selection or selection in shortlists.strata
            ],
            "failures": FAILURE_TERMS if "failure" in latest.frames else {},
        },
    )


def _facts(findings: Findings) -> dict[str, str]:
    """What a subject is, and where its predictions came from."""
    record = findings.result.record
    facts = {
        "What it is": record.card.summary,
        "Predictions of": findings.source,
        "Options": listing([f"{key}={value}" for key, value in record.options.items()]),
        "Seed": str(record.seed or ""),
    }
    if path := findings.result.path:
        commit = f", at commit {record.provenance.commit[:8]}" if record.provenance.commit else ""
        facts["Stored"] = f"{path}, on {record.provenance.time[:10]}{commit}"
    return {name: fact for name, fact in facts.items() if fact}


def _id(selection: Selection) -> str:
    return ":".join(selection[0]) if selection else ""


def _lists(lists: Mapping[Filter, list[Pick]]) -> dict[str, list[int]]:
    return {
        f"{_id(stratum)}|{failure}": [pick.row for pick in picks]
        for (stratum, failure), picks in lists.items()
        if picks
    }


def _stratum(selection: Selection, row: Row) -> dict[str, object]:
    axis, name = selection[0] if selection else ("", "All frames")
    frames = row.cells[FRAMES]
    assert isinstance(frames, Cell)
    return {
        "id": _id(selection),
        "axis": axis,
        "name": name,
        "meaning": STRATUM_TERMS.get(axis, {}).get(name, ""),
        "frames": f"{frames.value:,.0f}",
        "shares": {
            each: cell.text for each in FAILURES if isinstance(cell := row.cells.get(COLUMNS[each]), Cell)
        },
    }
