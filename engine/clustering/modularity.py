"""How much of the weight a partition keeps inside its groups, and the search for the most."""

from typing import NamedTuple

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.clustering.objectives import group_sums
from engine.clustering.search import TOLERANCE
from engine.entropy.networks import Network


class Mixing(NamedTuple):
    inside: float  # The share of the weight that lies inside groups,
    chance: float  # and that share if edges joined nodes in proportion to their degrees.

    @property
    def modularity(self) -> float:
        return self.inside - self.chance

    @property
    def assortativity(self) -> float:
        """Newman's (2003) coefficient: modularity over the most that these groups could have."""
        return self.modularity / (1 - self.chance) if self.chance < 1 - 1e-12 else 0.0


def mixing_of(network: Network, labels: Array) -> Mixing:
    """Of a whole graph's network, and labels from 0."""
    inner, shares = group_sums(network, labels)
    return Mixing(float(inner.sum() / (network.weights.sum() or 1)), float(shares @ shares))


def maximise_modularity(
    network: Network, resolution: float, key: int, start: Array | None = None, passes: int = 1
) -> Array:
    """Compact int32 labels, from `start` or from single nodes."""
    n, volume = len(network.shares), float(network.weights.sum())
    labels = np.arange(n, dtype=np.int32) if start is None else start.astype(np.int32)
    if volume:
        objective = kernels.clustering.Potts(float(resolution * volume))
        constraints = kernels.clustering.Constraints(fewest=1, most=n)
        schedule = kernels.clustering.Schedule(passes, uncoarsen=True, tolerance=TOLERANCE * volume)
        kernels.clustering.descend(objective, network, labels, constraints, schedule, key)
    return labels
