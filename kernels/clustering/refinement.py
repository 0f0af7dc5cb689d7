"""Leiden's refinement: small connected clusters inside the groups."""

import numpy as np

from ..dispatch import compiled_as
from ..entropy.network import Network, add_links, is_large, prefetch_links, sorted_by_label
from ..runtime import Array, jit, run_tasks
from .moves import Partition, best_group, index, leave, new_partition, new_scratch, settle, shuffled
from .objectives import Multilevel, columns, for_refinement, tally


@jit
def _singletons(objective: Multilevel, network: Network) -> Partition:
    n = len(network.shares)
    clusters = new_partition(np.arange(n, dtype=np.int32), n, np.int64(columns(objective)))
    tally(objective, network, clusters, network.inner)
    return clusters


@jit
def _gather(
    start: int,
    stop: int,
    objective: Multilevel,
    network: Network,
    labels: Array,
    clusters: Partition,
    order: Array,
) -> None:
    """Each node of order[start:stop] that is still alone joins its best cluster in its group.

    A cluster is named after one of its nodes. Other groups' clusters are read but never used, so
    groups can be refined at the same time.
    """
    scratch = new_scratch(len(labels), np.empty(1, np.uint64))
    links, seen, _ = scratch
    for at in range(start, stop):
        prefetch_links(network, order, at, clusters.labels, links, clusters.sums)
        u = index(order[at])
        if clusters.sizes[u] > 1:
            continue
        n_inside = int(np.int64(0))  # A bare 0 would compile best_group a second time.
        n_seen = add_links(network, u, clusters.labels, links, seen, np.int64(0))
        for t in range(n_seen):
            c = np.uint32(seen[t])
            inside = labels[c] == labels[u]
            links[c] *= inside
            seen[np.uint64(n_inside)] = c
            n_inside += inside
        _, apart, departure = leave(objective, network, clusters, scratch, u, n_inside)
        _, target, link = best_group(objective, clusters, scratch, n_inside, departure, apart)
        settle(objective, clusters, departure, u, target, link)
        if target >= 0:
            clusters.labels[u] = target
            clusters.sizes[target] += 1


@jit
def _refine(objective: Multilevel, network: Network, labels: Array, state: Array) -> Array:
    n, inner_objective = len(labels), for_refinement(objective)
    clusters = _singletons(inner_objective, network)
    _gather(np.int64(0), n, inner_objective, network, labels, clusters, shuffled(n, state))
    return clusters.labels


@compiled_as(_refine)
def refine(objective: Multilevel, network: Network, labels: Array, state: Array) -> Array:
    """(n,) cluster labels below n."""
    if not is_large(network):
        return _refine(objective, network, labels, state)
    objective, n = for_refinement(objective), len(labels)
    clusters = _singletons(objective, network)
    # A group at a time also keeps its clusters in the cache.
    order, bounds = sorted_by_label(shuffled(n, state), labels, int(labels.max()) + 1)
    cuts = np.unique(bounds[bounds.searchsorted(np.linspace(0, n, 65))]).tolist()

    def body(start: int, stop: int) -> None:
        _gather(cuts[start], cuts[stop], objective, network, labels, clusters, order)

    run_tasks(body, len(cuts) - 1, 5 * len(network.indices))
    return clusters.labels
