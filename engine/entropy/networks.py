"""The smaller problems that the search is given: clusters of nodes, or parts of the graph."""

from typing import TYPE_CHECKING

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array

if TYPE_CHECKING:
    from kernels.entropy import Network as Network
else:
    Network = kernels.entropy.Network


def clustered(network: Network, clusters: Array) -> Network:
    """The same problem, with each of the compact int32 `clusters` held together."""
    return kernels.entropy.contract(network, clusters, int(clusters.max()) + 1)


def between(network: Network, groups: Array) -> Network:
    """The problem of the level above `groups`, to which edges inside them no longer matter."""
    coarse = clustered(network, groups)
    return coarse._replace(inner=np.zeros_like(coarse.inner))


def _with_entries(network: Network, kept: Array) -> Network:
    entries = np.flatnonzero(kept)
    return network._replace(
        indptr=np.searchsorted(entries, network.indptr).astype(np.int64),
        indices=network.indices[entries],
        weights=network.weights[entries],
    )


def within(network: Network, parents: Array) -> Network:
    """The problem of the level below `parents`: each is a graph of its own."""
    inside = np.repeat(parents, np.diff(network.indptr)) == parents[network.indices]
    shares = network.shares / np.bincount(parents, network.shares)[parents]
    return _with_entries(network, inside)._replace(shares=shares)


def restricted(network: Network, nodes: Array) -> Network:
    """Only the nodes of a mask. They keep their volumes, as if the rest were a group apart."""
    if nodes.all():
        return network
    inside = np.repeat(nodes, np.diff(network.indptr)) & nodes[network.indices]
    if not inside.all():
        network = _with_entries(network, inside)
    return Network(
        network.indptr[np.append(nodes, True)],
        (np.cumsum(nodes, dtype=np.int32) - 1)[network.indices],
        network.weights,
        network.shares[nodes],
        network.inner[nodes],
    )
