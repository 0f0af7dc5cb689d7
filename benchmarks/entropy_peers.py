"""Entropy, agreement scores and clustering as a user would write them with other libraries."""

import warnings
from typing import Any

import igraph
import infomap
import networkit
import numpy as np
from scipy import sparse
from sklearn.cluster import spectral_clustering

from benchmarks.peers import Array


def numpy_entropies(matrix: Any, trees: Array) -> Array:
    """Of (P, L, n) nested labels from 0, on an unweighted graph."""
    upper, degrees = sparse.triu(matrix), np.diff(matrix.indptr).astype(float)
    sources, targets, total = upper.row.astype(np.intp), upper.col.astype(np.intp), degrees.sum()
    shares = degrees[degrees > 0] / total
    entropies = np.full(len(trees), -shares @ np.log2(shares))
    for index, tree in enumerate(trees):
        above = None
        for labels in tree:
            volumes, first = np.bincount(labels, degrees), labels.take(sources)
            inner = 2 * np.bincount(first, first == labels.take(targets), len(volumes))
            parents = np.full(len(volumes), total)
            if above is not None:
                parents[labels] = above
            used = inner > 0
            entropies[index] -= inner[used] @ np.log2(parents[used] / volumes[used]) / total
            above = volumes[labels] if len(tree) > 1 else None
    return entropies


def numpy_nmi(rows: Array, classes: Array) -> Array:
    def entropy(counts: Array) -> float:
        shares = counts[counts > 0] / len(classes)
        return float(-shares @ np.log(shares))

    width, theirs = classes.max() + 1, entropy(np.bincount(classes))
    both = np.array([entropy(np.bincount(row)) + theirs for row in rows])
    return 2 - 2 * np.array([entropy(np.bincount(row * width + classes)) for row in rows]) / both


def numpy_ari(rows: Array, classes: Array) -> Array:
    def pairs(counts: Array) -> float:
        return float(counts @ (counts - 1)) / 2

    width, theirs, n = classes.max() + 1, pairs(np.bincount(classes)), len(classes)
    ours = np.array([pairs(np.bincount(row)) for row in rows])
    both = np.array([pairs(np.bincount(row * width + classes)) for row in rows])
    chance = ours * theirs / (n * (n - 1) / 2)
    return (both - chance) / ((ours + theirs) / 2 - chance)


def _infomap_modules(matrix: Any, depths: list[int]) -> Array:
    upper, n = sparse.triu(matrix), matrix.shape[0]
    search = infomap.Infomap(two_level=len(depths) == 1, seed=1)
    search.add_links(np.column_stack([upper.row, upper.col]))
    result, levels = search.run(), np.zeros((len(depths), n), int)
    for level, depth in zip(levels, depths, strict=True):
        modules = result.modules(depth)
        level[list(modules)] = list(modules.values())
    return levels


def infomap_labels(matrix: Any) -> Array:
    return _infomap_modules(matrix, [1])[0]


def infomap_levels(matrix: Any) -> Array:
    """The top and bottom modules of the multilevel solution."""
    return _infomap_modules(matrix, [1, -1])


def quality(matrix: Any, labels: Any, objective: str, resolution: float) -> float:
    """Modularity, or the constant Potts model over the volume, of an unweighted graph."""
    entries, labels = matrix.tocoo(), np.asarray(labels)
    inside = np.mean(labels[entries.row] == labels[entries.col])
    if objective == "modularity":
        return inside - np.square(np.bincount(labels[entries.row]) / matrix.nnz).sum()
    sizes = np.bincount(labels)
    return inside - resolution * (sizes @ (sizes - 1)) / matrix.nnz


def as_igraph(matrix: Any) -> Any:
    upper = sparse.triu(matrix)
    return igraph.Graph(matrix.shape[0], zip(upper.row.tolist(), upper.col.tolist(), strict=True))


def igraph_greedy(matrix: Any) -> Array:
    return np.array(as_igraph(matrix).community_fastgreedy().as_clustering().membership)


def as_networkit(matrix: Any) -> Any:
    upper, network = sparse.triu(matrix), networkit.Graph(matrix.shape[0])
    network.addEdges((upper.row.astype(np.uint64), upper.col.astype(np.uint64)))
    return network


def igraph_cpm(network: Any, resolution: float) -> Array:
    return np.array(network.community_leiden("cpm", resolution=resolution).membership)


def networkit_plm(network: Any) -> Array:
    search = networkit.community.PLM(network, refine=True)
    search.run()
    return np.array(search.getPartition().getVector())


def sklearn_spectral(matrix: Any, k: int) -> Array:
    """LOBPCG, since the default ARPACK factorises the Laplacian."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return spectral_clustering(matrix, n_clusters=k, eigen_solver="lobpcg", random_state=0)
