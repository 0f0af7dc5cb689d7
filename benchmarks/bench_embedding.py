"""RDPG sampling, ASE, GEE, the VGAE and Procrustes, through the Python interface."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

import engine
from benchmarks import peers
from benchmarks.harness import Row, versus
from engine import models

SEED = 2718
USUAL = 1500


def rdpgs(n: int, count: int) -> list[engine.Graph]:
    seeds = range(SEED, SEED + count)
    return [models.sample_rdpg(models.unlabeled_positions(n, seed), seed) for seed in seeds]


def blocks(n: int, k: int) -> tuple[sparse.csr_array, peers.Array]:
    """About 10 n edges, four in five inside one of k blocks, with the nodes in random order."""
    rng = np.random.default_rng(SEED)
    sources = rng.integers(n, size=10 * n)
    inside = sources % k + k * rng.integers(n // k, size=len(sources))
    targets = np.where(rng.random(len(sources)) < 0.8, inside, rng.integers(n, size=len(sources)))
    order = rng.permutation(n).astype(np.int32)
    arcs = sparse.csr_array((1.0 * (sources != targets), (order[sources], order[targets])), (n, n))
    return (arcs + arcs.T).sign(), np.argsort(order) % k


def sampling(n: int, calls: int) -> Row:
    positions, rng = models.unlabeled_positions(n, SEED), np.random.default_rng(SEED)
    return versus(
        f"RDPG sampling, n = {n:,}, {calls} graph{'s' * (calls > 1)}",
        lambda: [models.sample_rdpg(positions, seed, "cpu") for seed in range(calls)],
        {"NumPy, float32": lambda: [peers.numpy_rdpg(positions, rng) for _ in range(calls)]},
        8 if n == USUAL else None,
        rounds=3 if n > USUAL else 5,
    )


def spectral(work: str, graphs: Any, forms: dict[str, list[Any]], target: float | None) -> Row:
    """`eigsh` gets the loosest power of ten at which it is about as accurate as we are."""
    sample = next(iter(forms.values()))[:4]
    exact = [peers.arpack_ase(matrix.astype(float), 3, 1e-9) for matrix in sample]

    def error(found: Any) -> float:
        pairs = zip(found, exact, strict=False)
        return max(engine.procrustes(a, b).distance / np.linalg.norm(b) for a, b in pairs)

    ours = error(engine.ase(graphs, 3, device="cpu").positions)
    for tolerance in 1e-3, 1e-4, 1e-5, 1e-6:
        theirs = error([peers.arpack_ase(matrix, 3, tolerance) for matrix in sample])
        if theirs <= max(5 * ours, 1e-4):
            break

    def loop(matrices: list[Any]) -> list[peers.Array]:
        return [peers.arpack_ase(matrix, 3, tolerance) for matrix in matrices]

    return versus(
        work,
        lambda: engine.ase(graphs, 3, device="cpu"),
        {f"{form} float32 `eigsh`": partial(loop, matrices) for form, matrices in forms.items()},
        target,
        rounds=3,
        note=f"error {ours:.0e}; peer's {theirs:.0e} at tol={tolerance:g}",
    )


def spectral_batch(n: int, count: int) -> Row:
    graphs = rdpgs(n, count)
    matrices = [graph.csr.astype(np.float32) for graph in graphs]
    forms = {"dense": [matrix.toarray() for matrix in matrices]}
    forms |= {"sparse": matrices} if n < USUAL else {}  # Several times slower from there on.
    work = f"ASE, d = 3, {count} RDPGs of n = {n:,}"
    return spectral(work, graphs, forms, 2 if n == USUAL else None)


def spectral_sparse(n: int) -> Row:
    matrix = blocks(n, 3)[0]
    work, forms = f"ASE, d = 3, {n:,} nodes, {10 * n:,} edges", {"sparse": [matrix.astype("f")]}
    return spectral(work, [matrix], forms, 2 if n == 10**6 else None)


def encoder(n: int) -> Row:
    matrix, labels = blocks(n, 10)
    np.testing.assert_allclose(
        engine.gee(matrix, labels).positions, peers.scipy_gee(matrix, labels)
    )
    return versus(
        f"GEE, 10 classes, {n:,} nodes, {10 * n:,} edges",
        lambda: engine.gee(matrix, labels, device="cpu"),
        {
            "SciPy, dense W": lambda: peers.scipy_gee(matrix, labels),
            "SciPy, sparse W": lambda: peers.scipy_gee(matrix, labels, dense_weights=False),
        },
        2 if n == 10**6 else None,
    )


def autoencoder(n: int, epochs: int) -> Row:
    (graph,) = rdpgs(n, 1)
    dense = graph.csr.astype(np.float32).toarray()
    return versus(
        f"VGAE, n = {n:,}, {epochs} epochs",
        lambda: engine.vgae(graph, 2, epochs, device="cpu"),
        {"dense float32 torch": lambda: peers.dense_vgae(dense, 2)(epochs)},
        7 if n == USUAL else None,
        rounds=3 if n <= USUAL else 1,
    )


def alignment(n: int, count: int) -> Row:
    a, b = np.random.default_rng(SEED).normal(size=(2, count, n, 3))

    def loop() -> list[peers.Array]:
        pairs = zip(a, b, strict=True)
        return [np.square(x @ linalg.orthogonal_procrustes(x, y)[0] - y).sum(1) for x, y in pairs]

    work = f"Procrustes, {count} pairs of n = {n:,}"
    return versus(work, lambda: engine.procrustes(a, b, device="cpu"), {"SciPy": loop})


def run() -> Iterator[Row]:
    yield from (sampling(*each) for each in [(150, 100), (USUAL, 20), (15_000, 1)])
    yield from (spectral_batch(*each) for each in [(150, 50), (USUAL, 50), (15_000, 2)])
    yield from map(spectral_sparse, [10**4, 10**5, 10**6])
    yield from map(encoder, [10**4, 10**5, 10**6])
    yield from (autoencoder(*each) for each in [(150, 200), (USUAL, 200), (15_000, 3)])
    yield from (alignment(*each) for each in [(150, 200), (USUAL, 200), (15_000, 200)])
