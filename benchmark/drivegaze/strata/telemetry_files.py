"""Reading a vehicle's speed from DR(eye)VE's text files, BDD-A's GPS files and the user's own tables."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.media import cells, tables, totals
from drivegaze.media.documents import json_documents
from drivegaze.media.entries import FileEntry, encodable, faults_of, file_entry
from drivegaze.media.layout import first_spellings

SPEED_UNITS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
TIME_UNITS = (*SECONDS_PER, "frames", "clock")
DREYEVE_FILE = "speed_course_coord.txt"
DREYEVE_RATE, BDDA_RATE = 25, 29
TOP_SPEED = 150.0  # km/h
LONGEST_STEP = 5.0  # seconds; speeds further apart than this say nothing of the time between them
_DAY = 86_400
_TIME_COLUMNS = ("time", "timestamp", "t", "seconds")
_SPEED_COLUMNS = ("speed", "velocity", "vehicle_speed")
_UNIT_IN_HEADER = {unit: unit for unit in (*SPEED_UNITS, *SECONDS_PER)} | {
    "kmh": "km/h",
    "kph": "km/h",
    "mps": "m/s",
}


class Track(NamedTuple):
    """The valid speeds of one video, in time order. Frame n is at n / `rate` seconds."""

    times: np.ndarray  # s
    speeds: np.ndarray  # m/s
    faults: dict[str, int]  # what was wrong with the file, by kind
    rate: float | None = None  # frames per second, where the format or the user gives it
    span: tuple[float, float] = (0.0, 0.0)  # the times that the file claims to cover


@dataclass(frozen=True)
class TelemetryOptions:
    """The units and columns of a table of speeds. DR(eye)VE's and BDD-A's files fix their own.

    Attributes:
        speed_unit: One of `SPEED_UNITS`.
        time_unit: One of `TIME_UNITS`. "clock" is a date and time in ISO 8601, or hh:mm:ss.
        rate: The video's frames per second.
        start: The time of frame 0, as the time column would write it, or "first" for its earliest.
        top_speed: In km/h. A speed above it is junk.
    """

    speed_unit: str | None = None
    time_unit: str | None = None
    speed_column: str | None = None
    time_column: str | None = None
    rate: float | None = None
    start: str | float | None = None
    top_speed: float = TOP_SPEED

    def __post_init__(self) -> None:
        if not (0 < self.top_speed < np.inf and (self.rate is None or 0.001 <= self.rate <= 10_000)):
            raise InputError("--top-speed takes a number above 0, and --rate one from 0.001 to 10,000.")


@dataclass
class _Log:
    """A file's rows as they stand, with NaN for what is unknown."""

    times: np.ndarray
    speeds: np.ndarray
    rate: float | None
    span: tuple[float, float] | None = None
    faults: Counter[str] = field(default_factory=Counter)


def read_track(path: str | Path, **declared: Any) -> Track:
    """Read the telemetry of one video. The options are the attributes of `TelemetryOptions`."""
    tracks = read_tracks(Path(path), TelemetryOptions(**declared))
    if len(tracks) != 1:
        raise InputError(f"{path} holds the videos {listing(list(tracks))}. Give a file of one video.")
    return next(iter(tracks.values()))


def read_tracks(path: Path, declared: TelemetryOptions) -> dict[str, Track]:
    """Read one file's tracks by video: the file's name, or the names in a table's column `video`."""
    entry = file_entry(path)
    faults: list[str] = []
    with faults_of(entry.place, faults):
        if path.name.lower() == DREYEVE_FILE:
            logs = {encodable(path.absolute().parent.name): _dreyeve_log(entry)}
        elif entry.suffix == ".json":
            logs = {entry.stem: _bdda_log(entry)}
        else:
            logs = _table_logs(entry, declared)
        return {video: _cleaned(log, declared) for video, log in logs.items()}
    raise InputError(*faults)


def _cleaned(log: _Log, declared: TelemetryOptions) -> Track:
    timed = ~np.isnan(log.times)
    times, speeds = log.times[timed], log.speeds[timed]
    unknown, junk = ~(speeds >= 0), speeds > declared.top_speed * SPEED_UNITS["km/h"]
    if junk.sum() > max(len(speeds) / 2, 1):
        raise InputError(
            f"Most speeds are over {declared.top_speed:g} km/h. Check --speed-unit, or raise --top-speed."
        )
    sound = ~unknown & ~junk
    distinct, position, repeats = np.unique(times[sound], return_inverse=True, return_counts=True)
    found = {
        "rows with no time": (~timed).sum(),
        "rows out of order": (np.diff(times) < 0).sum(),
        "repeated times": (repeats - 1).sum(),
        "unknown speeds": unknown.sum(),
        "junk speeds": junk.sum(),
        "gaps": (np.diff(distinct) > LONGEST_STEP).sum(),
        "too few speeds": len(distinct) < 2,
    }
    return Track(
        distinct,
        np.bincount(position, speeds[sound], len(distinct)) / repeats,
        {kind: int(count) for kind, count in (found | log.faults).items() if count},
        declared.rate or log.rate,
        log.span or ((float(times.min()), float(times.max())) if times.size else (0.0, 0.0)),
    )


def _course_faults(courses: np.ndarray) -> Counter[str]:
    known = courses[courses >= 0]
    return Counter(
        {
            "unknown courses": len(courses) - len(known),
            "courses over 360": int((known > 360).sum()),
            "frozen course": int(len(known) > 2 and known.min() == known.max()),
        }
    )


def _dreyeve_log(entry: FileEntry) -> _Log:
    """Read DR(eye)VE's speeds. Row n is frame n, as SCOUT has it, though the pictures count from 0."""
    table = tables.read_headless(entry, ("frame", "speed", "course", "lat", "lon"))
    return _Log(
        cells.whole_numbers(table["frame"]) / DREYEVE_RATE,
        cells.numbers(table["speed"]) * SPEED_UNITS["km/h"],
        DREYEVE_RATE,
        faults=_course_faults(cells.numbers(table["course"])),
    )


def _bdda_log(entry: FileEntry) -> _Log:
    documents = list(json_documents(entry))
    try:
        [(_, content)] = documents
        start, end = float(content["startTime"]), float(content["endTime"])
        fixes = [fix for fix in content["locations"] if fix]
        rows = np.array([[fix.get(key) for key in ("timestamp", "speed", "course")] for fix in fixes], float)
        stamps, speeds, courses = rows.reshape(len(fixes), 3).T
        if np.isinf(rows).any() or not 0 <= end - start <= 1000 * _DAY:
            raise ValueError("its times are impossible")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(
            f"It is not a BDD-A GPS file with locations, startTime and endTime ({type(error).__name__}: "
            f"{error}). Copy it again, or give other telemetry as a CSV table."
        ) from error
    faults = _course_faults(courses)
    faults.update({"empty locations": len(content["locations"]) - len(fixes), "no duration": end == start})
    return _Log((stamps - start) / 1000, speeds, BDDA_RATE, (0.0, (end - start) / 1000), faults)


def _table_logs(entry: FileEntry, declared: TelemetryOptions) -> dict[str, _Log]:
    wanted = {
        "--speed-unit": (declared.speed_unit, SPEED_UNITS),
        "--time-unit": (declared.time_unit, TIME_UNITS),
    }
    if absent := [f"{flag} ({', '.join(known)})" for flag, (unit, known) in wanted.items() if unit is None]:
        raise InputError(f"Units are never guessed. Declare {' and '.join(absent)}.")
    speed_unit = choose(str(declared.speed_unit), SPEED_UNITS, "speed unit")
    time_unit = choose(str(declared.time_unit), TIME_UNITS, "time unit")
    times = tables.FRAME_COLUMNS if time_unit == "frames" else _TIME_COLUMNS
    spellings = {
        "time": [tables.column_name(declared.time_column)] if declared.time_column else times,
        "speed": [tables.column_name(declared.speed_column)] if declared.speed_column else _SPEED_COLUMNS,
        "video": tables.VIDEO_COLUMNS,
    }

    def columns_in(names: Iterable[str]) -> dict[str, str]:
        written = {_without_unit(name)[0]: name for name in names} | {name: name for name in names}
        return {meaning: written[name] for meaning, name in tables.find_columns(written, spellings).items()}

    named = {"--time-column": declared.time_column, "--speed-column": declared.speed_column}
    unnamed = " and ".join(flag for flag, column in named.items() if not column)
    table = tables.read_table(
        entry,
        lambda names: columns_in(names).keys() >= {"time", "speed"},
        f"the columns '{spellings['time'][0]}' and '{spellings['speed'][0]}'"
        + f" (name others with {unnamed})" * bool(unnamed),
    )
    if table.empty:
        raise InputError("The table has no rows.")
    table, columns = totals.without_totals(table, entry.place, table), columns_in(table.columns)
    if "video" in columns:
        table = totals.without_subtotals(table, columns["video"], entry.place)
    for meaning, unit in (("time", time_unit), ("speed", speed_unit)):
        if _without_unit(columns[meaning])[1] not in (None, unit):
            raise InputError(
                f"The column '{columns[meaning]}' names another unit than --{meaning}-unit {unit}."
            )
    videos, speeds, seconds = cells.together(
        lambda: (
            cells.names(table[columns["video"]], "video")
            if "video" in columns
            else pd.Series(entry.stem, table.index)
        ),
        lambda: pd.Series(cells.numbers(table[columns["speed"]]) * SPEED_UNITS[speed_unit], table.index),
        lambda: pd.Series(_seconds(table[columns["time"]], time_unit, declared.rate), table.index),
    )
    totals.refuse_sums(videos, speeds.to_numpy()[:, None] / SPEED_UNITS[speed_unit])
    return {
        video: _Log(_from_start(own.to_numpy(), time_unit, declared), speeds[own.index].to_numpy(), None)
        for video, own in seconds.groupby(videos.map(first_spellings(videos)), sort=False)
    }


def _without_unit(column: str) -> tuple[str, str | None]:
    """Split a name such as "speed_(km/h)" into its stem and its unit."""
    found = re.fullmatch(r"(.+?)[_(\[]{1,3}([a-z/]{1,5})[)\]]?", column)
    return (found[1], _UNIT_IN_HEADER[found[2]]) if found and found[2] in _UNIT_IN_HEADER else (column, None)


def _seconds(column: pd.Series, unit: str, rate: float | None) -> np.ndarray:
    if unit == "frames":
        if rate is None:
            raise InputError("Times in frames need --rate, the video's frames per second.")
        return cells.whole_numbers(column, required=False) / rate
    if unit != "clock":
        return cells.numbers(column) * SECONDS_PER[unit]
    written = column.str.strip().str.replace(",", ".").str.replace(r"^(?=\d\d?:)", "1970-01-01 ", regex=True)
    moments = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)
    unread = (moments.isna() | ~written.str.contains(":")) & (written != "")
    cells.refuse(column, unread.to_numpy(), "is not a time. Write it as 2024-05-31 14:03:07.5 or 14:03:07.5.")
    return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _from_start(seconds: np.ndarray, unit: str, declared: TelemetryOptions) -> np.ndarray:
    earliest = np.fmin.reduce(seconds)
    if declared.start is None:
        if abs(earliest) > _DAY or (unit == "clock" and earliest > LONGEST_STEP):
            raise InputError(
                "The times do not count from the start of the video. "
                "Give the time of frame 0 with --start, or --start first if it is the first row's."
            )
        return seconds
    if str(declared.start).lower() == "first":
        return seconds - earliest
    start = pd.Series([encodable(str(declared.start))], [1], name="--start")
    return seconds - _seconds(start, unit, declared.rate)
