"""Timing rivals fairly, and the row that records it."""

import itertools
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Timing:
    first: float  # The first call in this process; kernels come from Numba's disk cache.
    median: float
    fastest: float
    slowest: float
    added_bytes: int = 0  # How far a warm call raises the process's resident memory.

    @classmethod
    def once(cls, seconds: float) -> "Timing":
        return cls(seconds, seconds, seconds, seconds)

    def times(self, factor: float) -> "Timing":
        seconds = self.first, self.median, self.fastest, self.slowest
        first, median, fastest, slowest = (factor * each for each in seconds)
        return Timing(first, median, fastest, slowest, self.added_bytes)


@dataclass(frozen=True)
class Row:
    work: str
    ours: Timing
    peer: str = ""
    theirs: Timing | None = None
    target: float | None = None  # The ratio to reach, if one is set.
    peak_bytes: int | None = None
    note: str = ""  # Accuracy, or anything else needed to read the row.


def _peak_since_reset() -> int:
    """The resident high-water mark, which then restarts from the present size. Linux only."""
    if sys.platform != "linux":
        return 0
    kilobytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(kilobytes)


def race(rivals: Mapping[str, Callable[[], Any]], rounds: int = 5) -> dict[str, Timing]:
    """Warm each rival up, then time them in turn, so that a busy machine slows all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    added = dict.fromkeys(rivals, 0)
    for turn in range(rounds + 1):
        for name, call in rivals.items():
            time.sleep(0.15)  # The last rival's BLAS and OpenMP threads spin for a while.
            _peak_since_reset()
            before, start = psutil.Process().memory_info().rss, time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
            if turn:
                added[name] = max(added[name], _peak_since_reset() - before)
    return {
        name: Timing(first, statistics.median(rest), min(rest), max(rest), added[name])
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


def alone(work: str, ours: Callable[[], Any], rounds: int = 3, note: str = "") -> Row:
    """Our time, where there is no peer."""
    return Row(work, race({"ours": ours}, rounds)["ours"], note=note)


def run_command(command: Sequence[Any], **options: Any) -> tuple[Timing, int]:
    """One run's wall time, and the peak of the resident bytes of all its processes together."""
    start, ended = time.perf_counter(), threading.Event()
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # An installed package has its bytecode, so a checkout may keep its own.
    options["env"] = options.get("env", os.environ) | {"PYTHONDONTWRITEBYTECODE": ""}
    process = subprocess.Popen([str(part) for part in command], **quiet | options)

    def watch() -> int:
        peak, family = 0, [psutil.Process(process.pid)]
        for turn in itertools.count():
            if ended.wait(0.02):
                break
            with suppress(psutil.NoSuchProcess):
                if turn % 25 == 0:  # Listing processes is slow enough to disturb the timing.
                    family[1:] = family[0].children(recursive=True)
                peak = max(peak, sum(member.memory_info().rss for member in family))
        return peak

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            status, seconds = process.wait(), time.perf_counter() - start
        finally:
            ended.set()
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Timing.once(seconds), watcher.result()


def race_commands(*commands: Sequence[Any], **options: Any) -> list[tuple[Timing, int]]:
    """As `run_command`, for short ones: the median of five runs in turn, after one to warm up."""
    turns = [[run_command(command, **options) for command in commands] for _ in range(6)]
    found = []
    for runs in zip(*turns, strict=True):
        first, *rest = (timing.median for timing, _ in runs)
        found.append((Timing(first, statistics.median(rest), min(rest), max(rest)), runs[-1][1]))
    return found
