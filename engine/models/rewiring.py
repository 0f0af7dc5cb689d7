"""A random graph with the degrees of a given one."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.errors import check_count
from engine.graph.graph import Graph
from engine.models.block_sampler import graph_of_edges
from engine.randomness import generator, stream_key


def rewire(graph: Any, *, sweeps: int | None = None, seed: int = 0) -> Graph:
    """An undirected simple graph in which every node keeps its number of neighbours.

    In each of `sweeps` every edge tries one swap of ends; by default there are enough for each
    edge to be swapped about eight times. Weights are dealt out to the new edges at random.
    """
    simple = Graph(graph).simple("Rewiring")
    if sweeps is None:
        sweeps = math.ceil(4 / max(1 - simple.density, 0.3) ** 2 - 0.5) if simple.density < 1 else 1
    rows = np.repeat(np.arange(simple.n_nodes, dtype=np.int32), np.diff(simple.csr.indptr))
    upper = rows < simple.csr.indices
    ends = np.stack([rows[upper], simple.csr.indices[upper]], 1, dtype=np.int32)
    kernels.models.swap_edges(ends, check_count("sweeps", sweeps), stream_key(seed, "swaps"))
    names = simple.names if simple.named else None
    if not simple.weighted:
        return Graph(graph_of_edges(ends, simple.n_nodes), names)
    weights = generator(seed, "weights").permutation(simple.csr.data[upper])
    half = sparse.csr_array((weights, tuple(ends.T)), simple.csr.shape)
    return Graph(half + half.T, names)
