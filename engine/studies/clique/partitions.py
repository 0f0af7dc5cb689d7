"""Leiden on the host's cores, while a GPU goes on with the embeddings."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.clustering.leiden import leiden_labels, prepared
from engine.device.adjacency import BitAdjacency
from engine.graph.graph import Graph
from engine.randomness import stream_key

# The libraries' default. With one, GEE's distance with nothing planted is a quarter larger.
_ITERATIONS = 2

LEIDEN_METHODS = ("gee_modularity", "gee_cpm")


@contextmanager
def partitioning(
    adjacency: BitAdjacency,
    keys: Sequence[int],
    methods: Sequence[str],
    per_replicate: int,
    cpm_resolution: float | None,
    backend: str,
) -> Iterator[Callable[[], dict[str, Array]]]:
    """Start clustering. The function yielded waits, and gives each method's (B, n) labels.

    Without `cpm_resolution`, the density of a replicate's first graph serves all its graphs.
    """
    words = adjacency.words.numpy(force=True) if methods else ()
    densities = [Graph.from_words(each).density for each in words[::per_replicate]]

    def partition(index: int) -> list[Array]:
        network = prepared(Graph.from_words(words[index]), backend)
        resolutions = {
            "modularity": 1.0,
            "cpm": cpm_resolution or densities[index // per_replicate],
        }
        objectives = {method: method.removeprefix("gee_") for method in methods}
        return [
            leiden_labels(
                network,
                name,
                resolutions[name],
                stream_key(keys[index], method),
                backend,
                iterations=_ITERATIONS,
            )
            for method, name in objectives.items()
        ]

    # Only the native search releases the GIL.
    threads = kernels.thread_count() if backend == "native" else 1
    threads -= adjacency.words.is_cuda * threads // 8  # Or they hold up the one that feeds the GPU.
    pool = ThreadPoolExecutor(threads)
    try:
        # On the CPU there are no idle cores to start early on.
        early = pool.map(partition, range(len(words))) if adjacency.words.is_cuda else None

        def wait() -> dict[str, Array]:
            found = zip(*(early or pool.map(partition, range(len(words)))), strict=True)
            return dict(zip(methods, map(np.stack, found), strict=True))

        yield wait
    finally:
        pool.shutdown(cancel_futures=True)
