"""Triangles and cliques among the pairs that two graphs gain and lose, on the host.

Patterns are symmetric, sorted and loop-free, with int64 offsets and int32 columns. Each entry has
an int8 sign: 1 if the pair gained, −1 if it lost, and 0 if it stayed the same.
"""

import numpy as np

from ..runtime import Array, inline, jit

_CANDIDATES = 48  # Of a clique's possible next members, so that a step's cost is bounded.


@jit
def signed_triangles(
    indptr: Array, columns: Array, signs: Array, nodes: Array, budget: int
) -> Array:
    """(4,) counts of triangles with 0 to 3 gains, in a pattern that lists each pair at one end.

    Triangles are taken from each of `nodes` in turn, until `budget` entries have been read.
    """
    counts, marks = np.zeros(4, np.int64), np.zeros(len(indptr) - 1, np.int8)
    for i in nodes:
        for entry in range(indptr[i], indptr[i + 1]):
            marks[columns[entry]] = signs[entry]
        for entry in range(indptr[i], indptr[i + 1]):
            j = columns[entry]
            budget -= indptr[j + 1] - indptr[j]
            for second in range(indptr[j], indptr[j + 1]):
                third = marks[columns[second]]
                counts[(signs[entry] + signs[second] + third + 3) // 2] += third != 0
        for entry in range(indptr[i], indptr[i + 1]):
            marks[columns[entry]] = 0
        if budget < 0:
            break
    return counts


@inline
def _seek(columns: Array, low: int, end: int, column: int) -> int:
    """The first entry from `low` at or past `column`, or `end`. Quick if it is near."""
    step = 1
    while low + step <= end and columns[low + step - 1] < column:
        low += step
        step *= 2
    while step > 1:
        step //= 2
        if low + step <= end and columns[low + step - 1] < column:
            low += step
    return low


@jit
def _neighbours(
    indptr: Array, columns: Array, only_in: Array, sign: int, node: int, among: Array, out: Array
) -> int:
    """Copy the sorted nodes `among` that one graph links to `node`, and count them."""
    entry, end, count = indptr[node], indptr[node + 1], 0
    for other in among:
        entry = _seek(columns, entry, end, other)
        out[count] = other
        count += entry < end and columns[entry] == other and only_in[entry] != -sign
    return count


@jit
def cover_with_cliques(indptr: Array, columns: Array, signs: Array, only_in: Array) -> Array:
    """For each entry, the entry that founded its clique; −1 if unchanged.

    A clique grows greedily from a changed pair, in the graph where that pair is the heavier, and
    takes the pairs of its sign that no larger clique has. `only_in` is −1 for a link that only
    the first graph has, 1 for one of the second's, and otherwise 0.
    """
    n = len(indptr) - 1
    owners, sizes = np.full(len(columns), -1), np.zeros(len(columns), np.int32)
    members, pool = np.empty(n, np.int64), np.empty(n, np.int64)
    spare, links = np.empty(_CANDIDATES, np.int64), np.empty(n, np.int64)
    for i in range(n):
        for founder in range(indptr[i], indptr[i + 1]):
            newest, sign = np.int64(columns[founder]), np.int64(signs[founder])
            smaller = indptr[i + 1] - indptr[i] <= indptr[newest + 1] - indptr[newest]
            if not (sign and smaller) or owners[founder] >= 0:
                continue
            members[0], size, count, scored = i, 1, 0, 0
            # Each member must bring a pair to take, or dense graphs would be covered many times.
            second, end = indptr[newest], indptr[newest + 1]
            for entry in range(indptr[i], indptr[i + 1]):
                second = _seek(columns, second, end, columns[entry])
                if second < end and only_in[entry] != -sign:
                    pool[count] = columns[entry]
                    count += (signs[entry] == sign and owners[entry] < 0) or (
                        signs[second] == sign and owners[second] < 0
                    )
            while newest >= 0:
                members[size] = newest
                size += 1
                count = _neighbours(indptr, columns, only_in, sign, newest, pool[:count], pool)
                # Scoring costs the most, and is repeated only when the pool has much changed.
                if not scored or 2 * count < scored:
                    scored, sample = count, pool[: min(count, _CANDIDATES)]
                    for at in range(count):
                        links[pool[at]] = 0
                    for node in sample:
                        links[node] = _neighbours(
                            indptr, columns, only_in, sign, node, sample, spare
                        )
                newest, most = -1, -1
                for at in range(count):
                    if links[pool[at]] > most:
                        newest, most = pool[at], links[pool[at]]
            for at in range(1, size):  # An insertion sort, which compiles quickly.
                while at and members[at - 1] > members[at]:
                    members[at - 1], members[at] = members[at], members[at - 1]
                    at -= 1
            for node in members[:size]:
                entry = indptr[node]
                for other in members[:size]:
                    entry = _seek(columns, entry, indptr[node + 1], other)
                    if other != node and signs[entry] == sign and sizes[entry] < size:
                        owners[entry], sizes[entry] = founder, size
    return owners
