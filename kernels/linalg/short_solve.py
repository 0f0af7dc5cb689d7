"""Both runs of a usual solve in one call, for graphs so small that Python would set the pace."""

import numpy as np

from ..runtime import Array, jit
from . import product
from .basis import SPARE_ROWS, Basis, Operator, scale, subtract_and_dot
from .lanczos import (
    CONVERGED,
    NOTHING_NEW,
    Goal,
    advance,
    begin,
    orthonormalise,
    spread,
)

# The first run did not end with just the wanted pairs; it did; and the second found no more.
FAILED, FOUND, COMPLETE = range(3)


@jit
def _multiply(operator: Operator, vectors: Array, images: Array) -> None:
    start, tasks = np.int64(0), len(vectors) * -(-operator.last.n // operator.last.window)
    if operator.n_factors == 2:
        product.multiply_windows(start, tasks, operator.first, vectors, images)
        vectors = images.copy()
        scale(vectors.reshape(vectors.size), operator.unit**2)
    product.multiply_windows(start, tasks, operator.last, vectors, images)


@jit
def solve(
    board: Array,
    operator: Operator,
    basis: Basis,
    goal: Goal,
    most_products: int,
    vectors: Array,
    images: Array,
) -> tuple[int, int, float]:
    """How far it got, the products that served, and roughly the operator's norm.

    Unless it `FAILED`, the float64 `vectors` are the Ritz vectors, and `images` their products.
    """
    rows, spare, n = basis.rows[:-SPARE_ROWS], basis.rows[-1], operator.last.n
    nothing, count, full = np.empty(0), goal.n_pairs, len(rows) - 1
    run = begin(rows, n, np.int64(1), nothing, nothing, nothing, 0.0, goal)
    stop = min(full, most_products)
    ending, end, values, coordinates = advance(board, operator, basis, run, goal, run.first, stop)
    norm, separable = spread(run.alphas[:end], run.betas[:end], values)
    if ending != CONVERGED or len(values) != count or not separable:
        return FAILED, 0, norm

    ranked, residuals = np.empty(count), np.empty(count)
    for i in range(count):
        rank = 0
        for j in range(count):
            gap = abs(values[j]) - abs(values[i]) if goal.both_ends else 0.0
            rank += gap > 0 or (gap == 0 and values[j] > values[i])
        ranked[rank], spare[:] = values[i], 0
        for j in range(end):
            factor, row = np.float32(coordinates[i, j]), rows[j]
            for at in range(len(spare)):
                spare[at] += factor * row[at]
        for at in range(len(spare)):
            vectors[rank, at] = spare[at]
    _multiply(operator, vectors, images)
    for i in range(count):
        error = images[i].copy()
        residuals[i] = np.sqrt(subtract_and_dot(error, ranked[i], vectors[i], error))
        for at in range(len(spare)):
            rows[i, at] = vectors[i, at]
        orthonormalise(rows, i)

    run = begin(rows, n, np.int64(2), nothing, ranked, residuals, norm, goal)
    stop = min(full, count + most_products - end)
    ending, second_end, _, _ = advance(board, operator, basis, run, goal, count, stop)
    if ending == NOTHING_NEW:
        return COMPLETE, end + second_end - count, norm
    return FOUND, end, norm
