"""Noisy copies of a graph, with or without a dense group planted."""

from copy import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.errors import InputError, check_count
from engine.graph.graph import Graph
from engine.inference.power.settings import MAX_SIZE
from engine.randomness import generator, stream_key

_CACHED_BYTES = 1 << 26
_NUMBERS = int, float, np.integer, np.floating


class Copy(NamedTuple):
    matrix: sparse.csr_array
    members: Array  # Sorted rows of the planted group; empty if there is none.
    draw: int
    key: int  # For a method's own randomness.


class Copies:
    """Each draw has three: "first", "null", and "second", in which a group may be planted.

    A draw's groups are nested, so that curves over the size are smooth. New edges have the
    median weight, and each direction of a directed pair is an edge of its own.
    """

    def __init__(self, graph: Graph, noise: float, fill: float, seed: int) -> None:
        if not (isinstance(noise, _NUMBERS) and 0 <= noise < 1):
            raise InputError(f"noise must be at least 0 and below 1, not {noise!r}")
        if not (isinstance(fill, _NUMBERS) and 0 < fill <= 1):
            raise InputError(f"fill must be above 0 and at most 1, not {fill!r}")
        if graph.n_nodes < 6 or not graph.n_edges:
            raise InputError(f"power needs a graph with edges and at least 6 nodes, not {graph}")
        self.graph, self.noise, self.fill = graph, float(noise), float(fill)
        self.key = stream_key(seed, "power")
        matrix = graph.csr
        self.weight = float(np.median(abs(matrix.data)))
        self._edge_of_entry = _edge_numbers(graph)
        self._n_edges = int(self._edge_of_entry.max()) + 1
        check_count("the number of entries", matrix.nnz, 1, 2**31 - 1 - MAX_SIZE**2)
        self._blank = sparse.csr_array(matrix.shape)
        # Each size that is tried uses the same draws.
        self._again = lru_cache(_CACHED_BYTES // (self._n_edges + 8 * graph.n_nodes))(self._chance)
        self._parts = [
            kernels.typed(getattr(matrix, part), dtype)
            for part, dtype in (("indptr", np.int64), ("indices", np.int32), ("data", np.float64))
        ]

    def copy(self, draw: int, role: str, size: int = 0) -> Copy:
        key, kept, candidates = (self._again if size else self._chance)(draw, role, size > 0)
        members, linked = self._group(key, candidates[:size])
        indptr, indices, weights = kernels.inference.copies.noisy_copy(
            *self._parts, self._edge_of_entry, kept, members, linked, self.weight
        )
        matrix = copy(self._blank)  # SciPy's checks of new parts would cost as much as the kernel.
        matrix.indptr, matrix.indices, matrix.data = indptr.astype(np.int32), indices, weights
        return Copy(matrix, members, draw, stream_key(key, "method"))

    def _chance(self, draw: int, role: str, planted: bool) -> tuple[int, Array, Array]:
        """A copy's key, which edges it keeps, and the nodes in the order that they join a group."""
        key, nodes = stream_key(self.key, draw, role), np.empty(0, np.int64)
        if planted:
            nodes = generator(key, "members").permutation(self.graph.n_nodes)
        return key, generator(key, "edges").random(self._n_edges, np.float32) >= self.noise, nodes

    def _group(self, key: int, members: Array) -> tuple[Array, Array]:
        size = len(members)
        linked = ~np.eye(size, dtype=bool)
        if not size:
            return members, linked
        if self.fill < 1:
            # Row by row, so that a larger group keeps the pairs of a smaller one.
            later, earlier = np.tril_indices(size, -1)
            chosen = generator(key, "pairs").random((len(later), 2)) < self.fill
            linked[later, earlier] = chosen[:, 0]
            linked[earlier, later] = chosen[:, int(self.graph.directed)]
        order = np.argsort(members)
        return members[order], np.ascontiguousarray(linked[np.ix_(order, order)])


def _edge_numbers(graph: Graph) -> Array:
    """A number for each stored entry, which the two entries of an undirected edge share."""
    matrix = graph.csr
    entries = np.arange(matrix.nnz)
    if graph.directed:
        return entries
    mirrors = sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape).tocsc().data
    return (np.cumsum(entries <= mirrors) - 1)[np.minimum(entries, mirrors)]


def links_of(matrix: sparse.csr_array) -> Graph:
    """Which pairs are linked, for the methods that know no weights, directions or loops."""
    graph = Graph(matrix)
    if graph.directed or graph.signed:
        graph = Graph(abs(matrix) + abs(matrix.T))
    return graph.simple("power", keep_weights=False)
