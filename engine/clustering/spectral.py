"""Normalised spectral clustering (Ng, Jordan and Weiss 2001)."""

import heapq
import warnings
from dataclasses import replace

import numpy as np
import torch

from engine.arrays import Array
from engine.clustering.minimise import with_isolated
from engine.device.adjacency import adjacency_of
from engine.device.selection import resolve_device
from engine.errors import ConvergenceWarning
from engine.graph.graph import Graph
from engine.linalg.eigensolver import leading_eigenpairs
from engine.partitions.kmeans import kmeans
from engine.partitions.rows import at_least

_KMEANS_STARTS = 10


def spectral_labels(
    graph: Graph,
    k: int,
    key: int,
    device: "str | torch.device | None" = None,
    regularised: bool = True,
) -> Array:
    """Exactly k groups of an undirected, loop-free graph. Isolated nodes take no part.

    `regularised` adds the mean degree to every degree (Qin and Rohe 2013).
    """
    active = np.diff(graph.csr.indptr) > 0
    if k >= active.sum():
        return with_isolated(np.arange(active.sum()), active, k)
    from scipy.sparse.csgraph import connected_components

    core = graph if active.all() else Graph(graph.csr[active][:, active])
    # Strong components are the same ones here, and need no transpose.
    count, components = connected_components(core.csr, connection="strong")
    if count >= k and not regularised:
        labels = _deal(np.bincount(components, core.csr.sum(1)), k)[components]
    else:
        labels = kmeans(
            _unit_rows(core, k, resolve_device(device or "cpu"), regularised),
            k,
            key,
            _KMEANS_STARTS,
        )
    return with_isolated(at_least(labels, k, np.arange(len(labels))), active, k)


def _deal(volumes: Array, k: int) -> Array:
    """Any grouping of whole components cuts nothing, so choose one of even volumes."""
    groups, heap = np.empty(len(volumes), np.int64), [(0.0, group) for group in range(k)]
    for component in np.argsort(-volumes, kind="stable"):
        volume, groups[component] = heap[0]
        heapq.heapreplace(heap, (volume + volumes[component], heap[0][1]))
    return groups


def _unit_rows(graph: Graph, k: int, device: torch.device, regularised: bool) -> Array:
    adjacency = adjacency_of([graph], device)
    degrees = adjacency.degrees()
    normalised = replace(adjacency, scale=(degrees + regularised * degrees.mean()).rsqrt())
    assert normalised.scale is not None
    # Adding I makes the Laplacian's lowest eigenvalues the largest in magnitude.
    pairs = leading_eigenpairs(normalised.with_loops(normalised.scale**-2), k, tolerance=1e-3)
    if not pairs.converged.all():
        message = f"spectral clustering stopped at a residual of {pairs.residual.item():.1e}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return torch.nn.functional.normalize(pairs.vectors[0], eps=1e-300).numpy(force=True)
