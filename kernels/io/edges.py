"""From a list of edges to a canonical CSR matrix. Host only.

Entries are dealt into buckets of neighbouring rows, small enough to radix-sort in cache. An entry
is one word: its row, its column, and a last bit that is set if it mirrors the listed edge.
"""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, jit, run_tasks, typed

_DIGIT_BITS = 11
_BUCKET_ENTRIES, _MAX_BUCKET_BITS, _PIECES = 1 << 14, 10, 8


class Assembled(NamedTuple):
    indptr: Array
    indices: Array
    data: Array
    repeated: int  # Ordered pairs that were listed more than once.
    mutual: int  # With `mirror`: pairs listed in both directions,
    unequal: int  # and those of them whose two weights differ.
    loops: int


@jit
def _deal(
    start: int,
    stop: int,
    sources: Array,
    targets: Array,
    weights: Array,
    mirror: bool,
    shift: int,
    bits: int,
    slots: Array,
    keys: Array,
    values: Array,
) -> None:
    """Advance each piece's slot in each bucket. With no `keys` to fill, that only counts."""
    for piece in range(start, stop):
        slot = slots[piece]
        first, last = piece * len(sources) // _PIECES, (piece + 1) * len(sources) // _PIECES
        for edge in range(np.uint64(first), np.uint64(last)):
            row, column = np.int64(sources[edge]), np.int64(targets[edge])
            for mirrored in range(2 if mirror and row != column else 1):
                bucket = np.uint64(row >> shift)
                at = np.uint64(slot[bucket])
                slot[bucket] += 1
                if len(keys):
                    keys[at] = (row << bits | column) << 1 | mirrored
                    if len(weights):
                        values[at] = weights[edge]
                row, column = column, row


@jit
def _merge(
    start: int,
    stop: int,
    bounds: Array,
    shift: int,
    bits: int,
    all_keys: Array,
    all_values: Array,
    degrees: Array,
    tallies: Array,
) -> None:
    """Sort each bucket, and leave its distinct entries at its front."""
    weighted, largest = len(all_values) > 0, 0
    for bucket in range(start, stop):
        largest = max(largest, bounds[bucket + 1] - bounds[bucket])
    spare_keys, spare_values = np.empty(largest, np.int64), np.empty(largest * weighted)
    slots, mask = np.empty(1 << _DIGIT_BITS, np.uint64), (1 << _DIGIT_BITS) - 1
    for bucket in range(start, stop):
        home = all_keys[bounds[bucket] : bounds[bucket + 1]]
        home_values = all_values[bounds[bucket] : bounds[bucket + 1]]
        size = len(home)
        keys, values, other_keys, other_values = home, home_values, spare_keys, spare_values
        for low in range(1, 1 + bits + shift, _DIGIT_BITS):
            for digit in range(mask + 1):
                slots[digit] = 0
            for at in range(size):
                slots[np.uint64(keys[at] >> low & mask)] += np.uint64(1)
            total = np.uint64(0)
            for digit in range(mask + 1):
                slots[digit], total = total, total + slots[digit]
            for at in range(size):
                place = np.uint64(keys[at] >> low & mask)
                to = slots[place]
                slots[place] = to + np.uint64(1)
                other_keys[to] = keys[at]
                if weighted:
                    other_values[to] = values[at]
            keys, values, other_keys, other_values = other_keys, other_values, keys, values
        at = kept = repeated = mutual = unequal = loops = 0
        while at < size:
            pair, listed, mirrored, forward, backward = keys[np.uint64(at)] >> 1, 0, 0, 0.0, 0.0
            while at < size and keys[np.uint64(at)] >> 1 == pair:
                flag = keys[np.uint64(at)] & 1
                listed, mirrored = listed + 1 - flag, mirrored + flag
                if weighted:
                    forward += values[at] * (1 - flag)
                    backward += values[at] * flag
                at += 1
            repeated += listed > 1
            value = forward + backward
            if listed * mirrored:
                value = max(forward, backward)
                mutual += 1
                unequal += abs(forward - backward) > 1e-6 * abs(value)
            home[np.uint64(kept)] = pair & (1 << bits) - 1
            if weighted:
                home_values[kept] = value
            degrees[np.uint64(pair >> bits)] += 1
            kept += 1
            loops += pair >> bits == pair & (1 << bits) - 1
        for index, tally in enumerate((kept, repeated, mutual, unequal, loops)):
            tallies[bucket, index] = tally


def assemble(
    sources: Array, targets: Array, weights: Array | None, n_nodes: int, mirror: bool
) -> Assembled:
    """int64 ends below `n_nodes`, and finite float64 weights or None.

    Repeats of an edge add their weights, or count once if there are none. With `mirror` the matrix
    is symmetric, and a pair listed in both directions keeps the larger weight.
    """
    listed = np.empty(0) if weights is None else weights
    sources, targets, listed = (typed(x, None) for x in (sources, targets, listed))
    bits, cost = (n_nodes - 1).bit_length(), 10 * len(sources)
    shift = max(0, bits - min(_MAX_BUCKET_BITS, (len(sources) // _BUCKET_ENTRIES).bit_length() + 1))
    counts = np.zeros((_PIECES, (n_nodes - 1 >> shift) + 1), np.int64)
    edges = sources, targets, listed, mirror, shift, bits
    run_tasks(_deal, _PIECES, cost, *edges, counts, np.empty(0, np.int64), np.empty(0))
    slots = (counts.T.cumsum().reshape(counts.T.shape).T - counts).copy()
    bounds = np.append(slots[0], counts.sum())
    keys, values = np.empty(bounds[-1], np.int64), np.empty(bounds[-1] if len(listed) else 0)
    run_tasks(_deal, _PIECES, cost, *edges, slots, keys, values)
    indptr, tallies = np.zeros(n_nodes + 1, np.int64), np.zeros((len(bounds) - 1, 5), np.int64)
    run_tasks(_merge, len(tallies), cost, bounds, shift, bits, keys, values, indptr[1:], tallies)

    kept, repeated, mutual, unequal, loops = tallies.sum(0).tolist()
    index_type = np.int32 if kept < 2**31 else np.int64
    indices, data, ends = np.empty(kept, index_type), np.empty(kept), tallies[:, 0].cumsum()

    def gather(start: int, stop: int) -> None:
        for bucket in range(start, stop):
            size = tallies[bucket, 0]
            old = slice(bounds[bucket], bounds[bucket] + size)
            new = slice(ends[bucket] - size, ends[bucket])
            indices[new], data[new] = keys[old], values[old] if len(values) else 1

    run_tasks(gather, len(tallies), kept)
    indptr = indptr.cumsum().astype(index_type)
    return Assembled(indptr, indices, data, repeated, mutual // 2, unequal // 2, loops)
