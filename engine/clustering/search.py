"""The minimiser: independent starts of the multilevel search, and then crosses between them.

Two partitions are crossed by holding together the nodes that both group together. That graph is
small, so it can be searched hard, and the result keeps the better parts of either parent.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.clustering.objectives import Entropy, MapEquation, Objective
from engine.device.selection import free_bytes
from engine.entropy.networks import Network, between, clustered
from engine.partitions.rows import at_least, compact, intersect, lift
from engine.randomness import generator, stream_key

EFFORTS = ("default", "high")
# A sweep's least gain, as a share of the total weight: 0.00014 bits, or 0.0002 modularity. Chosen
# on a web graph, LFR graphs and block models of 10⁶ edges, whose H2 it moved by 0.001 at most.
TOLERANCE = 1e-4
_TIE = 1e-11
_MERGE_ABOVE = 1000  # Nodes. Smaller graphs are left to the perturbations.
_ENTROPY = Entropy()  # Its saving needs no volume.
_Result = TypeVar("_Result")


class Budget(NamedTuple):
    starts: int
    passes: int  # The most for each start or cross.
    generations: int  # Rounds in which every partition is crossed with another.
    perturbations: int = 0  # At free K, passes from a disturbed partition after each of those.
    random_starts: bool = False  # At fixed K, whether every start deals the nodes out at random.


def budget_for(network: Network, effort: str, free: bool) -> Budget:
    """Small graphs get more tries, since they cost next to nothing. Never set by the clock."""
    size = len(network.indices) + 8 * len(network.shares)
    if effort == "high":
        starts = int(np.clip(2e7 // size, 2, 12 if size > 2e4 else 32))
        if free and size < 2e7:
            return Budget(starts=max(2, starts // 2), passes=4, generations=3, perturbations=12)
        return Budget(starts, passes=8, generations=4 if size < 2e7 else 1)
    if not free:
        starts = int(np.clip(8e6 // size, 1, 8 if size > 2e4 else 32))
        return Budget(starts, passes=3, generations=1)
    if size >= 2e6:
        return Budget(starts=1, passes=3, generations=0)
    perturbations = int(np.clip(8000 // size, 2, 32))
    return Budget(starts=2, passes=3, generations=0, perturbations=perturbations)


class Found(NamedTuple):
    labels: Array  # Compact int32.
    saving: float


@dataclass(frozen=True)
class Search:
    """Maximises the saving over partitions into `fewest` to `most` groups.

    Every node of `network` has positive volume. Each group adds −group_cost, and under entropy
    balance · ln(share).
    """

    network: Network
    fewest: int = 1
    most: int | None = None
    balance: float = 0.0
    group_cost: float = 0.0
    join_unlinked: bool = True  # Has no effect with the number of groups free.
    objective: Objective = _ENTROPY

    @property
    def n_nodes(self) -> int:
        return len(self.network.shares)

    @cached_property
    def tolerance(self) -> float:
        """The gain that is not worth another sweep. A small network is searched to the end."""
        if not kernels.entropy.is_large(self.network):
            return 0.0
        return TOLERANCE * float(self.network.weights.sum())

    def score(self, labels: Array) -> Found:
        if not isinstance(self.objective, Entropy):
            return Found(labels, self.objective.saving(self.network, labels))
        saving = kernels.entropy.saving(self.network, labels, labels, self.balance, self.group_cost)
        return Found(labels, saving)

    def descend(self, labels: Array, passes: int, key: int, perturbations: int = 0) -> Array:
        """A copy of `labels`, improved."""
        labels, free = labels.astype(np.int32), self.most is None
        objective = self.objective.kernel(self.network, float(self.balance), float(self.group_cost))
        constraints = kernels.clustering.Constraints(
            fewest=self.fewest,
            most=self.most or self.n_nodes,
            join_unlinked=self.join_unlinked and not free,
            join_if_isolated=bool(self.group_cost > 0),
        )
        schedule = kernels.clustering.Schedule(
            passes, perturbations if free else 0, tolerance=self.tolerance
        )
        kernels.clustering.descend(objective, self.network, labels, constraints, schedule, key)
        return labels

    def start(self, index: int, passes: int, key: int, perturbations: int = 0) -> Array:
        """One run. With a set number of groups, `index` picks how it first reaches that number."""
        singletons = np.arange(self.n_nodes)
        if self.most is None:
            return self.descend(singletons, passes, key, perturbations)
        rng = generator(key, "start")
        clusters = Search(self.network, objective=self.objective).descend(singletons, 1, key)
        if index % 4 == 3 and self.n_nodes < 5000:  # Natural groups can mislead in a noisy graph.
            labels = self._dealt(rng)
        elif clusters.max() < self.most:
            labels = self._divide(clusters, index % 2 == 1, rng)
        else:
            # On paths, meshes and trees, evening out volumes too early leaves groups in pieces.
            first = replace(self, join_unlinked=index % 4 > 0)
            coarse = replace(first, network=clustered(self.network, clusters))
            labels = coarse.gather(index % 2 == 1, rng)[clusters]
            if not first.join_unlinked:
                labels, passes = first.descend(labels, 1, _key(rng)), passes - 1
        return self.descend(labels, passes, stream_key(key, "fixed"))

    def _dealt(self, rng: np.random.Generator) -> Array:
        """A uniformly random partition into `most` groups of equal size."""
        assert self.most is not None
        return rng.permutation(self.n_nodes) % self.most

    def gather(self, at_random: bool, rng: np.random.Generator) -> Array:
        """At most `most` groups, by chance or by a rising price on each group."""
        assert self.most is not None
        if at_random:
            return self.descend(self._dealt(rng), 8, _key(rng))
        labels, network = np.arange(self.n_nodes, dtype=np.int32), self.network
        weight = network.inner.sum() + network.weights.sum()
        group_cost = (weight or 1.0) / self.n_nodes / 16
        while (count := len(network.shares)) > self.most:
            priced = replace(
                self,
                network=network,
                fewest=self.most,
                most=count,
                group_cost=self.group_cost + group_cost,
            )
            merged = priced.descend(np.arange(count), 1, _key(rng))
            labels, network = merged[labels], clustered(network, merged)
            group_cost *= 1.4
        return self.descend(labels, 8, _key(rng))

    def _divide(self, labels: Array, evenly: bool, rng: np.random.Generator) -> Array:
        """More groups than are natural: by halving the largest, or shedding the lightest nodes."""
        labels, shares = labels.copy(), self.network.shares
        while evenly and (count := labels.max() + 1) < self.fewest:
            chosen = np.argsort(-np.bincount(labels))[: self.fewest - count]
            moving = np.isin(labels, chosen) & (rng.random(self.n_nodes) < 0.5)
            labels = compact(labels + count * moving)
        return at_least(labels, self.fewest, np.argsort(shares * rng.uniform(1, 1.5, self.n_nodes)))

    def cross(
        self, first: Found, second: Found, passes: int, key: int, perturbations: int = 0
    ) -> Found:
        """A partition at least as good as `first`."""
        clusters = intersect(first.labels, second.labels)
        coarse = replace(self, network=clustered(self.network, clusters))
        tries = [
            coarse.descend(lift(each.labels, clusters), 8, key, perturbations)
            for each in (first, second)
        ]
        tries += [coarse.start(index, 8, stream_key(key, index)) for index in range(2)]
        best = max(map(coarse.score, tries), key=lambda found: found.saving)
        polished = self.descend(
            best.labels[clusters], passes, stream_key(key, "polish"), perturbations
        )
        return self.score(polished)

    def run(self, budget: Budget, key: int, given: Sequence[Array] = ()) -> list[Found]:
        """The final partitions, best first. `given` labels take the place of the last starts."""
        starts = max(budget.starts, len(given))

        def begin(index: int) -> Found:
            own_key, spare = stream_key(key, "start", index), starts - 1 - index
            if spare < len(given):
                labels = at_least(given[spare], self.fewest, np.argsort(self.network.shares))
                return self.score(
                    self.descend(labels, budget.passes, own_key, budget.perturbations)
                )
            if budget.random_starts:
                labels = self._dealt(generator(own_key, "start"))
                return self.score(self.descend(labels, budget.passes, own_key))
            return self.score(self.start(index, budget.passes, own_key, budget.perturbations))

        # Modularity and CPM gain by every merge that `_merged` would find.
        merging = self.most is None and self.objective.in_bits
        if merging and self.tolerance and starts == 1 and not given:
            return self._ranked([self._single_start(budget.passes, key)], key)
        population = self.in_parallel(begin, starts)
        if merging and self.n_nodes > _MERGE_ABOVE:
            best = max(population, key=lambda found: found.saving)
            merge_key = stream_key(key, "merge")
            merged = self.descend(self._merged(best.labels, merge_key), 1, merge_key)
            if self.score(merged).saving > best.saving:
                population[-1] = self.score(
                    self.descend(merged, budget.passes, key, budget.perturbations)
                )
        for generation in range(budget.generations if starts > 1 else 0):
            population = self._breed(population, budget, stream_key(key, generation))
        return self._ranked(population, key)

    def _single_start(self, passes: int, key: int) -> Found:
        """Merging is tried after the first pass, so that no more go to groups that it replaces."""
        best = self.score(self.descend(np.arange(self.n_nodes), 1, stream_key(key, "start")))
        merged = self._merged(best.labels, stream_key(key, "merge"))
        if merged.max() < best.labels.max():
            other = self.score(self.descend(merged, 1, stream_key(key, "merged")))
            best = max(best, other, key=lambda found: found.saving)
        return self.score(self.descend(best.labels, passes - 1, key))

    def _merged(self, labels: Array, key: int) -> Array:
        """The groups as modularity merges them.

        Large sparse communities break into small groups that each mix several. No two of these
        gain entropy by merging, although all together would.
        """
        coarse = clustered(self.network, labels)
        count, volume = len(coarse.shares), float(coarse.weights.sum() + coarse.inner.sum())
        merged = np.arange(count, dtype=np.int32)
        modularity, schedule = (
            kernels.clustering.Potts(volume),
            kernels.clustering.Schedule(passes=2),
        )
        constraints = kernels.clustering.Constraints(fewest=1, most=count)
        kernels.clustering.descend(modularity, coarse, merged, constraints, schedule, key)
        return merged[labels]

    def _breed(self, population: list[Found], budget: Budget, key: int) -> list[Found]:
        """The better half stays, each crossed with one partition from either half."""
        ranked = sorted(population, key=lambda found: -found.saving)
        half = (len(ranked) + 1) // 2

        def child(index: int) -> Found:
            mate = (index + 1) % half if index < half and half > 1 else index
            pair = ranked[index % half], ranked[mate]
            return self.cross(
                *pair, max(2, budget.passes // 2), stream_key(key, index), budget.perturbations
            )

        return self.in_parallel(child, len(ranked))

    def _ranked(self, population: list[Found], key: int) -> list[Found]:
        """By saving; and between different partitions that tie for the lowest H2, by H3."""
        if self.most is None and isinstance(self.objective, MapEquation):
            # On a random graph no division is best, and moves need not lead there.
            whole = np.zeros(self.n_nodes, np.int32)
            components = kernels.clustering.connected_pieces(self.network, whole)
            population = [*population, self.score(components.astype(np.int32))]
        ranked = sorted(population, key=lambda found: -found.saving)
        floor = ranked[0].saving - _TIE * abs(ranked[0].saving)
        # The search numbers groups in order of appearance, so equal partitions have equal bytes.
        tied = {found.labels.tobytes(): found for found in ranked if found.saving >= floor}
        if len(tied) > 1 and isinstance(self.objective, Entropy):
            best = max(tied.values(), key=lambda f: level_above(self.network, f.labels, key).saving)
            ranked.sort(key=lambda found: found is not best)
        return ranked

    def in_parallel(self, task: Callable[[int], _Result], count: int) -> list[_Result]:
        """Each task has its own key, so the results do not depend on the number of threads."""
        results: dict[int, _Result] = {}

        def body(start: int, stop: int, first: int) -> None:
            results.update((index, task(index)) for index in range(first + start, first + stop))

        entries = len(self.network.indices)
        n_bytes, at_once = 24 * entries + 200 * self.n_nodes, count
        if n_bytes > 1 << 26:
            at_once = max(1, free_bytes() // 2 // n_bytes)
        for first in range(0, count, at_once):
            batch = min(at_once, count - first)
            kernels.run_tasks(body, batch, 10 * entries * batch, first)
        return [results[index] for index in range(count)]


def _key(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 62))


def level_above(network: Network, labels: Array, key: int) -> Found:
    """The best grouping found of the groups of `labels`, and what it adds to their saving."""
    search = Search(between(network, labels))
    singletons = np.arange(search.n_nodes)
    tries = (search.descend(singletons, 4, stream_key(key, "above", each), 8) for each in range(2))
    return max(map(search.score, tries), key=lambda found: found.saving)
