"""How much more memory this process may take on the host."""

import os
from collections.abc import Iterator
from contextlib import suppress

from engine._kernels import cgroups

# A group's limit, its use, and the part of that use which is file cache, in memory.stat.
_CGROUP_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.high", "memory.current", ("active_file", "inactive_file")),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)
# Slurm's requests, in MiB, and what counts the units that each is for.
_SLURM_REQUESTS = {
    "SLURM_MEM_PER_NODE": None,
    "SLURM_MEM_PER_CPU": "SLURM_CPUS_ON_NODE",
    "SLURM_MEM_PER_GPU": "SLURM_GPUS_ON_NODE",
}


def free_host_bytes() -> int:
    """The least that the machine, any control group or a Slurm job has left."""
    import psutil  # Slow to import, and small work never asks.

    left = psutil.virtual_memory().available, *_left_in_cgroups(), *_left_in_job()
    return max(0, min(left))


def _left_in_cgroups() -> Iterator[int]:
    for folder in cgroups.folders("memory"):
        for limit_file, use_file, cache_keys in _CGROUP_FILES:
            match cgroups.read_words(folder / limit_file):
                case [limit] if limit.isdecimal() and int(limit) < 1 << 62:  # Or there is none.
                    used = sum(map(int, cgroups.read_words(folder / use_file)))
                    words = cgroups.read_words(folder / "memory.stat")
                    counts = dict(zip(words[::2], words[1::2], strict=True))
                    # The kernel drops file cache before it kills anything.
                    yield int(limit) - used + sum(int(counts.get(key, 0)) for key in cache_keys)


def _left_in_job() -> Iterator[int]:
    """A cluster without control groups polls the resident size of a job's processes."""
    for request, units in _SLURM_REQUESTS.items():
        # A request of 0 is for all of the node's memory.
        if mebibytes := _number_in(request) * (_number_in(units) if units else 1):
            yield (mebibytes << 20) - _resident_bytes()


def _number_in(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _resident_bytes() -> int:
    import psutil

    own, total = psutil.Process(), 0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):  # A worker may just have ended.
            total += process.memory_info().rss
    return total
