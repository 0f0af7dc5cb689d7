"""Running batches, here or in worker processes."""

import multiprocessing
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

import torch

from engine._kernels import thread_count
from engine.device.selection import free_bytes
from engine.processes import WORKER_BYTES, start_pool
from engine.studies import Cell, Study, Tables
from engine.sweep.batching import Queue

_CUDA_CONTEXT_BYTES = 1 << 30
_SECONDS_PER_WORKER = 4.0  # About what it takes to start one.


class Failure(NamedTuple):
    cause: str
    details: str = ""
    out_of_memory: bool = False


Outcome = tuple[list[Cell], list[Tables] | Failure]
_DIED = Failure("its worker process died, perhaps for lack of memory", out_of_memory=True)


def worker_count(study: Study, cells: Sequence[Cell], device: torch.device) -> int:
    """One for each core, unless memory is short or the job too small to repay starting them."""
    if device.type == "cuda" and study.fills_gpu():
        return 1
    cell_bytes = 2 * max(cell.n_bytes for cell in cells)
    limits = [
        thread_count(),
        free_bytes() // (WORKER_BYTES + cell_bytes),
        int(sum(cell.seconds for cell in cells) / _SECONDS_PER_WORKER),
    ]
    if device.type == "cuda":
        limits.append(free_bytes(device) // (_CUDA_CONTEXT_BYTES + cell_bytes))
    return max(1, min(limits))


def run_batches(
    study: Study, queue: Queue, device: torch.device, workers: int
) -> Generator[Outcome, None, None]:
    """Each batch as it ends. The caller may put more in the queue meanwhile."""
    while workers == 1 and (batch := queue.take()):
        yield batch, _attempt(study, batch, device)
    while queue:
        # One batch more than the workers, so that none waits for the store.
        lost = yield from _run_in_pool(study, queue.take, device, workers, at_once=workers + 1)
        yield from _run_alone(study, deque(lost), device)


def _attempt(study: Study, batch: list[Cell], device: torch.device) -> list[Tables] | Failure:
    try:
        results = study.run(batch, device)
        if len(results) != len(batch) or not all("results" in tables for tables in results):
            raise TypeError('Study.run must return a dict with a table "results" for each cell')
        return results
    except Exception as error:
        out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc(), out_of_memory)


def _run_alone(
    study: Study, suspects: deque[list[Cell]], device: torch.device
) -> Generator[Outcome, None, None]:
    """A worker's death ends every running batch, so only a batch on its own can be blamed."""

    def take() -> list[Cell]:
        return suspects.popleft() if suspects else []

    while suspects:
        for batch in (yield from _run_in_pool(study, take, device, workers=1, at_once=1)):
            yield batch, _DIED


def _run_in_pool(
    study: Study, take: Callable[[], list[Cell]], device: torch.device, workers: int, at_once: int
) -> Generator[Outcome, None, list[list[Cell]]]:
    """Until nothing is left to take, or a worker dies. Returns the batches lost with it."""
    others, pool = set(multiprocessing.active_children()), start_pool(workers)
    running: dict[Future[list[Tables] | Failure], list[Cell]] = {}
    lost: list[list[Cell]] = []
    try:
        while True:
            while not lost and len(running) < at_once and (batch := take()):
                try:
                    running[pool.submit(_attempt, study, batch, device)] = batch
                except BrokenProcessPool:
                    lost.append(batch)
            if not running:
                return lost
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if isinstance(future.exception(), BrokenProcessPool):
                    lost.append(running.pop(future))
                else:
                    yield running.pop(future), future.result()
    finally:
        if running:  # Interrupted: do not wait for batches that nobody will store.
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
        pool.shutdown(cancel_futures=True)
