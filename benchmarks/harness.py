"""Timing rivals fairly, and the row that records it."""

import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import psutil


@dataclass(frozen=True)
class Timing:
    first: float  # The first call in this process; kernels come from Numba's disk cache.
    median: float
    fastest: float
    slowest: float

    def times(self, factor: float) -> "Timing":
        return Timing(*(factor * seconds for seconds in vars(self).values()))


@dataclass(frozen=True)
class Row:
    work: str
    ours: Timing
    peer: str = ""
    theirs: Timing | None = None
    target: float | None = None  # The ratio to reach, if one is set.
    peak_bytes: int | None = None
    note: str = ""  # Accuracy, or anything else needed to read the row.


def race(rivals: Mapping[str, Callable[[], Any]], rounds: int = 5) -> dict[str, Timing]:
    """Warm each rival up, then time them in turn, so that a busy machine slows all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, call in rivals.items():
            time.sleep(0.15)  # The last rival's BLAS and OpenMP threads spin for a while.
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {
        name: Timing(first, statistics.median(rest), min(rest), max(rest))
        for name, (first, *rest) in seconds.items()
    }


def versus(
    work: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Callable[[], Any]],
    target: float | None = None,
    rounds: int = 5,
    note: str = "",
) -> Row:
    """Our time beside that of the fastest peer."""
    timings = race({"ours": ours, **peers}, rounds)
    best = min(peers, key=lambda name: timings[name].median)
    return Row(work, timings["ours"], best, timings[best], target, note=note)


def run_command(command: Sequence[Any], **options: Any) -> tuple[Timing, int]:
    """One run's wall time, and the peak of the resident bytes of all its processes together."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([str(part) for part in command], **quiet | options)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.005 + min(0.1, (time.perf_counter() - start) / 100))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Timing(*[time.perf_counter() - start] * 4), peak
