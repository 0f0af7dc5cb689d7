"""Whether `compare` is right: its false alarms, its power, and its answers on real pairs.

python -m benchmarks.answers_compare [--graphs N] prints the tables of docs/compare.md. The real
pairs are read from the folder that GRAPHSWEEP_TEST_DATA names, and are skipped without it.
"""

import argparse
import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import engine
from benchmarks import markdown, null_graphs
from benchmarks import snapshot_pairs as pairs
from engine import Graph, models
from engine.arrays import Array
from engine.inference import LEVEL
from engine.inference.comparison.change import Comparison
from engine.randomness import generator

Model = Callable[[int, int], Any]  # Seeds of the distribution and of the draw.
Change = Callable[[int], tuple[Any, Any, Array]]  # A seed to two graphs and their changed nodes.


def directed(seed: int, draw: int) -> Graph:
    """A DC-SBM in which most links are returned."""
    chances = null_graphs.blocks(0.06, 0.01) * null_graphs.hubs(seed)
    mutual = null_graphs.dcsbm(seed, draw).csr.toarray()
    one_way = null_graphs.coins(chances, seed, draw + 2) & ~np.eye(len(chances), dtype=bool)
    return Graph(np.maximum(mutual, one_way))


def authors(seed: int, draw: int, **options: Any) -> Graph:
    return pairs.without_events(pairs.papers(seed, draw, **options))


def authors_with_events(seed: int, draw: int, **options: Any) -> Graph:
    return pairs.with_events(pairs.papers(seed, draw, **options))


def strong_correlations(seed: int, draw: int) -> Array:
    matrix = pairs.correlations(seed, draw)
    return matrix * (abs(matrix) > 0.25)


NULLS: dict[str, tuple[Model, dict[str, Any]]] = {
    **{name: (kind, {}) for name, kind in (null_graphs.KINDS | null_graphs.WEIGHTED_KINDS).items()},
    'Poisson weights, `rescale="rank"`': (null_graphs.poisson, {"rescale": "rank"}),
    'log-normal weights, `rescale="log"`': (null_graphs.lognormal, {"rescale": "log"}),
    "directed DC-SBM, with returned links": (directed, {}),
    "correlations, with `n_samples`": (pairs.correlations, {"n_samples": 80}),
    "correlations, without": (pairs.correlations, {}),
    "correlations above 0.25, without": (strong_correlations, {}),
    "co-authorship, with events": (authors_with_events, {}),
    "co-authorship, without": (authors, {}),
    "co-authorship in teams of 2.3, without": (partial(authors, mean_size=2.3), {}),
    "co-authorship in teams of 10, without": (partial(authors, mean_size=10, count=200), {}),
}


def clique(kind: str, coupling: str, seed: int) -> tuple[Graph, Graph, Array]:
    positions = models.unlabeled_positions(1500, seed)
    pair = models.planted_pair(positions, "sqrt", kind, coupling, seed=seed)
    return pair.before, pair.after, pair.nodes


def moved(count: int, seed: int) -> tuple[Graph, Graph, Array]:
    """`count` nodes of an SBM each move to another block."""
    random, labels = generator(seed, "moves"), np.arange(null_graphs.N_NODES) % 4
    later = labels.copy()
    later[:count] = (labels[:count] + random.integers(1, 4, count)) % 4
    chances = (np.where(each[:, None] == each, 0.3, 0.05) for each in (labels, later))
    coins = (null_graphs.coins(each, seed, draw) for draw, each in enumerate(chances))
    before, after = map(null_graphs.undirected, coins)
    return before, after, np.arange(count)


def clique_in(kind: Model, size: int, seed: int) -> tuple[Graph, Graph, Array]:
    nodes = generator(seed, "members").choice(null_graphs.N_NODES, size, replace=False)
    after = kind(seed, 1).csr.toarray()
    after[np.ix_(nodes, nodes)] += 1
    return kind(seed, 0), null_graphs.undirected(after), nodes


def new_factor(seed: int) -> tuple[Array, Array, Array]:
    return pairs.correlations(seed, 0), pairs.correlations(seed, 1, tied=10), np.arange(10)


def busy_authors(seed: int) -> tuple[Graph, Graph, Array]:
    before, after = authors_with_events(seed, 0), authors_with_events(seed, 1, busy=8)
    return before, after, np.flatnonzero(before.names.astype(int) < 8)


CHANGES: dict[str, tuple[Change, dict[str, Any]]] = {
    "true clique of 39 in an RDPG of 1,500": (partial(clique, "full", "shared"), {}),
    "pseudo-clique of 39": (partial(clique, "pseudo", "shared"), {}),
    "true clique of 39, all other links redrawn": (partial(clique, "full", "independent"), {}),
    "10 of 400 nodes change block": (partial(moved, 10), {}),
    "200 of 400 nodes change block": (partial(moved, 200), {}),
    "clique of 25 among log-normal weights": (partial(clique_in, null_graphs.lognormal, 25), {}),
    "10 of 100 variables gain a factor, with `n_samples`": (new_factor, {"n_samples": 80}),
    "8 authors write 40 more papers, with events": (busy_authors, {}),
}


def compared(before: Any, after: Any, **options: Any) -> Comparison:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", engine.GraphWarning)  # Some authors skip a period.
        return engine.compare(before, after, **options)


def significant(found: Comparison) -> bool:
    return found.p_value is not None and found.p_value <= LEVEL


def false_alarms(name: str, graphs: int) -> list[Any]:
    (model, options), counts = NULLS[name], np.zeros(3, int)
    for seed in range(graphs):
        found = compared(model(seed, 0), model(seed, 1), seed=seed, **options)
        counts += significant(found), len(found.changed) > 0, found.withheld is not None
    return [name, *counts]


def power(name: str, graphs: int) -> list[Any]:
    (change, options), trials = CHANGES[name], []
    for seed in range(graphs):
        before, after, nodes = change(seed)
        found = compared(before, after, seed=seed, **options)
        right = np.isin(found.changed, nodes)
        wrong = (~right).sum() / max(1, len(right))
        withheld = found.withheld is not None
        trials.append([significant(found), withheld, right.sum() / len(nodes), wrong])
    detected, withheld, recall, wrong = np.sum(trials, 0)
    return [name, int(detected), int(withheld), f"{recall / graphs:.3f}", f"{wrong / graphs:.3f}"]


def real_pairs(data: Path) -> Iterator[list[Any]]:
    email = engine.read_graph(data / "EmailEUCore/raw/email-Eu-core.txt", directed=False)
    half, others = pairs.thinned(email, 0.5, 0), pairs.mice(data, "BTBR")
    mice = pairs.mice(data, "B6")
    cases = {
        "email-Eu-core, 50% of links against another 50%": (half, pairs.thinned(email, 0.5, 1)),
        "email-Eu-core, 50% against 60%": (half, pairs.thinned(email, 0.6, 1)),
        "school, 11:00 against lunch at 12:00": pairs.school_hours(data, 11, 12),
        "school, 11:00 against 11:00 the next day": pairs.school_hours(data, 11, 35),
        "a B6 mouse against a BTBR mouse": (mice[0], others[0]),
        "two B6 mice": (mice[0], mice[1]),
    }
    for name, (before, after) in cases.items():
        found = compared(before, after)
        named = f"{len(found.changed)} of {len(found.names):,}"
        verdict = [found.p_value, found.resampled, named]
        yield [
            name,
            f"{found.distance:.3g}",
            *(["withheld", "", ""] if found.withheld else verdict),
        ]


def tables(graphs: int) -> Iterator[str]:
    """False alarms over `graphs` pairs of each kind, and power over a tenth as many."""
    headings = [f"Nothing changed, {graphs} pairs", "p ≤ 0.05", "Any node named", "Withheld"]
    yield markdown.table(headings, (false_alarms(name, graphs) for name in NULLS))
    graphs = max(1, graphs // 10)
    headings = [
        f"Change, {graphs} pairs",
        "p ≤ 0.05",
        "Withheld",
        "Recall",
        "Others, of those named",
    ]
    yield markdown.table(headings, (power(name, graphs) for name in CHANGES))
    if data := os.environ.get("GRAPHSWEEP_TEST_DATA"):
        yield markdown.table(
            ["Real pair", "Distance", "p", "Resampled", "Named"], real_pairs(Path(data))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=200)
    for each in tables(parser.parse_args().graphs):
        print(each, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
