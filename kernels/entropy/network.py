"""The graph as the entropy kernels see it, and the sums over one partition.

A group with internal weight I (both directions) and share s of its parent's volume saves
−I ln s. Structural entropy is H1 less the total saving over V ln 2, at any depth.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..graph.bits import list_row
from ..runtime import Array, inline, jit

TINY = 1e-300
LARGE_ENTRIES = 1 << 20
_CACHED_NODES = 1 << 16  # Up to here, what is kept for each node fits a core's own cache.
_AHEAD, _EDGES_AHEAD = 2, 32  # Nodes between the stages of prefetching, and edges of each.


class Network(NamedTuple):
    """Symmetric CSR with positive weights and no loops. A node may stand for many."""

    indptr: Array  # int64
    indices: Array  # int32
    weights: Array  # float64
    shares: Array  # Each node's volume, as a share of its parent's.
    inner: Array  # The weight inside each node.


def is_large(network: Network) -> bool:
    """Whether one search of it is split among threads. Below this, searches run side by side."""
    return len(network.indices) >= LARGE_ENTRIES


@inline
def random_below(state: Array, bound: int) -> int:
    """The next draw of SplitMix64 (Steele, Lea and Flood 2014), for a bound below 2³²."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))


@inline
def shuffle_range(order: Array, n: int, state: Array) -> None:
    """Fill order[:n] with 0 to n − 1. Large graphs keep short runs, which spares the cache."""
    run = 1 + (n >> 15)
    runs = n // run
    for i in range(runs):
        j = random_below(state, i + 1)
        for t in range(run):
            order[i * run + t] = order[j * run + t]
            order[j * run + t] = i * run + t
    for i in range(runs * run, n):
        order[i] = i


@inline
def prefetch_links(
    network: Network, nodes: Array, at: int, labels: Array, links: Array, sums: Array
) -> None:
    """Ask for what `add_links` will read for the nodes after nodes[at], and those groups' `sums`.

    It would wait for memory four times over: for a row's bounds, its edges, their labels and
    those links. Each stage here runs a few nodes behind the one that it needs.
    """
    indptr, indices = network.indptr, network.indices
    if len(labels) <= _CACHED_NODES or at + 4 * _AHEAD >= len(nodes):
        return
    simd.prefetch(indptr, np.int64(nodes[at + 4 * _AHEAD]))
    first = indptr[nodes[at + 3 * _AHEAD]]
    for line in range(2):
        simd.prefetch(indices, first + 16 * line)
    for line in range(3):
        simd.prefetch(network.weights, first + 8 * line)
    u = nodes[at + 2 * _AHEAD]
    for entry in range(
        np.uint64(indptr[u]), np.uint64(min(indptr[u + 1], indptr[u] + _EDGES_AHEAD))
    ):
        simd.prefetch(labels, np.int64(indices[entry]))
    u = nodes[at + _AHEAD]
    for entry in range(
        np.uint64(indptr[u]), np.uint64(min(indptr[u + 1], indptr[u] + _EDGES_AHEAD))
    ):
        group = np.int64(labels[np.uint32(indices[entry])])
        simd.prefetch(links, group)
        simd.prefetch(sums, group * sums.shape[1])


@inline
def _add(links: Array, label: int, weight: float) -> np.uint64:
    """1 if the label had no link before."""
    before = links[np.uint32(label)]
    links[np.uint32(label)] = before + weight
    return np.uint64(not before > 0)


@inline
def add_links(network: Network, u: int, labels: Array, links: Array, seen: Array, end: int) -> int:
    """Add u's edges to `links`, by label. Labels new to it extend seen[:end]; returns the new end.

    `seen` needs room for one more than it comes to hold. Labels are fetched four at a time, since
    some processors hold every load back until the addresses of the stores before it are known.
    """
    indices, weights, one = network.indices, network.weights, np.uint64(1)
    entry, stop = np.uint64(network.indptr[u]), np.uint64(network.indptr[u + 1])
    at = np.uint64(end)
    while entry + np.uint64(4) <= stop:
        second, third, fourth = entry + one, entry + np.uint64(2), entry + np.uint64(3)
        a, b = labels[np.uint32(indices[entry])], labels[np.uint32(indices[second])]
        c, d = labels[np.uint32(indices[third])], labels[np.uint32(indices[fourth])]
        new_a, new_b = _add(links, a, weights[entry]), _add(links, b, weights[second])
        new_c, new_d = _add(links, c, weights[third]), _add(links, d, weights[fourth])
        seen[at], seen[at + new_a] = a, b
        at += new_a + new_b
        seen[at], seen[at + new_c] = c, d
        entry, at = fourth + one, at + new_c + new_d
    while entry < stop:
        seen[at] = label = labels[np.uint32(indices[entry])]
        entry, at = entry + one, at + _add(links, label, weights[entry])
    return int(np.int64(at))


@jit
def upper_starts(indptr: Array, indices: Array) -> Array:
    """Where each sorted row passes the diagonal."""
    starts = np.empty(len(indptr) - 1, np.int64)
    for u in range(len(starts)):
        start = indptr[u]
        for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
            start += indices[entry] < u
        starts[u] = start
    return starts


@jit
def packed_network(words: Array, n_edges: int) -> Network:
    """Of one packed graph. A single call, so that threads seldom need the GIL."""
    n = words.shape[1]
    indptr, indices = np.zeros(n + 1, np.int64), np.empty(2 * n_edges + 1, np.int32)
    shares = np.empty(n)
    for u in range(n):
        degree = list_row(words, u, indices[indptr[u] :])
        indptr[u + 1], shares[u] = indptr[u] + degree, degree / max(1, 2 * n_edges)
    return Network(indptr, indices[:-1], np.ones(2 * n_edges), shares, np.zeros(n))


@jit
def saving(
    network: Network, labels: Array, bins: Array, balance: float, group_cost: float
) -> float:
    """Σ (balance − I) ln s − group_cost over `bins`; I is the weight inside groups of `labels`.

    Both are int32 from 0. `bins` are the labels themselves, or a level above them.
    """
    indptr, indices, weights, shares, inner = network
    top = 0
    for label in bins:
        top = max(top, label)
    groups = np.zeros((top + 1, 2))
    for u in range(len(labels)):
        inside = inner[u]
        for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
            inside += weights[entry] * (labels[np.uint32(indices[entry])] == labels[u])
        groups[bins[u], 0] += shares[u]
        groups[bins[u], 1] += inside
    total = 0.0
    for c in range(top + 1):
        if groups[c, 0] > 0:
            total += (balance - groups[c, 1]) * np.log(groups[c, 0]) - group_cost
    return total


@jit
def weights_inside(start: int, stop: int, network: Network, labels: Array, out: Array) -> None:
    """Each node's weight into its own group, with the weight inside itself."""
    indptr, indices, weights, _, inner = network
    for u in range(start, stop):
        inside, own = inner[u], labels[u]
        for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
            inside += weights[entry] * (labels[np.uint32(indices[entry])] == own)
        out[u] = inside


@jit
def sorted_by_label(order: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """The nodes of `order`, stably sorted, and where each of the `count` labels starts and ends."""
    bounds, members = np.zeros(count + 2, np.int64), np.empty(len(order), np.int32)
    for label in labels:
        bounds[label + 2] += 1
    for c in range(count):
        bounds[c + 2] += bounds[c + 1]
    for u in order:
        members[bounds[labels[u] + 1]] = u
        bounds[labels[u] + 1] += 1
    return members, bounds[:-1]
