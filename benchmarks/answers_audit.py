"""The audit where the truth is known: `python -m benchmarks.answers_audit [graphs]`."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import networkx
import numpy as np

import engine
from benchmarks import markdown, null_graphs
from engine import models
from engine.arrays import Array
from engine.randomness import generator

_VERDICT_GRAPHS = 10
_OTHERS = "modularity", "cpm", "infomap"
# Under the folder GRAPHSWEEP_TEST_DATA.
_WEIGHTED_FILES = {
    "High-school contacts": "temporal/high_school_totals.csv",
    "Mouse connectome": "formats/sub-54776_ses-1_dti.edgelist",
    "Co-authorship in network science": "formats/netscience.mtx",
    "A Song of Ice and Fire": "formats/asoiaf-all-edges.csv",
    "US flights, 1997": "formats/USAir97.net",
    "Florida Bay food web": "formats/foodweb-baydry.konect",
}


def _hubs(seed: int, draw: int) -> engine.Graph:
    return null_graphs.undirected(null_graphs.coins(0.05 * null_graphs.hubs(seed), seed, draw))


def _hubs_by_odds(seed: int, draw: int) -> engine.Graph:
    """Uniform among the graphs with its degrees, which `_hubs` is only nearly."""
    odds = 0.05 * null_graphs.hubs(seed)
    return null_graphs.undirected(null_graphs.coins(odds / (1 + odds), seed, draw))


def _products(seed: int) -> Array:
    weights = generator(seed, "hubs").lognormal(0, 1, 100)
    return np.outer(weights, weights)


def _large_counts(seed: int, draw: int) -> engine.Graph:
    return null_graphs.undirected(generator(seed, "counts", draw).poisson(5 * _products(seed)))


def _complete(seed: int, draw: int) -> engine.Graph:
    noise = generator(seed, "weights", draw).lognormal(0, 0.5, (100, 100))
    return null_graphs.undirected(_products(seed) * noise)


# Block models and geometric graphs are left out, since they do have structure.
_KINDS = {
    "Erdős–Rényi": null_graphs.erdos_renyi,
    "Hubs, odds a product": _hubs_by_odds,
    "Hubs, probability a product": _hubs,
    **null_graphs.WEIGHTED_KINDS,
    "Large Poisson counts, dense": _large_counts,
    "Complete, log-normal weights": _complete,
}


def _false_alarms(graphs: int) -> Iterator[Sequence[str]]:
    for name, kind in _KINDS.items():
        checks = [engine.audit(kind(seed, 0), seed=seed).structure for seed in range(graphs)]
        found = np.mean([check.beyond_chance for check in checks])
        small = np.mean([(check.p_value or 1) <= 0.05 for check in checks])
        z = np.array([check.z_score for check in checks])
        yield name, f"{found:.1%}", f"{small:.1%}", f"{z.mean():+.2f}", f"{z.std():.2f}"


def _other_objectives(graphs: int) -> Iterator[Sequence[str]]:
    for name, kind in _KINDS.items():
        found = [
            [
                engine.audit(kind(seed, 0), None, each, seed=seed).structure.beyond_chance
                for each in _OTHERS
            ]
            for seed in range(graphs)
        ]
        yield name, *(f"{rate:.1%}" for rate in np.mean(found, 0))


def _real_graphs() -> Iterator[tuple[str, engine.Graph]]:
    yield "Les Misérables", engine.Graph(networkx.les_miserables_graph())
    if folder := os.environ.get("GRAPHSWEEP_TEST_DATA"):
        for name, path in _WEIGHTED_FILES.items():
            with warnings.catch_warnings(action="ignore", category=engine.GraphWarning):
                graph = engine.read_graph(Path(folder, path)).simple("An audit")
            yield name, graph


def _weighted_structure() -> Iterator[Sequence[str]]:
    for name, graph in _real_graphs():
        plain, ranked = (engine.audit(graph, rescale=each).structure for each in (None, "rank"))
        degrees, rewired = graph.csr.sum(1), models.rewire(graph).csr.sum(1)
        yield (
            name,
            f"`{plain.finding}`",
            f"{plain.saving:.2f} / {plain.null_savings.mean():.2f}",
            f"{plain.z_score:.1f}",
            f"{ranked.z_score:.1f}",
            f"{abs(rewired - degrees).sum() / degrees.sum():.1%}",
        )


def _labelled(seed: int) -> Iterator[tuple[str, engine.Graph, Array]]:
    graph, labels = models.sample_sbm([150] * 4, 0.3, 0.02, seed=seed)
    yield "SBM, n = 600, K = 4, p_in = 0.3, p_out = 0.02; planted labels", graph, labels
    yield "The same; shuffled labels", graph, np.random.default_rng(seed).permutation(labels)
    random, labels = models.sample_sbm([150] * 4, 0.03, 0.03, seed=seed)
    yield "Erdős–Rényi, n = 600, p = 0.03; four arbitrary groups", random, labels
    random = models.sample_sbm([60], 0.1, seed=seed)[0]
    best = engine.cluster(random, effort="high").labels
    yield "Erdős–Rényi, n = 60, p = 0.1; its lowest-entropy partition", random, best


def _verdicts(graphs: int) -> Iterator[Sequence[str]]:
    answers: dict[str, list[tuple[str, ...]]] = {}
    for seed in range(graphs):
        for name, graph, labels in _labelled(seed):
            found = engine.audit(graph, labels, seed=seed)
            answers.setdefault(name, []).append((*found.verdicts.values(), found.structure.finding))
    for name, rows in answers.items():
        counts = (Counter(column).most_common() for column in zip(*rows, strict=True))
        yield name, *(", ".join(f"`{word}` {count}" for word, count in each) for each in counts)


def tables(graphs: int) -> Iterator[str]:
    """With `graphs` of each structureless kind. Every audit has the default settings."""
    headings = "Graphs", "Structure reported", "p ≤ 0.05", "Mean z", "s.d. of z"
    yield markdown.table(headings, _false_alarms(graphs))
    yield markdown.table(("Graphs", *(f"`{name}`" for name in _OTHERS)), _other_objectives(graphs))
    columns = "Graph", "Finding", "Saving / rewired", "z", "z of ranks", "Change in degrees"
    yield markdown.table(columns, _weighted_structure())
    verdicts = _verdicts(min(graphs, _VERDICT_GRAPHS))
    yield markdown.table(("Graph and labels", "Free K", "Fixed K", "Structure"), verdicts)


if __name__ == "__main__":
    for table in tables(int(sys.argv[1]) if sys.argv[1:] else 200):
        print(table, end="\n\n", flush=True)
