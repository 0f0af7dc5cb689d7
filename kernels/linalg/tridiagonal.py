"""The outer eigenpairs of a symmetric tridiagonal matrix, each in time linear in its size.

`alphas` is the diagonal, and `betas[i]` couples rows i and i + 1. LAPACK's drivers cost more than
the Lanczos steps between two checks; these loops bisect for eight eigenvalues at a time.
"""

from typing import Any

import numpy as np

from .. import simd
from ..runtime import Array, inline, jit
from ..simd import LANES_8

_TINY = 1e-300  # Keeps 0 / 0 out of a Sturm sequence, which passes through infinity unharmed.
# Couplings this small, as a share of the norm, move no value. With them, minors stay within
# float64 for this many rows.
_LEAST_SQUARE, _RESCALE_ROWS = 1e-36, 16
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


@inline
def _sign_agreements(diagonal: Array, squares: Array, points: Any) -> Any:
    """Σ sign(pᵢ) sign(pᵢ₋₁) over the leading minors p of the matrix less each point.

    Unlike the pivots, the minors need no division, which would set the pace.
    """
    total = older = simd.zeros(diagonal, LANES_8)
    minor = sign = total + 1.0
    for origin in range(0, len(diagonal), _RESCALE_ROWS):
        for i in range(origin, min(origin + _RESCALE_ROWS, len(diagonal))):
            at = np.uint64(i)
            older, minor = minor, (diagonal[at] - points) * minor + older * -squares[at]
            total, sign = total + sign * simd.sign(minor), simd.sign(minor)
        unit = 1.0 / (minor * sign + older * simd.sign(older))
        older, minor = older * unit, minor * unit
    return total


@jit
def eigenvalues(alphas: Array, betas: Array, ranks: Array, bound: float) -> Array:
    """Those of the given `ranks`, from 0 for the lowest. `bound` is at least the norm.

    The ranks are floats, and a multiple of 8 in number.
    """
    size, unit = len(alphas), 1 / (bound + _TINY)
    values, diagonal, squares = np.zeros(len(ranks)), np.empty(size), np.zeros(size + 1)
    for i in range(size):
        diagonal[i], squares[i + 1] = alphas[i] * unit, (betas[i] * unit) ** 2 + _LEAST_SQUARE
    for k in range(0, len(ranks), 8):
        point, step = simd.zeros(values, LANES_8), 1.0
        # With r eigenvalues below a point, the sum of agreements is size − 2r.
        level = size - 1 - 2 * simd.load(ranks, k, LANES_8)
        for _ in range(HALVINGS):
            step /= 2
            point += step * simd.sign(_sign_agreements(diagonal, squares, point) - level)
        simd.store(values, k, point * bound)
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
