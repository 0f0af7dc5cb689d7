"""A multilevel search in the manner of Leiden (Traag, Waltman and van Eck 2019).

A pass moves nodes between groups, gathers each group's nodes into small connected clusters,
makes every cluster one node, and repeats. It maximises `saving`, and never lowers it.
"""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit
from .network import TINY, Network, contract, random_below, shuffle_range

# Columns of a group's row, which an edge reaches with one cache miss.
_SHARE, _INNER, _LOG, _LINK = range(4)
_ALL_STRANGERS = 12
_SOME_STRANGERS = 3
_VISITS_PER_NODE = 16
_ROUND_OFF = 1e-13


class Rules(NamedTuple):
    fewest: int  # No move takes the number of groups below this,
    most: int  # or above this.
    balance: float  # A reward for each group's ln(share).
    toll: float  # A price for each group.
    strangers: bool  # Whether a node may join a group that it has no edge to.


@inline
def _gain(
    groups: Array, c: int, share: float, added: float, balance: float, to_beat: float
) -> float:
    """The saving gained by adding a node to c, or −∞ if it plainly cannot beat `to_beat`."""
    volume, log = groups[c, _SHARE], groups[c, _LOG]
    direct, diluted = -added * log, groups[c, _INNER] + added - balance
    # ln(1 + x) ≥ 2x / (2 + x) rules out most groups with no logarithm or division.
    if diluted >= 0 and (direct - to_beat) * (2 * volume + share) < 2 * share * diluted:
        return -np.inf
    return direct - diluted * (np.log(volume + share) - log)


@inline
def _add(groups: Array, c: int, share: float, inner: float) -> None:
    groups[c, _SHARE] = max(groups[c, _SHARE] + share, TINY)
    groups[c, _INNER] = max(groups[c, _INNER] + inner, 0.0)
    groups[c, _LOG] = np.log(groups[c, _SHARE])


@inline
def _compact(labels: Array, table: Array) -> int:
    """Renumber labels below len(table) from 0, in order of appearance, and count them."""
    count = 0
    for c in range(len(table)):
        table[c] = -1
    for u in range(len(labels)):
        if table[labels[u]] < 0:
            table[labels[u]] = count
            count += 1
        labels[u] = table[labels[u]]
    return count


@jit
def _move(network: Network, labels: Array, count: int, rules: Rules, state: Array) -> float:
    """Move nodes from a queue until none gains; returns the gain. Labels start compact."""
    indptr, indices, weights, shares, inner = network
    n = len(labels)
    groups, sizes = np.zeros((n, 4)), np.zeros(n, np.int32)
    queue, waiting = np.empty(n + 1, np.int32), np.empty(n, np.int32)
    seen, vacant = np.empty(n + 1, np.int32), np.empty(n, np.int32)
    for u in range(n):
        inside = inner[u]
        if count < n:
            for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                inside += weights[entry] * (labels[np.uint32(indices[entry])] == labels[u])
        groups[labels[u], _SHARE] += shares[u]
        groups[labels[u], _INNER] += inside
        sizes[labels[u]] += 1
        vacant[u], waiting[u] = u, 1  # vacant[count:] is the stack of unused labels.
    for c in range(count):
        groups[c, _LOG] = np.log(groups[c, _SHARE])
    shuffle_range(queue, n, state)
    head, tail, used, total = 0, n, count, 0.0
    for _ in range(_VISITS_PER_NODE * n + 1000):
        if head == tail:
            break
        u = queue[head]
        head = head + 1 if head < n else 0
        waiting[u], own, share = 0, labels[u], shares[u]
        alone = sizes[own] == 1
        if alone and count <= rules.fewest:
            continue
        first, last, n_seen = np.uint64(indptr[u]), np.uint64(indptr[u + 1]), 0
        for entry in range(first, last):
            c = np.uint32(labels[np.uint32(indices[entry])])
            seen[np.uint64(n_seen)] = c
            n_seen += groups[c, _LINK] == 0
            groups[c, _LINK] += weights[entry]
        if rules.strangers:
            for t in range(used if used <= _ALL_STRANGERS else _SOME_STRANGERS):
                c = t if used <= _ALL_STRANGERS else labels[random_below(state, n)]
                if sizes[c] and groups[c, _LINK] == 0:
                    seen[n_seen], groups[c, _LINK] = c, TINY
                    n_seen += 1

        held = inner[u] + 2 * groups[own, _LINK]
        apart = -rules.toll
        if inner[u] != rules.balance:
            apart += (rules.balance - inner[u]) * np.log(share)
        stay, log_rest = apart, 0.0
        if not alone:
            log_rest = np.log(max(groups[own, _SHARE] - share, TINY))
            rest = max(groups[own, _INNER] - held, 0.0) - rules.balance
            stay = -held * groups[own, _LOG] - rest * (groups[own, _LOG] - log_rest)
        best = stay + _ROUND_OFF * (groups[own, _INNER] + abs(stay))
        target, added = np.int64(own), 0.0
        if apart > best and count < rules.most and not alone:
            best, target, added = apart, np.int64(vacant[count]), inner[u]
        for t in range(n_seen):
            c = np.uint32(seen[t])
            joined = inner[u] + 2 * groups[c, _LINK]
            groups[c, _LINK] = 0
            if c != own:
                gain = _gain(groups, c, share, joined, rules.balance, best)
                if gain > best:
                    best, target, added = gain, np.int64(c), joined
        if target == own:
            continue

        total += best - stay
        if sizes[target] == 0:
            count, used = count + 1, max(used, target + 1)
        if alone:
            count -= 1
            vacant[count], groups[own, _SHARE], groups[own, _INNER] = own, 0, 0
        else:
            groups[own, _SHARE] = max(groups[own, _SHARE] - share, TINY)
            groups[own, _INNER] = max(groups[own, _INNER] - held, 0.0)
            groups[own, _LOG] = log_rest
        _add(groups, target, share, added)
        sizes[own] -= 1
        sizes[target] += 1
        labels[u] = target
        for entry in range(first, last):
            v = np.uint32(indices[entry])
            wake = (waiting[v] == 0) & (labels[v] != target)
            queue[np.uint64(tail)] = v
            waiting[v] |= wake
            tail += wake
            tail = tail if tail <= n else 0
    return total


@jit
def _refine(network: Network, labels: Array, state: Array) -> Array:
    """Clusters inside the groups: each node still alone joins its best neighbour there.

    It joins even at a loss, so that groups far above their natural size still coarsen.
    """
    indptr, indices, weights, shares, inner = network
    n = len(labels)
    groups, clusters = np.zeros((n + 1, 4)), np.empty(n, np.int32)
    order, seen, grown = np.empty(n, np.int32), np.empty(n + 2, np.int32), np.zeros(n, np.int32)
    for u in range(n):
        clusters[u] = u
        _add(groups, u, shares[u], inner[u])
    groups[n, _LINK] = 1  # Edges that leave the group go to this row, which is never listed.
    shuffle_range(order, n, state)
    for u in order:
        if grown[u]:
            continue
        n_seen = 0
        for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
            v = np.uint32(indices[entry])
            cluster = clusters[v]
            c = np.uint32(cluster if labels[v] == labels[u] else n)
            seen[np.uint64(n_seen)] = c
            n_seen += groups[c, _LINK] == 0
            groups[c, _LINK] += weights[entry]
        best, target, added = -np.inf, -1, 0.0
        for t in range(n_seen):
            c = np.uint32(seen[t])
            joined = inner[u] + 2 * groups[c, _LINK]
            groups[c, _LINK] = 0
            gain = _gain(groups, c, shares[u], joined, 0.0, best)
            if gain > best:
                best, target, added = gain, np.int64(c), joined
        if target >= 0:
            _add(groups, target, shares[u], added)
            clusters[u], grown[target] = target, 1
    return clusters


@jit
def descend(
    network: Network, labels: Array, rules: Rules, passes: int, patience: int, key: int
) -> int:
    """Improve (n,) int32 labels below n in place; they end compact. Returns the group count.

    Stops after `passes`, or after `patience` passes in a row that gain nothing.
    """
    n = len(labels)
    state, table, node_of = np.empty(1, np.uint64), np.empty(n, np.int32), np.empty(n, np.int32)
    state[0] = key
    count, idle = _compact(labels, table), 0
    for _ in range(passes):
        level, current, gained = network, labels, 0.0
        for u in range(n):
            node_of[u] = u
        while True:
            size = len(current)
            gained += _move(level, current, count, rules, state)
            count = _compact(current, table[:size])
            if count == size:
                break
            clusters = _refine(level, current, state)
            n_clusters = _compact(clusters, table[:size])
            if n_clusters == size:  # What is left of each group is disconnected.
                clusters, n_clusters = current, count
            coarser = np.empty(n_clusters, np.int32)
            for u in range(size):
                coarser[clusters[u]] = current[u]
            for u in range(n):
                node_of[u] = clusters[node_of[u]]
            level, current = contract(level, clusters, n_clusters), coarser
        for u in range(n):
            labels[u] = current[node_of[u]]
        idle = 0 if gained > 0 else idle + 1
        if idle >= patience:
            break
    return count
