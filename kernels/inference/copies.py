"""Noisy copies of one graph, and their products with blocks of vectors."""

import numpy as np

from .. import simd
from ..runtime import Array, jit, run_tasks
from ..simd import LANES_16

BLOCK_COLUMNS = len(LANES_16)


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


@jit
def _block_product(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    weights: Array,
    block: Array,
    factor: Array,
    subtract: bool,
    out: Array,
) -> None:
    _, n, k = block.shape
    for b in range(start, stop):
        for column in range(0, k, BLOCK_COLUMNS):
            origin = b * n * k + column
            for row in range(n):
                # Two sums, so that one addition need not wait for the last.
                even, odd = simd.zeros(block, LANES_16), simd.zeros(block, LANES_16)
                entry, end = indptr[b, row], indptr[b, row + 1]
                while entry + 1 < end:
                    i, j = np.uint64(entry), np.uint64(entry + 1)
                    even += simd.load(block, origin + indices[i] * k, LANES_16) * weights[i]
                    odd += simd.load(block, origin + indices[j] * k, LANES_16) * weights[j]
                    entry += 2
                if entry < end:
                    i = np.uint64(entry)
                    even += simd.load(block, origin + indices[i] * k, LANES_16) * weights[i]
                total = (even + odd) * factor[b]
                if subtract:
                    total -= simd.load(out, origin + row * k, LANES_16)
                simd.store(out, origin + row * k, total)


def block_product(
    indptr: Array,
    indices: Array,
    weights: Array,
    block: Array,
    factor: Array,
    subtract: Array | None,
) -> Array:
    """factor[b] · A[b] · block[b] − subtract[b], which is overwritten.

    indptr: (B, n + 1) int64 offsets into int32 `indices` and float32 `weights`.
    block: (B, n, k) float32, where `BLOCK_COLUMNS` divides k.
    """
    out = np.empty_like(block) if subtract is None else subtract
    entries = int((indptr[:, -1] - indptr[:, 0]).sum()) + 4 * indptr.size
    arguments = indptr, indices, weights, block, factor, subtract is not None, out
    run_tasks(_block_product, len(block), entries * block.shape[2] / BLOCK_COLUMNS, *arguments)
    return out
