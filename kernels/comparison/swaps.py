"""A CSR matrix under 32 sign patterns at once, on the host.

Each entry has a uint32 word, whose bit t says whether lane t changes it. Offsets and units are
int64, columns int32, and values float32.
"""

import numpy as np

from ..philox import philox
from ..runtime import Array, jit, run_tasks
from ..simd import LANES_32, load, store, where_bits, zeros

LANES = len(LANES_32)
_COLLINEAR = 1e-4  # A feature with less of its variance left is dropped, as float32 would blur it.


@jit
def _toss(start: int, stop: int, key: int, units: Array, words: Array) -> None:
    for entry in range(start, stop):
        unit = units[np.uint64(entry)]
        words[np.uint64(entry)] = philox(key, unit, unit >> 32)[0]


def toss_coins(key: int, units: Array) -> Array:
    """A word of fair coins for each entry; entries of one unit get the same word."""
    words = np.empty(len(units), np.uint32)
    run_tasks(_toss, len(units), 5 * len(units), key, units, words)
    return words


@jit
def _product(
    start: int,
    stop: int,
    indptr: Array,
    columns: Array,
    values: Array,
    words: Array,
    factor: np.float32,
    block: Array,
    out: Array,
) -> None:
    for row in range(start, stop):
        total = zeros(block, LANES_32)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            term = load(block, np.int64(columns[entry]) * LANES, LANES_32) * values[entry]
            total += where_bits(np.int64(words[entry]), term * factor, term)
        store(out, row * LANES, total)


def masked_product(
    indptr: Array, columns: Array, values: Array, words: Array, factor: float, block: Array
) -> Array:
    """(n, 32): column t of `block` times the matrix whose entries with bit t set take `factor`."""
    out = np.empty_like(block)
    parts = indptr, columns, values, words, np.float32(factor), block, out
    run_tasks(_product, len(block), 4 * len(columns), *parts)
    return out


@jit
def _shifts(
    start: int,
    stop: int,
    indptr: Array,
    columns: Array,
    values: Array,
    words: Array,
    units: Array,
    features: Array,
    firsts: Array,
    width: int,
    leading: Array,
    squares: Array,
    ranks: Array,
) -> None:
    sums = np.empty((width, LANES), np.float32)
    term, factor = np.zeros(width), np.empty((width, width))
    ones = zeros(sums, LANES_32) + 1
    for row in range(start, stop):
        for a in range(width):
            store(sums, a * LANES, zeros(sums, LANES_32))
            for b in range(a + 1):
                factor[a, b] = 0
        end = indptr[row + 1]
        for entry in range(indptr[row], end):
            for a in range(width):
                term[a] += values[entry] * features[columns[entry], firsts[row] + a]
            if entry + 1 < end and units[entry + 1] == units[entry]:
                continue
            signs = where_bits(np.int64(words[entry]), ones * -1, ones)
            for a in range(width):
                store(sums, a * LANES, load(sums, a * LANES, LANES_32) + signs * term[a])
                for b in range(a + 1):
                    factor[a, b] += term[a] * term[b]
            for a in range(width):
                term[a] = 0
        # Cholesky's method on the covariance, solving for the whitened sums as it goes.
        total, ranks[row] = zeros(sums, LANES_32), 0
        for a in range(width):
            variance, rest = factor[a, a], load(sums, a * LANES, LANES_32)
            for b in range(a):
                for c in range(b):
                    factor[a, b] -= factor[a, c] * factor[b, c]
                factor[a, b] /= factor[b, b]
                factor[a, a] -= factor[a, b] ** 2
                rest -= load(sums, b * LANES, LANES_32) * factor[a, b]
            kept = factor[a, a] > max(_COLLINEAR * variance, 1e-60)
            factor[a, a] = np.sqrt(factor[a, a]) if kept else np.inf
            rest = rest / factor[a, a]
            store(sums, a * LANES, rest)
            total += rest * rest
            ranks[row] += kept
        store(leading, row * LANES, load(sums, 0, LANES_32))
        store(squares, row * LANES, total)


def whitened_shifts(
    indptr: Array,
    columns: Array,
    values: Array,
    words: Array,
    units: Array,
    features: Array,
    firsts: Array,
    width: int,
) -> tuple[Array, Array, Array]:
    """Each row's Σⱼ ±valueᵢⱼ featureⱼ, against its covariance when units take random signs.

    Row i uses `width` columns of `features`, from `firsts[i]`. A unit's entries are adjacent in a
    row. Returns the (n, 32) z of the first feature, the (n, 32) χ² of all, and its (n,) degrees of
    freedom.
    """
    n = len(indptr) - 1
    leading, squares = np.empty((2, n, LANES), np.float32)
    ranks = np.empty(n, np.int64)
    parts = indptr, columns, values, words, units, features, firsts, width
    run_tasks(_shifts, n, 6 * width * len(columns), *parts, leading, squares, ranks)
    return leading, squares, ranks
