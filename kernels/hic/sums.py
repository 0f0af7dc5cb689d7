"""One pass over a map, for its degrees and for the checks at the door.

`sums` is (4, n): each bin's degree by the upper triangle and by the lower, then each triangle
times a `probe` vector. The last two agree if the map is symmetric, which saves reading it
transposed. NaN counts as zero, and the diagonal is skipped.
"""

import numpy as np

from .. import simd
from ..runtime import Array, inline, jit, run_tasks

_STRIPES = 8  # Fixed, so that the sums do not depend on the number of threads.


@inline
def row_sum(row: Array) -> float:
    whole = len(row) & ~7
    lanes = simd.zeros(row, simd.LANES_8)
    for at in range(0, whole, 8):
        lanes += simd.load(row, at, simd.LANES_8)
    total = simd.total(lanes)
    for at in range(whole, len(row)):
        total += row[at]
    return total


@jit
def _dense(start: int, stop: int, matrix: Array, probe: Array, sums: Array, signs: Array) -> None:
    n = len(matrix)
    clean = np.empty(n)
    for stripe in range(start, stop):
        upper, lower, lower_probed = sums[stripe, 0], sums[stripe, 1], sums[stripe, 3]
        negative = np.False_
        for i in range(stripe, n, _STRIPES):
            row = matrix[i]
            for j in range(n):
                value = np.float64(row[j])
                negative |= (value < 0) & (j != i)
                clean[j] = value if value > 0 else 0.0
            before, after, weight = clean[:i], clean[i + 1 :], probe[i]
            lower[i] += row_sum(before)
            upper[i] += row_sum(after)
            for j in range(i):
                lower[j] += before[j]
                lower_probed[j] += before[j] * weight
            later, weights = upper[i + 1 :], probe[i + 1 :]
            for j in range(len(after)):
                later[j] += after[j]
                after[j] *= weights[j]
            sums[stripe, 2, i] = row_sum(after)
        signs[stripe] = negative


def dense_sums(matrix: Array, probe: Array) -> tuple[Array, bool]:
    """`sums`, and whether any contact is negative."""
    sums, signs = np.zeros((_STRIPES, 4, len(matrix))), np.zeros(_STRIPES, np.bool_)
    run_tasks(_dense, _STRIPES, matrix.size, matrix, probe, sums, signs)
    return sums.sum(0), bool(signs.any())


@jit
def balanced(rows: Array, columns: Array, counts: Array, weights: Array) -> Array:
    values = np.empty(len(rows))
    for at in range(len(rows)):
        values[at] = counts[at] * weights[np.uint32(rows[at])] * weights[np.uint32(columns[at])]
    return values


@jit
def add_pixels(
    rows: Array, columns: Array, values: Array, probe: Array, sums: Array, band: Array
) -> bool:
    """Adds to `sums`, and the upper triangle to `band`. Returns whether any is negative."""
    negative = False
    for at in range(len(rows)):
        i, j, value = rows[at], columns[at], values[at]
        negative |= (value < 0) & (i != j)
        if i == j or not value > 0:
            continue
        side, low, high = np.int64(i > j), min(i, j), max(i, j)
        sums[side, low] += value
        sums[side, high] += value
        sums[2 + side, low] += value * probe[high]
        if 0 < j - i < band.shape[1]:
            band[i, j - i] += value
    return negative


@inline
def add_row(row: Array, i: int, degrees: Array) -> None:
    """Adds row i of a band to the degrees of both ends."""
    later = degrees[i : i + len(row)]
    for d in range(len(later)):
        later[d] += row[d]
    degrees[i] += row_sum(row)


@jit
def band_degrees(band: Array) -> Array:
    degrees = np.zeros(len(band))
    for i in range(len(band)):
        add_row(band[i], i, degrees)
    return degrees
