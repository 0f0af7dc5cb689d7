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
def row_roughness(band: Array, excess: Array, first: int, last: int) -> Array:
    """(2, n): squared steps of `excess` along diagonals first to last, and the contacts there.

    For counts with Poisson noise and no structure the two are equal in expectation.
    """
    out = np.zeros((2, len(band)))
    for i in range(len(band) - 1):
        squares = contacts = 0.0
        for d in range(first, last):
            step = excess[i, d] - excess[i + 1, d]
            squares += step * step
            contacts += band[i, d] + band[i + 1, d]
        out[0, i], out[1, i] = squares, contacts
    return out
