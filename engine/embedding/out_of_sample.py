"""Placing new nodes in a spectral embedding that is already fitted."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from engine.arrays import UserArray, comes_from, converter_for, to_numpy
from engine.device.selection import resolve_device
from engine.device.tensors import to_tensor
from engine.embedding.laplacian import LaplacianEmbedding, degree_scale
from engine.embedding.spectral import SpectralEmbedding
from engine.errors import InputError


def embed_new_nodes(
    embedding: SpectralEmbedding, links: Any, *, incoming: bool = False, device: str = "auto"
) -> UserArray:
    """(k, d) positions for k new nodes, from their (k, n) `links` to the n embedded ones.

    `embedding` is the result of `ase` or `lse` for one graph. Each position is the least-squares
    fit to the node's links (Levin, Roosta, Tang, Mahoney and Priebe 2021), so a row of the fitted
    matrix gives back that node's own position. One (n,) row gives (d,). Takes O(links · d) time.

    In a directed graph, links from the new nodes give out-positions. With `incoming`, entry
    (i, j) is the link from old node j to new node i, and the result holds in-positions.
    """
    if not isinstance(embedding, SpectralEmbedding):
        raise InputError(f"embedding must come from ase or lse, not be {type(embedding).__name__}")
    if embedding.positions.ndim != 2:
        raise InputError("new nodes join the embedding of one graph, not that of several")
    chosen, is_laplacian = resolve_device(device), isinstance(embedding, LaplacianEmbedding)

    def field(value: Any) -> Tensor:
        return to_tensor(to_numpy(value), chosen, np.float64)

    outgoing = embedding.in_positions is not None and not incoming
    values = field(embedding.eigenvalues)
    weights = field(embedding.in_positions if outgoing else embedding.positions)
    weights = weights * torch.where(values != 0, 1 / values, 0.0)
    rows = _checked(links, len(weights), nonnegative=is_laplacian)
    if isinstance(embedding, LaplacianEmbedding):
        degrees = field(embedding.in_degrees if outgoing else embedding.degrees)
        weights *= degree_scale(degrees, embedding.regulariser)[:, None]
        weights = torch.cat([weights, torch.ones_like(weights[:, :1])], 1)  # For their degrees.
    if sparse.issparse(rows):
        positions = field(rows @ weights.numpy(force=True))
    else:
        positions = field(rows) @ weights
    if not positions.isfinite().all():  # Far fewer values to check than the links have.
        raise InputError("links must be finite, but hold NaN or infinite values")
    if isinstance(embedding, LaplacianEmbedding):
        positions = positions[..., :-1] * degree_scale(positions[..., -1:], embedding.regulariser)
    return converter_for(links)(positions)


def _checked(links: Any, n_nodes: int, nonnegative: bool) -> Any:
    if isinstance(links, Tensor) and links.layout != torch.strided:
        entries = links.detach().to_sparse_coo().coalesce()
        coordinates = tuple(to_numpy(entries.indices()))
        links = sparse.coo_array((to_numpy(entries.values()), coordinates), entries.shape)
    elif comes_from(links, "cupyx"):
        links = links.get()
    try:
        rows = sparse.csr_array(links) if sparse.issparse(links) else to_numpy(links)
    except ValueError as error:
        raise InputError(f"links must be a matrix: {error}") from None
    if rows.dtype.kind not in "biuf" or rows.ndim not in (1, 2) or rows.shape[-1] != n_nodes:
        raise InputError(
            f"links must be real, with a column for each of the {n_nodes} embedded nodes, "
            f"not {rows.dtype} of shape {rows.shape}"
        )
    if nonnegative and rows.size and rows.min() < 0:
        raise InputError(
            f"the Laplacian embedding has no meaning for negative weights: {rows.min():g}"
        )
    return rows
