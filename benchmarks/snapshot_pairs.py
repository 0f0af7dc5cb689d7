"""Pairs of graphs for `compare`: made-up ones whose links are dependent, and real ones."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.io.graph_files import read_graph
from engine.randomness import generator


def correlations(seed: int, draw: int, n: int = 100, n_samples: int = 80, tied: int = 0) -> Array:
    """Of variables in five modules. The first `tied` also share a further factor."""
    loadings = np.zeros((n, 6))
    loadings[np.arange(n), np.arange(n) % 5] = generator(seed, "loadings").uniform(0.3, 1.2, n)
    loadings[:tied, 5] = 1.5
    random = generator(seed, "samples", draw)
    samples = random.normal(size=(n_samples, 6)) @ loadings.T + random.normal(size=(n_samples, n))
    return np.atleast_2d(np.corrcoef(samples.T))


def papers(
    seed: int, draw: int, n: int = 300, count: int = 400, mean_size: float = 4, busy: int = 0
) -> pd.DataFrame:
    """Co-authors and their papers, mostly within five fields. The first `busy` write 40 more."""
    activity, fields = generator(seed, "activity").lognormal(0, 0.7, n), np.arange(n) % 5
    random, teams = generator(seed, "papers", draw), []
    for field in random.integers(5, size=random.poisson(count)):
        # The smallest of these waiting times are a weighted sample without replacement.
        waits = random.exponential(size=n) / (activity * np.where(fields == field, 1, 0.03))
        teams.append(waits.argsort()[: 2 + random.poisson(mean_size - 2)])
    teams += [random.choice(busy, 4, replace=False) for _ in range(40 * bool(busy))]
    rows = [
        (*pair, f"{draw}-{paper}")
        for paper, team in enumerate(teams)
        for pair in combinations(team.tolist(), 2)
    ]
    return pd.DataFrame(rows, columns=["source", "target", "paper"])


def with_events(rows: pd.DataFrame) -> Graph:
    return read_graph(rows, events="paper")


def counted(sources: Array, targets: Array, n: int) -> Graph:
    """Each pair's weight is its number of rows."""
    matrix = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    return Graph(matrix + matrix.T)


def without_events(rows: pd.DataFrame, n: int = 300) -> Graph:
    return counted(rows.source.to_numpy(), rows.target.to_numpy(), n)


def thinned(graph: Graph, share: float, seed: int) -> Graph:
    upper = sparse.triu(graph.csr, 1, "coo")
    kept = generator(seed, "thinning").random(upper.nnz) < share
    return counted(upper.row[kept], upper.col[kept], graph.n_nodes)


def school_hours(data: Path, *hours: float) -> list[Graph]:
    """Counts of contacts in the hours that start at these times of the first day."""
    rows = pd.read_csv(data / "temporal/primary_school.tsv.gz", sep="\t", header=None)
    people, ends = np.unique(rows[[1, 2]], return_inverse=True)
    times = (rows[0].to_numpy() - rows[0].min() // 86400 * 86400) / 3600
    chosen = [ends.reshape(-1, 2)[(hour <= times) & (times < hour + 1)] for hour in hours]
    return [counted(each[:, 0], each[:, 1], len(people)) for each in chosen]


def mice(data: Path, strain: str) -> Array:
    with np.load(data / "connectomes/mice_B6_BTBR.npz") as stored:
        return stored["graphs"][stored["strain"] == strain].astype(float)
