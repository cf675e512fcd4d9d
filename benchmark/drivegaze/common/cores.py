"""How many threads are worth starting."""

import os

from drivegaze.common.errors import InputError


def usable_cores() -> int:
    """The cores that this process may use, which under a scheduler are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(workers: int | None) -> int:
    """The `workers` that the user asked for, or else one per core."""
    if workers is not None and workers < 1:
        raise InputError("--workers takes a whole number from 1 up.")
    return workers or usable_cores()
