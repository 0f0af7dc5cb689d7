"""Encoding trees of a given depth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.clustering.minimise import with_isolated, without_edgeless_groups
from engine.clustering.search import EFFORTS, Search, budget_for
from engine.entropy.evaluate import Scorer, tree_saving
from engine.entropy.networks import Network, between, restricted, within
from engine.errors import check_choice, check_count
from engine.graph.graph import Graph
from engine.partitions.rows import compact, lift
from engine.randomness import generator, stream_key

MAX_DEPTH = 32
_SWEEPS = 8
_SETTLED = 2e-5  # A round that adds a smaller share to the saving is the last.


@dataclass(frozen=True)
class EncodingTree:
    levels: UserArray  # (depth, n) nested labels, coarsest first.
    entropy: float  # In bits.


def encoding_tree(
    graph: Any,
    depth: int = 2,
    *,
    effort: str = "default",
    rescale: str | None = None,
    seed: int = 0,
) -> EncodingTree:
    """The `depth` nested partitions of lowest entropy found: depth 1 minimises H2, and 2 H3.

    Levels are added where they help most. After each, every level is searched again between its
    neighbours, and nodes and whole groups move across all the levels above them at once.
    Isolated nodes are alone at every level. Runs on the CPU.
    """
    depth = check_count("depth", depth, 1, MAX_DEPTH)
    check_choice("effort", effort, EFFORTS)
    key = stream_key(seed, "entropy")
    scorer = Scorer(Graph(graph).rescaled(rescale).simple("An encoding tree"))
    levels, saving = [np.empty(0, np.int32)] * depth, 0.0
    if scorer.active.any():
        search = Search(restricted(scorer.network, scorer.active))
        budget = budget_for(search.network, effort, free=True)
        flat = search.run(budget, key)[:4]
        rounds = 16 if effort == "high" else 6 if budget.starts > 1 else 3
        grower = _Grower(search.network, rounds, budget.perturbations // 4)

        def grow(index: int) -> tuple[float, list[Array]]:
            own_key = stream_key(key, "tree", index)
            if index < len(flat):
                first = flat[index].labels
            else:  # The best tree need not have a level near the best flat partition.
                draws = generator(own_key).integers(2 + index // 2 % 3, size=search.n_nodes)
                first = compact(draws)
            tree = grower.grow(first, depth, index, own_key)
            return tree_saving(search.network, tree), tree

        count = len(flat) + min(16, 1000 // len(search.network.indices))
        saving, levels = max(search.in_parallel(grow, count), key=lambda pair: pair[0])
        levels[-1] = without_edgeless_groups(search.network, levels[-1])
    full = np.stack([with_isolated(level, scorer.active) for level in levels])
    return EncodingTree(converter_for(graph)(full), scorer.bits(saving))


@dataclass(frozen=True)
class _Grower:
    network: Network
    rounds: int  # The most rounds of improvement after each new level.
    perturbations: int

    def grow(self, labels: Array, depth: int, index: int, key: int) -> list[Array]:
        levels = [labels]
        while len(levels) < depth:
            options = []
            for at in range(len(levels) + 1):
                level = self._search_level(levels[:at], None, levels[at:], stream_key(key, at))
                options.append([*levels[:at], level, *levels[at:]])
            options.sort(key=lambda tree: -tree_saving(self.network, tree))
            # Which side of the first level gains more says little of where the search will end.
            levels = options[index % 2 if len(levels) == 1 else 0]
            saving = tree_saving(self.network, levels)
            for step in range(self.rounds):
                levels = self._improve(levels, stream_key(key, len(levels), step))
                before, saving = saving, tree_saving(self.network, levels)
                if saving - before <= _SETTLED * saving / self.rounds:
                    break
        return levels

    def _search_level(
        self, above: list[Array], current: Array | None, beneath: list[Array], key: int
    ) -> Array:
        """The best level found between its neighbours, from `current` and from nothing."""
        units = beneath[0] if beneath else np.arange(len(self.network.shares), dtype=np.int32)
        problem = between(self.network, units) if beneath else self.network
        if above:
            problem = within(problem, lift(above[-1], units))
        search, passes = Search(problem), 4 if beneath else 2
        starts = [] if current is None else [lift(current, units)]
        if beneath or current is None:
            starts.append(np.arange(search.n_nodes))
        tries = [
            search.score(search.descend(start, passes, key, self.perturbations)) for start in starts
        ]
        return max(tries, key=lambda found: found.saving).labels[units]

    def _improve(self, levels: list[Array], key: int) -> list[Array]:
        levels = list(levels)
        for at in range(len(levels)):
            own_key = stream_key(key, at)
            levels[at] = self._search_level(levels[:at], levels[at], levels[at + 1 :], own_key)
        for at in range(2, len(levels)):
            units = levels[at]
            above = [lift(level, units) for level in levels[:at]]
            moved = _move_across(between(self.network, units), above, key)
            levels[:at] = [level[units] for level in moved]
        return _move_across(self.network, levels, key)


def _move_across(network: Network, levels: list[Array], key: int) -> list[Array]:
    leaves = levels[-1].copy()
    ancestors = np.stack([lift(level, leaves) for level in levels], 1)
    counts = ancestors.max(0) + 1
    paths = (ancestors + counts.cumsum() - counts).astype(np.int32)
    kernels.clustering.move_through_tree(network, leaves, paths, int(counts.sum()), _SWEEPS, key)
    return [compact(column[leaves]) for column in ancestors.T]
