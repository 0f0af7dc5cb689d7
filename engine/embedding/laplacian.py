"""Laplacian spectral embedding."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from engine.arrays import UserArray
from engine.device.adjacency import adjacency_of
from engine.device.batch import as_batch
from engine.device.selection import resolve_device
from engine.device.tensors import to_tensor
from engine.embedding.spectral import Limits, SpectralEmbedding, embed_operator, operator_of
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.linalg.eigensolver import MAX_PRODUCTS, TOLERANCE, Operator


@dataclass(frozen=True)
class LaplacianEmbedding(SpectralEmbedding):
    degrees: UserArray  # (n,); out-degrees of a directed graph.
    in_degrees: UserArray  # (n,); the same, for an undirected graph.
    regulariser: UserArray  # τ, as a number.


def lse(
    graph: Any,
    dim: int | None = None,
    *,
    regulariser: float | str = 0.0,
    n_values: int | None = None,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    device: str = "auto",
) -> LaplacianEmbedding:
    """The spectral embedding of (D + τ)^-½ A (D + τ)^-½, with the options of `ase`.

    τ is `regulariser`: a number, or "mean" for the mean degree, which keeps small components and
    dangling trees of a sparse graph from taking the leading eigenvectors. Isolated nodes sit at
    the origin. A directed graph is scaled by out-degrees on the left and in-degrees on the right.
    """
    is_number = isinstance(regulariser, Real) and 0 <= float(regulariser) < math.inf
    if not (is_number or (isinstance(regulariser, str) and regulariser == "mean")):
        raise InputError(f"regulariser must be 'mean' or a number from 0 up, not {regulariser!r}")
    limits, chosen = Limits(tolerance, max_products).checked(), resolve_device(device)
    batch = as_batch(graph)
    for each in batch.graphs:
        each.require_nonnegative("the Laplacian embedding")

    directed = any(each.directed for each in batch.graphs)
    if directed:
        degrees, in_degrees = (
            to_tensor(np.stack([each.csr.sum(axis, np.float64) for each in batch.graphs]), chosen)
            for axis in (1, 0)
        )
    else:
        adjacency = adjacency_of(batch.graphs, chosen)
        degrees = in_degrees = adjacency.degrees()
    tau = degrees.mean(1)
    if is_number:
        tau.fill_(float(regulariser))
    left, right = (degree_scale(each, tau[:, None]) for each in (degrees, in_degrees))
    operator: Operator = (
        operator_of(list(map(_scaled, batch.graphs, left, right)), chosen, directed=True)
        if directed
        else replace(adjacency, scale=left)
    )
    return LaplacianEmbedding(
        **vars(embed_operator(batch, operator, dim, n_values, limits)),
        degrees=batch.array(degrees),
        in_degrees=batch.array(in_degrees),
        regulariser=batch.scalar(tau),
    )


def degree_scale(degrees: Tensor, regulariser: Tensor | float) -> Tensor:
    """(degrees + τ)^-½, and 0 where that is undefined."""
    totals = degrees + regulariser
    return torch.where(totals > 0, totals.rsqrt(), 0.0)


def _scaled(graph: Graph, left: Tensor, right: Tensor) -> Graph:
    rows, columns = (sparse.diags_array(each.numpy(force=True)) for each in (left, right))
    return Graph(rows @ graph.csr @ columns)
