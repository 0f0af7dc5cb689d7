"""How many threads this process may use, and making the libraries' threads survive a fork."""

import functools
import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from . import cgroups

_OMP_PAUSE_SOFT = 1
_MACHINE_CORES = os.cpu_count() or 1


class _Task(threading.local):
    threads = 0  # Its share of them, while this thread is one of several at a task.


_task = _Task()


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Make `thread_count` this for the present thread, since others are at work beside it."""
    before, _task.threads = _task.threads, threads
    try:
        yield
    finally:
        _task.threads = before


def thread_count() -> int:
    """`OMP_NUM_THREADS`, or else the cores allowed. A program that uses torch sets it there."""
    if _task.threads:
        return _task.threads
    asked, torch = _count_in("OMP_NUM_THREADS"), sys.modules.get("torch")
    if torch is None:
        return asked or _allowed_cores()
    # torch's default knows nothing of quotas or Slurm.
    if not asked and (allowed := _allowed_cores()) < _MACHINE_CORES:
        return min(allowed, torch.get_num_threads())
    return torch.get_num_threads()


def _count_in(variable: str) -> int | None:
    # OpenMP's variable may list a count for each level of nesting.
    text = os.environ.get(variable, "").partition(",")[0].strip()
    return int(text) or None if text.isdecimal() else None


def _allowed_cores() -> int:
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else _MACHINE_CORES
    # Not every cluster binds a job to its cores.
    slurm = _count_in("SLURM_CPUS_PER_TASK") or _count_in("SLURM_CPUS_ON_NODE")
    return min(affinity, slurm or affinity, *_quotas())


@functools.cache
def _quotas() -> list[int]:
    """In cores, rounded up. No quota reads "max" in version 2, and -1 in version 1."""
    quotas = []
    for folder in cgroups.folders("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        match [word for name in names for word in cgroups.read_words(folder / name)]:
            case [quota, period] if quota.isdecimal():
                quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_limiting_blas = threading.Lock()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on its caller's thread, for work that we share among threads ourselves.

    OpenBLAS's own threads spin for tens of milliseconds after a call, on the cores that ours need.
    The setting belongs to the process, so of overlapping callers only the first changes it.
    """
    with ExitStack() as stack:
        if _limiting_blas.acquire(blocking=False):
            stack.callback(_limiting_blas.release)
            stack.enter_context(_blas().limit(limits=1))
        yield


_unpaused: list[Any] = []


def _pause_openmp() -> None:
    """GNU OpenMP in a forked child waits for ever for its parent's threads, so end those first.

    They start again when next needed. torch, scikit-learn, igraph, Infomap and NetworKit may each
    bring a copy of it. Other OpenMP runtimes and OpenBLAS see to a fork themselves.
    """
    from threadpoolctl import ThreadpoolController

    _unpaused.clear()
    for runtime in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        pause = getattr(runtime.dynlib, "omp_pause_resource_all", None)  # Since GCC 9.
        if pause is None or pause(_OMP_PAUSE_SOFT):
            _unpaused.append(runtime)


def _avoid_lost_threads() -> None:
    for runtime in _unpaused:
        runtime.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_openmp, after_in_child=_avoid_lost_threads)
