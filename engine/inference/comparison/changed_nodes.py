"""Which nodes' own links changed.

When some nodes change, every embedded position moves a little, so a test of positions names
nodes that did nothing. Here the other nodes are held at positions that no swap alters, and a
node's shift is Σⱼ (after − before)ᵢⱼ zⱼ. Swapping flips the sign of each term, so the shift's
covariance is known exactly, and its tail needs no resamples.
"""

import numpy as np
from scipy import sparse, special

from engine.arrays import Array

_DIRECTIONS = 8
_NODES_AT_ONCE = 1 << 15


def node_p_values(change: sparse.csr_array, positions: Array, directed: bool) -> Array:
    """(n,) p-values for "this node's row has the same probabilities in both graphs".

    The smaller, doubled, of two χ² tests: the shift along the embedding's main directions, and
    the change of degree, which a wide embedding would spread too thinly.
    """
    axes = np.linalg.eigh(positions.T @ positions)[1][:, -_DIRECTIONS:]
    features = [positions @ axes, np.ones((len(positions), 1))]
    sides = [change, change.T.tocsr()] if directed else [change]
    smallest = np.ones(len(positions))
    for each in features:
        upper = np.triu_indices(each.shape[1])
        products = each[:, upper[0]] * each[:, upper[1]]
        for side in sides:
            active = np.flatnonzero(np.diff(side.indptr))
            for first in range(0, len(active), _NODES_AT_ONCE):
                nodes = active[first : first + _NODES_AT_ONCE]
                rows = side[nodes]
                covariance = np.zeros((len(nodes), each.shape[1], each.shape[1]))
                covariance[:, upper[0], upper[1]] = rows.power(2) @ products
                smallest[nodes] = np.minimum(smallest[nodes], _tail(rows @ each, covariance))
    return np.minimum(1, len(features) * len(sides) * smallest)


def _tail(shifts: Array, covariance: Array) -> Array:
    variances, axes = np.linalg.eigh(covariance, "U")
    varying = variances > 1e-10 * variances[:, -1:]
    squares = np.einsum("nd,nde->ne", shifts, axes) ** 2 / np.where(varying, variances, np.inf)
    return special.chdtrc(np.maximum(1, varying.sum(1)), squares.sum(1))
