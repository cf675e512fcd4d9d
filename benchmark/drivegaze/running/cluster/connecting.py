"""Reaching a cluster, or starting one on this machine's GPUs. Dask is imported only then."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from drivegaze.common.cores import thread_count, usable_cores
from drivegaze.common.errors import InputError
from drivegaze.datasets.base import Dataset
from drivegaze.running.cluster.gpus import chosen_gpus
from drivegaze.running.runs import Executor

SECONDS_TO_CONNECT = 10.0
_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
# Ctrl-C reaches every process of the terminal. The run stops its workers itself, without their tracebacks.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
_THREAD_POOLS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@contextmanager
def executor_for(
    dataset: Dataset, threads: int | None, scheduler: Any, gpus: str | Sequence[int] | None
) -> Iterator[Executor]:
    """Yield this process, or a cluster. A `Client` that is given is left open."""
    local = Executor(dataset, thread_count(threads))
    if scheduler is None and gpus is None:
        yield local
        return
    if scheduler is not None and gpus is not None:
        raise InputError("Give --scheduler or --gpus, not both. A cluster's workers bring their own GPUs.")
    if not find_spec("distributed"):
        raise InputError(
            "--scheduler and --gpus need the package distributed, which is not installed. "
            "Install drivegaze again with its extra 'cluster'. In a clone, run: pip install '.[cluster]'"
        )
    from distributed import Client

    from drivegaze.running.cluster.dispatch import Cluster

    with ExitStack() as held:
        if gpus is not None:
            scheduler = held.enter_context(_workers_on(chosen_gpus(gpus)))
        client = scheduler if isinstance(scheduler, Client) else held.enter_context(_client_of(scheduler))
        cluster = Cluster(client, dataset, threads or 0)
        held.callback(cluster.close)
        yield cluster


def _client_of(scheduler: Any) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{scheduler}' ({error}). Check that it is running, and give the "
            "address that it printed, such as tcp://10.0.0.1:8786."
        ) from error


@contextmanager
def _workers_on(gpus: Sequence[str]) -> Iterator[Any]:
    """A process per GPU that sees only that one, and is started again if it dies."""
    import dask
    from distributed import Nanny, Scheduler, SpecCluster

    threads = max(usable_cores() // len(gpus), 1)
    shared = {name: os.environ.get(name, threads) for name in _THREAD_POOLS}
    workers = {
        number: {
            "cls": Nanny,
            "options": _LOOPBACK
            | {
                "nthreads": threads,
                "env": shared | {"CUDA_VISIBLE_DEVICES": gpu},
                "memory_limit": 0,  # Dask would kill a large model for memory that it cannot spill
                "preload": [_IGNORE_CTRL_C],
                "silence_logs": logging.CRITICAL,
            },
        }
        for number, gpu in enumerate(gpus)
    }
    settings = {
        "distributed.nanny.pre-spawn-environ": {},  # which would be set in this process too
        "distributed.worker.daemon": False,  # so that a model may start processes
        "distributed.scheduler.worker-ttl": None,  # native code may keep a worker from answering
    }
    scheduler = {"cls": Scheduler, "options": _LOOPBACK | {"port": 0}}
    with dask.config.set(settings), SpecCluster(workers, scheduler, silence_logs=logging.CRITICAL) as cluster:
        yield cluster
