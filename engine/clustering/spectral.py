"""Normalised spectral clustering (Ng, Jordan and Weiss 2001), regularised by default."""

import heapq
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import Array, to_numpy
from engine.clustering.minimise import with_isolated
from engine.device.operator import adjacency_on, inverse_root
from engine.embedding.encoder import unit_length
from engine.embedding.zero_rows import clear_zero_rows
from engine.errors import ConvergenceWarning
from engine.graph.graph import Graph
from engine.linalg.eigensolver import device_for, leading_eigenpairs
from engine.partitions.kmeans import kmeans
from engine.partitions.rows import at_least

if TYPE_CHECKING:
    import torch

_KMEANS_STARTS = 10
_TOLERANCE = 1e-3


def spectral_labels(
    graph: Graph,
    k: int,
    key: int,
    device: "str | torch.device | None" = None,
    regularised: bool = True,
) -> Array:
    """Exactly k groups of an undirected, loop-free graph. Isolated nodes take no part.

    `regularised` adds the mean degree to every degree (Qin and Rohe 2013), and uses k + 1
    eigenvectors weighted by their eigenvalues, as the k-th seldom stands clear of the next in a
    real graph (after Jin, Ke and Luo's SCORE+).
    """
    active = np.diff(graph.csr.indptr) > 0
    if k >= active.sum():
        return with_isolated(np.arange(active.sum()), active, k)
    core = graph if active.all() else Graph(graph.csr[active][:, active])
    labels = None if regularised else _whole_components(core, k)
    if labels is None:
        rows = _unit_rows(core, k, device_for([core], device or "cpu", k), regularised)
        labels = kmeans(rows, k, key, _KMEANS_STARTS)
    return with_isolated(at_least(labels, k, np.arange(len(labels))), active, k)


def _whole_components(graph: Graph, k: int) -> Array | None:
    """With k components or more, any grouping of them cuts nothing; this one has even volumes."""
    from scipy.sparse.csgraph import connected_components

    # Strong components are the same ones here, and need no transpose.
    count, components = connected_components(graph.csr, connection="strong")
    if count < k:
        return None
    volumes = np.bincount(components, graph.csr.sum(1))
    groups, heap = np.empty(count, np.int64), [(0.0, group) for group in range(k)]
    for component in np.argsort(-volumes, kind="stable"):
        volume, groups[component] = heap[0]
        heapq.heapreplace(heap, (volume + volumes[component], heap[0][1]))
    return groups[components]


def _unit_rows(graph: Graph, k: int, device: "torch.device | None", regularised: bool) -> Array:
    adjacency = adjacency_on([graph], device)
    degrees = adjacency.degrees()
    degrees = degrees + regularised * degrees.mean()
    operator = replace(adjacency, scale=inverse_root(degrees))
    count = k + regularised
    if device is None:
        pairs = leading_eigenpairs(operator, count, _TOLERANCE, which="algebraic")
    else:  # Adding I makes the largest eigenvalues the largest in magnitude.
        pairs = leading_eigenpairs(operator.with_loops(degrees), count, _TOLERANCE)
        pairs = pairs._replace(values=pairs.values - 1)
    if not pairs.converged.all():
        message = f"spectral clustering stopped at a residual of {pairs.residual.item():.1e}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    weights = pairs.values if regularised else pairs.values**0
    clear_zero_rows(pairs.vectors, weights != 0, operator, [graph], _TOLERANCE)
    return to_numpy(unit_length(pairs.vectors[0] * weights))
