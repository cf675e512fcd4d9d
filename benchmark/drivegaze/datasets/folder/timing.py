"""Pairing the frames of two parts of one video, such as a camera's and its maps, by their times."""

import numpy as np

from drivegaze.common.errors import InputError, counted
from drivegaze.datasets.folder.settings import FolderOptions
from drivegaze.media.frames import Frames
from drivegaze.media.videos import VideoFrames


def paired(part: str, frames: Frames, reference: Frames, settings: FolderOptions) -> dict[int, int] | None:
    """Map the frames of `reference` to those of a part. None means that equal numbers pair."""
    if isinstance(frames, VideoFrames) and isinstance(reference, VideoFrames):
        return _by_time(frames, reference, settings.align)
    is_declared = (
        settings.align == "number" or settings.only or {f"{part}_shift", "frames_shift"} & settings.given
    )
    if frames.positional and len(reference.numbers) > len(frames.numbers) + 1 and not is_declared:
        raise InputError(
            f"It has {counted(len(frames.numbers), 'frame')} for the {len(reference.numbers):,} that start "
            f"at {reference.place(reference.numbers[0])}, so the two may be at different rates. Give both as "
            "video files or, if equal numbers are equal times, say so with "
            f"{settings.advice('align', 'number')}."
        )
    return None


def _by_time(video: VideoFrames, reference: VideoFrames, align: str | None) -> dict[int, int] | None:
    """Pair the frames that are each other's nearest in time, so that none is used twice."""
    times, clock = video.index.times, reference.index.times
    if align == "number" or np.isnan([times[-1], clock[-1]]).any():
        return None
    partners = _nearest(clock, times)
    shared = min(len(times), len(clock))
    if (partners[:shared] == np.arange(shared)).all() or np.array_equal(times[:shared], clock[:shared]):
        return None
    # Maps made frame by frame are often saved at any rate, so equal counts cast doubt on the times.
    lengths, steps = zip(_length(times), _length(clock), strict=True)
    if not (align or (abs(len(times) - len(clock)) > 1 and np.ptp(lengths) <= 1.5 * max(steps))):
        raise InputError(
            f"It has {_described(times)}, but {reference.entry.place} has {_described(clock)}, so equal "
            "numbers are not equal times. If the two start together, add -D align=time. If one was made "
            "from the other frame by frame, add -D align=number."
        )
    mutual = _nearest(times, clock)[partners] == np.arange(len(times))
    mutual &= times < lengths[1]
    return dict(zip(partners[mutual].tolist(), np.flatnonzero(mutual).tolist(), strict=True))


def _nearest(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Find the position of the time nearest to each of `wanted`. A tie goes to the earlier."""
    return np.searchsorted((times[:-1] + times[1:]) / 2 + 1e-9, wanted)


def _length(times: np.ndarray) -> tuple[float, float]:
    """Return the seconds that a video lasts, and those that its last frame does."""
    step = float(times[-1] - times[-2]) if len(times) > 1 else 1e-9
    return times[-1] + step, step


def _described(times: np.ndarray) -> str:
    seconds, steps = _length(times)[0], np.diff(times)
    varies = steps.size and steps.max() > 1.4 * steps.min()
    rate = "a variable rate" if varies or not steps.size else f"{len(steps) / times[-1]:.4g} per second"
    return f"{counted(len(times), 'frame')} in {seconds:.2f} s, at {rate}"
