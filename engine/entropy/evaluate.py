"""H1, H2 and the entropy of a tree, in bits."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for, to_numpy
from engine.device.selection import check_device_name
from engine.entropy.networks import Network
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.partitions.labels import labels_of
from engine.partitions.rows import (
    Rows,
    coded_rows,
    gpu_for,
    in_chunks,
    label_rows,
    parent_labels,
    placed,
)


class Scorer:
    """One undirected, loop-free graph, ready to score partitions. With no edges, all score 0."""

    def __init__(self, graph: Graph) -> None:
        self.graph, matrix = graph, graph.csr
        parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64)
        indptr, indices, weights = (kernels.typed(part, kind) for part, kind in parts)
        degrees = matrix @ np.ones(graph.n_nodes) if graph.weighted else np.diff(indptr)
        self.volume = float(degrees.sum()) or 1.0
        shares = degrees / self.volume
        self.network = Network(indptr, indices, weights, shares, np.zeros(len(shares)))
        self.active = shares > 0

    @cached_property
    def _upper_starts(self) -> Array:
        return kernels.entropy.upper_starts(self.network.indptr, self.network.indices)

    @cached_property
    def h1(self) -> float:
        shares = self.network.shares[self.active]
        return abs(float((shares * np.log2(shares)).sum()))

    def bits(self, saving: Any) -> Any:
        return self.h1 - saving / (self.volume * math.log(2))

    def h2(self, labels: Array) -> float:
        """Of (n,) integer labels from −1 to about n."""
        codes = np.add(labels, 1, dtype=np.int32)
        return self.bits(kernels.entropy.saving(self.network, codes, codes, 0.0, 0.0))

    def h2_rows(self, rows: Rows) -> Rows:
        """Of (P, n) integer labels, where they are."""
        savings = self._savings(rows)
        if math.isnan(savings.sum()):
            done = 0
            for part in in_chunks(rows):
                savings[done : done + len(part)] = self._savings(coded_rows(part)[0])
                done += len(part)
        return self.bits(savings)

    def trees(self, trees: Rows) -> Array:
        """Of (P, L, n) integer labels, coarsest first, which are refused unless nested."""
        savings = (nested_saving(self._savings, _nested(part)) for part in in_chunks(trees))
        return self.bits(np.concatenate([to_numpy(part) for part in savings]))

    def nanoseconds(self, n_partitions: int) -> float:
        """A rough cost of scoring on the host, where an edge compares 64 partitions at once."""
        return n_partitions * (len(self.network.indices) / 128 + 2 * self.graph.n_nodes)

    def _savings(self, rows: Rows, bins: Rows = None) -> Rows:
        arguments = self.network, self._upper_starts, self.graph.weighted
        return kernels.entropy.batch_savings(*arguments, rows, None if bins is rows else bins)


def nested_saving(saving: Callable[[Any, Any], Any], levels: Sequence[Any]) -> Any:
    """A group saves −I ln(s / its parent's s), and each of the two logarithms is one `saving`."""
    own = sum(saving(level, level) for level in levels)
    return own - sum(saving(fine, coarse) for coarse, fine in itertools.pairwise(levels))


def tree_saving(network: Network, levels: list[Array]) -> float:
    return nested_saving(lambda *pair: kernels.entropy.saving(network, *pair, 0.0, 0.0), levels)


def structural_entropy(
    graph: Any, labels: Any = None, device: str = "auto", *, rescale: str | None = None
) -> UserArray:
    """H1 of the graph; with (n,) labels, their H2; with (P, n) labels, a (P,) array of H2.

    Weights must not be negative. Loops are dropped and isolated nodes add nothing. Labels may be
    any numbers or strings; all unknown ones (−1, None, NaN) form one group. O(P (n + m)) time.
    """
    check_device_name(device)
    scorer = Scorer(Graph(graph).rescaled(rescale).simple("Structural entropy"))
    if labels is None:
        return scorer.h1
    rows, single = label_rows(labels_of(scorer.graph, labels), scorer.graph.n_nodes)
    entropies = scorer.h2_rows(placed(rows, gpu_for(rows, device, scorer.nanoseconds(len(rows)))))
    return entropies.item() if single else _like(labels, graph, entropies)


def tree_entropy(
    graph: Any, levels: Any, device: str = "auto", *, rescale: str | None = None
) -> UserArray:
    """The entropy of (L, n) nested partitions, coarsest first: H2 for one level, H3 for two.

    Each group must lie inside one group of the level before it. A (P, L, n) array holds P trees
    and gives a (P,) array. Conventions are those of `structural_entropy`. O(P L (n + m)) time.
    """
    check_device_name(device)
    scorer = Scorer(Graph(graph).rescaled(rescale).simple("Structural entropy"))
    n_nodes = scorer.graph.n_nodes
    single = getattr(levels, "ndim", None) != 3
    if single:
        if isinstance(levels, list | tuple):
            levels = [labels_of(scorer.graph, level) for level in levels]
        rows = label_rows(labels_of(scorer.graph, levels), n_nodes)[0]
    elif levels.shape[2] == n_nodes:
        rows = label_rows(levels.reshape(-1, n_nodes), n_nodes)[0]
    else:
        raise InputError(f"levels of shape {tuple(levels.shape)} were given for {n_nodes} nodes")
    rows = placed(rows, gpu_for(rows, device, 3 * scorer.nanoseconds(len(rows))))
    entropies = scorer.trees(rows.reshape(1 if single else len(levels), -1, n_nodes))
    return entropies.item() if single else _like(levels, graph, entropies)


def _like(labels: Any, graph: Any, entropies: Rows) -> UserArray:
    return converter_for(graph if isinstance(labels, np.ndarray | list | tuple) else labels)(
        entropies
    )


def _nested(trees: Rows) -> list[Rows]:
    """Each level as (P, n) codes from 0."""
    coded = [coded_rows(trees[:, level]) for level in range(trees.shape[1])]
    levels = [codes + 1 for codes, _ in coded]
    for index, (coarse, fine) in enumerate(itertools.pairwise(levels)):
        strays = parent_labels(coarse, fine, coded[index + 1][1] + 2) != coarse
        if strays.any():
            node = to_numpy(strays).nonzero()[1][0]
            raise InputError(
                f"levels must be nested, coarsest first, but the group of node {node} in "
                f"level {index + 1} spans several groups of level {index}"
            )
    return levels
