"""Node moves on every core, for one large network. No result depends on the number of threads.

A sweep takes the nodes in batches. Threads find each node's best move, as if it alone moved, and
then check it against the moves of its neighbours in the batch. One thread makes the moves that
are unaffected, which takes no look at an edge, if they still gain. Then it visits the few others.
So the sums stay exact, and the objective never falls.
"""

import threading
from typing import NamedTuple

import numpy as np

from ..entropy.network import Network, prefetch_links
from ..runtime import Array, jit, run_tasks
from .moves import (
    OCCUPIED,
    Constraints,
    Partition,
    Scratch,
    choose,
    index,
    is_held,
    list_groups,
    new_scratch,
    relabel,
    settle,
    sweep,
)
from .objectives import Multilevel

_BATCHES = 32
_LEAST_ENTRIES = 1 << 14  # A batch with fewer does not repay the hand-over.
_CACHED_GROUPS = 1 << 12  # With fewer, their links stay in the cache without prefetching.


class _Proposals(NamedTuple):
    nodes: Array  # The batch.
    links: Array  # (batch, 2): to the node's own group and to its target.
    targets: Array  # (batch,) or −1.
    clear: Array  # (batch,) whether no neighbour's move changes those links.
    moving: Array  # (n,) whether a node has a target,
    places: Array  # (n,) and if so, its place in the batch.


@jit
def _due_among(nodes: Array, countdown: Array) -> Array:
    chosen, count = np.empty(len(nodes) + 1, np.int32), 0
    for u in nodes:
        chosen[count] = u
        count += countdown[np.uint32(u)] == 0
    return chosen[:count]


@jit
def _propose(
    start: int,
    stop: int,
    objective: Multilevel,
    network: Network,
    partition: Partition,
    constraints: Constraints,
    scratch: Scratch,
    proposals: _Proposals,
    key: int,
) -> None:
    scattered = partition.counts[OCCUPIED] > _CACHED_GROUPS
    for at in range(start, stop):
        if scattered:
            prefetch_links(
                network, proposals.nodes, at, partition.labels, scratch.links, partition.sums
            )
        u, target = np.int64(proposals.nodes[at]), np.int64(-1)
        partition.countdown[u] = 1
        if not is_held(partition, constraints, u):
            scratch.state[0] = key + u
            n_seen = list_groups(network, partition, constraints, scratch, u)
            proposals.links[at, 0] = scratch.links[partition.labels[u]]
            _, target, proposals.links[at, 1], _ = choose(
                objective, network, partition, constraints, scratch, u, n_seen
            )
        proposals.targets[at] = target
        if target >= 0:
            proposals.moving[u], proposals.places[u] = True, at


@jit
def _check(
    start: int, stop: int, network: Network, partition: Partition, proposals: _Proposals
) -> None:
    """Also makes the movers' neighbours due. Threads only ever write 0, so they cannot disagree."""
    labels, targets = partition.labels, proposals.targets
    for at in range(start, stop):
        u, target, clear = proposals.nodes[at], targets[at], True
        if target < 0:
            continue
        own = labels[u]
        for entry in range(np.uint64(network.indptr[u]), np.uint64(network.indptr[u + 1])):
            v = np.uint32(network.indices[entry])
            if partition.countdown[v] and labels[v] != target:
                partition.countdown[v] = 0
            if proposals.moving[v]:
                place, home = proposals.places[v], labels[v]
                goal = targets[place]
                if home == target:
                    partition.countdown[v] = 0
                if place < at:
                    clear &= (home != own) & (home != target) & (goal != own) & (goal != target)
        proposals.clear[at] = clear


@jit
def _commit(
    objective: Multilevel,
    network: Network,
    partition: Partition,
    constraints: Constraints,
    scratch: Scratch,
    proposals: _Proposals,
) -> tuple[float, int]:
    """The gain, and how many nodes still need a visit. Those are put first in the batch."""
    nodes, total, n_left = proposals.nodes, 0.0, 0
    for at in range(len(nodes)):
        u, target = index(nodes[at]), int(np.int64(proposals.targets[at]))
        if target < 0:
            continue
        proposals.moving[u], own, chosen = False, index(partition.labels[u]), -1
        # A link of 0 means a new group, whose label another node may have taken.
        usable = proposals.clear[at] and proposals.links[at, 1] > 0 and partition.sizes[target] > 0
        if usable and not is_held(partition, constraints, u):
            scratch.links[own], scratch.links[target] = (
                proposals.links[at, 0],
                proposals.links[at, 1],
            )
            scratch.seen[0] = target
            gain, chosen, link, departure = choose(
                objective, network, partition, constraints, scratch, u, np.int64(1)
            )
            if chosen == target:
                settle(objective, partition, departure, own, target, link)
                relabel(partition, u, target)
                total += gain
        if chosen != target:
            nodes[n_left], partition.countdown[u] = u, 0
            n_left += 1
    return total, n_left


class Sweeper:
    """`sweep`, for one partition."""

    def __init__(
        self,
        objective: Multilevel,
        network: Network,
        partition: Partition,
        constraints: Constraints,
        state: Array,
    ) -> None:
        n = len(partition.labels)
        self.problem = objective, network, partition, constraints
        self.scratch, self.threads = new_scratch(n, state), threading.local()
        self.moving, self.places = np.zeros(n, bool), np.empty(n, np.int32)

    def sweep(self, order: Array) -> float:
        _, network, partition, _ = self.problem
        total, worthwhile, degree = 0.0, True, len(network.indices) / len(order)
        step = -(-len(order) // _BATCHES)
        for first in range(0, len(order), step):
            nodes = _due_among(order[first : first + step], partition.countdown)
            if worthwhile and len(nodes) * degree >= _LEAST_ENTRIES:
                gain, n_left = self._move_together(nodes, degree)
                # While a dense graph is far from settled, most moves affect each other.
                total, worthwhile, nodes = total + gain, 2 * n_left < len(nodes), nodes[:n_left]
            total += sweep(*self.problem, self.scratch, nodes, 1, 0.0)
        return total

    def _move_together(self, nodes: Array, degree: float) -> tuple[float, int]:
        _, network, partition, _ = self.problem
        size, key = len(nodes), int(self.scratch.state[0]) >> 2
        own = np.empty((size, 2)), np.empty(size, np.int32), np.empty(size, bool)
        proposals = _Proposals(nodes, *own, self.moving, self.places)

        def propose(start: int, stop: int) -> None:
            if not hasattr(self.threads, "scratch"):
                self.threads.scratch = new_scratch(len(self.places), np.zeros(1, np.uint64))
            _propose(start, stop, *self.problem, self.threads.scratch, proposals, key)

        run_tasks(propose, size, 8 * size * degree)
        movers = np.count_nonzero(proposals.targets >= 0)
        run_tasks(_check, size, 3 * movers * degree, network, partition, proposals)
        return _commit(*self.problem, self.scratch, proposals)
