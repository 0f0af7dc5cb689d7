"""Noisy copies of one graph."""

import numpy as np

from ..runtime import Array, jit


@jit
def noisy_copy(
    indptr: Array,
    indices: Array,
    weights: Array,
    edge_of_entry: Array,
    kept: Array,
    members: Array,
    linked: Array,
    weight: float,
) -> tuple[Array, Array, Array]:
    """The CSR parts of the `kept` edges, with those of `linked` added where there is none.

    members: (s,) sorted rows. linked: (s, s) bool. `kept` is indexed by `edge_of_entry`.
    """
    n, size = len(indptr) - 1, len(members)
    room = len(indices) + size * size + 1
    offsets, columns, values = np.zeros(n + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    at = place = 0
    for row in range(n):
        entry, end = indptr[row], indptr[row + 1]
        is_member = place < size and members[place] == row
        # The row is copied up to each member in turn, and then to its end.
        for other in range(0 if is_member else size, size + 1):
            limit = members[other] if other < size else n
            while entry < end and indices[entry] <= limit:
                columns[at], values[at] = indices[entry], weights[entry]
                at += kept[edge_of_entry[entry]]
                entry += 1
            present = at > offsets[row] and columns[at - 1] == limit
            if other < size and linked[place, other] and not present:
                columns[at], values[at] = limit, weight
                at += 1
        place += is_member
        offsets[row + 1] = at
    return offsets, columns[:at], values[:at]
