"""A multilevel search in the manner of Leiden (Traag, Waltman and van Eck 2019).

A pass moves nodes between groups, gathers each group's nodes into small connected clusters,
makes every cluster one node, and repeats. It maximises `saving`, and never lowers it. Given a
`resolution` γ, a group is instead worth I − γ s², which is modularity or the constant Potts model.
"""

from typing import NamedTuple

import numpy as np

from ..entropy.network import TINY, Network, add_links, contract, random_below, shuffle_range
from ..runtime import Array, inline, jit
from .perturbation import keep_better, seed_groups

# Columns of a group's row, which an edge reaches with one cache miss.
_SHARE, _INNER, _LOG, _LINK = range(4)
_ALL_UNLINKED = 12
_SOME_UNLINKED = 3
_SWEEPS = 64
_ROUND_OFF = 1e-13


class Rules(NamedTuple):
    fewest: int  # No move takes the number of groups below this,
    most: int  # or above this.
    balance: float  # A reward for each group's ln(share).
    group_cost: float  # A price for each group.
    join_unlinked: bool  # Whether a node may join a group that it has no edge to, if it has others.
    resolution: float = 0.0  # 0 for structural entropy.


@inline
def _gain(groups: Array, c: int, share: float, added: float, rules: Rules, to_beat: float) -> float:
    """The saving gained by adding a node to c, or −∞ if it plainly cannot beat `to_beat`."""
    volume, log = groups[c, _SHARE], groups[c, _LOG]
    if rules.resolution:
        return added - rules.resolution * share * (2 * volume + share)
    direct, diluted = -added * log, groups[c, _INNER] + added - rules.balance
    # ln(1 + x) ≥ 2x / (2 + x) rules out most groups with no logarithm or division.
    if diluted >= 0 and (direct - to_beat) * (2 * volume + share) < 2 * share * diluted:
        return -np.inf
    return direct - diluted * (np.log(volume + share) - log)


@inline
def _alone(share: float, inner: float, rules: Rules) -> float:
    """What a node is worth as a group of its own."""
    if rules.resolution:
        return inner - rules.resolution * share * share
    if inner == rules.balance:
        return -rules.group_cost
    return (rules.balance - inner) * np.log(share) - rules.group_cost


@inline
def _add(groups: Array, c: int, share: float, inner: float, rules: Rules) -> None:
    groups[c, _SHARE] = max(groups[c, _SHARE] + share, TINY)
    groups[c, _INNER] = max(groups[c, _INNER] + inner, 0.0)
    if not rules.resolution:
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


@inline
def _best_group(
    network: Network, u: int, groups: Array, seen: Array, n_seen: int, rules: Rules, best: float
) -> tuple[float, int, float]:
    """The highest gain above `best` among seen[:n_seen], its group or −1, and the weight added."""
    target, added = -1, 0.0
    for t in range(n_seen):
        c = np.uint32(seen[t])
        if groups[c, _LINK]:
            joined = network.inner[u] + 2 * groups[c, _LINK]
            groups[c, _LINK] = 0
            gain = _gain(groups, c, network.shares[u], joined, rules, best)
            if gain > best:
                best, target, added = gain, int(np.int64(c)), joined
    return best, target, added


@jit
def _move(network: Network, labels: Array, count: int, rules: Rules, state: Array) -> float:
    """Move nodes until none gains; returns the gain. Labels start compact.

    After the first sweep, a node is visited only if a neighbour has moved.
    """
    indptr, indices, weights, shares, inner = network
    n = len(labels)
    groups, sizes = np.zeros((n, 4)), np.zeros(n, np.int32)
    order, waiting = np.empty(n, np.int32), np.empty(n, np.bool_)
    seen, vacant = np.empty(n + 1, np.int32), np.empty(n, np.int32)
    links = groups[:, _LINK]
    for u in range(n):
        inside = inner[u]
        if count < n and not rules.resolution:
            for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                inside += weights[entry] * (labels[np.uint32(indices[entry])] == labels[u])
        groups[labels[u], _SHARE] += shares[u]
        groups[labels[u], _INNER] += inside
        sizes[labels[u]] += 1
        vacant[u], waiting[u] = u, True  # vacant[count:] is the stack of unused labels.
    for c in range(count):
        _add(groups, c, 0.0, 0.0, rules)
    shuffle_range(order, n, state)
    used, total, at, last_moved = count, 0.0, -1, 0
    for step in range(_SWEEPS * n):
        if step > last_moved + n:
            break
        at = at + 1 if at + 1 < n else 0
        u = int(np.uint32(order[np.uint64(at)]))
        if not waiting[u]:
            continue
        waiting[u], own, share = False, np.uint32(labels[u]), shares[u]
        alone = sizes[own] == 1
        if alone and count <= rules.fewest:
            continue
        n_seen = add_links(network, u, labels, links, seen, np.int64(0))
        if rules.join_unlinked or (n_seen == 0 and rules.group_cost > 0):
            for t in range(used if used <= _ALL_UNLINKED else _SOME_UNLINKED):
                c = t if used <= _ALL_UNLINKED else labels[random_below(state, n)]
                if sizes[c] and links[c] == 0:
                    seen[n_seen], links[c] = c, TINY
                    n_seen += 1

        held, links[own] = inner[u] + 2 * links[own], 0
        apart = _alone(share, inner[u], rules)
        stay, log_rest = apart, 0.0
        if rules.resolution and not alone:
            stay = held - rules.resolution * share * (2 * groups[own, _SHARE] - share)
        elif not alone:
            log_rest = np.log(max(groups[own, _SHARE] - share, TINY))
            rest = max(groups[own, _INNER] - held, 0.0) - rules.balance
            stay = -held * groups[own, _LOG] - rest * (groups[own, _LOG] - log_rest)
        best = stay + _ROUND_OFF * (groups[own, _INNER] + held + abs(stay))
        leaves = apart > best and count < rules.most and not alone
        best = apart if leaves else best
        best, target, added = _best_group(network, u, groups, seen, n_seen, rules, best)
        if target < 0:
            if not leaves:
                continue
            target, added = int(np.int64(vacant[count])), inner[u]
            count, used = count + 1, max(used, target + 1)

        total, last_moved = total + best - stay, step
        if alone:
            count -= 1
            vacant[count], groups[own, _SHARE], groups[own, _INNER] = own, 0, 0
        else:
            groups[own, _SHARE] = max(groups[own, _SHARE] - share, TINY)
            groups[own, _INNER] = max(groups[own, _INNER] - held, 0.0)
            groups[own, _LOG] = log_rest
        _add(groups, target, share, added, rules)
        sizes[own] -= 1
        sizes[target] += 1
        labels[u] = target
        for entry in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
            v = np.uint32(indices[entry])
            waiting[v] |= labels[v] != target
    return total


@jit
def _refine(network: Network, labels: Array, resolution: float, state: Array) -> Array:
    """Clusters inside the groups: each node still alone joins its best neighbour there.

    For entropy it joins even at a loss, so that groups far above their natural size coarsen.
    """
    n, shares, inner = len(labels), network.shares, network.inner
    groups, clusters = np.zeros((n, 4)), np.empty(n, np.int32)
    order, seen, grown = np.empty(n, np.int32), np.empty(n + 1, np.int32), np.zeros(n, np.bool_)
    rules, links = Rules(1, n, 0.0, 0.0, False, resolution), groups[:, _LINK]
    for u in range(n):
        clusters[u] = u
        _add(groups, np.int64(u), shares[u], inner[u], rules)
    shuffle_range(order, n, state)
    for at in range(n):
        u = int(np.uint32(order[at]))
        if grown[u]:
            continue
        n_inside = np.int64(0)  # A bare 0 would compile _best_group a second time.
        n_seen = add_links(network, u, clusters, links, seen, np.int64(0))
        for t in range(n_seen):
            c = np.uint32(seen[t])  # A cluster is named after one of its nodes.
            inside = labels[c] == labels[u]
            links[c] *= inside
            seen[np.uint64(n_inside)] = c
            n_inside += inside
        floor = _alone(shares[u], inner[u], rules) if resolution else -np.inf
        _, target, added = _best_group(network, u, groups, seen, n_inside, rules, floor)
        if target >= 0:
            _add(groups, target, shares[u], added, rules)
            clusters[u], grown[target] = target, True
    return clusters


@jit
def descend(
    network: Network, labels: Array, rules: Rules, passes: int, perturbations: int, key: int
) -> int:
    """Improve (n,) int32 labels below n in place; they end compact. Returns the group count.

    `passes` end early once two in a row gain nothing. Each of the `perturbations` is a pass
    from a disturbed partition; they are for entropy with the number of groups free.
    """
    n = len(labels)
    state, table, node_of = np.empty(1, np.uint64), np.empty(2 * n, np.int32), np.empty(n, np.int32)
    before = np.empty(n, np.int32)
    state[0] = key
    count, idle = _compact(labels, table), 0
    for step in range(passes + perturbations):
        if step < passes and idle >= 2:
            continue
        level, current, gained = network, labels, 0.0
        for u in range(n):
            node_of[u], before[u] = u, labels[u]
        if step >= passes:
            seed_groups(network, labels, count, state)
            count = _compact(labels, table)
        while True:
            size = len(current)
            gained += _move(level, current, count, rules, state)
            count = _compact(current, table[:size])
            if count == size:
                break
            clusters = _refine(level, current, rules.resolution, state)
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
        if step >= passes:
            keep_better(network, before, labels, rules.balance, rules.group_cost)
            count = _compact(labels, table)
    return count
