"""Triangles at each node of a sparse graph, on the host, in O(edges^1.5) time at worst."""

import numpy as np

from ..runtime import Array, jit, run_tasks, thread_count


@jit
def _orient(indptr: Array, indices: Array, offsets: Array, heads: Array) -> None:
    """Keep each edge at its end of lower degree, so that no hub has a long list."""
    count = 0
    for i in range(len(indptr) - 1):
        degree = indptr[i + 1] - indptr[i]
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            other = indptr[j + 1] - indptr[j]
            heads[count] = j
            count += (other > degree) | ((other == degree) & (j > i))
        offsets[i + 1] = count


@jit
def _count(start: int, stop: int, offsets: Array, heads: Array, counts: Array) -> None:
    shares, n = counts.shape
    marked = np.zeros(n, np.bool_)
    for share in range(start, stop):
        own = counts[share]
        for i in range(share, n, shares):
            for entry in range(offsets[i], offsets[i + 1]):
                marked[heads[entry]] = True
            for entry in range(offsets[i], offsets[i + 1]):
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
    offsets, heads = np.zeros(n + 1, np.int64), np.empty(len(indices) // 2 + 1, np.int32)
    _orient(indptr.astype(np.int64), indices.astype(np.int32, copy=False), offsets, heads)
    counts = np.zeros((min(thread_count(), 16), n), np.int64)
    run_tasks(_count, len(counts), 20 * len(heads), offsets, heads, counts)
    return counts.sum(0)
