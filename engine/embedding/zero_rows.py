"""The rows of an embedding that are zero in exact arithmetic.

An eigenvector lies within one connected component, so a component that owns none of the leading
ones sits at the origin. An iterative solver leaves noise there, which scaling the rows to length 1
would turn into directions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, namespace_of, to_numpy
from engine.device.operator import array_on
from engine.graph.graph import Graph
from engine.linalg.composed import Gram
from engine.linalg.ritz import Operator
from engine.randomness import generator

_ROUND_OFF, _LARGEST_MASS = 1e-10, 1e-3
_STEPS_ON_GPU = 64  # A graph of larger diameter is searched on the host.


def clear_zero_rows(
    vectors: Any, used: Any, operator: Operator, graphs: Sequence[Graph], tolerance: float
) -> None:
    """Zero in place those rows of the operator's (B, n, d) unit eigenvectors.

    `used` is (B, d), and false where the eigenvalue is zero. For an omnibus matrix, B is 1.
    """
    xp, n = namespace_of(vectors), graphs[0].n_nodes
    # A component holds all of a unit eigenvector, or no more than the square of the solver's error.
    limit = min(tolerance**2 * vectors.shape[2] + _ROUND_OFF**2, _LARGEST_MASS)
    mass = xp.einsum("bnd,bnd->bn", vectors, vectors if used.all() else vectors * used[:, None])
    doubtful = ((mass > 0) & (mass <= limit)).any(1)
    if not doubtful.any():
        return
    if any(graph.on_gpu is not None for graph in graphs) and operator.device is not None:
        reached = _reach(operator, mass > min(limit, 0.5 / operator.n_nodes))
        if reached is not None:
            vectors *= reached[..., None]
            return
    for b in to_numpy(doubtful).nonzero()[0].tolist():
        own = to_numpy(mass[b]).reshape(-1, n).sum(0)
        members = graphs if len(vectors) == 1 else graphs[b : b + 1]
        light = _light_nodes(members, own, limit, directed=isinstance(operator, Gram))
        rows = np.concatenate([light] * (operator.n_nodes // n)).nonzero()[0]
        vectors[b][array_on(rows, operator.device)] = 0


def _light_nodes(graphs: Sequence[Graph], mass: Array, limit: float, directed: bool) -> Array:
    """By the links of any of the graphs. If `directed`, nodes that share a source are joined."""
    links, n = graphs[0].csr, len(mass)
    for graph in graphs[1:]:
        links = abs(links) + abs(graph.csr)
    if directed:
        links = sparse.block_array([[None, links.T], [links, None]], format="csr")
        mass = np.r_[mass, np.zeros(n)]
    pattern = kernels.typed(links.indptr, np.int64), kernels.typed(links.indices, np.int32)
    return kernels.linalg.light_components(*pattern, mass, limit)[:n]


def _reach(operator: Operator, reached: Any) -> Any:
    """The components of these nodes, by products alone, so that the graphs stay on their GPU."""
    # Uneven terms, which weights of both signs do not cancel.
    terms = array_on(1 + generator(0, "reach").random(operator.n_nodes), operator.device)
    for _ in range(_STEPS_ON_GPU):
        grown = reached | (operator.multiply((terms * reached)[..., None])[..., 0] != 0)
        if (grown == reached).all():
            return reached
        reached = grown
    return None
