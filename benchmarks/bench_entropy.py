"""Structural entropy, agreement scores, the minimiser and the panel, through Python."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

import engine
from benchmarks import entropy_peers as peers
from benchmarks.bench_embedding import SEED, blocks, rdpgs
from benchmarks.entropies import GROUPS
from benchmarks.harness import Row, alone, run_command, versus
from benchmarks.peers import Array

SMALL, USUAL, LARGE = "cora", "amazon_computers", "blocks, 2.5 · 10⁶ edges"
MEDIUM, DENSE = "blocks, 5 · 10⁵ edges", "RDPG, n = 1,500"
K = GROUPS | {MEDIUM: 10, LARGE: 10}


@cache
def matrix_of(name: str) -> Any:
    if name in GROUPS:
        return engine.load_dataset(name)[0].to_scipy()
    if name == DENSE:
        return rdpgs(1500, 1)[0].to_scipy()
    return blocks({MEDIUM: 50_000, LARGE: 250_000}[name], K[name])[0]


def random_rows(name: str, count: int, k: int, dtype: Any = np.int64) -> Array:
    return np.random.default_rng(SEED).integers(
        k, size=(count, matrix_of(name).shape[0]), dtype=dtype
    )


def scoring(
    work: str,
    ours: Callable[[Array], Array],
    peer: str,
    theirs: Callable[[Array], Array],
    batch: Array,
    sample: int,
    target: float | None = None,
) -> Row:
    """A loop's time is proportional to the batch, so the peer is timed on its first `sample`."""
    part = batch[:sample].astype(np.int64)
    np.testing.assert_allclose(ours(part), theirs(part), atol=1e-10)
    row = versus(work, partial(ours, batch), {peer: partial(theirs, part)}, target, rounds=3)
    if len(part) == len(batch) or row.theirs is None:
        return row
    scaled = row.theirs.times(len(batch) / sample)
    return replace(row, theirs=scaled, note=f"peer timed on {sample:,} and scaled")


def h2(name: str, count: int, k: int, sample: int, target: float | None = None) -> Row:
    matrix = matrix_of(name)
    return scoring(
        f"H2 of {count:,} partition{'s' * (count > 1)} into {k:,} groups, {name}",
        partial(engine.structural_entropy, matrix, device="cpu"),
        "NumPy `bincount` loop",
        lambda rows: peers.numpy_entropies(matrix, rows[:, None]),
        random_rows(name, count, k, np.uint8 if count > 10_000 else np.int64),
        sample,
        target,
    )


def h3(name: str, count: int, sample: int) -> Row:
    matrix, fine = matrix_of(name), random_rows(name, count, 100)
    return scoring(
        f"H3 of {count:,} trees, {name}",
        partial(engine.tree_entropy, matrix, device="cpu"),
        "NumPy `bincount` loop",
        partial(peers.numpy_entropies, matrix),
        np.stack([fine // 10, fine], 1),
        sample,
    )


def agreement(name: str, count: int) -> Iterator[Row]:
    rows = random_rows(name, count, 10)
    classes, work = rows[0], f"of {count:,} partitions of {rows.shape[1]:,} nodes"
    nmi, ari = (partial(score, second=classes, device="cpu") for score in (engine.nmi, engine.ari))
    loop = partial(peers.numpy_nmi, classes=classes)
    yield scoring(f"NMI {work}", nmi, "NumPy `bincount` loop", loop, rows, count)

    def theirs(part: Array) -> Array:
        return np.array([adjusted_rand_score(row, classes) for row in part])

    yield scoring(f"ARI {work}", ari, "scikit-learn", theirs, rows, 16)


def searching(
    work: str,
    ours: Callable[[], Any],
    rivals: Mapping[str, Callable[[], Any]],
    measure: str,
    quality: Callable[[Any], float],
    target: float | None = None,
    rounds: int = 3,
) -> Row:
    """As `versus`, with the quality of each side's last result in the note."""
    results: dict[str, Any] = {}

    def keeping(name: str, call: Callable[[], Any]) -> Callable[[], None]:
        return lambda: results.update({name: call()})

    kept = {name: keeping(name, call) for name, call in rivals.items()}
    row = versus(work, keeping("ours", ours), kept, target, rounds)
    mine, theirs = quality(results["ours"]), quality(results[row.peer])
    return replace(row, note=f"{measure} {mine:.4f}; peer's {theirs:.4f}")


def clustering(name: str, method: str, fixed: bool, target: float | None = None) -> Row:
    matrix, k = matrix_of(name), K[name] if fixed else None
    rivals: dict[str, Callable[[], Any]] = {"Infomap": partial(peers.infomap_labels, matrix)}
    if method == "greedy_modularity":
        rivals = {"igraph": partial(peers.igraph_greedy, matrix)}
    elif k:
        rivals = {"scikit-learn's spectral": partial(peers.sklearn_spectral, matrix, k)}
    return searching(
        f"`cluster`, {method}, K {f'= {k}' if k else 'free'}, {name}",
        lambda: engine.cluster(matrix, method, k, device="cpu").labels,
        rivals,
        "H2",
        partial(engine.structural_entropy, matrix),
        target,
        rounds=3 if name in GROUPS else 1,
    )


def tree(name: str) -> Row:
    matrix = matrix_of(name)
    return searching(
        f"`encoding_tree`, depth 2, {name}",
        lambda: engine.encoding_tree(matrix).levels,
        {"multilevel Infomap": partial(peers.infomap_levels, matrix)},
        "H3",
        partial(engine.tree_entropy, matrix),
        rounds=1 if name == USUAL else 3,
    )


def leiden(name: str, objective: str) -> Row:
    """Each side starts from its own kind of graph, built beforehand."""
    graph, network = engine.Graph(matrix_of(name)), peers.as_igraph(matrix_of(name))
    resolution = graph.density if objective == "cpm" else 1
    search = partial(network.community_leiden, objective, resolution=resolution)
    rivals = {"igraph": lambda: search().membership}
    if objective == "modularity":
        rivals["NetworKit"] = partial(peers.networkit_leiden, peers.as_networkit(graph.csr))
    return searching(
        f"Leiden, {objective}, {name}",
        lambda: engine.leiden(graph, objective),
        rivals,
        "quality",
        partial(peers.quality, graph.csr, objective=objective, resolution=resolution),
        rounds=1 if name == LARGE else 3,
    )


def high_effort(k: int | None) -> Row:
    search = partial(engine.cluster, matrix_of("pubmed"), k=k, effort="high", device="cpu")
    work = f"`cluster`, entropy, K {f'= {k}' if k else 'free'}, high effort, pubmed"
    return alone(work, search, 1)


def million(work: str, call: str) -> Row:
    setup = "import engine; from benchmarks.bench_embedding import blocks"
    script = f"{setup}; matrix, labels = blocks(10**6, 100); engine.{call}"
    timing, peak = run_command([sys.executable, "-c", script], cwd=Path(__file__).parent.parent)
    note = "a whole process, which also builds the graph; the limit is 4,000 MB"
    return Row(f"{work}, 10⁶ nodes, 10⁷ edges", timing, peak_bytes=peak, note=note)


def run() -> Iterator[Row]:
    yield h2(SMALL, 1024, 10, 1024)
    yield h2(USUAL, 1024, 10, 1024, target=20)
    yield h2(USUAL, 1024, 1000, 256)
    yield h2(USUAL, 100_000, 10, 256)
    yield h2(LARGE, 256, 10, 16)
    yield from (h2(name, 1, 10, 1) for name in (USUAL, LARGE))
    yield from (h3(*each) for each in [(SMALL, 1024, 256), (USUAL, 1024, 64), (LARGE, 64, 8)])
    for name, count in (SMALL, 1024), (USUAL, 1024), (LARGE, 256):
        yield from agreement(name, count)
    yield from (clustering(name, "entropy", False, target=1) for name in GROUPS)
    yield clustering(MEDIUM, "entropy", False)
    yield from (clustering(name, "entropy", True) for name in (SMALL, USUAL, MEDIUM))
    # With more components than groups, as in SMALL and USUAL, ours needs no eigenvectors.
    yield from (clustering(name, "spectral", True) for name in ("email_eu", "pubmed", MEDIUM))
    yield from (clustering("pubmed", method, True) for method in ("se_hybrid", "se_pure"))
    yield from (clustering(SMALL, method, False) for method in ("infomap", "greedy_modularity"))
    yield from map(high_effort, [None, 3])
    yield from map(tree, ["karate", SMALL, USUAL])
    yield from (leiden(name, "modularity") for name in (SMALL, DENSE, USUAL, LARGE))
    yield from (leiden(name, "cpm") for name in (SMALL, DENSE, USUAL))
    yield million("H2", "structural_entropy(matrix, labels, 'cpu')")
    yield million("`cluster`, entropy, K free", "cluster(matrix)")
