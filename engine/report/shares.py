"""Structural entropy, node by node."""

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.partitions.labels import encode_labels


def node_shares(graph: Graph, labels: Array | None) -> dict[str, Array]:
    """Each node's weighted degree and its terms of H1 and H2, for a simple graph.

    A node's term of H2 counts its own edges that leave its group, so the terms sum to H2.
    """
    ones = np.ones(graph.n_nodes)  # `sum` would add float32 weights in float32.
    degrees = graph.csr @ ones
    volume = degrees.sum() or 1.0

    def bits(weights: Array, shares: Array) -> Array:
        return np.abs(weights / volume * np.log2(np.where(weights > 0, shares, 1)))

    table = {"degree": degrees, "h1": bits(degrees, degrees / volume)}
    if labels is None:
        return table
    groups, matrix = encode_labels(labels, graph.n_nodes)[0] + 1, graph.csr
    crossing = matrix.data * (groups.repeat(np.diff(matrix.indptr)) != groups.take(matrix.indices))
    outside = sparse.csr_array((crossing, matrix.indices, matrix.indptr), matrix.shape) @ ones
    own = np.bincount(groups, degrees)[groups]
    h2 = bits(degrees, degrees / np.where(own > 0, own, 1)) + bits(outside, own / volume)
    return table | {"degree_outside": outside, "h2": h2}
