"""Which GPUs a run may use, found without loading a framework."""

import os
import subprocess
from collections.abc import Sequence

from drivegaze.common.errors import InputError, counted


def chosen_gpus(wanted: str | Sequence[int]) -> list[str]:
    """For "all" or for numbers such as "0,2", what `CUDA_VISIBLE_DEVICES` calls each of those GPUs."""
    visible = _visible()
    if not visible:
        raise InputError("--gpus finds no NVIDIA GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES, or drop it.")
    words = wanted.lower().replace(",", " ").split() if isinstance(wanted, str) else list(map(str, wanted))
    if words == ["all"]:
        return visible
    numbered = {str(number): gpu for number, gpu in enumerate(visible)}
    numbers = [word.removeprefix("cuda:") for word in words]
    if not numbers or not numbered.keys() >= set(numbers):
        raise InputError(
            f"--gpus takes 'all', or numbers from 0 to {len(visible) - 1} with commas between them: "
            f"this process sees {counted(len(visible), 'GPU')}."
        )
    return [numbered[number] for number in numbers]


def _visible() -> list[str]:
    """Under Slurm the variable lists the job's share of the machine, and no other may be touched."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in listed.replace(",", " ").split() if name != "-1"]
    try:
        asked = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(asked, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []
