"""Block models, LFR, rewiring, margins, the audit and the entropy experiments on real graphs."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import igraph
import networkit
import numpy as np
from scipy import sparse

import engine
from benchmarks.entropy_peers import as_networkit, networkit_plm
from benchmarks.harness import Row, alone, run_command, versus
from engine import models
from engine.arrays import Array
from engine.clustering.leiden import to_igraph

SEED = 1618
BLOCKS, DEGREE, SWEEPS, RESAMPLES = 10, 20, 4, 19
EXPERIMENTS = "entropy_real", "margin_real"


def rates(n: int) -> tuple[float, float]:
    """Inside and across blocks, for 10 n edges of which a fifth cross."""
    return 0.8 * DEGREE * BLOCKS / n, 0.2 * DEGREE * BLOCKS / (BLOCKS - 1) / n


def blocks(n: int) -> tuple[engine.Graph, Array]:
    return models.sample_sbm(models.equal_sizes(n, BLOCKS), *rates(n), seed=SEED)


def samplers(n: int) -> Iterator[Row]:
    sizes, (inside, across), rounds = models.equal_sizes(n, BLOCKS), rates(n), 3
    same = np.eye(BLOCKS, dtype=bool)
    plain = np.where(same, inside, across).tolist()
    paired = np.where(same[np.arange(BLOCKS) ^ 1], inside, across).tolist()
    size = f"{n:,} nodes and {DEGREE * n // 2:,} edges"
    yield versus(
        f"SBM, {size}",
        lambda: blocks(n),
        {"igraph": lambda: igraph.Graph.SBM(plain, sizes)},
        rounds=rounds,
    )
    weights = models.power_law_weights(n, largest=n**0.25, seed=SEED)
    degrees = (DEGREE * weights).tolist()
    rounded = [round(degree) for degree in degrees]
    yield versus(
        f"DC-SBM, {size}",
        lambda: models.sample_dcsbm(sizes, inside, across, weights=weights, clip=True, seed=SEED),
        {
            "igraph": lambda: igraph.Graph.Chung_Lu(degrees, loops=False),
            "NetworKit": lambda: networkit.generators.ChungLuGenerator(rounded).generate(),
        },
        rounds=rounds,
        note="the peer draws the same degrees with no blocks",
    )
    yield versus(
        f"Bipartite groups, {size}",
        lambda: models.sample_bipartite_groups(sizes, inside, across, seed=SEED),
        {"igraph": lambda: igraph.Graph.SBM(paired, sizes)},
        rounds=rounds,
    )


def expected(n: int) -> Row:
    sizes = models.equal_sizes(n, BLOCKS)
    labels = np.repeat(np.arange(BLOCKS), sizes)

    def by_hand() -> sparse.csr_array:
        matrix = np.where(labels[:, None] == labels, 0.3, 0.02)
        np.fill_diagonal(matrix, 0)
        return sparse.csr_array(matrix)

    return versus(
        f"Expected SBM, {n:,} nodes",
        lambda: models.expected_sbm(sizes, 0.3, 0.02),
        {"NumPy and SciPy": by_hand},
    )


def lfr(n: int) -> Row:
    def bare() -> networkit.Graph:
        generator = networkit.generators.LFRGenerator(n)
        generator.generatePowerlawDegreeSequence(DEGREE, 50, -2.5)
        generator.generatePowerlawCommunitySizeSequence(20, 100, -1.5)
        generator.setMu(0.3)
        return generator.generate()

    return versus(
        f"LFR, {n:,} nodes",
        lambda: models.sample_lfr(n, 0.3, seed=SEED),
        {"NetworKit": bare},
        rounds=3,
        note="ours calls it on one thread, so that a seed repeats",
    )


def rewiring(name: str) -> Row:
    graph = engine.load_dataset(name)[0]
    network = to_igraph(graph)
    other = as_networkit(graph.csr)
    return versus(
        f"Rewiring, {name}",
        lambda: models.rewire(graph, sweeps=SWEEPS, seed=SEED),
        {
            "igraph": lambda: network.copy().rewire(n=SWEEPS * graph.n_edges),
            "NetworKit": lambda: networkit.randomization.EdgeSwitching(other, SWEEPS, False).run(),
        },
        rounds=3,
        note=f"{SWEEPS} tries an edge",
    )


def flipped_margin(edges: sparse.coo_array, labels: Array, radius: float) -> float:
    """The published diagnostic: the least rise in H2 over 200 random sets of label flips."""
    rng, n, k = np.random.default_rng(SEED), len(labels), labels.max() + 1
    shares = np.bincount(edges.row, minlength=n) + np.bincount(edges.col, minlength=n)
    shares = shares / shares.sum()

    def saving(groups: Array) -> float:
        first = groups[edges.row]
        inner = np.bincount(first[first == groups[edges.col]], minlength=k) / edges.nnz
        return float(-inner @ np.log2(np.bincount(groups, shares)))

    def bits(groups: Array) -> float:
        counts = np.bincount(groups)
        return float(np.log2(n) - counts @ np.log2(np.maximum(counts, 1)) / n)

    best = -np.inf
    for share in np.linspace(0.01, 0.5, 200):
        other = np.where(rng.random(n) < share, rng.integers(k, size=n), labels)
        if 2 * bits(k * labels + other) - bits(labels) - bits(other) >= radius:
            best = max(best, saving(other))
    return saving(labels) - best


def rewired_modularities(network: igraph.Graph) -> list[float]:
    qualities = [network.community_leiden("modularity").quality]
    for _ in range(RESAMPLES):
        random = network.copy()
        random.rewire(n=SWEEPS * random.ecount())
        qualities.append(random.community_leiden("modularity").quality)
    return qualities


def switched_partitions(network: networkit.Graph) -> list[Array]:
    partitions = [networkit_plm(network)]
    for _ in range(RESAMPLES):
        switching = networkit.randomization.EdgeSwitching(network, SWEEPS, False)
        switching.run()
        partitions.append(networkit_plm(switching.getGraph()))
    return partitions


def audits(name: str) -> Iterator[Row]:
    graph, labels = engine.load_dataset(name)
    rounds = 3 if graph.n_edges < 20_000 else 1
    edges, network = sparse.triu(graph.csr).tocoo(), to_igraph(graph)
    found = engine.margin(graph, labels, device="cpu")
    sampled = flipped_margin(edges, labels, found.eta)
    yield versus(
        f"`margin`, {name}",
        lambda: engine.margin(graph, labels, device="cpu"),
        {"NumPy, flips with no search": lambda: flipped_margin(edges, labels, found.eta)},
        rounds=rounds,
        note=f"upper bound on γ: {found.value:.3f} bits, against the peer's {sampled:.3f}",
    )
    yield versus(
        f"`audit` without labels, {name}",
        lambda: engine.audit(graph, resamples=RESAMPLES, device="cpu"),
        {
            "igraph, rewiring and Leiden": partial(rewired_modularities, network),
            "NetworKit, rewiring and PLM": partial(switched_partitions, as_networkit(graph.csr)),
        },
        rounds=rounds,
        note="the peer tests modularity",
    )
    ours = partial(engine.audit, graph, labels, device="cpu")
    yield alone(f"`audit` with labels, {name}", ours, rounds)


def commands(folder: Path) -> Iterator[Row]:
    for n in 1000, 30_000:
        graph, labels = blocks(n)
        edges, groups = folder / "edges.txt", folder / "labels.txt"
        np.savetxt(edges, np.column_stack(sparse.triu(graph.csr).coords), "%d")
        np.savetxt(groups, np.column_stack([np.arange(n), labels]), "%d")
        command = ["engine.cli", "audit", edges, "--labels", groups, "--device", "cpu"]
        timing, peak = run_command([sys.executable, "-m", *command])
        yield Row(f"`graphsweep audit`, {DEGREE * n // 2:,} edges", timing, peak_bytes=peak)
    for name in EXPERIMENTS:
        options = f"+experiment={name}", "budget=quick", "device=cpu", f"output_dir={folder / name}"
        timing, peak = run_command([sys.executable, "-m", "engine.sweep", *options])
        yield Row(f"`{name}` sweep, `budget=quick`", timing, peak_bytes=peak)


def run() -> Iterator[Row]:
    yield from samplers(100_000)
    yield expected(2000)
    yield lfr(3000)
    yield from map(rewiring, ["cora", "amazon_computers"])
    for name in "cora", "email_eu", "pubmed":
        yield from audits(name)
    with tempfile.TemporaryDirectory() as folder:
        yield from commands(Path(folder))
