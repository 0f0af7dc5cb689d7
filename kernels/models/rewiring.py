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
def _remove(table: Array, owners: Array, code: int) -> None:
    """Close the gap by shifting back each later entry whose probe passes through it."""
    mask = len(table) - 1
    gap = slot(table, code)
    at = gap + 1 & mask
    while table[at] != 0:
        if (at - home(table, table[at])) & mask >= (at - gap) & mask:
            table[gap] = table[at]
            if len(owners):
                owners[gap] = owners[at]
            gap = at
        at = at + 1 & mask
    table[gap] = 0


@inline
def _code(u: int, v: int) -> int:
    return int(np.int64(min(u, v))) << 32 | max(u, v)  # Never 0, since there are no loops.


@inline
def _insert(table: Array, owners: Array, code: int, edge: int) -> None:
    at = slot(table, code)
    table[at] = code
    if len(owners):
        owners[at] = edge


@jit
def swap_edges(ends: Array, bounds: Array, sweeps: int, key: int) -> None:
    """Rewire (m, 2) int32 edges in place. Each node keeps its number of edges of each class.

    Class c is the edges from bounds[c] to bounds[c + 1]. In a sweep each edge tries to swap ends
    with a random other of its class. The two new pairs must be unlinked, or hold two edges of one
    class, which then take the old pairs: that is how a dense graph mixes. A swap and its reverse
    are equally likely, so the uniform law on such graphs is stationary.
    """
    m, size = len(ends), 16
    while size < 3 * m:
        size *= 2
    table, state = np.zeros(size, np.int64), np.empty(1, np.uint64)
    owners, classes = np.empty(size * (len(bounds) > 2), np.int32), np.empty(m, np.int32)
    state[0] = key
    for kind in range(len(bounds) - 1):
        for i in range(bounds[kind], bounds[kind + 1]):
            classes[i] = kind
            _insert(table, owners, _code(ends[i, 0], ends[i, 1]), i)
    for _ in range(sweeps):
        for i in range(m):
            start, stop = bounds[classes[i]], bounds[classes[i] + 1]
            j, sides = start + random_below(state, stop - start), random_below(state, 4)
            own, other = sides & 1, sides >> 1
            a, b, c, d = ends[i, 1 - own], ends[i, own], ends[j, 1 - other], ends[j, other]
            if a == d or b == c:
                continue
            first, second = slot(table, _code(a, d)), slot(table, _code(c, b))
            if table[first] == 0 and table[second] == 0:
                _remove(table, owners, _code(a, b))
                _remove(table, owners, _code(c, d))
            elif len(owners) and table[first] and table[second]:
                k, n = np.int64(owners[first]), np.int64(owners[second])
                if classes[k] != classes[n] or classes[k] == classes[i]:
                    continue
                ends[k, 0], ends[k, 1], ends[n, 0], ends[n, 1] = a, b, c, d
                _insert(table, owners, _code(a, b), k)
                _insert(table, owners, _code(c, d), n)
            else:
                continue
            _insert(table, owners, _code(a, d), i)
            _insert(table, owners, _code(c, b), j)
            ends[i, own], ends[j, other] = d, b
