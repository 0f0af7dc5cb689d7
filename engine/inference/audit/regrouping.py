"""The cheapest merges and splits of whole groups, which moves of single nodes cannot reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from engine.arrays import Array
from engine.clustering.objectives import Objective
from engine.clustering.search import Search
from engine.entropy.networks import Network, clustered, within
from engine.partitions.perturbations import merge, split
from engine.partitions.rows import compact, lift
from engine.randomness import generator, stream_key

_ALL_PAIRS = 256


class Moves(NamedTuple):
    """Changes to separate groups, so that their effects add. Least cost for each bit first."""

    groups: Array  # (j, 2) for merges, (j,) for splits.
    cost: Array  # The saving lost, in the network's own units.
    distance: Array  # The VI gained, in bits.

    def choices(self, radii: Array) -> Iterator[Array]:
        """Promising sets of `groups`: all that gain, and cheap ways to reach each radius."""
        reach = np.append(0, self.distance.cumsum())
        found: set[tuple[int, ...]] = {tuple(range(len(self.cost)))}
        found.add(tuple(np.flatnonzero(self.cost < 0)))
        for radius in radii[(radii > 0) & (radii <= reach[-1] + 1e-9)] - 1e-9:
            for taken in {0, int(np.searchsorted(reach[1:], radius))}:
                enough = taken + np.flatnonzero(self.distance[taken:] >= radius - reach[taken])
                if len(enough):
                    found.add((*range(taken), enough[self.cost[enough].argmin()]))
        return (self.groups[list(chosen)] for chosen in sorted(found) if chosen)


def _distance(first: Array, second: Array, n: int) -> Array:
    both = first + second
    return (xlogy(both, both) - xlogy(first, first) - xlogy(second, second)) / (n * np.log(2))


def best_merges(
    objective: Objective, network: Network, labels: Array, origins: Array | None = None
) -> Moves:
    """A greedy matching of the groups. Two groups of equal `origins` are never matched."""
    indptr, others, weights, shares, inner = clustered(network, labels)
    k, sizes = len(shares), np.bincount(labels)
    ones = np.repeat(np.arange(k), np.diff(indptr))
    if k <= _ALL_PAIRS:
        between = np.zeros((k, k))
        between[ones, others] = weights
        ones, others = np.triu_indices(k, 1)
        weights = between[ones, others]
    else:  # Linked groups; and so that each has a partner, those next in volume.
        order, once = np.argsort(shares), ones < others
        ones, others = np.append(ones[once], order[:-1]), np.append(others[once], order[1:])
        weights = np.append(weights[once], np.zeros(k - 1))
    worth = objective.worth_near(network, labels)
    apart = worth(inner, shares)
    joined = worth(inner[ones] + inner[others] + 2 * weights, shares[ones] + shares[others])
    cost = apart[ones] + apart[others] - joined
    distance = _distance(sizes[ones], sizes[others], len(labels))
    order = np.argsort(cost / distance)
    if origins is not None:
        order = order[origins[ones[order]] != origins[others[order]]]
    taken: set[int] = set()
    chosen = []
    for at, *pair in zip(order.tolist(), ones[order].tolist(), others[order].tolist(), strict=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            chosen.append(at)
    return Moves(np.stack([ones[chosen], others[chosen]], 1), cost[chosen], distance[chosen])


def best_splits(
    objective: Objective, network: Network, labels: Array, tries: int, key: int
) -> tuple[Moves, Array]:
    """A bisection of each group of several nodes, and the (n,) mask of each one's second half.

    Entropy makes the bisections, since it favours even ones; `objective` gives their costs.
    """
    n, k, sizes = len(labels), labels.max() + 1, np.bincount(labels)
    worth = objective.worth_near(network, labels)
    whole, inside = clustered(network, labels), within(network, labels)
    ratio, cost, distance, sides = np.full(k, np.inf), np.zeros(k), np.zeros(k), np.zeros(n, bool)
    for attempt in range(tries):
        shuffled = generator(key, "halves", attempt).permutation(n)
        start = np.empty(n, np.int32)  # Alternate along each group, so that halves are even.
        start[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(n) % 2
        start = compact(2 * labels + start)
        count = int(start.max()) + 1
        parts = Search(inside, count, count).descend(start, 2, stream_key(key, attempt))
        parts = np.unique(labels.astype(np.int64) * count + parts, return_inverse=True)[1]
        order = np.argsort(np.bincount(parts, network.shares))
        heaviest = np.zeros(k, np.int64)
        np.maximum.at(heaviest, lift(labels, parts)[order], np.arange(len(order)))
        tried = parts != order[heaviest][labels]
        numbered = compact(2 * labels + tried)
        halves = clustered(network, numbered)
        after = np.bincount(lift(labels, numbered), worth(halves.inner, halves.shares))
        second = np.bincount(labels, tried)
        lost, gained = (
            worth(whole.inner, whole.shares) - after,
            _distance(second, sizes - second, n),
        )
        new = np.where(second > 0, lost / np.maximum(gained, 1e-300), np.inf)
        better = new < ratio
        ratio[better], cost[better], distance[better] = new[better], lost[better], gained[better]
        sides = np.where(better[labels], tried, sides)
    groups = np.argsort(ratio)[: np.isfinite(ratio).sum()]
    return Moves(groups, cost[groups], distance[groups]), sides


def at_free_k(
    objective: Objective, network: Network, classes: Array, radii: Array, tries: int, key: int
) -> Iterator[Array]:
    """Partitions that split some classes, or merge some."""
    splits, sides = best_splits(objective, network, classes, tries, key)
    yield from (split(classes, groups, sides) for groups in splits.choices(radii))
    labels = classes
    while labels.max() and radii[-1] > 0:  # Nested merges add their distances too.
        merges = best_merges(objective, network, labels)
        yield from (merge(labels, groups) for groups in merges.choices(radii))
        labels, radii = compact(merge(labels, merges.groups)), radii - merges.distance.sum()


def at_fixed_k(
    objective: Objective, network: Network, classes: Array, k: int, tries: int, key: int
) -> Iterator[Array]:
    """Partitions that split 0, 1, 2, 4, … more classes than they must, and merge down to k."""
    splits, sides = best_splits(objective, network, classes, tries, key)
    needed = max(0, k - classes.max() - 1)
    orders = [splits.groups, np.roll(splits.groups, -1)][:tries]
    extras = [0, *2 ** np.arange(len(splits.groups).bit_length())]
    for groups in {tuple(order[: needed + extra]) for order in orders for extra in extras}:
        labels = split(classes, np.array(groups, int), sides)
        while (excess := labels.max() + 1 - k) > 0:
            pairs = best_merges(objective, network, labels, lift(classes, labels)).groups[:excess]
            if not len(pairs):
                break
            labels = compact(merge(labels, pairs))
        if excess == 0:
            yield labels
