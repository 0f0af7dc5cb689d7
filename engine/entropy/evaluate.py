"""H1, H2 and the entropy of a tree, in bits."""

import itertools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, returner
from engine.devices import resolve_device
from engine.entropy.networks import Network, between
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.partitions.labels import encode_labels
from engine.partitions.rows import coded_rows, compact, label_rows, lift


class Scorer:
    """One undirected, loop-free graph, ready to score partitions. With no edges, all score 0."""

    def __init__(self, graph: Graph) -> None:
        self.graph, matrix = graph, graph.csr
        parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64)
        indptr, indices, weights = (np.require(part, kind, ["C", "W"]) for part, kind in parts)
        degrees, self._middles = kernels.entropy.degrees_and_middles(indptr, indices, weights)
        self.volume = float(degrees.sum()) or 1.0
        shares = degrees / self.volume
        self.network = Network(indptr, indices, weights, shares, np.zeros(len(shares)))
        self.active = shares > 0
        self.h1 = abs(float((shares[self.active] * np.log2(shares[self.active])).sum()))

    def bits(self, saving: Any) -> Any:
        return self.h1 - saving / (self.volume * math.log(2))

    def h2(self, labels: Array) -> float:
        """Of (n,) integer labels from −1 to about n."""
        codes = np.add(labels, 1, dtype=np.int32)
        return self.bits(kernels.entropy.saving(self.network, codes, 0.0, 0.0))

    def h2_rows(self, rows: Tensor) -> Tensor:
        """Of (P, n) integer labels."""
        arguments = self.network, self._middles, self.graph.weighted
        savings = kernels.entropy.savings(*arguments, rows)
        if savings.isnan().any():
            savings = kernels.entropy.savings(*arguments, coded_rows(rows)[0])
        return self.bits(savings)

    def tree(self, levels: list[Array]) -> float:
        """Of nested, compact int32 partitions, coarsest first."""
        return self.bits(tree_saving(self.network, levels))


def tree_saving(network: Network, levels: list[Array]) -> float:
    # From the finest level up, an edge counts once, in the group where its ends first meet.
    total = 0.0
    while levels:
        *levels, finest = levels
        total += kernels.entropy.saving(network, finest, 0.0, 0.0)
        if levels:
            network, levels = between(network, finest), [lift(each, finest) for each in levels]
    return total


def structural_entropy(graph: Any, labels: Any = None, device: str = "auto") -> UserArray:
    """H1 of the graph; with (n,) labels, their H2; with (P, n) labels, a (P,) array of H2.

    Weights must not be negative. Loops are dropped and isolated nodes add nothing. Labels may be
    any numbers or strings; all unknown ones (−1, None, NaN) form one group. O(P (n + m)) time.
    """
    chosen = resolve_device(device)
    scorer = Scorer(Graph(graph).simple("Structural entropy"))
    if labels is None:
        return scorer.h1
    rows, single = label_rows(labels, scorer.graph.n_nodes, chosen)
    entropies = scorer.h2_rows(rows)
    source = graph if isinstance(labels, np.ndarray | list | tuple) else labels
    return entropies.item() if single else returner(source)(entropies)


def tree_entropy(graph: Any, levels: Any) -> UserArray:
    """The entropy of (L, n) nested partitions, coarsest first: H2 for one level, H3 for two.

    Each group must lie inside one group of the level before it. A (P, L, n) array holds P trees
    and gives a (P,) array. Conventions are those of `structural_entropy`. O(L n + m) time a tree.
    """
    scorer = Scorer(Graph(graph).simple("Structural entropy"))
    if getattr(levels, "ndim", None) != 3:
        return scorer.tree(_nested(levels, scorer.graph.n_nodes))
    entropies = [scorer.tree(_nested(tree, scorer.graph.n_nodes)) for tree in levels]
    return returner(levels)(torch.from_numpy(np.array(entropies)))


def _nested(levels: Any, n_nodes: int) -> list[Array]:
    rows = [compact(row + 1) for row in np.atleast_2d(encode_labels(levels, n_nodes)[0])]
    for index, (coarse, fine) in enumerate(itertools.pairwise(rows)):
        if len(astray := np.flatnonzero(lift(coarse, fine)[fine] != coarse)):
            raise InputError(
                f"levels must be nested, coarsest first, but the group of node {astray[0]} in "
                f"level {index + 1} spans several groups of level {index}"
            )
    return rows
