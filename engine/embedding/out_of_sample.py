"""Placing new nodes in a spectral embedding that is already fitted."""

from typing import Any

import numpy as np
from scipy import sparse

from engine.arrays import UserArray, converter_for, namespace_of, to_numpy
from engine.device.operator import array_on, inverse_root
from engine.device.selection import choose_gpu
from engine.embedding.laplacian import LaplacianEmbedding
from engine.embedding.spectral import SpectralEmbedding
from engine.errors import InputError
from engine.graph.convert import as_scipy

_SECONDS_PER_TERM = 1e-10  # Of a dense product on the host.


def embed_new_nodes(
    embedding: SpectralEmbedding,
    links: Any,
    *,
    incoming: bool = False,
    rescale: str | None = None,
    device: str = "auto",
) -> UserArray:
    """(k, d) positions for k new nodes, from their (k, n) `links` to the n embedded ones.

    `embedding` is the result of `ase` or `lse` for one graph. Each position is the least-squares
    fit to the node's links (Levin, Roosta, Tang, Mahoney and Priebe 2021), so a row of the fitted
    matrix gives back that node's own position. One (n,) row gives (d,). Takes O(links · d) time.

    In a directed graph, links from the new nodes give out-positions. With `incoming`, entry
    (i, j) is the link from old node j to new node i, and the result holds in-positions.

    Links are rescaled as the embedded graph's weights were, whether or not `rescale` repeats it.
    """
    if not isinstance(embedding, SpectralEmbedding):
        raise InputError(f"embedding must come from ase or lse, not be {type(embedding).__name__}")
    if embedding.positions.ndim != 2:
        raise InputError("new nodes join the embedding of one graph, not that of several")
    fitted = embedding.rescaling and embedding.rescaling.name
    if rescale not in (None, fitted):
        raise InputError(f"rescale={rescale!r}, but the embedding was made with rescale={fitted!r}")
    outgoing = embedding.in_positions is not None and not incoming
    values = to_numpy(embedding.eigenvalues)
    weights = to_numpy(embedding.in_positions if outgoing else embedding.positions)
    weights = weights / np.where(values != 0, values, np.inf)
    rows = _checked(links, len(weights), nonnegative=isinstance(embedding, LaplacianEmbedding))
    if embedding.rescaling is not None:
        rows = embedding.rescaling.apply(rows)
    if isinstance(embedding, LaplacianEmbedding):
        degrees = to_numpy(embedding.in_degrees if outgoing else embedding.degrees)
        weights *= inverse_root(degrees + embedding.regulariser)[:, None]
        weights = np.c_[weights, np.ones(len(weights))]  # For the new nodes' degrees.
    gpu = choose_gpu(device, cpu_seconds=_SECONDS_PER_TERM * rows.size * weights.shape[1])
    with np.errstate(invalid="ignore"):
        if gpu is None or sparse.issparse(rows):
            positions = rows @ weights
        else:
            positions = array_on(rows.astype(np.float64), gpu) @ array_on(weights, gpu)
    if not namespace_of(positions).isfinite(positions).all():  # Far fewer than the links.
        raise InputError("links must be finite, but hold NaN or infinite values")
    if isinstance(embedding, LaplacianEmbedding):
        positions = positions[..., :-1] * inverse_root(positions[..., -1:] + embedding.regulariser)
    return converter_for(links)(positions)


def _checked(links: Any, n_nodes: int, nonnegative: bool) -> Any:
    try:
        listed = as_scipy(links)
        rows = to_numpy(links) if listed is None else sparse.csr_array(listed)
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
