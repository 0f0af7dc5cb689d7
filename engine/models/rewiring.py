"""A random graph with the degrees of a given one."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.errors import check_count
from engine.graph.graph import Graph
from engine.models.block_sampler import graph_of_edges
from engine.randomness import stream_key

# The widest class of weights, in ln(weight). Counts up to 10 each get a class of their own.
_CLASS_WIDTH = math.log(1.1)
# Weights that hardly vary are cut finer: into this many classes for each s.d. of ln(weight).
_CLASSES_PER_SD = 8


def rewire(
    graph: Any, *, sweeps: int | None = None, rescale: str | None = None, seed: int = 0
) -> Graph:
    """A random simple graph in which every node keeps its neighbour count and weighted degree.

    Only edges of nearly equal weight swap ends, so a weighted degree changes by less than 10%,
    and far less at a node of many edges. In each of `sweeps` every edge tries one swap; by
    default there are enough for each edge to be swapped about eight times.
    """
    simple = Graph(graph).rescaled(rescale).simple("Rewiring")
    if sweeps is None:
        sweeps = math.ceil(4 / max(1 - simple.density, 0.3) ** 2 - 0.5)
    sweeps, key = check_count("sweeps", sweeps), stream_key(seed, "swaps")
    rows = np.repeat(np.arange(simple.n_nodes, dtype=np.int32), np.diff(simple.csr.indptr))
    upper = rows < simple.csr.indices
    ends = np.stack([rows[upper], simple.csr.indices[upper]], 1, dtype=np.int32)
    names = simple.names if simple.named else None
    if not simple.weighted:
        kernels.models.swap_edges(ends, np.array([0, len(ends)]), sweeps, key)
        return Graph(graph_of_edges(ends, simple.n_nodes), names)
    weights = simple.csr.data[upper]
    order = np.argsort(weights, kind="stable")
    ends, weights = ends[order], weights[order]
    kernels.models.swap_edges(ends, _class_bounds(weights), sweeps, key)
    half = sparse.csr_array((weights, tuple(ends.T)), simple.csr.shape)
    return Graph(half + half.T, names)


def _class_bounds(weights: Array) -> Array:
    """Where each class of nearly equal weights starts among the sorted ones, and their end."""
    logs = np.log(weights, dtype=np.float64)
    width = min(_CLASS_WIDTH, logs.std() / _CLASSES_PER_SD)
    bounds = [0]
    while bounds[-1] < len(logs):
        bounds.append(int(logs.searchsorted(logs[bounds[-1]] + 0.999 * width, "right")))
    return np.array(bounds)
