"""Leaving a local optimum: seed new groups, search again, and keep what got better."""

import numpy as np

from ..dispatch import helper
from ..entropy.network import Network, random_below
from ..runtime import Array, jit
from .objectives import Multilevel, worth

_GROUPS_PER_SEED = 10
_FIFTHS_TAKEN = 3


@jit
def seed_groups(network: Network, labels: Array, count: int, state: Array) -> None:
    """Give a few random nodes, each with some of its neighbours, new labels below n.

    `labels` start compact, in `count` groups.
    """
    n = len(labels)
    for label in range(count, min(n, count + 1 + count // _GROUPS_PER_SEED)):
        u = random_below(state, n)
        labels[u] = label
        for entry in range(network.indptr[u], network.indptr[u + 1]):
            if random_below(state, np.int64(5)) < _FIFTHS_TAKEN:
                labels[network.indices[entry]] = label


@helper
def _root(parents: Array, c: int) -> int:
    while parents[c] != c:
        parents[c] = parents[parents[c]]
        c = parents[c]
    return c


@jit
def keep_better(objective: Multilevel, network: Network, old: Array, new: Array) -> None:
    """Put the `old` groups back into `new` wherever they were worth more. Labels end below 2 n.

    Groups of the two partitions that overlap form regions. The objective is a sum over groups,
    so each region is decided on its own, and one perturbation tries many changes at once.
    """
    indptr, indices, weights, shares, inner = network
    n = len(old)
    groups, parents, lead = np.zeros((2 * n, 2)), np.empty(2 * n, np.int32), np.zeros(2 * n)
    for c in range(2 * n):
        parents[c] = c
    for u in range(n):
        now, before = inner[u], inner[u]
        for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
            v = np.uint32(indices[entry])
            now += weights[entry] * (new[v] == new[u])
            before += weights[entry] * (old[v] == old[u])
        a, b = np.int64(new[u]), n + old[u]
        groups[a, 0] += shares[u]
        groups[a, 1] += now
        groups[b, 0] += shares[u]
        groups[b, 1] += before
        parents[_root(parents, a)] = _root(parents, b)
    for c in range(2 * n):
        if groups[c, 0] > 0:
            value = worth(objective, groups[c, 0], groups[c, 1])
            lead[_root(parents, c)] += value if c < n else -value
    for u in range(n):
        if lead[_root(parents, n + old[u])] < 0:
            new[u] = n + old[u]
