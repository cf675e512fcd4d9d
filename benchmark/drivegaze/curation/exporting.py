"""From the table to a `folder` dataset of the selected frames."""

import json
import shlex
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from drivegaze.common.errors import InputError, counted
from drivegaze.common.files import write_text
from drivegaze.curation.commands import next_commands
from drivegaze.curation.drafts import as_sentence, faults_of
from drivegaze.curation.sheet import contact_sheet
from drivegaze.curation.workspace import DATASET, SHEET, TABLE, Workspace, ledger_of
from drivegaze.datasets.folder.manifest import MANIFEST, Manifest
from drivegaze.digests import digest_file
from drivegaze.media.tables import csv_text


class Summary(NamedTuple):
    """Where a working folder stands.

    Attributes:
        scenarios: For each, the number of its pairs and of those selected. "" is no scenario.
        texts: The number of selected pairs, by who wrote their text.
        problems: Why a selected pair has no text, where others have or a draft was tried.
        dataset: The root of the `folder` dataset, once it is written.
        commands: What can be run next, by its purpose.
    """

    table: Path
    pairs: int
    videos: int
    selected: int
    scenarios: dict[str, tuple[int, int]]
    texts: dict[str, int]
    problems: dict[str, str]
    dataset: Path | None = None
    sheet: Path | None = None
    commands: Mapping[str, str] = {}


def export(folder: str | Path) -> Summary:
    """Write the dataset and the contact sheet again, from the table as it now is."""
    return write_outputs(Workspace.open(folder))


def require_selection(workspace: Workspace) -> None:
    if not workspace.selected:
        raise InputError(
            f"No pair is selected in {workspace.folder / TABLE}. Mark some, or run: "
            f"drivegaze curate select {shlex.quote(str(workspace.folder))}"
        )


def summarise(workspace: Workspace, is_exported: bool = False) -> Summary:
    selected, texts = workspace.selected, _texts(workspace)
    everyone, chosen = (Counter(map(workspace.scenario, names)) for names in (workspace.rows, selected))
    lacking = {name: _why_lacking(workspace, name) for name in selected if name not in texts}
    return Summary(
        table=workspace.folder / TABLE,
        pairs=len(workspace.rows),
        videos=len({workspace.pairs[name].video for name in workspace.rows}),
        selected=len(selected),
        scenarios={scenario: (everyone[scenario], chosen[scenario]) for scenario in sorted(everyone)},
        texts=dict(Counter(map(workspace.text_author, texts))),
        problems={name: why or "It has no text yet." for name, why in lacking.items() if why or texts},
        dataset=workspace.folder / DATASET if is_exported else None,
        sheet=workspace.folder / SHEET if is_exported else None,
        commands=next_commands(workspace, is_exported, bool(lacking)),
    )


def write_outputs(workspace: Workspace) -> Summary:
    """Save the table, then the dataset and the sheet. If any pair has a text, those without are left out."""
    require_selection(workspace)
    workspace.drop_drafts()
    texts = _texts(workspace)
    for name in texts:
        if not workspace.keeps_own_text(name):  # what a person wrote is remarked on, but used
            workspace.put(name, "problem", " ".join(faults_of(_sentences(workspace, name))))
    workspace.save()
    summary = summarise(workspace, is_exported=True)
    with ledger_of(workspace.folder).replacing(workspace.split_folder, SHEET) as scratch:
        _write_split(workspace, texts, scratch / workspace.split_folder)
        write_text(scratch / SHEET, contact_sheet(workspace, summary.problems, summary.commands))
    return summary


def _sentences(workspace: Workspace, name: str) -> list[str]:
    return [as_sentence(sentence) for sentence in workspace.sentences(name)]


def _texts(workspace: Workspace) -> dict[str, list[Any]]:
    texts: dict[str, list[Any]] = {}
    for name in workspace.selected:
        if workspace.keeps_own_text(name):
            texts[name] = workspace.pairs[name].references
        elif all(sentences := _sentences(workspace, name)):
            texts[name] = [" ".join(sentences)]
    return texts


def _why_lacking(workspace: Workspace, name: str) -> str:
    if any(workspace.sentences(name)):
        remedy = ["Write all four, or empty them to keep the dataset's text."] * workspace.record.keeps_texts
        return " ".join([*faults_of(_sentences(workspace, name)), *remedy])
    return workspace.rows[name]["problem"]


def _write_split(workspace: Workspace, texts: dict[str, list[Any]], output: Path) -> None:
    record, included = workspace.record, set(texts or workspace.selected)
    names = [name for name in workspace.pairs if name in included]
    for kind, part in (("gaze", "maps"), ("camera", "frames"))[: 1 + record.has_pictures]:
        (output / part).mkdir(parents=True)
        for name in names:
            shutil.copyfile(workspace.file(kind, name), output / part / f"{name}.png")
    labels = pd.DataFrame({"id": names, "scenario": [workspace.scenario(name) for name in names]})
    write_text(output / "labels.csv", csv_text(labels))
    if texts:
        rows = [
            {
                "id": name,
                "question": workspace.pairs[name].question,
                "references": texts[name],
                "text_by": workspace.text_author(name),
            }
            for name in names
        ]
        write_text(output / "texts.json", json.dumps(rows, indent=1) + "\n")
    unchecked = sum(workspace.text_author(name).startswith("model") for name in texts)
    proposed = sum(workspace.scenario_author(name).startswith("model") for name in names)
    counts = {"model-written text": unchecked, "model-labelled scenario": proposed}
    manifest = Manifest(
        origin=record.origin,
        synthetic=record.synthetic,
        notes=tuple(counted(count, noun) for noun, count in counts.items() if count),
        table_digest=digest_file(workspace.folder / TABLE),
    )
    write_text(output / MANIFEST, manifest.model_dump_json(indent=1) + "\n")
