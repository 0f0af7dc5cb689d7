"""The passes over a Krylov basis that a Lanczos step is made of, shared among a `team`.

A pass is cut into the windows of `product`. Sums over the windows are taken in their order, so no
result depends on the threads.
"""

from typing import NamedTuple

import numpy as np

from .. import simd, team
from ..runtime import Array, inline, jit, uncounted
from ..simd import LANES_16
from . import product
from .product import Matrix

_FIRST_FACTOR, _MULTIPLY, _SUBTRACT, _SCALE, _MEASURE, _REMOVE = range(6)
SPARE_ROWS = 1


class Operator(NamedTuple):
    """With one factor, `last`. With two, unit · last · unit · first, and neither has a scale.

    With none, the caller puts each row's product in the next row, and `last` is ignored.
    """

    n_factors: int
    first: Matrix
    last: Matrix
    unit: float


class Basis(NamedTuple):
    rows: Array  # Vectors as `product` pads them, and then the spare rows.
    dots: Array  # (windows, 8): each window's share of a product, on a cache line of its own.
    overlaps: Array  # (windows, rows, 2): its shares of each row's products with the latest two.
    totals: Array  # (rows + 3, 2): their sums.
    window: int


def new_basis(count: int, n: int, dtype: type) -> Basis:
    """Room for `count` vectors. Rows that are never reached cost no memory."""
    rows, windows = product.empty_vectors(count + SPARE_ROWS, n, dtype), product.window_count(n)
    sums = np.empty((windows, 8)), np.empty((windows, count, 2)), np.empty((count + 3, 2))
    return Basis(rows, *sums, product.window_rows(n))


@inline
def subtract_and_dot(target: Array, factor: float, source: Array, other: Array) -> float:
    """target −= factor · source, and then target · other. Lengths are multiples of 16."""
    total = simd.widen(simd.zeros(target, LANES_16))
    for at in range(0, len(target), 16):
        left = simd.load(target, at, LANES_16) - simd.load(source, at, LANES_16) * factor
        simd.store(target, at, left)
        total += simd.widen(left) * simd.widen(simd.load(other, at, LANES_16))
    return simd.total(total)


@inline
def scale(target: Array, factor: float) -> None:
    for at in range(0, len(target), 16):
        simd.store(target, at, simd.load(target, at, LANES_16) * factor)


@inline
def _measure(rows: Array, begin: int, end: int, row: int, reach: int, shares: Array) -> None:
    size = rows.shape[1]
    for i in range(0, reach, 2):
        j = min(i + 1, reach - 1)
        i_old = i_new = j_old = j_new = simd.zeros(rows, LANES_16)
        for at in range(begin, end, 16):
            old = simd.load(rows, row * size + at, LANES_16)
            new = simd.load(rows, row * size + size + at, LANES_16)
            x, y = (
                simd.load(rows, i * size + at, LANES_16),
                simd.load(rows, j * size + at, LANES_16),
            )
            i_old, i_new = i_old + x * old, i_new + x * new
            j_old, j_new = j_old + y * old, j_new + y * new
        shares[i, 0], shares[i, 1] = simd.total(i_old), simd.total(i_new)
        shares[j, 0], shares[j, 1] = simd.total(j_old), simd.total(j_new)


@inline
def _remove(rows: Array, begin: int, end: int, row: int, reach: int, totals: Array) -> None:
    size = rows.shape[1]
    for i in range((reach - 1) // 4 * 4, -1, -4):
        j, k, m = min(i + 1, reach - 1), min(i + 2, reach - 1), min(i + 3, reach - 1)
        old_i, old_j, old_k = totals[i, 0], totals[i + 1, 0], totals[i + 2, 0]
        new_i, new_j, new_k = totals[i, 1], totals[i + 1, 1], totals[i + 2, 1]
        old_m, new_m = totals[i + 3, 0], totals[i + 3, 1]
        for at in range(begin, end, 16):
            w, x = (
                simd.load(rows, i * size + at, LANES_16),
                simd.load(rows, j * size + at, LANES_16),
            )
            y, z = (
                simd.load(rows, k * size + at, LANES_16),
                simd.load(rows, m * size + at, LANES_16),
            )
            old, new = row * size + at, row * size + size + at
            part = w * old_i + x * old_j + y * old_k + z * old_m
            simd.store(rows, old, simd.load(rows, old, LANES_16) - part)
            part = w * new_i + x * new_j + y * new_k + z * new_m
            simd.store(rows, new, simd.load(rows, new, LANES_16) - part)


@uncounted
def _take_parts(board: Array, job: int, member: int, operator: Operator, basis: Basis) -> None:
    rows, windows, parts = basis.rows, len(basis.dots), team.n_parts(board)
    for turn in range(parts):
        part = team.claim(board, job, member, turn)
        if part < 0:
            continue
        kind, row, count, factor = team.orders(board)
        start, stop = part * windows // parts, (part + 1) * windows // parts
        for step in range(stop - start):
            # Rows are removed backwards, through what measuring left in the cache.
            window = stop - 1 - step if kind == _REMOVE else start + step
            begin = window * basis.window
            end = rows.shape[1] if window == windows - 1 else begin + basis.window
            vector, image, spare = rows[row, begin:end], rows[row + 1, begin:end], rows[-1]
            if kind <= _MULTIPLY and operator.n_factors:
                matrix, source, out = operator.last, rows[row], rows[row + 1]
                if kind == _FIRST_FACTOR:
                    matrix, out = operator.first, spare
                elif operator.n_factors == 2 or matrix.scale.size:
                    source = spare
                product.multiply_window(matrix, window, source, out)
                if operator.n_factors == 2:
                    scale(out[begin:end], operator.unit)
            if kind == _MULTIPLY:
                before = rows[count, begin:end]
                basis.dots[window, 0] = subtract_and_dot(image, factor, before, vector)
            elif kind == _SUBTRACT:
                basis.dots[window, 0] = subtract_and_dot(image, factor, vector, image)
            elif kind == _SCALE:
                scale(vector, factor)
                product.scale_into(operator.last.scale[begin:end], vector, spare[begin:end])
            elif kind == _MEASURE:
                _measure(rows, begin, end, row, count, basis.overlaps[window])
            elif kind == _REMOVE:
                _remove(rows, begin, end, row, count, basis.totals)
        team.finish_part(board)


@jit
def help_with_passes(board: Array, member: int, operator: Operator, basis: Basis) -> None:
    job = team.next_job(board, 0)
    while job > 0:
        _take_parts(board, job, member, operator, basis)
        job = team.next_job(board, job)


@inline
def _lead(
    board: Array, operator: Operator, basis: Basis, kind: int, row: int, count: int, factor: float
) -> float:
    job = team.post(board, kind, row, count, factor)
    _take_parts(board, job, np.int64(0), operator, basis)
    team.await_job(board, job)
    total = 0.0
    for window in range(len(basis.dots) * (kind in (_MULTIPLY, _SUBTRACT))):
        total += basis.dots[window, 0]
    return total


@inline
def multiply(
    board: Array, operator: Operator, basis: Basis, row: int, factor: float, before: int
) -> float:
    """Set the next row to M · `row` − factor · `before`, and return its product with `row`.

    `row` must be the last that `normalise` saw.
    """
    if operator.n_factors == 2:
        _lead(board, operator, basis, _FIRST_FACTOR, row, 0, 0.0)
    return _lead(board, operator, basis, _MULTIPLY, row, before, factor)


@inline
def subtract(board: Array, operator: Operator, basis: Basis, row: int, factor: float) -> float:
    """Take factor · `row` from the next row, and return the length of what is left."""
    return np.sqrt(_lead(board, operator, basis, _SUBTRACT, row, 0, factor))


@inline
def normalise(board: Array, operator: Operator, basis: Basis, row: int, length: float) -> None:
    _lead(board, operator, basis, _SCALE, row, 0, 1 / length)


@inline
def orthogonalise(board: Array, operator: Operator, basis: Basis, row: int, reach: int) -> float:
    """`row` and the next against the first `reach` rows, which are read once for the two.

    Returns the largest component that the next had.
    """
    _lead(board, operator, basis, _MEASURE, row, reach, 0.0)
    totals, largest = basis.totals, 0.0
    for i in range(reach + 3):  # Zeros pad them to a multiple of 4 rows.
        totals[i, 0] = totals[i, 1] = 0
    for window in range(len(basis.overlaps)):
        for i in range(reach):
            totals[i, 0] += basis.overlaps[window, i, 0]
            totals[i, 1] += basis.overlaps[window, i, 1]
    totals[row, 0] = 0
    for i in range(reach):
        largest = max(largest, abs(totals[i, 1]))
    _lead(board, operator, basis, _REMOVE, row, reach, 0.0)
    return largest
