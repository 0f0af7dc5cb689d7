"""What `find_clique` recovers from real graphs and RDPGs, and its false alarms, with defaults."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

import engine
from benchmarks import markdown
from benchmarks.null_graphs import KINDS, WEIGHTED_KINDS, Kind
from engine import models
from engine.arrays import Array
from engine.graph.datasets import DATASETS
from engine.inference import LEVEL
from engine.randomness import generator, stream_key

SHAPES = (15, 1.0), (20, 0.7), (40, 0.7), (40, 0.3), (100, 0.3)  # Size and fill.
RECOVERED = 0.9  # F1.


def f1(found: Array, nodes: Array) -> float:
    return 2 * np.isin(found, nodes).sum() / (len(found) + len(nodes))


def plant(
    matrix: sparse.csr_array, shapes: Sequence[tuple[int, float]], rng: np.random.Generator
) -> tuple[sparse.csr_array, list[Array]]:
    """Separate random sets, each with a share of its pairs linked."""
    order, bounds = rng.permutation(matrix.shape[0]), np.cumsum([size for size, _ in shapes])
    sets = np.split(order, bounds)[:-1]
    for nodes, (size, fill) in zip(sets, shapes, strict=True):
        pairs = np.array(np.triu_indices(size, 1))
        ends = nodes[pairs[:, rng.random(pairs.shape[1]) < fill]]
        added = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), matrix.shape)
        matrix = (matrix + added + added.T).sign()
    return matrix, sets


def real_graph_row(name: str, trials: int) -> list[object]:
    matrix, counts = engine.load_dataset(name)[0].csr, np.zeros(4, int)
    for trial in range(trials):
        rng = generator(trial, "answers", name)
        for shape in SHAPES:
            planted, (nodes,) = plant(matrix, [shape], rng)
            found = engine.find_clique(planted)
            hits = [f1(group.nodes, nodes) >= RECOVERED for group in found.groups]
            counts[:3] += any(hits[:5]), hits[0], hits[0] and (found.p_value or 1) <= LEVEL
        planted, sets = plant(matrix, [SHAPES[at] for at in rng.permutation(5)[:3]], rng)
        groups = engine.find_clique(planted).groups
        counts[3] += all(max(f1(g.nodes, nodes) for g in groups) >= RECOVERED for nodes in sets)
    least = min(group.p_value or 1 for group in engine.find_clique(matrix).groups)
    return [name, *counts, f"{least:.2g}"]


def real_graphs(trials: int) -> str:
    rows = [real_graph_row(name, trials) for name in DATASETS if name != "karate"]
    cases = len(SHAPES) * trials
    header = ["Graph", f"Among the first five, of {cases}", "First", f"First, with p ≤ {LEVEL}"]
    header += [f"All of three listed, of {trials}", "Least p-value, untouched"]
    totals = (
        np.array([row[1:5] for row in rows], float).sum(0)
        / len(rows)
        / [cases, cases, cases, trials]
    )
    return markdown.table(header, [*rows, ["All", *(f"{share:.1%}" for share in totals), ""]])


def rdpg_cliques(trials: int) -> str:
    sizes, rows = (12, 14, 16, 18, 20, 22, 25, 30, 39, 75, 300), []
    for kind, name in ("full", "True"), ("pseudo", "Pseudo"):
        scores = np.zeros((2, len(sizes)))
        for trial in range(trials):
            key = stream_key(0, "detection", 1500, trial)  # The graphs of `clique_detection`.
            positions = models.unlabeled_positions(1500, key)
            for at, size in enumerate(sizes):
                pair = models.planted_pair(positions, size, kind, seed=key)
                for row, given in enumerate((size, None)):
                    scores[row, at] += f1(engine.find_clique(pair.after, given).nodes, pair.nodes)
        for row, told in enumerate(("given", "unknown")):
            rows.append([f"{name}, size {told}", *(f"{x:.2f}" for x in scores[row] / trials)])
    return markdown.table(["Size", *sizes], rows)


def false_alarms(graphs: int) -> str:
    def rdpg(seed: int, draw: int) -> engine.Graph:
        return models.sample_rdpg(models.unlabeled_positions(400, seed), seed * 2 + draw)

    def alarms(kind: Kind, seed: int) -> list[bool]:
        graph = kind(seed, 0)
        found = (
            engine.find_clique(graph),
            engine.find_clique(graph, 15),
            engine.find_clique(graph, reference=kind(seed, 1)),
        )
        return [(each.p_value or 1) <= LEVEL for each in found]

    kinds = KINDS | WEIGHTED_KINDS | {"RDPG": rdpg}
    rows = [
        [name, *np.sum([alarms(kind, seed) for seed in range(graphs)], 0)]
        for name, kind in kinds.items()
    ]
    header = f"Of {graphs} graphs", "Defaults", "`size=15`", "With a second draw as `reference`"
    return markdown.table(header, rows)


def tables(graphs: int) -> Iterator[str]:
    yield false_alarms(graphs)
    yield real_graphs(max(1, graphs // 10))
    yield rdpg_cliques(max(1, graphs // 10))
