"""H1, H2 and the entropy of a tree, in bits."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.device.selection import resolve_device
from engine.entropy.networks import Network
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.partitions.rows import coded_rows, in_chunks, label_rows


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
        return self.bits(kernels.entropy.saving(self.network, codes, codes, 0.0, 0.0))

    def h2_rows(self, rows: Tensor) -> Tensor:
        """Of (P, n) integer labels."""
        savings = self._savings(rows)
        if savings.isnan().any():
            savings = torch.cat([self._savings(coded_rows(part)[0]) for part in in_chunks(rows)])
        return self.bits(savings)

    def trees(self, trees: Tensor) -> Tensor:
        """Of (P, L, n) integer labels, coarsest first, which are refused unless nested."""
        savings = [nested_saving(self._savings, _nested(part)) for part in in_chunks(trees)]
        return self.bits(torch.cat(savings))

    def _savings(self, rows: Tensor, bins: Tensor | None = None) -> Tensor:
        arguments = self.network, self._middles, self.graph.weighted
        return kernels.entropy.savings(*arguments, rows, None if bins is rows else bins)


def nested_saving(saving: Callable[[Any, Any], Any], levels: Sequence[Any]) -> Any:
    """A group saves −I ln(s / its parent's s), and each of the two logarithms is one `saving`."""
    own = sum(saving(level, level) for level in levels)
    return own - sum(saving(fine, coarse) for coarse, fine in itertools.pairwise(levels))


def tree_saving(network: Network, levels: list[Array]) -> float:
    return nested_saving(lambda *pair: kernels.entropy.saving(network, *pair, 0.0, 0.0), levels)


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
    return entropies.item() if single else _like(labels, graph, entropies)


def tree_entropy(graph: Any, levels: Any, device: str = "auto") -> UserArray:
    """The entropy of (L, n) nested partitions, coarsest first: H2 for one level, H3 for two.

    Each group must lie inside one group of the level before it. A (P, L, n) array holds P trees
    and gives a (P,) array. Conventions are those of `structural_entropy`. O(P L (n + m)) time.
    """
    chosen = resolve_device(device)
    scorer = Scorer(Graph(graph).simple("Structural entropy"))
    n_nodes = scorer.graph.n_nodes
    if getattr(levels, "ndim", None) != 3:
        return scorer.trees(label_rows(levels, n_nodes, chosen)[0][None]).item()
    if levels.shape[2] != n_nodes:
        raise InputError(f"levels of shape {tuple(levels.shape)} were given for {n_nodes} nodes")
    rows = label_rows(levels.reshape(-1, n_nodes), n_nodes, chosen)[0]
    return _like(levels, graph, scorer.trees(rows.view(levels.shape)))


def _like(labels: Any, graph: Any, entropies: Tensor) -> UserArray:
    return converter_for(graph if isinstance(labels, np.ndarray | list | tuple) else labels)(
        entropies
    )


def _nested(trees: Tensor) -> list[Tensor]:
    """Each level as (P, n) codes from 0."""
    coded = [coded_rows(level) for level in trees.unbind(1)]
    levels = [codes + 1 for codes, _ in coded]
    for index, (coarse, fine) in enumerate(itertools.pairwise(levels)):
        parents = coarse.new_empty(len(trees), coded[index + 1][1] + 2).scatter_(1, fine, coarse)
        if not torch.equal(lifted := parents.gather(1, fine), coarse):
            node = (lifted != coarse).nonzero()[0, 1]
            raise InputError(
                f"levels must be nested, coarsest first, but the group of node {node} in "
                f"level {index + 1} spans several groups of level {index}"
            )
    return levels
