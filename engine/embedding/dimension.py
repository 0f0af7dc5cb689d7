"""Choosing an embedding dimension from the leading singular values."""

import math

import numpy as np

from engine.arrays import Array
from engine.graph.graph import Graph


def scree_length(n_nodes: int) -> int:
    """How many singular values the elbow looks at."""
    return max(1, math.ceil(math.log2(n_nodes)))


def elbow(values: Array, which: int = 2) -> int:
    """The `which`-th elbow of falling values, by Zhu and Ghodsi's (2006) profile likelihood.

    Each later elbow is sought in what the last one left. Values that are zero are never kept.
    """
    dim = 0
    for _ in range(which):
        if len(values) - dim > 1:
            dim += _best_split(values[dim:])
    return max(1, min(dim, int(np.count_nonzero(values))))


def _best_split(values: Array) -> int:
    """The size of the first of two normal groups with one variance that fit best."""
    size, scores = len(values), []
    for split in range(1, size + 1):
        groups = [group for group in (values[:split], values[split:]) if len(group)]
        squares = sum(np.square(group - group.mean()).sum() for group in groups)
        freedom = size - len(groups)
        if not freedom:
            scores.append(-math.inf)
        elif squares <= (1e-9 * values[0]) ** 2:
            scores.append(
                math.inf if split == size or np.ptp(values) > 1e-9 * values[0] else -math.inf
            )
        else:
            scores.append(-size * math.log(squares / freedom) - freedom)
    return int(np.argmax(scores)) + 1


def usvt_threshold(graph: Graph) -> float:
    """Chatterjee's (2015) bound on the noise's largest singular value, 2.01 σ √n.

    σ² n is bounded by the largest sum of squared weights in a row or column.
    """
    squares = graph.csr.power(2)
    return 2.01 * math.sqrt(max(squares.sum(0).max(), squares.sum(1).max()))
