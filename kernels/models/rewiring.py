"""Degree-preserving rewiring by double edge swaps."""

import numpy as np

from ..entropy.network import random_below
from ..runtime import Array, inline, jit


@inline
def home(table: Array, code: int) -> int:
    """Where a linear probe for `code` begins, in a table whose length is a power of two."""
    mixed = np.int64(np.uint64(code) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(28))
    return int(mixed) & (len(table) - 1)


@inline
def slot(table: Array, code: int) -> int:
    """Where a nonzero `code` is, or would go."""
    at = home(table, code)
    while table[at] != 0 and table[at] != code:
        at = at + 1 & len(table) - 1
    return at


@inline
def _remove(table: Array, code: int) -> None:
    """Close the gap by shifting back each later entry whose probe passes through it."""
    mask = len(table) - 1
    gap = slot(table, code)
    at = gap + 1 & mask
    while table[at] != 0:
        if (at - home(table, table[at])) & mask >= (at - gap) & mask:
            table[gap] = table[at]
            gap = at
        at = at + 1 & mask
    table[gap] = 0


@inline
def _code(u: int, v: int) -> int:
    return int(np.int64(min(u, v))) << 32 | max(u, v)  # Never 0, since there are no loops.


@jit
def swap_edges(ends: Array, sweeps: int, key: int) -> None:
    """Rewire (m, 2) int32 edges in place; the graph stays simple.

    In a sweep each edge tries to swap ends with a random other. A swap and its reverse are
    equally likely, so the chain tends to the uniform law on graphs with these degrees.
    """
    m, size = len(ends), 16
    while size < 3 * m:
        size *= 2
    table, state = np.zeros(size, np.int64), np.empty(1, np.uint64)
    state[0] = key
    for i in range(m):
        code = _code(ends[i, 0], ends[i, 1])
        table[slot(table, code)] = code
    for _ in range(sweeps):
        for i in range(m):
            j, sides = random_below(state, m), random_below(state, 4)
            own, other = sides & 1, sides >> 1
            a, b, c, d = ends[i, 1 - own], ends[i, own], ends[j, 1 - other], ends[j, other]
            if a == d or b == c:
                continue
            first, second = _code(a, d), _code(c, b)
            if table[slot(table, first)] == 0 and table[slot(table, second)] == 0:
                _remove(table, _code(a, b))
                _remove(table, _code(c, d))
                table[slot(table, first)] = first
                table[slot(table, second)] = second
                ends[i, own], ends[j, other] = d, b
