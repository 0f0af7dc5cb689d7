"""Triangles at each node of a sparse graph, on the host, in O(edges^1.5) time at worst."""

import numpy as np

from ..runtime import Array, jit, run_tasks, thread_count
from ..simd import prefetch

_RUN = 256  # Rows that a thread takes in turn.
_AHEAD = 8


@jit
def _orient(indptr: Array, indices: Array, degrees: Array, offsets: Array, heads: Array) -> None:
    """Keep each edge at its end of lower degree, so that no hub has a long list."""
    count = 0
    for i in range(len(indptr) - 1):
        degree = degrees[i]
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[np.uint64(entry)]
            other = degrees[np.uint32(j)]
            heads[np.uint64(count)] = j
            count += (other > degree) | ((other == degree) & (j > i))
        offsets[i + 1] = count


@jit
def _count(start: int, stop: int, offsets: Array, heads: Array, counts: Array) -> None:
    shares, n = counts.shape
    marked = np.zeros(n, np.bool_)
    for share in range(start, stop):
        own = counts[share]
        for first in range(share * _RUN, n, shares * _RUN):
            for i in range(first, min(first + _RUN, n)):
                for entry in range(offsets[i], offsets[i + 1]):
                    marked[heads[entry]] = True
                for entry in range(offsets[i], offsets[i + 1]):
                    prefetch(offsets, heads[entry + 2 * _AHEAD])
                    prefetch(heads, offsets[heads[entry + _AHEAD]])
                    j = heads[entry]
                    for second in range(offsets[j], offsets[j + 1]):
                        k = np.uint32(heads[np.uint64(second)])
                        if marked[k]:
                            own[i] += 1
                            own[j] += 1
                            own[k] += 1
                for entry in range(offsets[i], offsets[i + 1]):
                    marked[heads[entry]] = False


def count_triangles(indptr: Array, indices: Array) -> Array:
    """(n,) int64 for a symmetric CSR pattern with no loops."""
    n = len(indptr) - 1
    offsets, heads = np.zeros(n + 1, np.int64), np.zeros(len(indices) // 2 + 2 * _AHEAD, np.int32)
    pattern = indptr.astype(np.int64), indices.astype(np.int32, copy=False)
    _orient(*pattern, np.diff(indptr).astype(np.int32), offsets, heads)
    counts = np.zeros((min(thread_count(), 16), n), np.int64)
    run_tasks(_count, len(counts), 20 * len(heads), offsets, heads, counts)
    return counts.sum(0)
