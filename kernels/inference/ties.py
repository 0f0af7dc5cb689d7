"""How a group's members sit in the rest of the graph, once their own links are set aside."""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit, run_tasks

_DEGREE_BANDS = 5


class Ties(NamedTuple):
    """For each member. The ranks are among a panel of non-members, and run from 0 to 1.

    Both have the mean ½ if the members were picked at random.
    """

    outside: Array  # Its links to non-members.
    degree: Array  # The rank of that number.
    closeness: Array  # The rank of its paths to the group through others, at a like degree.


@inline
def _outside(
    indptr: Array, indices: Array, is_member: Array, reached: Array, node: int
) -> tuple[float, float]:
    """A node's links to non-members, and the chance that a walk goes on from one to a member."""
    degree, total = 0, 0.0
    for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
        other = indices[entry]
        if not is_member[other]:
            degree += 1
            onward = reached[other] - np.int32(is_member[node])
            if onward:
                total += onward / (indptr[other + 1] - indptr[other] - 1)
    return total / max(degree, 1), float(degree)


@inline
def _rank(value: float, others: Array, first: int, last: int) -> float:
    below = 1  # Half a node on each side, so that an empty panel gives ½.
    for at in range(first, last):
        below += (others[at] < value) + (others[at] <= value)
    return below / (2 * (last - first) + 2)


@jit
def _measure(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    offsets: Array,
    members: Array,
    panel: Array,
    found: Ties,
) -> None:
    n = len(indptr) - 1
    is_member, reached = np.zeros(n, np.bool_), np.zeros(n, np.int32)
    closenesses, degrees = np.empty(len(panel)), np.empty(len(panel))
    for index in range(start, stop):
        own, count = members[offsets[index] : offsets[index + 1]], 0
        for node in own:
            is_member[node] = True
            for other in indices[indptr[node] : indptr[node + 1]]:
                reached[other] += 1
        for node in panel:
            if not is_member[node]:
                closeness, degrees[count] = _outside(indptr, indices, is_member, reached, node)
                closenesses[count], count = closeness / len(own), count + 1
        window = min(count, len(panel) // _DEGREE_BANDS + 8)
        for at in range(offsets[index], offsets[index + 1]):
            closeness, degree = _outside(indptr, indices, is_member, reached, members[at])
            found.outside[at], found.degree[at] = degree, _rank(degree, degrees, 0, count)
            first = min(max(int(found.degree[at] * count) - window // 2, 0), count - window)
            found.closeness[at] = _rank(
                closeness / (len(own) - 1), closenesses, first, first + window
            )
        for node in own:
            is_member[node] = False
            for other in indices[indptr[node] : indptr[node + 1]]:
                reached[other] = 0


def measure_ties(
    indptr: Array, indices: Array, offsets: Array, members: Array, panel: Array
) -> Ties:
    """Group g is `members[offsets[g] : offsets[g + 1]]`. `panel` is in order of degree."""
    found, count = Ties(*np.empty((3, len(members)))), len(offsets) - 1
    cost = (3 * len(members) + count * len(panel)) * 2.0 * len(indices) / len(indptr)
    run_tasks(_measure, count, cost, indptr, indices, offsets, members, panel, found)
    return found


@jit
def spread_rows(indptr: Array, indices: Array, nodes: Array, values: Array) -> Array:
    """(n, k): for each node, the sum of the (nodes, k) `values` of its neighbours among `nodes`."""
    sums = np.zeros((len(indptr) - 1, values.shape[1]), values.dtype)
    for at in range(len(nodes)):
        for other in indices[indptr[nodes[at]] : indptr[nodes[at] + 1]]:
            for axis in range(values.shape[1]):
                sums[np.uint32(other), axis] += values[at, axis]
    return sums
