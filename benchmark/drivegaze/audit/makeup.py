"""What a dataset is made of: the paper's Tables I to III, and the shares of any other axes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from drivegaze.audit.splits import drives_of
from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.results.overlap import footage
from drivegaze.strata.axes import ACTION, CONTEXT

# What no file shows, as Table I of the paper gives it.
_RECORDINGS = {
    "dreyeve": "on the road at 60 Hz; 8 drivers, 1 per video; 1920x1080",
    "bdda": "in a laboratory at 1000 Hz; 45 viewers, 4 or more per video; 1280x720",
    "maad": "in a laboratory at 1000 Hz; 23 viewers, 1 to 11 per video; 1920x1080",
    "lbw": "on the road at 5 Hz; 28 drivers, 1 per video; 942x489",
}


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def properties(splits: Sequence[Dataset]) -> dict[str, Any]:
    """Table I, as far as it can be measured. Frames are the labelled ones, where there are labels."""
    numbers = [frames for split in splits for frames in recorded_frames(split).values()]
    seconds, segments, rates = [], [], set()
    for split in splits:
        for line in split.timelines().values():
            lengths = [len(run) for run in unbroken_runs(line.frames, split.step)]
            seconds.append(len(line.frames) * split.step / line.rate)
            segments += [length * split.step / line.rate for length in lengths]
            rates.add(line.rate / split.step)
    first = next((split for split in splits if split.videos), splits[0])
    continuous = first.has_clips and all(len(unbroken_runs(each, first.step)) == 1 for each in numbers)
    return {
        "videos": len(numbers),
        "frames": sum(map(len, numbers)),
        "scored_frames": sum(len(split.frames) for split in splits),
        "continuous": continuous if numbers else None,
        "video_seconds": _spread(seconds),
        "segment_seconds": _spread(segments),
        "frames_per_second": sorted(rates),
        **_sizes(first),
        "truth": sorted(first.gives),
        "variant": first.variant if first.videos else "",
        "inputs": sorted(first.inputs) if first.videos else [],
        "recording": _RECORDINGS.get(footage(first.name), ""),
    }


def recorded_frames(split: Dataset) -> dict[str, np.ndarray]:
    """Each video's labelled frames, or else its scored ones."""
    labelled = {video: line.frames for video, line in split.timelines().items()}
    return labelled or {video: split.numbers(video) for video in split.videos}


def lost_after(frames: np.ndarray, step: int) -> np.ndarray:
    """How many frames would fit into the gap after each one."""
    return np.maximum((np.diff(frames, append=frames[-1]) - 1) // step, 0)


def unbroken_runs(frames: np.ndarray, step: int) -> list[np.ndarray]:
    return np.split(frames, np.flatnonzero(np.diff(frames) > step) + 1)


def _spread(values: Sequence[float]) -> dict[str, float] | None:
    return {"mean": float(np.mean(values)), "deviation": float(np.std(values))} if values else None


def _sizes(split: Dataset) -> dict[str, list[int] | None]:
    """The (width, height) of the first picture and map. If one is damaged, that is a finding of its own."""
    sizes: dict[str, list[int] | None] = {"picture_size": None, "map_size": None}
    for video in split.videos[:1]:
        try:
            if "map" in split.gives:
                sizes["map_size"] = list(split.map_shape(video)[::-1])
            if "video" in split.inputs:
                pictures = split.pictures(video)
                sizes["picture_size"] = list(pictures.fetch(int(split.numbers(video)[0]))().shape[1::-1])
                pictures.close()
        except InputError:
            break
    return sizes


def action_shares(splits: Sequence[Dataset]) -> dict[str, dict[str, float]]:
    """Table II: all labelled frames, less U-turns and reversing."""
    frames: Counter[str] = Counter()
    for split in splits:
        if timelines := split.timelines():
            codes = np.concatenate([line.action.codes for line in timelines.values()])
            frames.update(dict(zip(ACTION.strata, np.bincount(codes[codes >= 0]).tolist(), strict=False)))
        elif "action" in split.axes:
            frames.update(_frames_by_stratum(split, "action"))
    return _shares({**dict.fromkeys(ACTION.strata, 0), **frames}, frames.total())


def context_events(splits: Sequence[Dataset]) -> dict[str, dict[str, int]]:
    """Table III. Where only frames are labelled, an event is an unbroken stretch of one stratum."""
    events = Counter(dict.fromkeys(CONTEXT.strata, 0))
    for split in splits:
        if timelines := split.timelines():
            events.update(event.stratum for line in timelines.values() for event in line.intersections)
        elif "context" in split.axes:
            for stratum in split.axes["context"].strata:
                inside = rows_in(split, "context", stratum)
                starts = inside & ~np.roll(inside, 1)
                firsts = [span.start for span in split.spans.values()]
                starts[firsts] = inside[firsts]
                events[stratum] += int(starts.sum())
    return {stratum: {"events": count} for stratum, count in events.items()}


def other_shares(splits: Sequence[Dataset]) -> dict[str, dict[str, dict[str, float]]]:
    """The frames of each stratum of the other axes, among the labelled or else the scored frames."""
    frames: dict[str, Counter[str]] = defaultdict(Counter)
    total = 0
    for split in splits:
        drives = drives_of(split)
        if drives and not split.videos:  # the annotations alone
            lengths = {video: len(line.frames) for video, line in split.timelines().items()}
            total += sum(lengths.values())
            for axis, labels in drives.attributes.items():
                for video, length in lengths.items():
                    frames[axis][labels.get(video, "")] += length
        else:
            total += len(split.frames)
            for axis in split.axes:
                frames[axis].update(_frames_by_stratum(split, axis))
    return {
        axis: _shares({stratum: count for stratum, count in counts.items() if stratum}, total)
        for axis, counts in frames.items()
        if axis not in ("action", "context") and counts.total()
    }


def rows_in(split: Dataset, axis: str, *strata: str) -> np.ndarray:
    """Which rows of `frames` are in any of the strata."""
    labels = split.frames[axis]
    inside = [label for label in labels.unique() if set(strata) & set(split.axes[axis].strata_in(label))]
    return labels.isin(inside).to_numpy()


def _frames_by_stratum(split: Dataset, axis: str) -> Counter[str]:
    frames = Counter(dict.fromkeys(split.axes[axis].strata, 0))
    for label, count in split.frames[axis].value_counts().items():
        frames.update(dict.fromkeys(split.axes[axis].strata_in(label), int(count)))
    return frames


def _shares(frames: dict[str, int], total: int) -> dict[str, dict[str, float]]:
    return {name: {"frames": count, "percent": percent(count, total)} for name, count in frames.items()}
