"""Degree-preserving rewiring by double edge swaps."""

import numpy as np

from ..runtime import Array, inline, jit
from .network import random_below


@inline
def _code(u: int, v: int) -> int:
    return np.int64(min(u, v)) << 32 | max(u, v)  # Never 0, since there are no loops.


@inline
def _slot(table: Array, code: int) -> int:
    """Where `code` is, or would go."""
    mask = len(table) - 1
    at = np.int64(np.uint64(code) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(28)) & mask
    while table[at] != 0 and table[at] != code:
        at = at + 1 & mask
    return at


@jit
def swap_edges(ends: Array, rounds: int, key: int) -> None:
    """Rewire (m, 2) int32 edges in place; the graph stays simple.

    A round pairs off all edges and swaps each pair's ends, unless that makes a loop or an edge
    already seen in the round. Its hash table therefore needs no deletions.
    """
    m, size = len(ends), 16
    while size < 3 * m:
        size *= 2
    table, state = np.empty(size, np.int64), np.empty(1, np.uint64)
    state[0] = key
    for _ in range(rounds):
        for at in range(size):
            table[at] = 0
        for i in range(m):
            u, v, j = ends[i, 0], ends[i, 1], random_below(state, i + 1)
            table[_slot(table, _code(u, v))] = _code(u, v)
            flip = random_below(state, 2)
            ends[i, 0], ends[i, 1] = ends[j, 0], ends[j, 1]
            ends[j, flip], ends[j, 1 - flip] = u, v
        for i in range(0, m - 1, 2):
            a, b, c, d = ends[i, 0], ends[i, 1], ends[i + 1, 0], ends[i + 1, 1]
            if a == d or b == c:
                continue
            first, second = _code(a, d), _code(c, b)
            at = _slot(table, first)
            if table[at] == 0 and table[_slot(table, second)] == 0:
                table[at] = first
                table[_slot(table, second)] = second
                ends[i, 1], ends[i + 1, 1] = d, b
