"""`power` with ASE, beside the same protocol as a loop over SciPy's `eigsh`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import linalg, sparse, stats
from scipy.sparse.linalg import eigsh

import engine
from benchmarks.harness import Row, versus
from engine.arrays import Array

SIZES, REPLICATES, NULL_DRAWS, NOISE = (5, 8, 10, 12, 16, 20, 24), 40, 100, 0.1
DIMS = {"email_eu": 5, "cora": 6}


def eigsh_loop(
    matrix: sparse.csr_array, dim: int, sizes: Sequence[int], share: bool, seed: int = 0
) -> list[tuple[float, float]]:
    """Each size's power and AUC. With `share`, a first copy is embedded once for all its uses."""
    rng, n = np.random.default_rng(seed), matrix.shape[0]
    upper = sparse.triu(matrix, 1, "coo")

    def embedded(members: Array) -> Array:
        kept = rng.random(upper.nnz) >= NOISE
        i, j = (members[ends] for ends in np.triu_indices(len(members), 1))
        rows, columns = np.r_[upper.row[kept], i], np.r_[upper.col[kept], j]
        entries = np.r_[rows, columns], np.r_[columns, rows]
        copy = sparse.csr_array((np.ones(2 * len(rows), np.float32), entries), (n, n))
        copy.data[:] = 1
        values, vectors = eigsh(copy, dim, tol=1e-3)
        return vectors * np.sqrt(abs(values))

    nobody = np.empty(0, np.int32)
    shared = [embedded(nobody) for _ in range(NULL_DRAWS * share)]

    def trial(draw: int, size: int) -> tuple[float, float]:
        members = rng.choice(n, size, replace=False).astype(np.int32)
        first, second = shared[draw] if share else embedded(nobody), embedded(members)
        moves = np.square(first @ linalg.orthogonal_procrustes(first, second)[0] - second).sum(1)
        if not size:
            return moves.sum(), np.nan
        ranks = stats.rankdata(moves)[members].sum()
        return moves.sum(), (ranks - size * (size + 1) / 2) / (size * (n - size))

    threshold = np.quantile([trial(draw, 0)[0] for draw in range(NULL_DRAWS)], 0.95)
    found = np.array([[trial(draw, size) for draw in range(REPLICATES)] for size in sizes])
    return [((each[:, 0] > threshold).mean(), each[:, 1].mean()) for each in found]


def run() -> Iterator[Row]:
    for name, dim in DIMS.items():
        graph = engine.load_dataset(name)[0]
        ours = partial(engine.power, graph, "ase", SIZES, dim=dim, device="cpu")
        loop = partial(eigsh_loop, graph.csr, dim, SIZES)
        work = f"`power`, ASE, {name}, {len(SIZES)} sizes"
        note = "The loop is in float32, at the same tolerance"
        yield versus(work, ours, {"a loop over eigsh": partial(loop, share=False)}, 4, 2, note)
        peer = {"the loop, sharing first copies as we do": partial(loop, share=True)}
        yield versus(work, ours, peer, rounds=2, note=note)


def gpu_rows() -> Iterator[Row]:
    """For `bench_gpu`: the card beside our own CPU path."""
    graph = engine.load_dataset("amazon_computers")[0]
    for method, replicates in ("ase", REPLICATES), ("vgae", 10):
        run_on = partial(
            engine.power, graph, method, (20, 80), replicates=replicates, null_draws=19
        )
        work = f"`power`, {method.upper()}, amazon_computers, {replicates} replicates"
        on_cpu = {"graphsweep on the CPU": partial(run_on, device="cpu")}
        yield versus(work, partial(run_on, device="cuda"), on_cpu, target=5, rounds=1)
