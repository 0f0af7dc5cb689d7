"""Moves that change every level of a tree at once.

A tree costs Σ J ln(share) over its groups, where J is the weight of the edges whose ends first
meet in that group. Moving a node changes one group of each level on either side.
"""

import numpy as np

from ..entropy.network import TINY, Network, shuffle_range
from ..runtime import Array, inline, jit

_SHARE, _MEETING, _LOG, _LINK = range(4)


@inline
def _shift(groups: Array, path: Array, share: float, sign: float) -> None:
    below = 0.0
    for level in range(len(path) - 1, -1, -1):
        c = path[level]
        groups[c, _SHARE] = max(groups[c, _SHARE] + sign * share, TINY)
        groups[c, _MEETING] = max(groups[c, _MEETING] + 2 * sign * (groups[c, _LINK] - below), 0.0)
        groups[c, _LOG] = np.log(groups[c, _SHARE])
        below = groups[c, _LINK]


@inline
def _cost(groups: Array, path: Array, share: float) -> float:
    cost, below = 0.0, 0.0
    for level in range(len(path) - 1, -1, -1):
        c = path[level]
        log = np.log(groups[c, _SHARE] + share)
        cost += 2 * (groups[c, _LINK] - below) * log + groups[c, _MEETING] * (log - groups[c, _LOG])
        below = groups[c, _LINK]
    return cost


@jit
def move_through_tree(
    network: Network, leaves: Array, paths: Array, n_groups: int, sweeps: int, key: int
) -> None:
    """Move nodes between the finest groups, in place, whatever their ancestors.

    leaves: (n,) int32. paths: (finest groups, depth) int32, each one's ancestors and itself,
    coarsest first, numbered below `n_groups` across all levels.
    """
    indptr, indices, weights, shares, _ = network
    n, depth = len(leaves), paths.shape[1]
    groups, links = np.zeros((n_groups, 4)), np.zeros(len(paths))
    order, seen, state = np.empty(n, np.int32), np.empty(n + 1, np.int32), np.empty(1, np.uint64)
    waiting = np.empty(n, np.int32)
    state[0] = key
    shuffle_range(order, n, state)
    # Sweep 0 builds the sums, by adding the nodes one at a time.
    for v in range(n):
        waiting[v] = 0
    for sweep in range(sweeps + 1):
        for u in order:
            if sweep and not waiting[u]:
                continue
            own, n_seen = leaves[u], 0
            for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                w = np.uint32(indices[entry])
                if sweep or waiting[w]:
                    seen[n_seen] = leaves[w]
                    n_seen += links[leaves[w]] == 0
                    links[leaves[w]] += weights[entry]
            for t in range(n_seen):
                for level in range(depth):
                    groups[paths[seen[t], level], _LINK] += links[seen[t]]
            if sweep:
                _shift(groups, paths[own], shares[u], -1.0)
                best = _cost(groups, paths[own], shares[u])
                best -= 1e-10 * abs(best)
                for t in range(n_seen):
                    cost = _cost(groups, paths[seen[t]], shares[u])
                    if cost < best:
                        best, leaves[u] = cost, seen[t]
            _shift(groups, paths[leaves[u]], shares[u], 1.0)
            for t in range(n_seen):
                links[seen[t]] = 0
                for level in range(depth):
                    groups[paths[seen[t], level], _LINK] = 0
            waiting[u] = sweep == 0
            if leaves[u] != own:
                for entry in range(indptr[u], indptr[u + 1]):
                    waiting[indices[entry]] = 1
