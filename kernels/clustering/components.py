"""The connected pieces of each group."""

import numpy as np

from ..entropy.network import Network
from ..runtime import Array, jit


@jit
def connected_pieces(network: Network, labels: Array) -> Array:
    """(n,) int64 labels from 0, in order of appearance, from int32 labels below n."""
    n, count = len(labels), 0
    unreached, left = labels.copy(), np.zeros(n, np.int32)
    pieces, queue = np.empty(n, np.int64), np.empty(n + 1, np.int32)
    for label in labels:
        left[label] += 1
    for root in range(n):
        group = unreached[root]
        if group < 0:
            continue
        queue[0], unreached[root], head, tail = root, -1, 0, 1
        # Most groups are whole, and are seen to be so long before all their edges are read.
        while head < tail < left[group]:
            u = queue[head]
            for entry in range(np.uint64(network.indptr[u]), np.uint64(network.indptr[u + 1])):
                v = np.uint32(network.indices[entry])
                found = unreached[v] == group
                queue[np.uint64(tail)] = v
                unreached[v] |= -np.int32(found)
                tail += found
            head += 1
        for at in range(tail):
            pieces[queue[at]] = count
        left[group] -= tail
        count += 1
    return pieces
