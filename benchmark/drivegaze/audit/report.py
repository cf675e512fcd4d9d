"""The outcome of an audit, as data and as tables."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from drivegaze.audit.findings import Finding
from drivegaze.audit.losses import GAZE_KINDS
from drivegaze.common.errors import listing
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.readers.download import Download
from drivegaze.media.layout import natural_order
from drivegaze.reports.content import Cell
from drivegaze.reports.table import Table, text_table

_HEADINGS = {
    "percent": "%",
    "percent_in_gaps": "% in gaps",
    "percent_blank": "% blank",
    **{kind: f"% {kind.replace('_', ' ')}" for kind in GAZE_KINDS},
}
_PROPERTIES = {
    "continuous": "No gaps",
    "video_seconds": "Video length (s)",
    "segment_seconds": "Unbroken stretch (s)",
    "variant": "Truth variant",
    "recording": "Recording, as published",
}


@dataclass
class Audit:
    """`summary` gives it as JSON's types, and `tables` for reading."""

    splits: list[Dataset]
    extent: str  # how much was looked at
    properties: dict[str, Any]
    action: dict[str, dict[str, float]]
    context: dict[str, dict[str, int]]
    axes: dict[str, dict[str, dict[str, float]]]
    loss: dict[str, dict[str, float | None]]
    gaze: dict[str, dict[str, float]]
    findings: list[Finding]

    @property
    def title(self) -> str:
        first = self.splits[0]
        which = "all splits" if len(self.splits) > 1 else f"{first.split} split"
        return f"{first.name}, {which}{' (synthetic data)' * first.synthetic}"

    def summary(self) -> dict[str, Any]:
        first = self.splits[0]
        parts = ("extent", "properties", "action", "context", "axes", "loss", "gaze")
        return {
            "dataset": first.name,
            "synthetic": first.synthetic,
            "splits": self._by_split(),
            **{part: getattr(self, part) for part in parts},
            "findings": [finding._asdict() for finding in self.findings],
        }

    def tables(self) -> dict[str, Table]:
        """By name. A table that would be empty for this dataset is left off."""
        tables = {
            "properties": self._properties_table(),
            "splits": _grid("Splits", "Split", self._by_split()),
        }
        if any(cell["frames"] for cell in self.action.values()):
            note = "U-turns and reversing are left out."
            tables["action"] = _grid("Actions", "Action", self.action, note)
        if any(cell["events"] for cell in self.context.values()):
            tables["context"] = _grid("Intersections by priority", "Type", self._by_priority())
        for axis, strata in self.axes.items():
            tables[f"axis {axis}"] = _grid(f"Frames by {axis}", axis, strata)
        if self.loss:
            note = "A gap counts for the action before it. Blank truth is a share of the frames checked."
            tables["loss"] = _grid("Data loss by action", "Action", self.loss, note)
        if self.gaze:
            note = "The first three shares are fixations. Mirrors count as in the vehicle."
            tables["gaze"] = _grid("Gaze samples by action", "Action", self.gaze, note)
        return tables | {"findings": self._findings_table()}

    def _by_split(self) -> dict[str, dict[str, int]]:
        return {
            split.split: {
                "listed_videos": len(split.listed() if isinstance(split, Download) else split.all_videos),
                "scored_videos": len(split.videos),
                "scored_frames": len(split.frames),
            }
            for split in self.splits
            if split.videos or split.has_root or split.timelines()
        }

    def _by_priority(self) -> dict[str, dict[str, int]]:
        grid: dict[str, dict[str, int]] = defaultdict(dict)
        for stratum, cell in self.context.items():
            kind, _, priority = stratum.partition("/")
            grid[kind][{"row": "right of way", "": "events"}.get(priority, priority)] = cell["events"]
        return grid

    def _properties_table(self) -> Table:
        rows: list[list[Cell | str]] = [
            [_PROPERTIES.get(name, _heading(name)), text]
            for name, value in self.properties.items()
            if (text := _described(name, value))
        ]
        return text_table(f"Properties of {self.title}", ["Property", "Value"], rows)

    def _findings_table(self) -> Table:
        kinds = defaultdict(list)
        for finding in self.findings:
            kinds[finding.kind].append(finding)
        rows: list[list[Cell | str]] = []
        for kind in sorted(kinds, key=lambda kind: (kind.partition(":")[0] if ":" in kind else "", kind)):
            alike = kinds[kind]
            videos = sorted({(each.video, each.split) for each in alike}, key=lambda at: natural_order(at[0]))
            where = listing([video for video, _ in videos], 6)
            if alike[0].detail and not kind.endswith(alike[0].detail):
                where += f" ({alike[0].video}: {alike[0].detail})"
            rows.append([kind, f"{len(videos):,}", f"{sum(each.times for each in alike):,}", where])
        notes = [self.extent, "--json lists every video." if rows else "No fault was found."]
        return text_table("Findings", ["Finding", "Videos", "Times", "Where"], rows, notes=[" ".join(notes)])


def _grid(title: str, key: str, rows: Mapping[str, Mapping[str, Any]], *notes: str) -> Table:
    columns = list(dict.fromkeys(name for row in rows.values() for name in row if row[name] is not None))
    body: list[list[Cell | str]] = [
        [label, *(_number(row.get(name)) for name in columns)] for label, row in rows.items()
    ]
    return text_table(title, [_heading(key), *map(_heading, columns)], body, notes=list(notes))


def _number(value: float | None) -> Cell | str:
    return "" if value is None else Cell(value, digits=0 if isinstance(value, int) else 2)


def _heading(name: str) -> str:
    return _HEADINGS.get(name, name.replace("_", " ").capitalize())


def _described(name: str, value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}" if value else ""
        case {"mean": mean, "deviation": deviation}:
            return f"{mean:.1f} ± {deviation:.1f}"
        case list():
            words = (f"{each:g}" if isinstance(each, float) else str(each) for each in value)
            return ("x" if name.endswith("size") else ", ").join(words)
    return value or ""
