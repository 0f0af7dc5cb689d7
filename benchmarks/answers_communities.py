"""`communities` against known groups, beside Leiden modularity; and on graphs that have none."""

import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score

import engine
from benchmarks import markdown, null_graphs
from engine import models
from engine.arrays import Array
from engine.clustering.scale import communities
from engine.graph.datasets import DATASETS
from engine.partitions.rows import one_row
from engine.randomness import generator

Labelled = tuple[str, engine.Graph, Array]
SEEDS = 5
# Under the folder GRAPHSWEEP_TEST_DATA: the graph, its labels and their column.
_FILES = {
    "football": ("football.gml", "football.gml", "value"),
    "polbooks": ("polbooks.gml", "polbooks.gml", "value"),
    "dolphins": ("dolphins.gml", "dolphins.gml", "group"),
    "yeast": ("YeastS.net", "Yeast.clu", None),
}


def real_graphs() -> Iterator[Labelled]:
    for name in DATASETS:
        yield name, *engine.load_dataset(name)
    if folder := os.environ.get("GRAPHSWEEP_TEST_DATA"):
        for name, (path, labels, column) in _FILES.items():
            with warnings.catch_warnings(action="ignore", category=engine.GraphWarning):
                graph = engine.read_graph(Path(folder, "formats", path))
                found = engine.read_labels(Path(folder, "formats", labels), graph, column)
            yield name, graph, one_row(found, graph.n_nodes)


def hierarchy(branches: int, size: int, seed: int) -> tuple[engine.Graph, Array]:
    """Groups of groups. A node has 10 edges in its own, 5 to its siblings and 2 elsewhere."""
    fine = np.repeat(np.arange(branches**2), size)
    others = size * (branches - 1)
    siblings = fine[:, None] // branches == fine // branches
    rates = np.where(siblings, 5 / others, 2 / (others * branches))
    rates[fine[:, None] == fine] = 10 / size
    return null_graphs.undirected(null_graphs.coins(rates, seed, 0)), fine


def ring_of_cliques(count: int, size: int) -> tuple[engine.Graph, Array]:
    n, firsts = count * size, np.arange(count) * size
    links = sparse.coo_array((np.ones(count), (firsts, (firsts + size + 1) % n)), (n, n))
    cliques = sparse.kron(sparse.eye_array(count), 1 - np.eye(size))
    return engine.Graph(sparse.csr_array(cliques + links + links.T)), np.arange(n) // size


def planted_graphs() -> Iterator[Labelled]:
    for n, k, inside, across in (1000, 2, 8, 2), (2000, 10, 8, 6), (5000, 200, 8, 3):
        rates = inside * k / n, across * k / n / (k - 1)
        name = f"SBM, n = {n:,}, K = {k}; {inside} edges inside and {across} across"
        yield name, *models.sample_sbm(models.equal_sizes(n, k), *rates, seed=7)
    for n, mu in (1000, 0.6), (5000, 0.6), (20_000, 0.4):
        yield f"LFR, n = {n:,}, μ = {mu}", *models.sample_lfr(n, mu, seed=7)
    yield "Ring of 500 cliques of 5", *ring_of_cliques(500, 5)
    graph, fine = hierarchy(4, 50, seed=7)
    yield "4 groups of 4 groups: the upper level", graph, fine // 4
    yield "The same: the lower level", graph, fine


def _scores(found: Array, labels: Array) -> tuple[float, float]:
    known = labels >= 0
    return engine.ari(found, labels), adjusted_mutual_info_score(labels[known], found[known])


def recovery(graphs: Iterator[Labelled], seeds: int = SEEDS) -> pd.DataFrame:
    rows = []
    for name, graph, labels in graphs:
        for seed in range(seeds):
            found = communities(graph, seed=seed)
            any_scale = max(engine.ari(each.labels, labels) for each in (found, *found.scales))
            plain = _scores(engine.leiden(graph, seed=seed), labels)
            rows.append((name, *_scores(found.labels, labels), *plain, any_scale))
    columns = [
        "Graph",
        "ARI",
        "AMI",
        "Leiden's ARI",
        "Leiden's AMI",
        "ARI of the best scale listed",
    ]
    return pd.DataFrame(rows, columns=columns).groupby("Graph", sort=False).mean()


def _erdos_renyi(n: int, degree: float) -> Callable[[int, int], engine.Graph]:
    return lambda seed, _: models.sample_sbm([n], degree / n, seed=seed)[0]


def _hubs(seed: int, draw: int) -> engine.Graph:
    return null_graphs.undirected(null_graphs.coins(0.05 * null_graphs.hubs(seed), seed, draw))


def _complete(seed: int, draw: int) -> engine.Graph:
    return null_graphs.undirected(generator(seed, "weights", draw).lognormal(0, 1, (60, 60)))


def false_alarms(graphs: int) -> pd.DataFrame:
    kinds = {
        f"Erdős–Rényi, n = {n:,}, mean degree {degree}": _erdos_renyi(n, degree)
        for n, degree in ((30, 5), (400, 20), (1000, 3))
    }
    kinds |= {
        "Hubs": _hubs,
        **null_graphs.WEIGHTED_KINDS,
        "Complete, log-normal weights": _complete,
    }
    rates = {
        name: np.mean([communities(kind(seed, 0), seed=seed).structured for seed in range(graphs)])
        for name, kind in kinds.items()
    }
    return pd.Series(rates, name="Communities reported").rename_axis("Graphs").to_frame()


def _markdown(table: pd.DataFrame, style: str) -> str:
    rows = ((name, *(format(value, style) for value in row)) for name, row in table.iterrows())
    return markdown.table((table.index.name, *table.columns), rows)


def tables(graphs: int) -> Iterator[str]:
    real = recovery(real_graphs())
    real.loc["**Mean**"] = real.mean()
    yield _markdown(real, ".3f")
    yield _markdown(recovery(planted_graphs()), ".2f")
    yield _markdown(false_alarms(graphs), ".1%")
