"""Structural entropy, agreement scores, the minimiser and the panel, through Python."""

import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import engine
from benchmarks import entropy_peers as peers
from benchmarks.entropies import GROUPS
from benchmarks.harness import Row, alone, race, run_command, versus
from benchmarks.peers import Array
from engine import models

SEED = 2718
SMALL, USUAL, WEB = "cora", "amazon_computers", "web graph of nd.edu"
MEDIUM, LARGE, DENSE = "blocks, 10⁶ edges", "blocks, 10⁷ edges", "RDPG, n = 1,500"
FINE = "1,000 blocks, 10⁷ edges"
_BLOCKS = {MEDIUM: (10**5, 100), LARGE: (10**6, 100), FINE: (10**6, 1000)}


def blocks(n: int, k: int) -> Any:
    """About 10 n edges, four in five inside one of k blocks, with the nodes in random order."""
    graph = models.sample_sbm([n // k] * k, 16 * k / n, 4 / n, seed=SEED)[0]
    order = np.random.default_rng(SEED).permutation(n)
    return engine.Graph(graph.csr[order][:, order]).csr


@cache
def matrix_of(name: str) -> Any:
    if name in GROUPS:
        return engine.load_dataset(name)[0].to_scipy()
    if name == DENSE:
        return models.sample_rdpg(models.unlabeled_positions(1500, SEED), SEED).to_scipy()
    if name == WEB:
        with warnings.catch_warnings(action="ignore", category=engine.GraphWarning):
            graph = engine.read_graph(Path(os.environ["GRAPHSWEEP_TEST_DATA"], "large/NDwww.zip"))
            return graph.simple("Leiden", keep_weights=False).to_scipy()
    return blocks(*_BLOCKS[name])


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
    return replace(row, theirs=scaled, note=f"peer timed on {sample:,} and extrapolated")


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
    for score, loop in (engine.nmi, peers.numpy_nmi), (engine.ari, peers.numpy_ari):
        ours, theirs = partial(score, second=classes, device="cpu"), partial(loop, classes=classes)
        title = f"{score.__name__.upper()} {work}"
        yield scoring(title, ours, "NumPy `bincount` loop", theirs, rows, count)


def searching(
    work: str,
    ours: Callable[[], Any],
    rivals: Mapping[str, Callable[[], Any]],
    measure: str,
    quality: Callable[[Any], float],
    target: float | None = None,
    rounds: int = 3,
) -> Row:
    """As `versus`, with the mean quality of each side's results in the note."""
    results: dict[str, list[Any]] = {name: [] for name in ("ours", *rivals)}

    def keeping(name: str, call: Callable[[], Any]) -> Callable[[], None]:
        return lambda: results[name].append(call())

    kept = {name: keeping(name, call) for name, call in rivals.items()}
    row = versus(work, keeping("ours", ours), kept, target, rounds)
    mine, theirs = (
        np.mean([quality(each) for each in results[name]]) for name in ("ours", row.peer)
    )
    return replace(row, note=f"{measure} {mine:.4f}; peer's {theirs:.4f}")


def clustering(name: str, method: str, fixed: bool, target: float | None = None) -> Row:
    matrix, k = matrix_of(name), GROUPS[name] if fixed else None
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
        rounds=3 if matrix.nnz < 50_000 else 1,
    )


def tree(name: str) -> Row:
    matrix = matrix_of(name)
    return searching(
        f"`encoding_tree`, depth 2, {name}",
        lambda: engine.encoding_tree(matrix).levels,
        {"multilevel Infomap": partial(peers.infomap_levels, matrix)},
        "H3",
        partial(engine.tree_entropy, matrix),
    )


def leiden(name: str, objective: str) -> Row:
    """Each side starts from its own kind of graph, built beforehand, and from new seeds."""
    graph = engine.Graph(matrix_of(name))
    resolution, modularity = graph.density, objective == "modularity"
    seeds = itertools.count()
    if modularity:
        search = partial(peers.networkit_plm, peers.as_networkit(graph.csr))
    else:
        search = partial(peers.igraph_cpm, peers.as_igraph(graph.csr), resolution)
    return searching(
        f"Leiden, {objective}, {name}",
        lambda: engine.leiden(graph, objective, seed=next(seeds)),
        {"NetworKit's PLM with refinement" if modularity else "igraph": search},
        "quality",
        partial(peers.quality, graph.csr, objective=objective, resolution=resolution),
        target=2 if modularity and name != DENSE else None,
        rounds=1 if name == LARGE else 5 if name == WEB else 15,
    )


def scaling() -> Iterator[Row]:
    """The peer is 12 times our own time on a tenth of the edges, so a ratio of 1 is the limit."""
    graphs = {name: engine.Graph(matrix_of(name)) for name in _BLOCKS}
    timings = race({name: partial(engine.cluster, graph) for name, graph in graphs.items()}, 1)
    for name, change in (FINE, "ten times the blocks"), (LARGE, "blocks ten times the size"):
        growth = timings[name].median / timings[MEDIUM].median
        yield Row(
            f"`cluster`, entropy, K free, 10⁷ edges, {change}",
            timings[name],
            "12× ours on 10⁶ edges",
            timings[MEDIUM].times(12),
            target=1,
            note=f"{growth:.1f}× as long for 10× the edges",
        )


def high_effort(k: int | None) -> Row:
    search = partial(engine.cluster, matrix_of("pubmed"), k=k, effort="high", device="cpu")
    work = f"`cluster`, entropy, K {f'= {k}' if k else 'free'}, high effort, pubmed"
    return alone(work, search, 1)


def million() -> Row:
    setup = "import engine; from benchmarks.bench_entropy import blocks"
    script = f"{setup}; engine.cluster(blocks(10**6, 1000))"
    timing, peak = run_command([sys.executable, "-c", script], cwd=Path(__file__).parent.parent)
    note = "a whole process, which also builds the graph; the limit is 4,000 MB"
    return Row("`cluster`, entropy, K free, 10⁶ nodes", timing, peak_bytes=peak, note=note)


def run() -> Iterator[Row]:
    yield h2(SMALL, 1024, k=10, sample=1024)
    yield h2(USUAL, 1024, k=10, sample=128, target=20)
    yield h2(USUAL, 1024, k=1000, sample=128)
    yield h2(USUAL, 1, k=10, sample=1)
    yield h3(USUAL, 1024, sample=32)
    yield from agreement(USUAL, 1024)
    real = SMALL, "email_eu", "pubmed", USUAL
    yield from (clustering(name, "entropy", fixed=False, target=1) for name in real)
    yield clustering(SMALL, "entropy", fixed=True)
    yield from (clustering(name, "spectral", fixed=True) for name in ("email_eu", "pubmed"))
    yield high_effort(None)
    yield tree(SMALL)
    web = [WEB] if "GRAPHSWEEP_TEST_DATA" in os.environ else []
    yield from (leiden(name, "modularity") for name in (*real, *web, DENSE, LARGE))
    yield from (leiden(name, "cpm") for name in (SMALL, USUAL))
    yield from scaling()
    yield million()
