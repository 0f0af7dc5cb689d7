"""Clique search, the swap test and the spectral toolkit, as a user would write them."""

import math
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from benchmarks.peers import Array, arpack_ase

TOLERANCE = 1e-4  # For `eigsh`; the same as ours.


def numpy_clique(matrix: Array, size: int) -> Array:
    """Truncated power iterations on the residuals. It is told the rank."""
    n = len(matrix)
    values, vectors = eigsh(matrix, 2, tol=1e-3, rng=0)
    chance = np.clip(vectors * values @ vectors.T, 0.02, 0.98)
    residuals = (matrix - chance) / np.sqrt(chance * (1 - chance))
    np.fill_diagonal(residuals, 0)
    starts = np.random.default_rng(0).permutation(n)[: math.ceil(12 * n / size)]
    sums = matrix[starts] @ residuals
    for count in [size << step for step in (3, 2, 1) if size << step < n / 4] + [size] * 4:
        sets = np.argpartition(-sums, count)[:, :count]
        entries = np.ones(sets.size, np.float32), sets.ravel(), np.arange(0, sets.size + 1, count)
        members = sparse.csr_array(entries, sums.shape)
        sums = (members if count < n / 16 else members.toarray()) @ residuals
    return sets[np.take_along_axis(sums, sets, 1).sum(1).argmax()]


def networkit_clique(matrix: sparse.csr_array) -> list[int]:
    """The largest true clique, exactly."""
    import networkit

    ends = tuple(each.astype(np.uint64) for each in sparse.triu(matrix).coords)
    search = networkit.clique.MaximalCliques(networkit.GraphFromCoo(ends, matrix.shape[0]), True)
    return search.run().getCliques()[0]


def scipy_swap_test(before: Any, after: Any, dim: int, resamples: int) -> float:
    """The p-value of the aligned ASE distance, for dense or sparse float32 matrices."""

    def distance(first: Any, second: Any) -> float:
        a, b = (arpack_ase(each, dim, TOLERANCE) for each in (first, second))
        return float(np.linalg.norm(a @ linalg.orthogonal_procrustes(a, b)[0] - b))

    rng, observed, reached = np.random.default_rng(0), distance(before, after), 0
    change = sparse.triu(after - before, format="csr") if sparse.issparse(before) else None
    differences = np.triu(after - before) if change is None else change
    for _ in range(resamples):
        if change is None:
            half = differences * rng.integers(2, size=before.shape, dtype=bool)
        else:
            half = change.copy()
            half.data *= rng.integers(2, size=change.nnz, dtype=bool)
        moved = half + half.T
        reached += distance(before + moved, after - moved) >= observed
    return (reached + 1) / (resamples + 1)


def scipy_lse(matrix: Any, dim: int) -> Array:
    degrees = matrix.sum(1)
    scale = np.where(degrees > 0, degrees, np.inf) ** -0.5
    laplacian = LinearOperator(matrix.shape, lambda x: scale * (matrix @ (scale * x)), dtype="f")
    return arpack_ase(laplacian, dim, TOLERANCE)


def scipy_omnibus(matrices: list[Any], dim: int) -> Array:
    """With the omnibus matrix as an operator, which is far quicker than forming it."""
    m, n = len(matrices), matrices[0].shape[0]

    def product(vector: Array) -> Array:
        parts = vector.reshape(m, n)
        total = parts.sum(0)
        shared = sum(matrix @ part for matrix, part in zip(matrices, parts, strict=True))
        return np.concatenate([(matrix @ total + shared) / 2 for matrix in matrices])

    return arpack_ase(LinearOperator((m * n, m * n), product, dtype="f"), dim, TOLERANCE)
