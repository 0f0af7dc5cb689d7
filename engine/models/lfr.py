"""LFR benchmark graphs (Lancichinetti, Fortunato and Radicchi 2008), through NetworKit."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.device.selection import check_fits
from engine.errors import InputError, check_count, check_positive
from engine.graph.convert import MAX_NODES
from engine.graph.graph import Graph
from engine.models.block_model import check_probability
from engine.models.block_sampler import graph_of_edges
from engine.partitions.labels import encode_labels, labels_of
from engine.randomness import generator, stream_key

_GENERATOR_LOCK = threading.Lock()


def sample_lfr(
    n: int,
    mu: float,
    *,
    mean_degree: int = 20,
    max_degree: int = 50,
    degree_exponent: float = 2.5,
    min_size: int = 20,
    max_size: int = 100,
    size_exponent: float = 1.5,
    seed: int = 0,
) -> tuple[Graph, Array]:
    """A graph with power-law degrees and community sizes, and its (n,) labels.

    About a share `mu` of each node's edges leave its community; `mixing` measures how many did.
    NetworKit rounds the least degree to a whole number, so the mean degree is approximate too.
    """
    import networkit

    n = check_count("n", n, 4, MAX_NODES)
    max_size = check_count("max_size", max_size, 2, n // 2)
    min_size = check_count("min_size", min_size, 2, max_size)
    max_degree = check_count("max_degree", max_degree, 1, n - 1)
    mean_degree = check_count("mean_degree", mean_degree, 1, max_degree)
    for name, exponent in ("degree_exponent", degree_exponent), ("size_exponent", size_exponent):
        if not 1 <= check_positive(name, exponent) <= 10:
            raise InputError(f"{name} must lie between 1 and 10, not at {exponent!r}")
    mu = check_probability("mu", mu)
    check_fits(f"an LFR graph of {n:,} nodes", n * (200 + 40 * mean_degree))
    with _seeded_networkit(stream_key(seed, "lfr")):
        lfr = networkit.generators.LFRGenerator(n)
        try:
            law = networkit.generators.PowerlawDegreeSequence(1, max_degree, -degree_exponent)
            degrees = law.setMinimumFromAverageDegree(mean_degree).run().getDegreeSequence(n)
            lfr.setDegreeSequence(degrees)
            lfr.generatePowerlawCommunitySizeSequence(min_size, max_size, -size_exponent)
            # NetworKit's own rounding is biased: one μ of 0.1 comes out as 0.13.
            leaving = np.floor(mu * np.array(degrees) + generator(seed, "mu").random(n))
            lfr.setMu((leaving / degrees).tolist())
            lfr.run()
        except RuntimeError as error:
            raise InputError(f"no LFR graph has these degrees and sizes: {error}") from None
    ends = np.fromiter(itertools.chain.from_iterable(lfr.getGraph().iterEdges()), np.int32)
    labels = np.unique(lfr.getPartition().getVector(), return_inverse=True)[1]
    return graph_of_edges(ends.reshape(-1, 2), n), labels


@contextmanager
def _seeded_networkit(key: int) -> Iterator[None]:
    """One thread and our seed, since NetworKit's generator is global and has a stream a thread.

    Its state cannot be saved. It is left at a seed drawn from the caller's own stream, so that
    their later draws stay as repeatable, or as random, as they were.
    """
    import networkit

    with _GENERATOR_LOCK:
        threads, nodes = networkit.getMaxNumberOfThreads(), networkit.Graph(256)
        draws = bytes(networkit.graphtools.randomNode(nodes) for _ in range(7))
        networkit.setNumberOfThreads(1)
        networkit.setSeed(key, False)
        try:
            yield
        finally:
            networkit.setNumberOfThreads(threads)
            networkit.setSeed(int.from_bytes(draws), True)


def mixing(graph: Any, labels: Any, *, rescale: str | None = None) -> float:
    """The realised μ: the mean, over nodes with edges, of the share that leaves their group."""
    simple = Graph(graph).rescaled(rescale).simple("The mixing parameter")
    codes = encode_labels(labels_of(simple, labels), simple.n_nodes)[0]
    if codes.ndim != 1 or not simple.n_edges:
        raise InputError("the mixing parameter needs one row of labels and at least one edge")
    edges = simple.csr.tocoo()
    degrees = np.bincount(edges.row, edges.data)
    leaving = np.bincount(edges.row, edges.data * (codes[edges.row] != codes[edges.col]))
    return float((leaving[degrees > 0] / degrees[degrees > 0]).mean())
