"""Communities, at a scale chosen without labels.

Leiden runs once at each of about 28 resolutions of modularity, each with its own seed. Groups that
are really there come back from independent runs over a range of resolutions; arbitrary cuts do not.
"""

import itertools
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.clustering.chance import beyond_chance
from engine.clustering.modularity import Mixing, maximise_modularity, mixing_of
from engine.clustering.search import Search
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network
from engine.graph.graph import Graph
from engine.partitions.rows import by_size
from engine.randomness import generator, stream_key


class ScaleSettings(NamedTuple):
    """Chosen on the graphs of `benchmarks/answers_communities.py`."""

    # log₂ of the resolutions. Sparse block models show their blocks only in a narrow range near 1;
    # small groups in a large graph persist over a wide one.
    exponents: tuple[float, ...] = (*np.arange(-3, 2.1, 0.25), 2.5, 3, 4, 5, 6, *range(8, 25, 2))
    # ARI is raised to this power, so that near-copies count and loose likenesses do not. Mean ARI
    # on the real graphs was within 0.01 for powers of 2 and 4.
    sharpness: int = 4
    # A run that leaves this share of the nodes in one group has only trimmed the graph's fringe.
    undivided: float = 0.9
    # Components below this share of the largest are found by every run, so they are not compared.
    small_component: float = 0.1
    same_ari: float = 0.8  # From here up, two runs found the same scale.
    stable_octaves: float = 0.5  # The least range of resolutions of a further scale.
    least_assortativity: float = 0.2  # Of a further scale. Weaker ones mostly isolate nodes.
    compared_nodes: int = 50_000  # ARI is estimated from a sample of larger graphs.


SETTINGS = ScaleSettings()


@dataclass(frozen=True)
class Scale:
    labels: UserArray = field(repr=False)  # (n,) from 0, the largest group first.
    k: int  # The number of groups. Each isolated node is one.
    resolution: float  # Of modularity, as `leiden` takes it.
    resolutions: tuple[float, float]  # The range whose runs agree with this one, at ARI ≥ 0.8.
    stability: float  # The ARI of the most similar independent run.
    assortativity: float  # The share of weight inside groups: 0 at chance, and 1 if it is all.


class Scan(NamedTuple):
    """One entry for each run, coarsest first."""

    resolution: Array
    k: Array
    assortativity: Array
    score: Array  # The run with the highest is chosen.
    ari: Array  # (runs, runs)


@dataclass(frozen=True)
class Communities(Scale):
    """If the graph is not `structured`, the groups are its connected components."""

    structured: bool  # Whether it divides better than random graphs of its degrees.
    scales: tuple[Scale, ...]  # The other stable partitions, coarsest first.
    scan: Scan = field(repr=False)


def communities(
    graph: Any,
    *,
    rescale: str | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Communities:
    """The graph's communities at their most persistent scale, and the other stable scales.

    A run's score is its assortativity times the sum, over the other runs, of their ARI with it to
    the fourth power, weighted by their assortativity and their stretch of log resolution.
    Directions and loops are dropped. Runs on the CPU, in time near linear in the edges;
    `progress(done, total)` counts the runs.
    """
    scorer = Scorer(Graph(graph).rescaled(rescale).simple("Finding communities"))
    network, convert, key = scorer.network, converter_for(graph), stream_key(seed, "communities")
    components = kernels.clustering.connected_pieces(network, np.zeros(len(scorer.active), "i4"))
    resolutions = _resolutions(scorer)
    runs = _leiden_runs(network, resolutions, key, progress)
    scan = _compared(runs, resolutions, _telling_nodes(components, key))

    def finished(index: int) -> Scale:
        resolution = float(resolutions[index])
        labels = maximise_modularity(network, resolution, key, start=runs[index][0], passes=2)
        labels = by_size(kernels.clustering.connected_pieces(network, labels))
        extent, stability = _extent(scan, index), _stability(scan, index)
        mixing = mixing_of(network, labels)
        count = int(labels.max()) + 1
        return Scale(convert(labels), count, resolution, extent, stability, mixing.assortativity)

    best = _best_run(scan)
    plain = runs[int(resolutions.searchsorted(1))][1]
    if scan.assortativity[best] > 0 and beyond_chance(scorer, *runs[best], plain.modularity, key):
        others = tuple(map(finished, _other_scales(scan, best)))
        return Communities(**vars(finished(best)), structured=True, scales=others, scan=scan)
    whole = Scale(
        labels=convert(by_size(components)),
        k=int(components.max()) + 1,
        resolution=0.0,
        resolutions=(0.0, 0.0),
        stability=1.0,
        assortativity=mixing_of(network, components).assortativity,
    )
    return Communities(**vars(whole), structured=False, scales=(), scan=scan)


def _resolutions(scorer: Scorer) -> Array:
    """Above n over the mean degree, two typical nodes gain nothing from the edge between them."""
    finest = int(scorer.active.sum()) ** 2 / max(1, 2 * scorer.graph.n_edges)
    resolutions = np.exp2(SETTINGS.exponents)
    return resolutions[resolutions <= max(8, finest)]


def _leiden_runs(
    network: Network, resolutions: Array, key: int, progress: Callable[[int, int], None] | None
) -> list[tuple[Array, Mixing]]:
    done, lock = itertools.count(1), threading.Lock()

    def run(index: int) -> tuple[Array, Mixing]:
        labels = maximise_modularity(network, resolutions[index], stream_key(key, index))
        if progress is not None:
            with lock:
                progress(next(done), len(resolutions))
        return labels, mixing_of(network, labels)

    return Search(network).in_parallel(run, len(resolutions))


def _telling_nodes(components: Array, key: int) -> Array:
    sizes = np.bincount(components)
    least = max(min(2, sizes.max()), SETTINGS.small_component * sizes.max())
    nodes = np.flatnonzero(sizes[components] >= least)
    if len(nodes) > SETTINGS.compared_nodes:
        return np.sort(generator(key, "nodes").choice(nodes, SETTINGS.compared_nodes, False))
    return nodes


def _compared(runs: list[tuple[Array, Mixing]], resolutions: Array, nodes: Array) -> Scan:
    rows = np.stack([labels[nodes] for labels, _ in runs])
    ari = pairwise_ari(rows)
    largest = np.array([np.bincount(row).max() for row in rows]) / len(nodes)
    assortativity = np.array([mixing.assortativity for _, mixing in runs]).clip(0)
    assortativity[largest >= SETTINGS.undivided] = 0
    likeness = (ari - np.eye(len(runs))).clip(0) ** SETTINGS.sharpness
    score = assortativity * (likeness @ (assortativity * np.gradient(np.log2(resolutions))))
    counts = np.array([labels.max() + 1 for labels, _ in runs])
    return Scan(resolutions, counts, assortativity, score, ari)


def pairwise_ari(rows: Array) -> Array:
    """(P, P) between every two of (P, n) int32 labels from 0."""
    shared, n = kernels.clustering.shared_pairs(rows), rows.shape[1]
    own = shared.diagonal()
    chance, most = np.outer(own, own) / max(1, n * (n - 1) / 2), np.add.outer(own, own) / 2
    return np.divide(shared - chance, most - chance, np.ones_like(most), where=shared != most)


def _best_run(scan: Scan) -> int:
    """Of runs that tie, as equal partitions do, the one in the middle of their resolutions."""
    merit = scan.score if scan.score.any() else scan.assortativity
    tied = np.flatnonzero(merit >= merit.max() * (1 - 1e-9))
    return int(tied[len(tied) // 2])


def _stability(scan: Scan, index: int) -> float:
    return float(np.delete(scan.ari[index], index).max())


def _extent(scan: Scan, index: int) -> tuple[float, float]:
    alike = scan.resolution[scan.ari[index] >= SETTINGS.same_ari]
    return float(alike[0]), float(alike[-1])


def _other_scales(scan: Scan, best: int) -> list[int]:
    """Runs that hold over a range of resolutions which no better one accounts for."""
    same, chosen = scan.ari >= SETTINGS.same_ari, []
    unclaimed = ~same[best] & (scan.assortativity >= SETTINGS.least_assortativity)
    for index in np.argsort(-scan.score).tolist():
        if unclaimed[index]:
            alike = scan.resolution[same[index] & unclaimed]
            if math.log2(alike[-1] / alike[0]) >= SETTINGS.stable_octaves - 1e-9:
                chosen.append(index)
                unclaimed &= ~same[index]
    return sorted(chosen)
