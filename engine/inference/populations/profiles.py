"""Many graphs as numbers to compare: a row for each node of each graph, which is its profile.

By default a node's profile is its links. With an embedding, it is the node's position.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from engine.arrays import Array, comes_from
from engine.errors import InputError
from engine.graph.collection import on_shared_nodes
from engine.graph.graph import Graph
from engine.inference.snapshots import rescaled_together

Profiles = Sequence[sparse.csr_array]  # One (n, width) matrix a graph.
_BLOCK_ENTRIES, _WEIGHTS_SAMPLED = 1 << 21, 1 << 13


class Block(NamedTuple):
    """The profiles of a run of nodes. A feature is one entry of one node's profile."""

    values: sparse.csr_array  # (features, m), without the features that are always zero.
    offsets: Array  # (nodes + 1,): where each node's features start.

    def split(self, nodes: int, features: int) -> Iterator["Block"]:
        """Into runs of at most so many `nodes`, and about so many `features`."""
        for start, stop in _runs(self.offsets, features, nodes):
            offsets = self.offsets[start : stop + 1]
            starts = self.values.indptr[offsets[0] : offsets[-1] + 1]
            own = slice(starts[0], starts[-1])  # SciPy's own slices inspect every entry.
            parts = self.values.data[own], self.values.indices[own], starts - starts[0]
            shape = len(starts) - 1, self.values.shape[1]
            yield Block(sparse.csr_array(parts, shape), offsets - offsets[0])


def checked_graphs(graphs: Any) -> list[Graph]:
    """A list or an (m, n, n) stack as graphs on one set of nodes."""
    single = getattr(graphs, "ndim", 3) != 3 or comes_from(graphs, "networkx", "torch_geometric")
    if single or isinstance(graphs, str | Mapping) or not isinstance(graphs, Iterable):
        raise InputError(
            f"graphs must be a list or an (m, n, n) stack, not one {type(graphs).__name__}"
        )
    if not (checked := [Graph(graph) for graph in graphs]):
        raise InputError("there are no graphs")
    return on_shared_nodes(checked)


def weight_matrices(graphs: Sequence[Graph], rescale: str | None) -> list[sparse.csr_array]:
    """Without `rescale`, weights above the median are damped, or a few links would decide.

    The map is asinh(w / median), scaled to send the median to 1. It is the same for all graphs.
    """
    matrices = [graph.csr for graph in rescaled_together(graphs, rescale)]
    if rescale is not None or not any(graph.weighted for graph in graphs):
        return matrices
    samples = (each.data[:: 1 + each.nnz // _WEIGHTS_SAMPLED] for each in matrices if each.nnz)
    unit = np.median([np.median(abs(sample)) for sample in samples])
    damped = []
    for each in matrices:
        weights = (np.arcsinh(each.data / unit) / np.arcsinh(1)).astype(np.float32)
        damped.append(sparse.csr_array((weights, each.indices, each.indptr), each.shape))
    return damped


def profiles_of(
    graphs: Sequence[Graph], rescale: str | None, method: Any, dim: Any, seed: int, device: str
) -> list[sparse.csr_array]:
    """A directed graph's profiles hold the links out, and then the links in."""
    if method is not None:
        from engine.inference.populations.positions import shared_positions

        positions = shared_positions(rescaled_together(graphs, rescale), method, dim, seed, device)
        return [sparse.csr_array(each) for each in positions]
    if dim is not None:
        raise InputError("dim is for an embedding; give a method too, such as 'omnibus'")
    matrices = weight_matrices(graphs, rescale)
    if any(graph.directed for graph in graphs):
        return [sparse.hstack([each, each.T.tocsr()], "csr") for each in matrices]
    return matrices


def strengths(profiles: Profiles) -> Array:
    """(m, n): each node's total weight of links."""
    return np.stack([each @ np.ones(each.shape[1]) for each in profiles])


def blocks_of(profiles: Profiles) -> Iterator[Block]:
    """All the nodes in order, a few at a time, so that the graphs are never copied whole."""
    n, width = profiles[0].shape
    entries = sum((each.indptr for each in profiles), np.zeros(n + 1, np.int64))
    for start, stop in _runs(entries, _BLOCK_ENTRIES, n):
        firsts = np.arange(stop - start + 1) * width
        keys, weights = [], []
        for each in profiles:
            offsets = each.indptr[start : stop + 1]
            own = slice(offsets[0], offsets[-1])
            keys.append(np.repeat(firsts[:-1], np.diff(offsets)) + each.indices[own])
            weights.append(each.data[own])
        features, rows = _distinct(np.concatenate(keys), firsts[-1])
        parts = np.concatenate(weights, dtype=float), rows, np.cumsum([0, *map(len, keys)])
        values = sparse.csc_array(parts, (len(features), len(profiles)))
        yield Block(values.tocsr(), features.searchsorted(firsts))


def _distinct(keys: Array, bound: int) -> tuple[Array, Array]:
    if bound > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.zeros(bound, bool)  # Quicker than sorting.
    present[keys] = True
    return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[keys]


def _runs(offsets: Array, size: int, most: int) -> Iterator[tuple[int, int]]:
    """Runs of at most `most` rows whose sizes add up to `size` at most, or of one row."""
    cuts, n = [0], len(offsets) - 1
    while (start := cuts[-1]) < n:
        stop = int(offsets.searchsorted(offsets[start] + size, "right")) - 1
        cuts.append(max(start + 1, min(stop, start + most)))
    return pairwise(cuts)
