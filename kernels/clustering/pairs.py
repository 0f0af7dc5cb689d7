"""The pairs of nodes that two partitions both keep together, for every two of many."""

import numpy as np

from ..entropy.network import sorted_by_label
from ..runtime import Array, jit, run_tasks


@jit
def _count(start: int, stop: int, rows: Array, bound: int, out: Array) -> None:
    nodes, seen = np.arange(rows.shape[1], dtype=np.int32), np.zeros(bound, np.int64)
    for first in range(start, stop):
        members, bounds = sorted_by_label(nodes, rows[first], bound)
        for second in range(first + 1):
            other, pairs, at = rows[second], 0, 0
            while at < len(members):
                end = bounds[rows[first, members[at]] + 1]
                for place in range(at, end):
                    group = np.uint32(other[np.uint32(members[place])])
                    pairs += seen[group]
                    seen[group] += 1
                for place in range(at, end):
                    seen[np.uint32(other[np.uint32(members[place])])] = 0
                at = end
            out[first, second] = out[second, first] = pairs


def shared_pairs(rows: Array) -> Array:
    """(P, P) float64 from (P, n) int32 labels from 0, in O(P² n) time."""
    out = np.empty((len(rows), len(rows)))
    run_tasks(_count, len(rows), len(rows) * rows.size, rows, int(rows.max()) + 1, out)
    return out
