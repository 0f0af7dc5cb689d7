"""The contacts that distance and coverage alone would give, and the noise about them."""

import numpy as np

from ..runtime import Array, jit
from .sums import add_row


@jit
def expected_band(pattern: Array, bias: Array, totals: Array, out: Array) -> Array:
    """out[i, d] = pattern[i, d] bias[i] bias[i + d] f(d), where diagonal d sums to totals[d].

    `bias` is followed by a band's width of zeros. Returns the degrees of `out`.
    """
    n, width = pattern.shape
    decay, degrees = np.zeros(width), np.zeros(n)
    for i in range(n):
        row, shape, others, own = out[i], pattern[i], bias[i:], bias[i]
        for d in range(width):
            row[d] = shape[d] * own * others[d]
            decay[d] += row[d]
    for d in range(width):
        decay[d] = totals[d] / decay[d] if decay[d] > 0 else 0.0
    for i in range(n):
        row = out[i]
        for d in range(width):
            row[d] *= decay[d]
        add_row(row, i, degrees)
    return degrees


@jit
def match_blocks(blocks: Array, seen: Array, expected: Array, pattern: Array) -> None:
    """Scale each block of `pattern` by its `seen` total over its expected one. All are flat."""
    factors, block, total = np.zeros(len(seen)), 0, 0.0
    for at in range(len(blocks)):  # A block's pixels come in runs, which are summed in a register.
        if blocks[at] != block:
            factors[block] += total
            block, total = blocks[at], 0.0
        total += expected[at]
    factors[block] += total
    for block in range(len(seen)):
        factors[block] = seen[block] / factors[block] if factors[block] > 0 else 0.0
    for at in range(len(blocks)):
        pattern[at] *= factors[np.uint64(blocks[at])]


@jit
def accumulate_rows(table: Array) -> None:
    """In place. NumPy's `cumsum` would go down one column at a time."""
    for i in range(1, len(table)):
        row, above = table[i], table[i - 1]
        for d in range(len(row)):
            row[d] += above[d]


@jit
def roughness(counts: Array, expected: Array, diagonals: int) -> Array:
    """(3, n − 1, diagonals − 3) for each square of 2 × 2 pixels off the main diagonal.

    The first is the squared mixed difference of observed over expected, in which a domain's
    straight edges cancel and noise does not. If a count's variance is φ mean + α mean², it averages
    φ times the second plus α times the third. A square with no expectation in a pixel is left out.
    """
    out = np.zeros((3, len(counts) - 1, max(diagonals - 3, 0)))
    for i in range(len(counts) - 1):
        for d in range(2, diagonals - 1):
            means = expected[i, d], expected[i + 1, d], expected[i, d + 1], expected[i + 1, d - 1]
            if min(means) > 0:
                a, b = counts[i, d] / means[0], counts[i + 1, d] / means[1]
                c, e = counts[i, d + 1] / means[2], counts[i + 1, d - 1] / means[3]
                # The harmonic mean brings it back to the scale of a count.
                scale = (4 / (1 / means[0] + 1 / means[1] + 1 / means[2] + 1 / means[3])) ** 2
                poisson = a / means[0] + b / means[1] + c / means[2] + e / means[3]
                out[0, i, d - 2] = scale * (a + b - c - e) ** 2
                out[1, i, d - 2] = scale * poisson
                out[2, i, d - 2] = scale * (a + b) * (c + e)
    return out
