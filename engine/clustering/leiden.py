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
from engine.clustering.objectives import mean_pair_weight
from engine.clustering.search import TOLERANCE
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network
from engine.errors import check_choice, check_count, check_positive
from engine.graph.graph import Graph
from engine.randomness import stream_key

OBJECTIVES = ("modularity", "cpm")
BACKENDS = ("native", "igraph", "leidenalg")
_LIBRARY_ITERATIONS = 2  # Their own default.
# One of our passes, which moves nodes on the way back too, does about as well as two of theirs.
# On a tiny graph it varies more, and three cost nothing.
_TINY_EDGES, _TINY_ITERATIONS = 2000, 3
# In that pass a node waits for this share of its neighbours to move, which spares most visits to
# hubs. On citation, co-purchase, e-mail and blog graphs it cost at most 0.001 of modularity.
_PATIENCE = 0.1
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
    minimises structural entropy; by default it makes 1 of its `iterations` (3 on a tiny graph),
    and the libraries 2. Runs on the CPU.
    """
    check_choice("objective", objective, OBJECTIVES)
    check_choice("backend", backend, BACKENDS)
    if iterations is not None:
        iterations = check_count("iterations", iterations, 1, 10**6)
    simple = Graph(graph).rescaled(rescale).simple("Leiden")
    if resolution is not None:
        resolution = check_positive("resolution", resolution)
    elif objective == "cpm":
        resolution = mean_pair_weight(simple)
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
    if backend == "native":
        return _native_labels(network, objective, resolution, key, iterations)
    iterations = iterations or _LIBRARY_ITERATIONS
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
    network: Network, objective: str, resolution: float, key: int, iterations: int | None
) -> Array:
    n, volume = len(network.shares), float(network.weights.sum())
    if not volume:
        return np.arange(n)
    if objective == "cpm":
        network = network._replace(shares=np.ones(n))
    else:
        resolution *= volume
    if iterations is None:
        passes = _TINY_ITERATIONS if len(network.indices) < 2 * _TINY_EDGES else 1
        tolerance = TOLERANCE * volume * (passes == 1)
    else:
        passes, tolerance = iterations, 0.0
    labels, potts = np.arange(n, dtype=np.int32), kernels.clustering.Potts(float(resolution))
    constraints = kernels.clustering.Constraints(
        fewest=1, most=n, patience=_PATIENCE * (tolerance > 0)
    )
    schedule = kernels.clustering.Schedule(passes, uncoarsen=True, tolerance=tolerance)
    kernels.clustering.descend(potts, network, labels, constraints, schedule, key)
    return kernels.clustering.connected_pieces(network, labels)
