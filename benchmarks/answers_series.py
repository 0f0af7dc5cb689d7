"""Whether `compare_groups` and `change_points` are right: the tables of docs/many-graphs.md.

Real data is read from the folder that GRAPHSWEEP_TEST_DATA names, and is skipped without it.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import graph_series as made
from benchmarks import markdown, null_graphs
from engine.arrays import Array
from engine.graph.graph import Graph
from engine.inference import LEVEL
from engine.inference.populations.groups import compare_groups
from engine.inference.series.changes import change_points
from engine.randomness import generator

LENGTH, START = 30, 18
CHANGES = {
    "a group of 8 forms": (made.clique(8), 0, 8),
    "a group of 12 forms": (made.clique(12), 0, 12),
    "a group of 25 forms": (made.clique(25), 0, 25),
    "the same, and links last, 0.8": (made.clique(25), 0.8, 25),
    "10% more links": (1.1 * made.blocks(), 0, 0),
    "25% more links": (1.25 * made.blocks(), 0, 0),
    "blocks blur, to 0.17 and 0.055": (made.blocks(0.17, 0.055), 0, 0),
}


def rates(trials: Sequence[Sequence[float]]) -> list[str]:
    return [f"{rate:.1%}" for rate in np.mean(trials, 0)]


def group_alarms(count: int, data: Path | None) -> Iterator[list[str]]:
    def alarms(graphs: list[Graph], seed: int) -> tuple[bool, bool]:
        groups = generator(seed, "groups").permutation(16) < 8
        found = compare_groups(graphs, groups, seed=seed)
        return found.p_value <= LEVEL, len(found.changed) > 0

    for name, kind in (null_graphs.KINDS | null_graphs.WEIGHTED_KINDS).items():
        yield [name, *rates([alarms(made.independent(kind, x, 16), x) for x in range(count)])]
    if data:
        mice = [*map(Graph, np.load(data / "connectomes/mice_B6_BTBR.npz")["graphs"])]
        yield ["16 mice, strains shuffled", *rates([alarms(mice, x) for x in range(count)])]


def series_alarms(count: int) -> Iterator[list[str]]:
    for name, series in made.STATIONARY.items():
        trials = []
        for seed in range(count):
            found = change_points(series(seed, LENGTH), seed=seed)
            trials.append([len(x) > 0 for x in (found.points, found.anomalies, found.doubtful)])
        yield [name, *rates(trials)]


def recovery(graphs: list[Graph], members: Array, seed: int) -> list[float]:
    found = change_points(graphs, seed=seed)
    near = np.flatnonzero(abs(found.points - START) <= 1)
    named = found.changed[near[0]] if len(near) else np.empty(0, int)
    right = np.isin(named, members)
    scores = right.sum() / max(1, len(members)), (~right).sum() / max(1, len(named))
    return [START in found.points, len(near) > 0, len(found.points) > len(near), *scores]


def recoveries(count: int, data: Path | None) -> Iterator[list[str]]:
    for name, (chances, keep, size) in CHANGES.items():
        regimes = [(START, made.blocks()), (LENGTH - START, chances)]
        trials = [
            recovery(made.changing(regimes, keep, x), np.arange(size), x) for x in range(count)
        ]
        yield [name, *rates(trials)[:3], *(rates(trials)[3:] if size else "––")]
    if data:
        stored = np.load(data / "cache/pubmed.npz")
        pubmed = sparse.csr_array((stored["adj_data"], stored["adj_indices"], stored["adj_indptr"]))
        draws = range(-(-count // 5))
        trials = [recovery(*made.thinned(pubmed, 40, START, LENGTH, x), x) for x in draws]
        yield ["a clique of 40 forms in Pubmed", *rates(trials)]


def tables(graphs: int) -> Iterator[str]:
    data = Path(folder) if (folder := os.environ.get("GRAPHSWEEP_TEST_DATA")) else None
    headings = "Change", "Exact", "Within one", "Another", "Members named", "False among named"
    yield markdown.table(headings, recoveries(-(-graphs // 4), data))
    yield markdown.table(
        ("Stationary series", "A change", "An anomaly", "Doubtful"), series_alarms(graphs)
    )
    yield markdown.table(
        ("Two like groups", "p ≤ 0.05", "A node named"), group_alarms(graphs, data)
    )
