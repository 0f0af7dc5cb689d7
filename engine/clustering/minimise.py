"""The best partition of a whole graph, isolated nodes included."""

import math
from collections.abc import Sequence

import numpy as np

from engine.arrays import Array
from engine.clustering.objectives import Objective
from engine.clustering.search import Budget, Search, budget_for, level_above
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network, clustered, restricted
from engine.partitions.rows import compact


def minimise(
    scorer: Scorer,
    k: int | None,
    budget: Budget | str,
    key: int,
    alpha: float = 0.0,
    given: Sequence[Array] = (),
) -> Array:
    """(n,) labels from 0, in exactly `k` groups if that is given. `budget` may name an effort.

    `alpha` subtracts α Σ ln(V_c / n) from H2, with volumes in units of the mean edge weight.
    `given` partitions, of at most k groups, serve as starts.
    """
    active, graph = scorer.active, scorer.graph
    n_active = int(active.sum())
    if not n_active:
        return with_isolated(np.empty(0, np.int32), active, k)
    balance = alpha * scorer.volume * math.log(2)
    group_cost = -balance * math.log(2 * graph.n_edges / graph.n_nodes)
    # Isolated nodes cost nothing anywhere, so they can make up groups that are not worth having.
    fewest = 1 if k is None else max(1, k - (graph.n_nodes - n_active))
    most = None if k is None else min(k, n_active)
    search = Search(restricted(scorer.network, active), fewest, most, balance, group_cost)
    if isinstance(budget, str):
        budget = budget_for(search.network, budget, k is None)
    best = search.run(budget, key, [labels[active] for labels in given])[0].labels
    if k is None and not alpha:
        best = without_edgeless_groups(search.network, best)
    return with_isolated(best, active, k)


def optimise(scorer: Scorer, objective: Objective, key: int) -> Array:
    """(n,) labels from 0, in any number of groups, for a graph that has an edge."""
    search = Search(restricted(objective.network_of(scorer), scorer.active), objective=objective)
    best = search.run(budget_for(search.network, "default", free=True), key)[0]
    return with_isolated(best.labels, scorer.active)


def without_edgeless_groups(network: Network, labels: Array) -> Array:
    """Nodes go alone if their group has no edge inside. The entropy is the same either way."""
    edgeless = (clustered(network, labels).inner == 0)[labels]
    return compact(np.where(edgeless, len(labels) + np.arange(len(labels)), labels))


def with_isolated(labels: Array, active: Array, k: int | None = None) -> Array:
    """Labels for all nodes. The isolated are alone while `k` allows, then in the largest group."""
    full = np.empty(len(active), np.int64)
    full[active] = labels
    if len(labels) < len(active):
        sizes = np.bincount(labels)
        own = np.arange(len(active) - len(labels)) + len(sizes)
        largest = sizes.argmax() if len(sizes) else 0
        full[~active] = own if k is None else np.where(own < k, own, largest)
    return full


def h3_above(scorer: Scorer, labels: Array, key: int) -> float:
    """H3 of a partition under the best level found above it."""
    if not scorer.active.any():
        return 0.0
    network = restricted(scorer.network, scorer.active)
    groups = compact(labels[scorer.active] + 1)
    return scorer.bits(
        Search(network).score(groups).saving + level_above(network, groups, key).saving
    )
