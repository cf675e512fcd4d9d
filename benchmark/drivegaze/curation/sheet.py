"""The contact sheet: each selected pair with its text, on one page that needs no other file."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from PIL import Image

from drivegaze.curation.workspace import SENTENCES, TABLE, Workspace
from drivegaze.media.overlay import overlay
from drivegaze.reports.html import jpeg_address, render

_SIDE = 640  # pixels


def contact_sheet(workspace: Workspace, problems: Mapping[str, str], commands: Mapping[str, str]) -> str:
    record, scenarios = workspace.record, defaultdict(list)
    for name in workspace.selected:
        pair, row = workspace.pairs[name], workspace.rows[name]
        kept = [
            ("text", text) if isinstance(text, str) else ("text", "\n".join(text.values()))
            for text in pair.references
        ]
        scenarios[workspace.scenario(name)].append(
            {
                "id": name,
                "pair": pair,
                "pictures": [_picture(workspace, stem) for stem in pair.stems],
                "texts": kept
                if workspace.keeps_own_text(name)
                else [(key, row[key]) for key in SENTENCES if row[key]],
                "text_by": workspace.text_author(name),
                "scenario_by": workspace.scenario_author(name),
                "problem": problems.get(name, row["problem"]),
            }
        )
    return render(
        "drivegaze.curation",
        "sheet.html",
        record=record,
        table=TABLE,
        commands=commands,
        count=len(workspace.selected),
        scenarios=sorted(scenarios.items()),
    )


def _picture(workspace: Workspace, stem: str) -> str:
    gaze = workspace.image("gaze", stem)
    has_scene = workspace.record.has_pictures
    scene = (
        Image.fromarray(workspace.image("camera", stem)) if has_scene else Image.new("RGB", gaze.shape[::-1])
    )
    scene.thumbnail((_SIDE, _SIDE))
    return jpeg_address(overlay(np.asarray(scene), gaze))
