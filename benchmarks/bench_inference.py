"""`find_clique`, `compare` and the spectral toolkit.

Set GRASPOLOGIC_PYTHON to an interpreter that has graspologic, to time that too.
"""

import json
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
from scipy import sparse

import engine
from benchmarks import inference_peers as peers
from benchmarks.bench_embedding import SEED, USUAL, blocks, rdpgs
from benchmarks.harness import Row, alone, race, run_command, versus
from benchmarks.peers import Array, arpack_ase
from engine import estimators, models

RESAMPLES = 19
REAL = "cora", "pubmed", "amazon_computers"
Call = Callable[[], Any]


class Graspologic:
    """Adds graspologic's time to a row, if there is an interpreter for it."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.folder = folder
        self.worker: Any = None
        if python := os.environ.get("GRASPOLOGIC_PYTHON"):
            command = [python, str(Path(__file__).with_name("graspologic_worker.py"))]
            worker = Popen(command, bufsize=1, stdin=PIPE, stdout=PIPE, text=True)
            self.worker = stack.enter_context(worker)

    def call(self, job: str, dim: int, matrices: list[Any]) -> dict[str, Call]:
        if (worker := self.worker) is None:
            return {}
        request = json.dumps([job, dim, [self._saved(matrix) for matrix in matrices]])

        def ask() -> None:
            print(request, file=worker.stdin)
            if not worker.stdout.readline():
                raise RuntimeError(f"graspologic failed on {request}")

        return {"graspologic": ask}

    def _saved(self, matrix: Any) -> str:
        path = str(self.folder / uuid.uuid4().hex)
        if sparse.issparse(matrix):
            sparse.save_npz(path, matrix, compressed=False)
            return f"{path}.npz"
        np.save(path, matrix)
        return f"{path}.npy"


def beside(work: str, ours: Call, rivals: dict[str, Call], note: str = "", rounds: int = 2) -> Row:
    """Against the fastest rival, with graspologic's ratio in the note if it is slower."""
    timings = race({"ours": ours, **rivals}, rounds)
    best, notes = min(rivals, key=lambda name: timings[name].median), [note]
    if "graspologic" in rivals and best != "graspologic":
        notes.append(f"{timings['graspologic'].median / timings['ours'].median:.1f}× graspologic")
    return Row(work, timings["ours"], best, timings[best], note="; ".join(filter(None, notes)))


def dense(graph: engine.Graph) -> Array:
    return graph.csr.astype(np.float32).toarray()


def planted(n: int, size: int, seed: int = SEED) -> models.PlantedPair:
    return models.planted_pair(models.unlabeled_positions(n, seed), size, "full", seed=seed)


def _members(n: int) -> Array:
    return np.random.default_rng(SEED).choice(n, 20, replace=False)


def sparse_planted(n: int) -> tuple[sparse.csr_array, sparse.csr_array, Array]:
    matrix, nodes = blocks(n, 3)[0], _members(n)
    return matrix, models.plant_clique(matrix, nodes).csr, nodes


def sized(n: int) -> str:
    return f"{n:,} nodes, {10 * n:,} edges"


def agreement(ours: Array, theirs: Array) -> str:
    distance = engine.procrustes(ours.reshape(theirs.shape), theirs).distance
    return f"positions differ by {distance / np.linalg.norm(theirs):.0e}"


def clique_search(n: int, size: int, count: int) -> Row:
    pairs = [planted(n, size, seed) for seed in range(SEED, SEED + count)]
    matrices, recalls = [dense(pair.after) for pair in pairs], {}

    def search(name: str, find: Callable[[Array], Array]) -> None:
        found = zip(map(find, matrices), pairs, strict=True)
        recalls[name] = np.mean([np.isin(nodes, pair.nodes) for nodes, pair in found])

    row = versus(
        f"`find_clique` of {size} given, {count} RDPG{'s' * (count > 1)} of n = {n:,}",
        partial(search, "ours", lambda matrix: engine.find_clique(matrix, size).nodes),
        {"NumPy power iterations": partial(search, "peer", partial(peers.numpy_clique, size=size))},
        rounds=1,
    )
    return replace(row, note=f"recall {recalls['ours']:.2f}; peer's {recalls['peer']:.2f}")


def sparse_clique(n: int) -> Row:
    _, matrix, nodes = sparse_planted(n)

    def check(found: Any) -> None:
        assert set(found) == set(nodes)

    return beside(
        f"`find_clique`, {sized(n)}",
        lambda: check(engine.find_clique(matrix).nodes),
        {"NetworKit's maximum clique": lambda: check(peers.networkit_clique(matrix))},
        "both find the planted 20; the peer gives no p-value and needs every edge present",
        rounds=1,
    )


def real_clique(name: str) -> Row:
    graph = engine.load_dataset(name)[0]
    matrix = models.plant_clique(graph, nodes := _members(graph.n_nodes)).csr
    ours, theirs = partial(engine.find_clique, matrix), partial(peers.networkit_clique, matrix)
    verdicts = [
        "finds" if set(each) == set(nodes) else "misses" for each in (ours().nodes, theirs())
    ]
    note = "ours {} the planted 20, and the peer {} it".format(*verdicts)
    return beside(f"`find_clique`, {name}", ours, {"NetworKit's maximum clique": theirs}, note, 1)


def swap_test(n: int, graspologic: Graspologic) -> Row:
    positions = models.unlabeled_positions(n, SEED)
    pair = [dense(models.sample_rdpg(positions, seed)) for seed in (1, 2)]
    return beside(
        f"`compare`, ASE, n = {n:,}, {RESAMPLES} resamples",
        lambda: engine.compare(pair[0], pair[1], dim=2, resamples=RESAMPLES),
        {"SciPy swap test": partial(peers.scipy_swap_test, pair[0], pair[1], 2, RESAMPLES)}
        | graspologic.call("test", 2, pair),
        rounds=1,
    )


def sparse_swap_test(n: int) -> Row:
    before, after = (matrix.astype(np.float32) for matrix in sparse_planted(n)[:2])
    return beside(
        f"`compare`, ASE, {sized(n)}, {RESAMPLES} resamples",
        lambda: engine.compare(before, after, dim=3, resamples=RESAMPLES),
        {"SciPy swap test": partial(peers.scipy_swap_test, before, after, 3, RESAMPLES)},
        rounds=1,
    )


def defaults() -> Iterator[Row]:
    pair = planted(USUAL, 39)
    for method in "ase", "gee", "vgae":
        work = f"`compare`, {method.upper()}, n = {USUAL:,}, defaults"
        yield alone(work, partial(engine.compare, pair.before, pair.after, method), 1)
    before, after, _ = sparse_planted(10**5)
    yield alone(f"`compare`, {sized(10**5)}, defaults", partial(engine.compare, before, after), 1)
    for name in REAL:
        matrix = engine.load_dataset(name)[0].csr
        later = models.plant_clique(matrix, _members(matrix.shape[0]))
        yield alone(f"`compare`, {name}, defaults", partial(engine.compare, matrix, later), 1)


def commands(folder: Path) -> Iterator[Row]:
    def timed(work: str, *arguments: Any) -> Row:
        timing, peak = run_command([sys.executable, "-m", *arguments, "--device", "cpu"])
        return Row(work, timing, peak_bytes=peak)

    pair, files = planted(USUAL, 20), [folder / name for name in ("before.txt", "after.txt")]
    for graph, path in zip((pair.before, pair.after), files, strict=True):
        np.savetxt(path, np.column_stack(sparse.triu(graph.csr).coords), "%d")
    work = f"n = {USUAL:,}, defaults"
    yield timed(f"`graphsweep find-clique`, {work}", "engine.cli", "find-clique", files[1])
    yield timed(f"`graphsweep compare`, {work}", "engine.cli", "compare", *files)
    sparse.save_npz(large := folder / "large.npz", sparse_planted(10**6)[1], compressed=False)
    work = f"`graphsweep find-clique`, {sized(10**6)}"
    yield timed(work, "engine.cli", "find-clique", large)
    sweep = "engine.sweep", "+experiment=clique_detection", "budget=quick", "device=cpu"
    timing, peak = run_command([sys.executable, "-m", *sweep, f"output_dir={folder / 'sweep'}"])
    yield Row("`clique_detection`, `budget=quick`", timing, peak_bytes=peak)


def toolkit_inputs(n: int, count: int) -> tuple[str, int, list[Any]]:
    """A description, the rank and float32 matrices: RDPGs up to the usual size, then sparse."""
    if n <= USUAL:
        return f"n = {n:,}", 2, list(map(dense, rdpgs(n, count)))
    matrix = blocks(n, 3)[0].astype(np.float32)
    uppers = [sparse.triu(matrix, format="csr") for _ in range(count - 1)]
    for seed, upper in enumerate(uppers):
        upper.data *= np.random.default_rng(seed).random(upper.nnz) < 0.9
    return sized(n), 3, [matrix, *(upper + upper.T for upper in uppers)]


def laplacian(n: int, graspologic: Graspologic) -> Row:
    name, dim, (matrix,) = toolkit_inputs(n, 1)
    ours = partial(engine.lse, matrix, dim, regulariser=0)
    theirs: Call = partial(peers.scipy_lse, matrix, dim)
    rivals = {"float32 `eigsh`": theirs, **graspologic.call("lse", dim, [matrix])}
    return beside(f"Plain `lse`, {name}", ours, rivals, agreement(ours().positions, theirs()))


def omnibus(n: int, graspologic: Graspologic) -> Row:
    name, dim, matrices = toolkit_inputs(n, 4)
    ours = partial(engine.omnibus, matrices, dim)
    theirs: Call = partial(peers.scipy_omnibus, matrices, dim)
    rivals = {"float32 `eigsh`, matrix-free": theirs, **graspologic.call("omnibus", dim, matrices)}
    note = agreement(ours().positions, theirs())
    return beside(f"`omnibus` of 4, {name}", ours, rivals, note)


def estimator(n: int, graspologic: Graspologic) -> Row:
    name, dim, (matrix,) = toolkit_inputs(n, 1)
    return beside(
        f"`AdjacencySpectralEmbedding.fit_transform`, {name}",
        lambda: estimators.AdjacencySpectralEmbedding(dim).fit_transform(matrix),
        {"float32 `eigsh`": partial(arpack_ase, matrix, dim, peers.TOLERANCE)}
        | graspologic.call("ase", dim, [matrix]),
    )


def new_nodes(n: int) -> Row:
    name, dim, (matrix,) = toolkit_inputs(n, 1)
    fitted = engine.ase(matrix, dim)
    return beside(
        f"`embed_new_nodes`, as many as were fitted, {name}",
        lambda: engine.embed_new_nodes(fitted, matrix),
        {"the product, unchecked": lambda: matrix @ (fitted.positions / fitted.eigenvalues)},
        rounds=3,
    )


def run() -> Iterator[Row]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield from (clique_search(*each) for each in [(150, 11, 10), (USUAL, 16, 5), (5000, 22, 1)])
        yield from map(sparse_clique, [10**4, 10**5, 10**6])
        yield from map(real_clique, REAL)
        graspologic = Graspologic(stack, folder)
        yield from (swap_test(n, graspologic) for n in (150, USUAL))
        yield sparse_swap_test(15_000)
        yield from defaults()
        yield from commands(folder)
        for row in laplacian, omnibus, estimator:
            yield from (row(n, graspologic) for n in (150, USUAL, 10**5))
        yield from map(new_nodes, (150, USUAL, 10**5))
