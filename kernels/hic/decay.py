"""The contacts that distance and coverage alone would give."""

import numpy as np

from ..runtime import Array, inline, jit
from .sums import add_row


@inline
def _slide(band: Array, bias: Array, i: int, sign: float, seen: Array, exposure: Array) -> None:
    if 0 <= i < len(band):
        row, others, own = band[i], bias[i:], sign * bias[i]
        for d in range(len(seen)):
            seen[d] += sign * row[d]
            exposure[d] += own * others[d]


@jit
def expected_band(band: Array, bias: Array, radius: int, out: Array) -> Array:
    """out[i, d] = bias[i] bias[i + d] f(d), with f fitted to the rows within `radius` of i.

    `bias` is followed by a band's width of zeros. Returns the degrees of `out`.
    """
    n, width = band.shape
    seen, exposure, degrees = np.zeros(width), np.zeros(width), np.zeros(n)
    for i in range(-radius, n):
        _slide(band, bias, i + radius, 1.0, seen, exposure)
        _slide(band, bias, i - radius - 1, -1.0, seen, exposure)
        if i >= 0:
            row, others, own = out[i], bias[i:], bias[i]
            for d in range(width):
                pair = own * others[d]
                # The bounds hold exactly, but not always after rounding in the running sums.
                row[d] = pair * max(seen[d], 0.0) / max(exposure[d], pair, 1e-300)
            add_row(row, i, degrees)
    return degrees


@jit
def row_roughness(band: Array, excess: Array, diagonals: int) -> Array:
    """(2, n): squared mixed differences of `excess` over 2 × 2 pixels, and the contacts there.

    A domain's straight edges cancel, and noise does not. For Poisson counts the two are equal in
    expectation. Uses the first `diagonals`, less the main one.
    """
    out = np.zeros((2, len(band)))
    for i in range(len(band) - 1):
        squares = contacts = 0.0
        for d in range(2, diagonals - 1):
            step = excess[i, d] - excess[i, d + 1] - excess[i + 1, d - 1] + excess[i + 1, d]
            squares += step * step
            contacts += band[i, d] + band[i, d + 1] + band[i + 1, d - 1] + band[i + 1, d]
        out[0, i], out[1, i] = squares, contacts
    return out
