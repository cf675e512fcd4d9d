"""The second step: give each pair a scenario, and choose a balanced few."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from drivegaze.captioner import Captioner
from drivegaze.common.errors import InputError, choose, counted, listing
from drivegaze.common.progress import log
from drivegaze.curation.asking import Asker, Unfit
from drivegaze.curation.exporting import Summary, write_outputs
from drivegaze.curation.lists import locate, read_list
from drivegaze.curation.variety import Candidate, look_of, thin
from drivegaze.curation.workspace import TABLE, Workspace
from drivegaze.media.cells import folded
from drivegaze.media.ids import Finder

SCENARIOS = (  # the paper's Table 4
    "signalized intersection",
    "unsignalized intersection",
    "lane change",
    "pedestrian crossing",
    "residential area",
    "normal driving",
    "construction zone",
    "imminent hazard",
)


def select(
    folder: str | Path,
    *,
    by: str | None = None,
    labels: str | Path | None = None,
    captioner: Captioner | str | None = None,
    options: Mapping[str, Any] | None = None,
    scenarios: Sequence[str] | None = None,
    top: int = 30,
    target: int = 90,
) -> Summary:
    """Keep each scenario's `top` pairs by KL, thin them to `target` in all, and write the dataset.

    The scenarios are those in the table, or come from one of `by`, `labels` and `captioner`. A scenario
    that a person typed, and a pair that a person selected, ruled out or checked, stay as they are.

    Args:
        by: An axis of the dataset, or several with commas between them.
        labels: A table with the scenarios of frames or of videos.
        captioner: A model that proposes one of `scenarios` for each pair. `options` are for loading it.
    """
    if sum(source is not None for source in (by, labels, captioner)) > 1:
        raise InputError("Give the scenarios in one way: --by, --labels or --captioner.")
    if captioner is None and (options or scenarios):
        raise InputError("--scenarios, --option and --device are for a model. Name it with --captioner.")
    if min(top, target) < 1:
        raise InputError("--top and --target take a whole number from 1 up.")
    workspace = Workspace.open(folder)
    if by is not None:
        _label(workspace, *_from_strata(workspace, by))
    elif labels is not None:
        _label(workspace, *_from_file(workspace, Path(labels).expanduser()))
    elif captioner is not None:
        _label(
            workspace, *_from_model(workspace, Asker(workspace, captioner, options), scenarios or SCENARIOS)
        )
    chosen = set(_choose(workspace, top, target))
    for name in workspace.rows:
        workspace.put(name, "selected", "yes" * (name in chosen))
    return write_outputs(workspace)


def _label(workspace: Workspace, scenarios: Mapping[str, str], author: str) -> None:
    overruled = []
    for name in workspace.rows:
        if not workspace.put(name, "scenario", scenarios.get(name, "")) and name in scenarios:
            overruled.append(name)
        workspace.credit(name, "scenario", author)
    if overruled:
        log.warning("Kept the scenarios that were typed in %s for %s.", TABLE, listing(overruled, 5))


def _from_strata(workspace: Workspace, by: str) -> tuple[dict[str, str], str]:
    axes = [choose(axis, workspace.record.pairs[0].strata, "axis") for axis in by.split(",")]
    scenarios = {
        name: ", ".join(pair.strata[axis] or f"no {axis}" for axis in axes)
        for name, pair in workspace.pairs.items()
    }
    return scenarios, f"dataset ({', '.join(axes)})"


def _from_file(workspace: Workspace, path: Path) -> tuple[dict[str, str], str]:
    """A frame's own label wins over its video's."""
    if not (listed := [item for item in read_list(path) if item.scenario]):
        raise InputError(f"{path} gives no scenario. It needs the columns id (or video) and scenario.")
    frames = {name: (pair.video, pair.frame) for name, pair in workspace.pairs.items()}
    finder, mined = Finder({video for video, _ in frames.values()}, frames), set(frames.values())
    given: dict[tuple[str | None, int | None], str] = {}
    strangers = []
    for item in listed:
        video, frame = place = locate(item, finder)
        if not video or (frame is not None and place not in mined):
            strangers.append(item.name)
        elif folded(first := given.setdefault(place, item.scenario)) != folded(item.scenario):
            raise InputError(f"{path}: {item.name} is both '{first}' and '{item.scenario}'. Keep one.")
    if not given:
        raise InputError(
            f"{path}: none of its rows ({listing(strangers, 3)}) names a mined pair or its video. "
            "To take exactly these frames, give the file to: drivegaze curate mine --subset"
        )
    if strangers:
        log.warning("%s: passed over %s, which name no mined pair.", path, listing(strangers, 5))
    scenarios = {name: given.get(place) or given.get((place[0], None)) for name, place in frames.items()}
    return {name: scenario for name, scenario in scenarios.items() if scenario}, f"file ({path.name})"


def _from_model(workspace: Workspace, asker: Asker, scenarios: Sequence[str]) -> tuple[dict[str, str], str]:
    known = list(dict.fromkeys(filter(None, map(folded, scenarios))))
    if len(known) < 2:
        raise InputError("--scenarios takes two or more names, with commas between them.")
    prompt = (
        "This is the view from a car. Which one of these driving scenarios fits it best?\n"
        + "".join(f"- {scenario}\n" for scenario in known)
        + "Answer with the name of the scenario and nothing else."
    )
    names = [name for name in workspace.rows if not workspace.is_edited(name, "scenario")]
    proposals, faults = asker.ask(
        "Proposing scenarios",
        names,
        prompt,
        lambda name: [workspace.image("camera", name)],
        partial(_named_scenario, known),
    )
    workspace.read_table()  # it may have been edited meanwhile
    if faults:
        name, fault = next(iter(faults.items()))
        log.warning(
            "%s named no scenario for %s. %s: %s", asker.name, counted(len(faults), "pair"), name, fault
        )
    return proposals, f"model-labelled ({asker.name})"


def _named_scenario(known: Sequence[str], answer: str) -> str:
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    named = set(re.findall(rf"(?<!\w)(?:{longest_first})(?!\w)", folded(answer)))
    if len(named) != 1:
        raise Unfit("It must name exactly one of the scenarios.")
    return named.pop()


def _choose(workspace: Workspace, top: int, target: int) -> list[str]:
    decided = {name for name in workspace.rows if workspace.is_edited(name, "selected")}
    kept = {name for name in workspace.selected if name in decided or workspace.has_human_text(name)}
    ranked = defaultdict(list)
    for name in sorted(workspace.rows, key=lambda name: (-workspace.pairs[name].kl, name)):
        if name in kept or (name not in decided and workspace.scenario(name)):
            ranked[workspace.scenario(name)].append(name)
    if not ranked:
        workspace.save()
        axes = listing(list(workspace.record.pairs[0].strata))
        raise InputError(
            f"No pair has a scenario. Fill that column of {workspace.folder / TABLE}, or give --labels FILE, "
            f"--captioner NAME{f' or --by with one of {axes}' if axes else ''}."
        )
    if unlabelled := [name for name in workspace.rows if not (workspace.scenario(name) or name in decided)]:
        log.warning("Left out %s with no scenario.", counted(len(unlabelled), "pair"))
    candidates = {
        scenario: [
            _candidate(workspace, name) for rank, name in enumerate(names) if rank < top or name in kept
        ]
        for scenario, names in ranked.items()
    }
    chosen = thin(candidates, target, kept)
    if len(chosen) < target:
        log.warning(
            "There are only %s, not %d. Raise --top, or mine with a higher --per-video.",
            counted(len(chosen), "candidate"),
            target,
        )
    return chosen


def _candidate(workspace: Workspace, name: str) -> Candidate:
    pair = workspace.pairs[name]
    image = workspace.image("camera" if workspace.record.has_pictures else "gaze", name)
    return Candidate(name, pair.video, tuple(pair.strata.values()), look_of(image))
