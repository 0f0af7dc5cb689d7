"""Worker processes that share the cores fairly and never outlive their parent.

Processes and not threads, because igraph holds the GIL and has one global generator.
"""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits

# A fork would inherit CUDA's and OpenMP's state, which it cannot use.
_START_METHOD = "spawn"
WORKER_BYTES = 600 << 20  # Once it has imported the libraries.


def start_pool(workers: int) -> ProcessPoolExecutor:
    from engine._kernels import thread_count  # Late: a worker that only draws needs no Numba.

    threads = max(1, thread_count() // workers)
    context = multiprocessing.get_context(_START_METHOD)
    return ProcessPoolExecutor(workers, context, _start_worker, (threads,))


def thread_variables(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}


def limit_threads(threads: int) -> None:
    """For every library in a process that is ours, and never in a caller's."""
    # The variables reach libraries that load later, and the calls those already loaded.
    os.environ.update(thread_variables(threads))
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def _start_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    limit_threads(threads)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
