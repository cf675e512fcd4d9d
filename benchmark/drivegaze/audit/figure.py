"""Mean gaze per stratum, like Figure 4 of Kotseruba and Tsotsos."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivegaze.audit.makeup import rows_in
from drivegaze.audit.splits import drives_of
from drivegaze.common.errors import InputError, choose, counted
from drivegaze.common.progress import log
from drivegaze.datasets.base import Dataset
from drivegaze.datasets.means import mean_maps
from drivegaze.datasets.scout.drives import DreyeveDrives
from drivegaze.metrics.maps.resize import resize
from drivegaze.reports.saving import check_figure_path, save_figure
from drivegaze.strata.axes import CONTEXT

MOST_MAPS = 1000  # per stratum and split
MOST_PANELS = 48
_ACROSS = 3
_PANEL_INCHES = 2.7

Splits = Sequence[Dataset]


class Panel(NamedTuple):
    title: str
    axis: str = ""  # none for the mean of all frames
    strata: tuple[str, ...] = ()


class Mean(NamedTuple):
    image: np.ndarray | None
    frames: int


def mean_gaze_figure(datasets: Sequence[Splits], path: str | Path, by: Sequence[str] = ()) -> Path:
    """Draw the mean true map of each stratum, with the datasets one below another.

    Each dataset is given as its splits, such as `Audit.splits`. `by` names axes, or "priority" for
    right of way against yielding. Datasets that share DR(eye)VE's footage show only their common runs.
    """
    check_figure_path(path := Path(path))
    datasets = _common_runs([_with_maps(splits) for splits in datasets])
    panels = _panels([splits[0] for splits in datasets], by)
    _draw({_label(splits, datasets): mean_gaze(splits, panels) for splits in datasets}, panels, path)
    return path


def mean_gaze(splits: Splits, panels: Sequence[Panel]) -> list[Mean]:
    """For each panel, the mean of the splits' means, weighted by their frames."""
    shape = splits[0].map_shape(splits[0].videos[0])
    sums, frames = np.zeros((len(panels), *shape), np.float32), np.zeros(len(panels), int)
    for split in splits:
        groups = [_rows(split, panel) for panel in panels]
        means, sizes = mean_maps(split, groups, MOST_MAPS).maps, np.array([len(rows) for rows in groups])
        sums += sizes[:, None, None] * (means if means.shape[1:] == shape else resize(means, shape))
        frames += sizes
    return [
        Mean(image / image.sum() if image.any() else None, count)
        for image, count in zip(sums, frames.tolist(), strict=True)
    ]


def _rows(split: Dataset, panel: Panel) -> np.ndarray:
    if not panel.axis:
        return np.arange(len(split.frames))
    return np.flatnonzero(rows_in(split, panel.axis, *panel.strata) if panel.axis in split.axes else [])


def _with_maps(splits: Splits) -> Splits:
    if not (held := [split for split in splits if split.videos and "map" in split.gives]):
        raise InputError(
            f"{splits[0].name} has no maps here to draw. Give the root of its download; "
            "dreyeve-gaze and lbw-gaze need none."
        )
    return held


def _common_runs(datasets: list[Splits]) -> list[Splits]:
    if len(datasets) == 1 or not all(isinstance(drives_of(splits[0]), DreyeveDrives) for splits in datasets):
        return datasets
    runs = set.intersection(*({video for split in splits for video in split.videos} for splits in datasets))
    if not runs:
        raise InputError("The datasets have no run of DR(eye)VE in common here. Check --split and the roots.")
    return [
        [split.subset(shared) for split in splits if (shared := runs & set(split.videos))]
        for splits in datasets
    ]


def _panels(datasets: Sequence[Dataset], by: Sequence[str]) -> list[Panel]:
    axes: dict[str, list[Panel]] = {}
    contexts = (dataset.axes["context"].strata for dataset in datasets if "context" in dataset.axes)
    if any(set(strata) & set(CONTEXT.strata) for strata in contexts):
        axes["priority"] = [
            Panel(title, "context", tuple(name for name in CONTEXT.strata if name.endswith(ending)))
            for title, ending in (("right of way", "/row"), ("yield", "/yield"))
        ]
    for dataset in datasets:
        for name, axis in dataset.axes.items():
            known = axes.setdefault(name, [])
            own = (Panel(f"{name}: {stratum}", name, (stratum,)) for stratum in axis.strata)
            known += [panel for panel in own if panel not in known]
    chosen = [choose(name, axes, "axis") for name in by] or list(axes)[:3]
    panels = [Panel("all frames"), *(panel for name in chosen for panel in axes[name])]
    if len(panels) > MOST_PANELS:
        log.warning(
            "The figure has the first %d of %d panels. Choose axes with --by.", MOST_PANELS, len(panels)
        )
    return panels[:MOST_PANELS]


def _label(splits: Splits, datasets: Sequence[Splits]) -> str:
    first = splits[0]
    twins = [other for other in datasets if other[0].name == first.name]
    number = f" #{[other is splits for other in twins].index(True) + 1}" * (len(twins) > 1)
    videos = counted(sum(len(split.videos) for split in splits), "video")
    return f"{first.name}{number}{' (synthetic)' * first.synthetic}\n{videos}"


def _draw(means: dict[str, list[Mean]], panels: Sequence[Panel], path: Path) -> None:
    from matplotlib.figure import Figure

    shown = [i for i in range(len(panels)) if any(row[i].frames for row in means.values())]
    across = min(len(shown), _ACROSS)
    bands = [shown[start : start + across] for start in range(0, len(shown), across)]
    height = len(bands) * (len(means) * _PANEL_INCHES * 9 / 16 + 0.3) + 0.4
    figure = Figure((max(across * _PANEL_INCHES, 6), height), layout="constrained")
    grid = figure.subplots(len(bands) * len(means), across, squeeze=False).reshape(len(bands), len(means), -1)
    for band, block in zip(bands, grid, strict=True):
        for (label, row), line in zip(means.items(), block, strict=True):
            line[0].set_ylabel(label, size=9, parse_math=False)
            for axes in line[len(band) :]:
                axes.set_visible(False)
            for index, axes in zip(band, line, strict=False):
                image, frames = row[index]
                shares = np.zeros((1, 1)) if image is None else np.sqrt(image / image.max())
                axes.imshow(shares, "inferno", vmin=0, vmax=1, aspect="auto")
                axes.text(
                    0.02, 0.04, counted(frames, "frame"), color="white", size=8, transform=axes.transAxes
                )
                axes.set(xticks=[], yticks=[])
        for index, axes in zip(band, block[0], strict=False):
            axes.set_title(panels[index].title, size=10, parse_math=False)
    figure.suptitle("Mean gaze. Brightness is the square root of the density, scaled in each panel.", size=10)
    save_figure(figure, path, dpi=110)
