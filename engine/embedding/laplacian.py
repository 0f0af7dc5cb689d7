"""Laplacian spectral embedding."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from scipy import sparse

from engine.arrays import UserArray, to_numpy
from engine.device.batch import as_batch
from engine.device.operator import adjacency_on, inverse_root
from engine.embedding.operators import operator_of
from engine.embedding.rescaling import rescaled
from engine.embedding.spectral import Limits, SpectralEmbedding, embed_operator, pairs_needed
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.linalg.eigensolver import MAX_PRODUCTS, TOLERANCE, device_for
from engine.linalg.ritz import Operator


@dataclass(frozen=True)
class LaplacianEmbedding(SpectralEmbedding):
    degrees: UserArray  # (n,); out-degrees of a directed graph.
    in_degrees: UserArray  # (n,); the same, for an undirected graph.
    regulariser: UserArray  # τ, as a number.


def lse(
    graph: Any,
    dim: int | None = None,
    *,
    regulariser: float | str = "mean",
    n_values: int | None = None,
    rescale: str | None = None,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    device: str = "auto",
) -> LaplacianEmbedding:
    """The spectral embedding of (D + τ)^-½ A (D + τ)^-½, with the options of `ase`.

    τ is `regulariser`: "mean" for the mean degree, or a number. At 0, small components and
    dangling trees of a sparse graph take the leading eigenvectors. Isolated nodes sit at the
    origin. A directed graph is scaled by out-degrees on the left and in-degrees on the right.
    """
    is_number = isinstance(regulariser, Real) and 0 <= float(regulariser) < math.inf
    if not (is_number or (isinstance(regulariser, str) and regulariser == "mean")):
        raise InputError(f"regulariser must be 'mean' or a number from 0 up, not {regulariser!r}")
    limits = Limits(tolerance, max_products).checked()
    batch, rescaling = rescaled(as_batch(graph), rescale)
    for each in batch.graphs:
        each.require_nonnegative("the Laplacian embedding")

    chosen = device_for(batch.graphs, device, pairs_needed(batch, dim))
    adjacency = adjacency_on(batch.graphs, chosen)
    degrees = in_degrees = adjacency.degrees()
    tau = degrees.mean(1)
    if is_number:
        tau[:] = float(regulariser)
    left = inverse_root(degrees + tau[:, None])
    operator: Operator = replace(adjacency, scale=left)
    if any(each.directed for each in batch.graphs):
        in_degrees = adjacency_on(batch.graphs, chosen, transposed=True).degrees()
        right = inverse_root(in_degrees + tau[:, None])
        operator = operator_of(list(map(_scaled, batch.graphs, left, right)), chosen, directed=True)
    found = replace(embed_operator(batch, operator, dim, n_values, limits), rescaling=rescaling)
    return LaplacianEmbedding(
        **vars(found),
        degrees=batch.array(degrees),
        in_degrees=batch.array(in_degrees),
        regulariser=batch.scalar(tau),
    )


def _scaled(graph: Graph, left: Any, right: Any) -> Graph:
    rows, columns = (sparse.diags_array(to_numpy(each)) for each in (left, right))
    return Graph(rows @ graph.csr @ columns)
