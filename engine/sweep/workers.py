"""Running batches, here or in worker processes.

Processes and not threads, because igraph holds the GIL and has one global generator.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from engine.devices import free_bytes
from engine.studies import Cell, Study, Tables
from engine.sweep.batching import Queue

_WORKER_BYTES = 600 << 20
_SECONDS_PER_WORKER = 4.0  # About what it takes to start one.


class Failure(NamedTuple):
    cause: str
    details: str = ""


Outcome = tuple[list[Cell], list[Tables] | Failure]


def worker_count(cells: Sequence[Cell], device: torch.device) -> int:
    """One for each core, unless memory is short or the job too small to repay starting them."""
    if device.type == "cuda":
        return 1
    by_memory = free_bytes(device) // (_WORKER_BYTES + 2 * max(cell.n_bytes for cell in cells))
    by_work = int(sum(cell.seconds for cell in cells) / _SECONDS_PER_WORKER)
    return max(1, min(torch.get_num_threads(), by_memory, by_work))


def run_batches(
    study: Study, queue: Queue, device: torch.device, workers: int
) -> Generator[Outcome, None, None]:
    """Each batch as it ends. The caller may put more in the queue meanwhile."""
    while queue:
        if workers == 1:
            batch = queue.take()
            yield batch, _attempt(study, batch, device)
        else:
            yield from _run_in_pool(study, queue, device, workers)


def _attempt(study: Study, batch: list[Cell], device: torch.device) -> list[Tables] | Failure:
    try:
        results = study.run(batch, device)
        if len(results) != len(batch) or not all("results" in tables for tables in results):
            raise TypeError('Study.run must return a dict with a table "results" for each cell')
        return results
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _run_in_pool(
    study: Study, queue: Queue, device: torch.device, workers: int
) -> Generator[Outcome, None, None]:
    """Until the queue is empty, or a worker dies and takes the pool with it."""
    context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    threads = max(1, torch.get_num_threads() // workers)
    pool = ProcessPoolExecutor(workers, context, _start_worker, (threads,))
    running: dict[Future[list[Tables] | Failure], list[Cell]] = {}
    broken = False
    try:
        while running or (queue and not broken):
            # One batch more than the workers, so that none waits for the store.
            while queue and not broken and len(running) <= workers:
                batch = queue.take()
                try:
                    future = pool.submit(_attempt, study, batch, device)
                except BrokenProcessPool as error:
                    future, broken = Future(), True
                    future.set_exception(error)
                running[future] = batch
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    result = future.result()
                except BrokenProcessPool:
                    broken = True
                    result = Failure("a worker process died, perhaps for lack of memory")
                yield running.pop(future), result
    finally:
        if running:  # Interrupted: do not wait for batches that nobody will store.
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    # The variables reach libraries that load later, and the calls those already loaded.
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))
    threadpool_limits(threads)
    torch.set_num_threads(threads)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
