"""Infomap and greedy modularity, through their libraries, on undirected, loop-free graphs."""

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.clustering.leiden import to_igraph
from engine.graph.graph import Graph


def infomap_labels(graph: Graph, key: int, trials: int) -> Array:
    """Two-level Infomap (Rosvall and Bergstrom 2008). Isolated nodes, which it drops, are alone."""
    import infomap

    labels = np.arange(graph.n_nodes)
    if graph.n_edges:
        upper = sparse.triu(graph.csr, 1)
        search = infomap.Infomap(two_level=True, seed=1 + key % (2**31 - 1), num_trials=trials)
        search.add_links(np.column_stack([upper.row, upper.col, upper.data / upper.data.mean()]))
        modules = search.run().modules()
        labels[list(modules)] = np.add(list(modules.values()), graph.n_nodes)
    return labels


def greedy_labels(graph: Graph, k: int | None) -> Array:
    """Clauset, Newman and Moore (2004), cut at k or else at the highest modularity.

    Components are never merged, so there may be more than k groups.
    """
    if not graph.n_edges:
        return np.arange(graph.n_nodes)
    tree = to_igraph(graph).community_fastgreedy("weight" if graph.weighted else None)
    count = None if k is None else max(k, graph.n_nodes - len(tree.merges))
    return np.array(tree.as_clustering(count).membership)
