"""RDPG sampling, ASE, GEE, the VGAE and Procrustes, through the Python interface."""

import importlib.util
import statistics
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import ArpackError, eigsh

import engine
from benchmarks import peers
from benchmarks.harness import Row, Timing, race, versus
from engine import models

SEED = 2718
USUAL = 1500
REAL = "email_eu", "polblogs", "cora", "citeseer", "amazon_photo", "amazon_computers", "pubmed"
DIMS = 2, 8, 32, 128
ACCURACY = 1e-4  # Our default tolerance. A peer that is within it counts as accurate.
TOLERANCES = 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7
SOLVERS = {"`eigsh`": peers.arpack_ase, "PROPACK": peers.propack_ase}
if importlib.util.find_spec("primme"):
    SOLVERS["PRIMME"] = peers.primme_ase
_DENSE_NODES = 4000
_ROUND_SECONDS = 0.03  # Shorter calls are repeated within a round.
_WRONG = 0.1  # With such an error a peer has missed an eigenvector, and is left out.
_HOPELESS = 3  # A peer this many times slower than another is not tuned further,
_CLOSE = 2  # and one beyond this does not enter the race.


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


def one_graph(
    work: str, matrix: sparse.csr_array, method: str, dim: int, exact: peers.Array, target: float
) -> Row:
    """Against the fastest solver, each at the loosest tolerance at which it is accurate.

    Both sides start from the float32 adjacency matrix. The error is the sine of the largest angle
    to the span of `exact`, the leading eigenvectors. A peer that never gets within `ACCURACY`, or
    within our own error, is timed at its most accurate tolerance, and the note shows its error.
    """
    narrow = matrix.astype(np.float32)

    def error(positions: peers.Array) -> float:
        if positions.shape[1] < dim:  # PRIMME returns only the pairs that converged.
            return 1.0
        found = np.linalg.qr(positions.astype(float)).Q
        outside = found - exact @ (exact.T @ found)
        return np.linalg.eigvalsh(outside.T @ outside)[-1] ** 0.5

    def ours() -> peers.Array:
        return getattr(engine, method)(narrow, dim, device="cpu").positions

    def theirs(solver: Callable[..., peers.Array], tolerance: float) -> peers.Array:
        operator = narrow if method == "ase" else peers.regularised_laplacian(narrow)
        return solver(operator, dim, tolerance)

    calls: dict[str, Callable[[], Any]] = {}
    notes, taken, our_error, quickest = {}, {}, error(ours()), np.inf
    for name, solver in SOLVERS.items():
        least = np.inf
        for tolerance in TOLERANCES:
            call = partial(theirs, solver, tolerance)
            try:
                if dim <= DIMS[1]:  # A short call's first time is not its usual one.
                    call()
                start = timeit.default_timer()
                positions = call()
            except (np.linalg.LinAlgError, ArpackError):
                break
            seconds = timeit.default_timer() - start
            if seconds > _HOPELESS * quickest + _ROUND_SECONDS:
                calls.pop(name, None)
                break
            if (found := error(positions)) < least / 2:
                least, calls[name], taken[name] = found, call, seconds
                notes[name] = f"error {our_error:.0e}; peer's {found:.0e} at tol={tolerance:g}"
            if least <= max(our_error, ACCURACY):
                break
        if name in calls and least > _WRONG and len(calls) > 1:
            del calls[name]
        elif name in calls:
            quickest = min(quickest, taken[name])
    calls = {name: calls[name] for name in calls if taken[name] <= _CLOSE * quickest}
    repeats = max(1, int(_ROUND_SECONDS / quickest))
    rivals = {
        name: partial(timeit.timeit, call, number=repeats)
        for name, call in {"ours": ours, **calls}.items()
    }
    timings = {name: each.times(1 / repeats) for name, each in race(rivals, 2).items()}
    best = min(calls, key=lambda name: timings[name].median)
    return Row(work, timings["ours"], f"float32 {best}", timings[best], target, note=notes[best])


def leading_spans(matrix: sparse.csr_array, method: str, dims: Any) -> Iterator[peers.Array]:
    """For each dimension, the leading eigenvectors and any that tie with the last."""
    operator = matrix if method == "ase" else peers.regularised_laplacian(matrix)
    if matrix.shape[0] <= _DENSE_NODES:  # `eigsh` misses some of Citeseer's repeated eigenvalues.
        values, vectors = np.linalg.eigh(operator.toarray())
    else:
        values, vectors = eigsh(operator, max(dims) + 4, tol=1e-9, rng=0)
    sizes = np.sort(abs(values))[::-1]
    return (vectors[:, abs(values) >= (1 - 1e-7) * sizes[dim - 1]] for dim in dims)


def real_graphs() -> Iterator[Row]:
    rows = []
    for name in REAL:
        matrix = engine.load_dataset(name)[0].to_scipy()
        for method in "ase", "lse":
            for dim, exact in zip(DIMS, leading_spans(matrix, method, DIMS), strict=True):
                work = f"{method.upper()}, d = {dim}, `{name}`"
                rows.append(one_graph(work, matrix, method, dim, exact, target=1))
                yield rows[-1]
    ours = [row.ours.median for row in rows]
    theirs = [row.theirs.median for row in rows if row.theirs]
    ratios = np.divide(theirs, ours)
    yield Row(
        f"ASE and LSE, geometric mean of those {len(rows)} rows",
        Timing.once(statistics.geometric_mean(ours)),
        f"the fastest of {', '.join(SOLVERS)}",
        Timing.once(statistics.geometric_mean(theirs)),
        target=2,
        note=f"from {ratios.min():.2f}× to {ratios.max():.1f}×",
    )


def small_graph(method: str) -> Row:
    matrix = rdpgs(150, 1)[0].to_scipy()
    (exact,) = leading_spans(matrix, method, [3])
    return one_graph(f"{method.upper()}, d = 3, one RDPG of n = 150", matrix, method, 3, exact, 1)


def spectral_batch(n: int, count: int) -> Row:
    graphs = rdpgs(n, count)
    matrices = [graph.csr.astype(np.float32) for graph in graphs]
    forms = {"dense": [matrix.toarray() for matrix in matrices]}
    forms |= {"sparse": matrices} if n < USUAL else {}  # Several times slower from there on.
    work = f"ASE, d = 3, {count} RDPGs of n = {n:,}"
    return spectral(work, graphs, forms, 4 if n == USUAL else None)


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
    yield from real_graphs()
    yield from map(small_graph, ["ase", "lse"])
    yield from (spectral_batch(*each) for each in [(150, 50), (USUAL, 50), (15_000, 2)])
    yield from map(spectral_sparse, [10**4, 10**5, 10**6])
    yield from map(encoder, [10**4, 10**5, 10**6])
    yield from (autoencoder(*each) for each in [(150, 200), (USUAL, 200), (15_000, 3)])
    yield from (alignment(*each) for each in [(150, 200), (USUAL, 200), (15_000, 200)])
