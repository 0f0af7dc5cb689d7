"""The outer eigenpairs of a symmetric tridiagonal matrix, each in time linear in its size.

`alphas` is the diagonal, and `betas[i]` couples rows i and i + 1. LAPACK's drivers cost more than
the Lanczos steps between two checks; these loops bisect for eight eigenvalues at a time.
"""

import numpy as np

from .. import simd
from ..runtime import Array, inline, jit
from ..simd import LANES_8

_TINY = 1e-300  # Keeps 0 / 0 out of a Sturm sequence, which passes through infinity unharmed.
HALVINGS = 54


@inline
def count_outside(alphas: Array, betas: Array, limit: float) -> tuple[int, int]:
    """How many eigenvalues lie below −limit, and how many above limit."""
    below = above = 0
    low = high = 1.0
    square = 0.0
    for i in range(len(alphas)):
        low, high = limit + alphas[i] - square / low, limit - alphas[i] - square / high
        below, above = below + (low < 0), above + (high < 0)
        square = betas[i] * betas[i] + _TINY
    return below, above


@jit
def eigenvalues(alphas: Array, betas: Array, ranks: Array, bound: float) -> Array:
    """Those of the given `ranks`, from 0 for the lowest. `bound` is at least the norm.

    The ranks are floats, and a multiple of 8 in number.
    """
    values, pivots, counts = np.zeros(len(ranks)), np.empty(len(ranks)), np.empty(len(ranks))
    zero = simd.zeros(values, LANES_8)
    for _ in range(HALVINGS):
        for k in range(len(ranks)):
            pivots[k], counts[k] = 1.0, 0.0
        square = 0.0
        for i in range(len(alphas)):
            for k in range(0, len(ranks), 8):
                shifted = alphas[i] - simd.load(values, k, LANES_8)
                pivot = shifted - square / simd.load(pivots, k, LANES_8)
                simd.store(pivots, k, pivot)
                simd.store(counts, k, simd.load(counts, k, LANES_8) + simd.gated(1.0, zero - pivot))
            square = betas[i] * betas[i] + _TINY
        bound /= 2
        for k in range(len(ranks)):
            values[k] += -bound if counts[k] > ranks[k] else bound
    return values


@jit
def eigenvectors(alphas: Array, betas: Array, values: Array, bound: float) -> Array:
    """A unit row for each value, by a twisted factorisation (Parlett and Dhillon 1997).

    Two rows are orthogonal only to round-off divided by the distance between their values.
    """
    size, least = len(alphas), 1e-30 * bound + _TINY
    vectors, down, up = np.empty((len(values), size)), np.empty(size), np.empty(size)
    for k in range(len(values)):
        vector, value = vectors[k], values[k]
        from_above = from_below = 0.0
        for i in range(size):
            j = size - 1 - i
            upper, lower = alphas[i] - value - from_above, alphas[j] - value - from_below
            down[i] = upper if abs(upper) > least else least
            up[j] = lower if abs(lower) > least else least
            from_above, from_below = betas[i] ** 2 / down[i], betas[j - 1] ** 2 / up[j]
        twist, smallest = 0, np.inf
        for i in range(size):
            pivot = abs(down[i] + up[i] - alphas[i] + value)
            if pivot < smallest:
                twist, smallest = i, pivot
        vector[twist], squares = 1.0, 1.0
        for i in range(twist - 1, -1, -1):
            vector[i] = -betas[i] / down[i] * vector[i + 1]
            squares += vector[i] ** 2
        for i in range(twist + 1, size):
            vector[i] = -betas[i - 1] / up[i] * vector[i - 1]
            squares += vector[i] ** 2
        unit = 1 / np.sqrt(squares)
        for i in range(size):
            vector[i] *= unit
    return vectors
