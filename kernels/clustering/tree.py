"""Moves that change every level of a tree at once.

A tree costs Σ J ln(share) over its groups, where J is the weight of the edges whose ends first
meet in that group. Moving a node changes one group of each level on either side.
"""

from typing import Any, NamedTuple

import numpy as np

from ..dispatch import helper
from ..entropy.network import TINY, Network, add_links
from ..runtime import Array, jit
from .moves import (
    Constraints,
    Partition,
    Scratch,
    index,
    new_partition,
    new_scratch,
    settle,
    shuffled,
    sweep,
)

_SHARE, _MEETING, _LOG, _LINK = range(4)


class Tree(NamedTuple):
    """The partition's groups are the finest level. A visited node is taken out of the sums."""

    paths: Array  # (finest groups, depth): each one's ancestors and itself, coarsest first.
    groups: Array  # (groups of all levels, 4)
    seen: Array  # That of the scratch.

    def leave(
        self, network: Network, partition: Partition, scratch: Scratch, u: int, n_seen: int
    ) -> tuple[float, float, Any]:
        own, share = np.int64(partition.labels[u]), network.shares[u]
        _link_ancestors(self, scratch, n_seen)
        _shift(self, own, share, -1.0)
        cost = _cost(self, own, share)
        return 1e-10 * abs(cost) - cost, -np.inf, (share, n_seen)

    def join(
        self, partition: Partition, departure: Any, group: int, link: float, to_beat: float
    ) -> float:
        return -_cost(self, group, departure[0])

    def settle(
        self, partition: Partition, departure: Any, own: int, target: int, link: float
    ) -> None:
        share, n_seen = departure
        _shift(self, own if target < 0 else target, share, 1.0)
        for t in range(n_seen):
            for level in range(self.paths.shape[1]):
                self.groups[self.paths[self.seen[t], level], _LINK] = 0


@helper
def _link_ancestors(tree: Tree, scratch: Scratch, n_seen: int) -> None:
    for t in range(n_seen):
        leaf = scratch.seen[t]
        for level in range(tree.paths.shape[1]):
            tree.groups[tree.paths[leaf, level], _LINK] += scratch.links[leaf]


@helper
def _shift(tree: Tree, leaf: int, share: float, sign: float) -> None:
    (paths, groups, _), below = tree, 0.0
    for level in range(paths.shape[1] - 1, -1, -1):
        c = paths[leaf, level]
        groups[c, _SHARE] = max(groups[c, _SHARE] + sign * share, TINY)
        groups[c, _MEETING] = max(groups[c, _MEETING] + 2 * sign * (groups[c, _LINK] - below), 0.0)
        groups[c, _LOG] = np.log(groups[c, _SHARE])
        below = groups[c, _LINK]


@helper
def _cost(tree: Tree, leaf: int, share: float) -> float:
    (paths, groups, _), cost, below = tree, 0.0, 0.0
    for level in range(paths.shape[1] - 1, -1, -1):
        c = paths[leaf, level]
        log = np.log(groups[c, _SHARE] + share)
        cost += 2 * (groups[c, _LINK] - below) * log + groups[c, _MEETING] * (log - groups[c, _LOG])
        below = groups[c, _LINK]
    return cost


@jit
def _grow(
    tree: Tree, network: Network, partition: Partition, scratch: Scratch, order: Array
) -> None:
    """Build the sums by adding the nodes one at a time. The rest wait in the tree's last leaf."""
    placed = np.empty(len(order), np.int32)
    for u in order:
        placed[u] = len(tree.paths) - 1
    for node in order:
        u, own = index(node), index(partition.labels[node])
        n_seen = add_links(network, u, placed, scratch.links, scratch.seen, np.int64(0))
        _link_ancestors(tree, scratch, n_seen)
        settle(tree, partition, (network.shares[u], n_seen), own, own, 0.0)
        placed[u] = own
        for t in range(n_seen):
            scratch.links[scratch.seen[t]] = 0


def move_through_tree(
    network: Network, leaves: Array, paths: Array, n_groups: int, sweeps: int, key: int
) -> None:
    """Move nodes between the finest groups, in place, whatever their ancestors.

    leaves: (n,) int32, compact. paths: those of `Tree`, int32, numbered below `n_groups` across
    all levels.
    """
    n, state = len(leaves), np.array([key], np.uint64)
    spare_leaf = np.full_like(paths[:1], n_groups)
    partition, scratch = new_partition(leaves, len(paths), 0), new_scratch(n + 1, state)
    tree = Tree(np.concatenate([paths, spare_leaf]), np.zeros((n_groups + 1, 4)), scratch.seen)
    order = shuffled(n, state)
    _grow(tree, network, partition, scratch, order)
    constraints = Constraints(fewest=1, most=n, wake_joined=True)
    sweep(tree, network, partition, constraints, scratch, order, sweeps, 0.0)
