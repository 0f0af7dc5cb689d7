"""Two correlation matrices: recognising them, and testing them given their sample sizes.

Every entry comes from the same samples, so pairs cannot be swapped. If both sets of samples are
Gaussian with one covariance, any rotation of the pooled samples is as likely as the data. A
resample rotates them and splits them again, which needs only the two matrices.
"""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import linalg

from engine.arrays import Array
from engine.device.selection import check_fits
from engine.errors import InputError, check_count
from engine.graph.graph import Graph
from engine.inference.comparison.outcome import Outcome, spectral_norms
from engine.inference.resampling import Progress, standard_scores
from engine.randomness import generator

_NODES_INSPECTED = 500  # Any principal part of a semi-definite matrix is semi-definite.
_ROUNDING = 0.005  # Files often give correlations to two decimals.
_NODE_DRAWS = 199, 999  # The fewest and most that the nodes' null distribution is taken from.


def is_gram_matrix(graph: Graph) -> bool:
    """Whether it is dense, weighted and semi-definite, once a missing unit diagonal is restored."""
    if graph.directed or not graph.weighted or graph.density < 0.5 or graph.n_nodes < 4:
        return False
    part = graph.csr[:_NODES_INSPECTED, :_NODES_INSPECTED].toarray()
    # Beside a unit diagonal, any weights that are small enough would pass.
    if not (_has_diagonal(part) or graph.signed or part.max() >= 0.1):
        return False
    forms = [part, np.tanh(part)] if graph.signed else [part]  # Fisher's z, undone.
    return any(_semi_definite(_as_correlations(form)) for form in forms)


def sample_sizes(n_samples: Any) -> tuple[int, int]:
    sizes: Any = [n_samples] * 2 if isinstance(n_samples, Integral) else n_samples
    if np.ndim(sizes) != 1 or len(sizes) != 2:
        raise InputError(f"n_samples must be a whole number or two of them, not {n_samples!r}")
    return check_count("n_samples", sizes[0], 4), check_count("n_samples", sizes[1], 4)


def rotation_test(
    graphs: tuple[Graph, Graph],
    n_samples: tuple[int, int],
    resamples: int,
    key: int,
    progress: Progress | None,
) -> Outcome:
    """Takes O(n² min(n, samples)) time a resample."""
    n, freedoms = graphs[0].n_nodes, [size - 1 for size in n_samples]
    check_fits(f"comparing correlations of {n:,} nodes", 80 * n * n)
    before, after = map(_checked, ("first", "second"), graphs)
    pooled = np.average([before, after], 0, freedoms)
    values, vectors = np.linalg.eigh(pooled)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[-sum(freedoms) :]
    factor = (vectors[:, kept] * np.sqrt(values[kept])).T.astype(np.float32)
    pooled = pooled.astype(np.float32)
    start = generator(key, "start").standard_normal((n, 1), np.float32)

    whole, nodes = [], []
    for draw in range(1 + max(resamples, _NODE_DRAWS[0])):
        if draw:
            before, after = _rotated(factor, freedoms, generator(key, "rotation", draw))
        change = _fisher(after) - _fisher(before)
        squares = np.square(change)
        # A node's many small changes, its few large ones, and its correlations all growing.
        rows = [squares.sum(1), np.square(squares).sum(1), np.square((change * pooled).sum(1))]
        norm = spectral_norms(change.__matmul__, start)[0]
        whole.append([abs(change.sum()), rows[0].sum(), rows[0].max(), rows[1].max(), norm])
        if draw <= _NODE_DRAWS[1]:
            nodes.append(np.cbrt(rows))
        if progress is not None and 0 < draw <= resamples:
            progress(draw, resamples)

    # All nodes' resamples make one null distribution, which reaches far enough into the tail.
    scores = np.max([standard_scores(each) for each in np.transpose(nodes, (1, 2, 0))], 0)
    null = np.sort(scores, None)
    p_values = 1 - null.searchsorted(scores[:, 0]) / len(null)
    return Outcome(np.sqrt(np.transpose(whole), dtype=float), p_values, scores[:, 0])


def _has_diagonal(matrix: Array) -> bool:
    """Subtracting the identity leaves round-off."""
    return bool(matrix.diagonal().max() > 1e-6 * abs(matrix).max())


def _as_correlations(matrix: Array) -> Array:
    """Covariances are scaled, and a missing diagonal stands for ones."""
    variances = matrix.diagonal() if _has_diagonal(matrix) else np.ones(len(matrix))
    deviations = np.sqrt(np.where(variances > 0, variances, 1), dtype=float)
    matrix = matrix / np.outer(deviations, deviations)
    np.fill_diagonal(matrix, 1)
    return matrix


def _semi_definite(correlations: Array) -> bool:
    # Rounding errors form a random matrix, whose norm is about 2 √n times their deviation.
    least = -1.5 * _ROUNDING * np.sqrt(len(correlations))
    return bool(np.linalg.eigvalsh(correlations)[0] >= least)


def _checked(which: str, graph: Graph) -> Array:
    matrix = _as_correlations(graph.csr.toarray())
    if graph.directed or not _semi_definite(matrix):
        raise InputError(
            f"n_samples is for whole correlation or covariance matrices, and the {which} graph is "
            "not symmetric and positive semi-definite; give it with no threshold or transform"
        )
    return matrix


def _rotated(factor: Array, freedoms: list[int], random: np.random.Generator) -> list[Array]:
    noise = [_wishart_factor(freedom, len(factor), random) for freedom in freedoms]
    rotation, triangle = linalg.qr(np.vstack(noise), mode="economic", check_finite=False)
    samples = (rotation * np.copysign(1, triangle.diagonal())) @ factor
    halves = np.split(samples, [len(noise[0])])
    halves = [half / np.linalg.norm(half, axis=0).clip(1e-30) for half in halves]
    return [half.T @ half for half in halves]


def _wishart_factor(freedom: int, width: int, random: np.random.Generator) -> Array:
    """Rows with the cross-products of `freedom` Gaussian rows; Bartlett's triangle, if shorter."""
    rows = random.standard_normal((min(freedom, width), width), np.float32)
    if freedom > width:
        rows = np.triu(rows)
        np.fill_diagonal(rows, np.sqrt(random.chisquare(freedom - np.arange(width))))
    return rows


def _fisher(correlations: Array) -> Array:
    return np.arctanh(correlations.astype(np.float32).clip(-0.9999, 0.9999))
