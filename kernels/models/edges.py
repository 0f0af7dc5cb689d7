"""From a list of distinct undirected edges to CSR with sorted rows."""

import numpy as np

from ..runtime import Array, jit


@jit
def symmetric_csr(ends: Array, n: int) -> tuple[Array, Array]:
    """int64 offsets and int32 indices of (m, 2) int32 edges, each listed once and no loop."""
    indptr, cursor = np.zeros(n + 1, np.int64), np.empty(n, np.int64)
    for edge in range(len(ends)):
        indptr[ends[edge, 0] + 1] += 1
        indptr[ends[edge, 1] + 1] += 1
    for u in range(n):
        indptr[u + 1] += indptr[u]
        cursor[u] = indptr[u]
    indices = np.empty(2 * len(ends), np.int32)
    for edge in range(len(ends)):
        high = max(ends[edge, 0], ends[edge, 1])
        indices[cursor[high]] = min(ends[edge, 0], ends[edge, 1])
        cursor[high] += 1
    # Transposing sorts: the lower triangle gives the upper in order, which then gives it back.
    upper_starts = cursor.copy()
    for u in range(n):
        for entry in range(indptr[u], upper_starts[u]):
            v = np.uint32(indices[entry])
            indices[cursor[v]] = u
            cursor[v] += 1
    for u in range(n):
        cursor[u] = indptr[u]
    for u in range(n):
        for entry in range(upper_starts[u], indptr[u + 1]):
            v = np.uint32(indices[entry])
            indices[cursor[v]] = u
            cursor[v] += 1
    return indptr, indices
