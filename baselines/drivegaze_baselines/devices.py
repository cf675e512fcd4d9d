"""Where a network runs, and in what precision."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

import torch

from drivegaze import InputError
from drivegaze.plugins import choose, listing, log, usable_cores

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
GPU_BATCH = 8
_BFLOAT16_INSTRUCTIONS = ("avx512_bf16", "amx_bf16", "avx_ne_convert", "bf16")  # the last is ARM's


@dataclass(frozen=True)
class Placement:
    """A device, and the precision that a network computes in on it."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def chosen(cls, device: str | None = None, precision: str | None = None, on_gpu: str = "float32") -> Self:
        """Check the user's choices. The default device is the first there is of CUDA, MPS and the CPU.

        `on_gpu` is the default precision on CUDA; elsewhere it is float32.
        """
        present = _devices()
        found = torch.device(choose(str(device or present[0]), present, "device"))
        precision = precision or (on_gpu if found.type == "cuda" else "float32")
        dtype = PRECISIONS[choose(str(precision), PRECISIONS, "precision")]
        if found.type == "cpu" and dtype == torch.float16:
            others = listing([name for name in PRECISIONS if name != "float16"])
            raise InputError(f"The precision float16 is for GPUs. On a CPU, choose from: {others}.")
        if found.type == "cpu" and dtype == torch.bfloat16 and not cpu_has_bfloat16():
            log.warning("This CPU only emulates bfloat16, which is far slower than the default, float32.")
        if found.type == "cuda" and dtype == torch.float32:
            torch.backends.cudnn.allow_tf32 = False  # or convolutions would lose precision unasked
        return cls(found, dtype)

    def autocast(self) -> AbstractContextManager[object]:
        """A context that computes in this precision, in the thread that enters it."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


def clips_per_pass(batch_size: object, device: torch.device) -> int:
    """The clips that a network predicts at once: the user's `batch_size`, or else what suits the device."""
    if batch_size is None:
        return 1 if device.type == "cpu" else GPU_BATCH
    if not (isinstance(batch_size, int) and batch_size > 0):
        raise InputError(f"The option batch_size takes a whole number from 1 up, not {batch_size!r}.")
    return batch_size


def cpu_cores() -> int:
    """The number of cores to use, within the limit that OMP_NUM_THREADS sets for torch."""
    return min(usable_cores(), torch.get_num_threads())


def threads_of(count: int, cores_each: int) -> ThreadPoolExecutor:
    """A pool of `count` threads, in each of which torch uses `cores_each` cores."""

    def limit() -> None:
        torch.get_num_threads()  # a thread's first call to torch would undo the limit
        torch.set_num_threads(cores_each)

    return ThreadPoolExecutor(count, initializer=limit)


def cpu_has_bfloat16() -> bool:
    """Whether this CPU has instructions for bfloat16 that torch can use."""
    if hasattr(torch.cpu, "get_capabilities"):
        has_instructions = any(map(torch.cpu.get_capabilities().get, _BFLOAT16_INSTRUCTIONS))
    else:  # older versions of torch name only the widest set
        has_instructions = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return has_instructions and torch.backends.mkldnn.is_available()


def _devices() -> list[str]:
    # A count may come from the driver alone, while CUDA itself cannot start.
    numbered = [f"cuda:{index}" for index in range(torch.cuda.device_count())] * torch.cuda.is_available()
    return [*["cuda"] * bool(numbered), *numbered, *["mps"] * torch.backends.mps.is_available(), "cpu"]
