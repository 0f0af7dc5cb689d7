"""A multilevel search in the manner of Leiden (Traag, Waltman and van Eck 2019).

A pass moves nodes between groups, gathers each group's nodes into small connected clusters,
makes every cluster one node, and repeats. It never lowers its objective.

`_descend` is compiled whole for a small network, so that many searches can run side by side. For
a large one it runs as Python, and each of its steps takes every core.
"""

from typing import NamedTuple

import numpy as np

from ..dispatch import compiled_as
from ..entropy.contraction import contract
from ..entropy.network import Network, is_large, weights_inside
from ..runtime import Array, jit, run_tasks
from .moves import Constraints, Partition, new_partition, new_scratch, shuffled, sweep
from .objectives import Multilevel, columns, tally
from .perturbation import keep_better, seed_groups
from .refinement import refine
from .threaded import Sweeper

_SWEEPS = 64  # The most at one level.
# Where neighbours share few neighbours, clusters are pairs, and a level keeps most of the edges.
# There are then log(group size) such levels. They are needed to split groups, but seldom move.
_POOR_CONTRACTION = 0.75
_CLUSTERS_PER_GROUP = 8  # With fewer, a cluster is enough of its group for its moves to matter.


class Schedule(NamedTuple):
    """With a `tolerance` of 0, a level ends when no node moves, and passes when two gain nothing.

    Above 0, a level ends with a sweep that gains no more than that, and passes with one whose
    coarser levels do not. A level that keeps most of the edges of the one below then gets no
    moves if that one's gained nothing, and none on the way back.
    """

    passes: int  # The most.
    perturbations: int = 0  # Further passes, each from a disturbed partition. Free K only.
    uncoarsen: bool = False  # Whether nodes move again at each level on the way back.
    tolerance: float = 0.0


@jit
def _compact(labels: Array) -> int:
    """Renumber labels below 2 n from 0, in order of appearance, and count them."""
    table, count = np.zeros(2 * len(labels), np.int32), 0
    for u in range(len(labels)):
        if not table[labels[u]]:
            count += 1
            table[labels[u]] = count
        labels[u] = table[labels[u]] - 1
    return count


@jit
def _lift(labels: Array, clusters: Array, n_clusters: int) -> Array:
    lifted = np.empty(n_clusters, np.int32)
    for u in range(len(labels)):
        lifted[clusters[u]] = labels[u]
    return lifted


@jit
def _project(lifted: Array, clusters: Array, labels: Array) -> None:
    for u in range(len(labels)):
        labels[u] = lifted[clusters[u]]


@jit
def _tallied(
    objective: Multilevel, network: Network, labels: Array, count: int, inside: Array
) -> Partition:
    partition = new_partition(labels, count, np.int64(columns(objective)))
    tally(objective, network, partition, inside)
    return partition


@jit
def _move_serially(
    objective: Multilevel,
    network: Network,
    labels: Array,
    count: int,
    constraints: Constraints,
    tolerance: float,
    state: Array,
) -> float:
    n, inside = len(labels), network.inner
    if count < n and columns(objective) > 1:
        inside = np.empty(n)
        weights_inside(np.int64(0), n, network, labels, inside)
    partition = _tallied(objective, network, labels, count, inside)
    scratch, order = new_scratch(n, state), shuffled(n, state)
    return sweep(
        objective, network, partition, constraints, scratch, order, np.int64(_SWEEPS), tolerance
    )


@compiled_as(_move_serially)
def _move(
    objective: Multilevel,
    network: Network,
    labels: Array,
    count: int,
    constraints: Constraints,
    tolerance: float,
    state: Array,
) -> float:
    """Move nodes between the `count` compact groups, in place. Returns the gain."""
    if not is_large(network):
        return _move_serially(objective, network, labels, count, constraints, tolerance, state)
    n, inside = len(labels), network.inner
    if count < n and columns(objective) > 1:
        inside = np.empty(n)
        run_tasks(weights_inside, n, 2 * len(network.indices), network, labels, inside)
    partition = _tallied(objective, network, labels, count, inside)
    sweeper = Sweeper(objective, network, partition, constraints, state)
    order, total = shuffled(n, state), 0.0
    for _ in range(_SWEEPS):
        gain = sweeper.sweep(order)
        total += gain
        if gain <= tolerance:
            break
    return total


def _descend(
    objective: Multilevel,
    network: Network,
    labels: Array,
    constraints: Constraints,
    schedule: Schedule,
    state: Array,
) -> int:
    count, idle, tolerance = _compact(labels), 0, schedule.tolerance
    for step in range(schedule.passes + schedule.perturbations):
        perturbed, before = step >= schedule.passes, labels.copy()
        if perturbed:
            seed_groups(network, labels, count, state)
            count = _compact(labels)
        elif idle >= (1 if tolerance else 2):
            continue
        level, groups, gained, gain, redundant = network, labels, 0.0, 0.0, False
        finer = [(level, groups, groups, False)][:0]  # Numba needs the type of an empty list.
        while True:
            if not redundant or gain > tolerance:
                gain = _move(objective, level, groups, count, constraints, tolerance, state)
                gained += gain if len(finer) or not tolerance else 0.0
            count = _compact(groups)
            if count == len(groups):
                break
            clusters = refine(objective, level, groups, state)
            n_clusters = _compact(clusters)
            if n_clusters == len(groups):  # What is left of each group is disconnected.
                clusters, n_clusters = groups.copy(), count
            revisit = schedule.uncoarsen and not redundant  # If not, the level's edges are let go.
            finer.append((level if revisit else network, groups, clusters, revisit))
            entries, level = len(level.indices), contract(level, clusters, n_clusters)
            groups = _lift(groups, clusters, n_clusters)
            redundant = tolerance > 0 and len(level.indices) > _POOR_CONTRACTION * entries
            redundant &= n_clusters > _CLUSTERS_PER_GROUP * count
        idle = 0 if gained > tolerance else idle + 1
        while len(finer):
            lifted = groups
            level, groups, clusters, revisit = finer.pop()
            _project(lifted, clusters, groups)
            if revisit:
                _move(objective, level, groups, count, constraints, tolerance, state)
                count = _compact(groups)
        if perturbed:
            keep_better(objective, network, before, labels)
            count = _compact(labels)
    return count


_descend_compiled = jit(_descend)


def descend(
    objective: Multilevel,
    network: Network,
    labels: Array,
    constraints: Constraints,
    schedule: Schedule,
    key: int,
) -> int:
    """Improve (n,) int32 labels below n in place; they end compact. Returns the group count."""
    search = _descend if is_large(network) else _descend_compiled
    return search(objective, network, labels, constraints, schedule, np.array([key], np.uint64))
