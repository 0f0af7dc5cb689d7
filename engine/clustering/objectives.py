"""The objectives that the search can take, and how each scores a partition.

The search maximises a *saving*, in units of edge weight: the sum of each group's worth, and for the
map equation one term more. `gain` puts it in the objective's own unit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlogy

from engine import _kernels as kernels
from engine.arrays import Array
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network
from engine.errors import InputError, check_choice, check_positive
from engine.graph.graph import Graph

Worth = Callable[[Array, Array], Array]  # Of groups, from their inner weights and shares.


def group_sums(network: Network, labels: Array) -> tuple[Array, Array]:
    """The weight inside each group, counted in both directions, and its share."""
    labels, inside = np.asarray(labels, np.int32), np.empty(len(labels))
    kernels.entropy.network.weights_inside(0, len(labels), network, labels, inside)
    return np.bincount(labels, inside), np.bincount(labels, network.shares)


def mean_pair_weight(graph: Graph) -> float:
    """CPM's default resolution: the density, if the graph is unweighted."""
    return float(graph.csr.sum()) / max(1, graph.n_nodes * (graph.n_nodes - 1))


@dataclass(frozen=True)
class Objective:
    """On one graph. Its methods also take its network contracted, or with nodes left out."""

    name: ClassVar[str]
    title: ClassVar[str]  # In a sentence.
    quantity: ClassVar[str]  # What its value is called.
    in_bits: ClassVar[bool] = False  # If so it is a code length, and lower is better.

    volume: float = 1.0
    resolution: float = 1.0

    def network_of(self, scorer: Scorer) -> Network:
        return scorer.network

    def kernel(self, network: Network, balance: float, group_cost: float) -> Any:
        raise NotImplementedError

    def worth_near(self, network: Network, labels: Array) -> Worth:
        """Exact if the saving is a sum over groups; else good for small changes to `labels`."""
        raise NotImplementedError

    def saving(self, network: Network, labels: Array) -> float:
        return float(self.worth_near(network, labels)(*group_sums(network, labels)).sum())

    def gain(self, saving: float) -> float:
        """Higher is better: the bits saved, or else the value itself."""
        return saving / (self.volume * (math.log(2) if self.in_bits else 1))

    def value(self, scorer: Scorer, codes: Array) -> float:
        """Of a whole graph's labels. The unknown, −1, are one group; isolated nodes add nothing."""
        gain = self.gain(self.saving(self.network_of(scorer), codes + 1))
        return scorer.h1 - gain if self.in_bits else gain


class Entropy(Objective):
    name, title, quantity, in_bits = "entropy", "entropy", "H2", True

    def kernel(self, network: Network, balance: float, group_cost: float) -> Any:
        return kernels.clustering.Entropy(balance, group_cost)

    def worth_near(self, network: Network, labels: Array) -> Worth:
        return lambda inner, shares: -xlogy(inner, shares)

    def value(self, scorer: Scorer, codes: Array) -> float:
        return scorer.h2(codes)


class Modularity(Objective):
    name = title = quantity = "modularity"

    def kernel(self, network: Network, balance: float, group_cost: float) -> Any:
        return kernels.clustering.Potts(self.resolution * self.volume, group_cost)

    def worth_near(self, network: Network, labels: Array) -> Worth:
        return lambda inner, shares: inner - self.resolution * self.volume * shares**2


class ConstantPotts(Objective):
    name, title, quantity = "cpm", "the constant Potts model", "CPM quality"

    def network_of(self, scorer: Scorer) -> Network:
        """A group's share is its number of nodes."""
        return scorer.network._replace(shares=scorer.active.astype(float))

    def kernel(self, network: Network, balance: float, group_cost: float) -> Any:
        return kernels.clustering.Potts(self.resolution, group_cost)

    def worth_near(self, network: Network, labels: Array) -> Worth:
        return lambda inner, sizes: inner - self.resolution * sizes * (sizes - 1)


class MapEquation(Objective):
    name, title, quantity, in_bits = "infomap", "the map equation", "code length", True

    def kernel(self, network: Network, balance: float, group_cost: float) -> Any:
        outside = self._outside_exit(network)
        return kernels.clustering.MapEquation(self.volume, outside, group_cost, np.zeros(1))

    def worth_near(self, network: Network, labels: Array) -> Worth:
        total = self._exits(*group_sums(network, labels)).sum() + self._outside_exit(network)
        slope = (
            math.log(max(total, 1 / (1 + len(network.indices)))) + 1
        )  # At least one edge's flow.
        return lambda *sums: self._terms(*sums) - self.volume * slope * self._exits(*sums)

    def saving(self, network: Network, labels: Array) -> float:
        sums = group_sums(network, labels)
        total = self._exits(*sums).sum() + self._outside_exit(network)
        return float(self._terms(*sums).sum() - self.volume * xlogy(total, total))

    def _exits(self, inner: Array, shares: Array) -> Array:
        return (shares - inner / self.volume).clip(0)

    def _terms(self, inner: Array, shares: Array) -> Array:
        exits = self._exits(inner, shares)
        return self.volume * (2 * xlogy(exits, exits) - xlogy(exits + shares, exits + shares))

    def _outside_exit(self, network: Network) -> float:
        """The flow to the nodes that were left out, which is also the flow from them."""
        kept = network.weights.sum() + network.inner.sum()
        return max(0.0, float(network.shares.sum() - kept / self.volume))


OBJECTIVES = {kind.name: kind for kind in (Entropy, Modularity, ConstantPotts, MapEquation)}


def objective_for(scorer: Scorer, name: str, resolution: float | None = None) -> Objective:
    check_choice("objective", name, OBJECTIVES)
    if resolution is None:
        resolution = mean_pair_weight(scorer.graph) if name == "cpm" else 1.0
    elif name in ("modularity", "cpm"):
        resolution = check_positive("resolution", resolution)
    else:
        raise InputError(f"resolution is for modularity and cpm, not {name}")
    return OBJECTIVES[name](scorer.volume, resolution)
