"""Leiden clustering (Traag, Waltman and van Eck 2019), by our search or a library's."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network, Rules
from engine.errors import check_choice, check_count, check_positive
from engine.graph.graph import Graph
from engine.randomness import stream_key

OBJECTIVES = ("modularity", "cpm")
BACKENDS = ("native", "igraph", "leidenalg")
# The libraries' own default is 2. At 2 ours is about 0.1% behind them; at 3 it is not.
_ITERATIONS = {"native": 3, "igraph": 2, "leidenalg": 2}
_GENERATOR_LOCK = threading.Lock()


def leiden(
    graph: Any,
    objective: str = "modularity",
    *,
    resolution: float | None = None,
    iterations: int | None = None,
    backend: str = "native",
    rescale: str | None = None,
    seed: int = 0,
) -> UserArray:
    """(n,) labels from 0 that maximise modularity or the constant Potts model ("cpm").

    `resolution` defaults to 1 for modularity and, for CPM, to the mean weight of a pair (the
    density, if unweighted). Loops are ignored. The "native" backend is the search that
    minimises structural entropy; it makes 3 `iterations` by default, and the libraries 2. Runs
    on the CPU.
    """
    check_choice("objective", objective, OBJECTIVES)
    check_choice("backend", backend, BACKENDS)
    if iterations is not None:
        iterations = check_count("iterations", iterations, 1, 10**6)
    simple = Graph(graph).rescaled(rescale).simple("Leiden")
    if resolution is not None:
        resolution = check_positive("resolution", resolution)
    elif objective == "cpm":
        resolution = float(simple.csr.sum()) / max(1, simple.n_nodes * (simple.n_nodes - 1))
    key = stream_key(seed, "leiden")
    network = prepared(simple, backend)
    labels = leiden_labels(network, objective, resolution or 1, key, backend, iterations)
    return converter_for(graph)(labels)


def prepared(graph: Graph, backend: str) -> Any:
    """An undirected, loop-free graph as `leiden_labels` needs it, for any number of runs."""
    if backend != "native":
        return to_igraph(graph)
    if graph.packed:
        return kernels.entropy.packed_network(graph.words(), graph.n_edges)
    return Scorer(graph).network


def to_igraph(graph: Graph) -> Any:
    """An undirected, loop-free graph for igraph, with any weights in the attribute `weight`."""
    import igraph

    upper = sparse.triu(graph.csr, 1)
    # Several times faster than handing igraph an array.
    network = igraph.Graph(graph.n_nodes, zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    if graph.weighted:
        network.es["weight"] = upper.data.tolist()
    return network


@contextmanager
def seeded_igraph(key: int) -> Iterator[None]:
    """Lend igraph, whose generator is global, one of ours; then give back its default."""
    import igraph

    with _GENERATOR_LOCK:
        igraph.set_random_number_generator(random.Random(key))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)


def leiden_labels(
    network: Any,
    objective: str,
    resolution: float,
    key: int,
    backend: str,
    iterations: int | None = None,
) -> Array:
    """(n,) labels of a network that was `prepared` for the same backend."""
    iterations = iterations or _ITERATIONS[backend]
    if backend == "native":
        return _native_labels(network, objective, resolution, key, iterations)
    if not network.ecount():
        return np.arange(network.vcount())
    weights = "weight" if network.is_weighted() else None
    if backend == "igraph":
        with seeded_igraph(key):
            found = network.community_leiden(
                objective, weights, resolution=resolution, n_iterations=iterations
            )
    else:
        import leidenalg

        # At resolution 1, the configuration model's objective is modularity.
        quality = {
            "modularity": leidenalg.RBConfigurationVertexPartition,
            "cpm": leidenalg.CPMVertexPartition,
        }[objective]
        found = leidenalg.find_partition(
            network,
            quality,
            weights=weights,
            n_iterations=iterations,
            seed=key % 2**31,
            resolution_parameter=resolution,
        )
    return np.array(found.membership, np.int64)


def _native_labels(
    network: Network, objective: str, resolution: float, key: int, iterations: int
) -> Array:
    n = len(network.shares)
    if objective == "cpm":
        network = network._replace(shares=np.ones(n))
    else:
        resolution *= network.weights.sum()
    labels = np.arange(n, dtype=np.int32)
    if len(network.indices):
        rules = Rules(1, n, 0.0, 0.0, False, float(resolution))
        kernels.clustering.descend(network, labels, rules, iterations, 0, key)
    return labels.astype(np.int64)
