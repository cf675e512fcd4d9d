"""The third step: draft a caption for each selected pair, or keep the dataset's own texts."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from drivegaze.captioner import Captioner
from drivegaze.common.errors import InputError
from drivegaze.common.progress import log
from drivegaze.curation.asking import Asker
from drivegaze.curation.drafts import PROMPT, parse_draft
from drivegaze.curation.exporting import Summary, require_selection, write_outputs
from drivegaze.curation.workspace import SENTENCES, Workspace
from drivegaze.media.overlay import overlay


def caption(
    folder: str | Path,
    captioner: Captioner | str | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    keep_texts: bool = False,
    replace: bool = False,
) -> Summary:
    """Give the selected pairs texts, and write the dataset and its contact sheet.

    After a failure or Ctrl-C, the same call goes on from the answers that it has.

    Args:
        captioner: Drafts for the pairs that have no sentence yet. `options` are for loading it.
        keep_texts: Use the dataset's own references, with no model, wherever a person has written none.
        replace: Draft again where an earlier draft is neither edited nor checked.
    """
    if (captioner is None) != keep_texts or (keep_texts and (options or replace)):
        raise InputError(
            "Give either --captioner NAME, with its options, to draft texts, "
            "or --keep-texts alone to use the dataset's own."
        )
    workspace = Workspace.open(folder)
    require_selection(workspace)
    if captioner is None:
        _keep_texts(workspace)
    elif _open_to_drafts(workspace, replace):
        _draft(workspace, Asker(workspace, captioner, options), replace)
    workspace.record.keeps_texts = keep_texts
    return write_outputs(workspace)


def _keep_texts(workspace: Workspace) -> None:
    if not all(pair.references for pair in workspace.record.pairs):
        raise InputError(f"{workspace.record.origin[0]} has no texts to keep. Draft some with --captioner.")


def _open_to_drafts(workspace: Workspace, replace: bool) -> list[str]:
    return [
        name
        for name in workspace.selected
        if not any(workspace.sentences(name)) or (replace and not workspace.has_human_text(name))
    ]


def _draft(workspace: Workspace, asker: Asker, replace: bool) -> None:
    names = _open_to_drafts(workspace, replace)
    drafts, faults = asker.ask("Drafting captions", names, PROMPT, partial(_pictures, workspace), parse_draft)
    workspace.read_table()  # it may have been edited meanwhile
    for name in set(names).intersection(_open_to_drafts(workspace, replace)):
        workspace.put(name, "problem", faults.get(name, ""))
        if name in drafts:
            for column, sentence in zip(SENTENCES, drafts[name], strict=True):
                workspace.put(name, column, sentence)
            workspace.credit(name, "text", asker.name)
            workspace.rows[name]["checked"] = ""  # a mark on the dataset's text does not vouch for this one
        elif any(workspace.sentences(name)):
            log.warning("%s keeps its earlier draft, as the new one is unfit. %s", name, faults[name])


def _pictures(workspace: Workspace, name: str) -> list[np.ndarray]:
    pictures = []
    for stem in workspace.pairs[name].stems:
        scene = workspace.image("camera", stem)
        pictures += [scene, overlay(scene, workspace.image("gaze", stem))]
    return pictures
