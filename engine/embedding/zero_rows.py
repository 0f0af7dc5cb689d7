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

_COARSEST_TOLERANCE = 0.01


def clear_zero_rows(
    sides: Sequence[Any], values: Any, graphs: Sequence[Graph], tolerance: float
) -> None:
    """Zero those rows in place.

    `sides` holds the (B, n, d) positions U |Λ|^½ of the graphs, and any in-positions. For an
    omnibus matrix they are (1, m n, d).
    """
    xp, n = namespace_of(values), graphs[0].n_nodes
    # A component holds all of a unit eigenvector, or no more than the square of the solver's error.
    limit = min(tolerance, _COARSEST_TOLERANCE) ** 2 * values.shape[1] + 1e-20
    weights = 1 / xp.where(values != 0, abs(values), xp.inf)
    masses = [xp.einsum("bnd,bnd,bd->bn", side, side, weights) for side in sides]
    mass = xp.concatenate([each.reshape(len(values), -1, n).sum(1) for each in masses], 1)
    for b in np.flatnonzero(to_numpy(((mass > 0) & (mass <= limit)).any(1))).tolist():
        pattern = _pattern(graphs if len(values) == 1 else graphs[b : b + 1], len(sides) > 1)
        light = kernels.linalg.light_components(*pattern, to_numpy(mass[b]), limit)
        for side, rows in zip(sides, light.reshape(-1, n), strict=True):
            rows = np.tile(rows, side.shape[1] // n)
            side[b, array_on(rows, None if xp is np else side.device)] = 0


def _pattern(graphs: Sequence[Graph], directed: bool) -> tuple[Array, Array]:
    """The links of any of the graphs; if `directed`, between nodes as sources and as targets."""
    links = graphs[0].csr if len(graphs) == 1 else sum(abs(graph.csr) for graph in graphs)
    if directed:
        links = sparse.block_array([[None, links], [links.T, None]], format="csr")
    return np.require(links.indptr, np.int64, "CW"), np.require(links.indices, np.int32, "CW")
