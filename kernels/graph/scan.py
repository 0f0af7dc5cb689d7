"""One pass over a user's CSR matrix that answers every question asked at the door."""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit, run_tasks

_ROWS = 4096


class Scan(NamedTuple):
    in_range: bool  # Every column index is a node.
    canonical: bool  # Sorted columns, no repeats, no stored zeros.
    finite: bool
    nonnegative: bool
    unweighted: bool
    symmetric: bool  # Exactly, up to a 64-bit hash.
    n_loops: int

    @property
    def sound(self) -> bool:
        return self.in_range and self.canonical and self.finite


# Of packed bits, which can hold nothing else.
PLAIN = Scan._make([*[True] * 6, 0])


@inline
def _scramble(value: np.uint64) -> np.uint64:
    value = (value ^ value >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    value = (value ^ value >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return value ^ value >> np.uint64(32)


@jit
def _scan(start: int, stop: int, indptr: Array, indices: Array, data: Array, out: Array) -> None:
    n = len(indptr) - 1
    owners = np.empty(0, np.int32)
    for task in range(start, stop):
        first, last = task * _ROWS, min(task * _ROWS + _ROWS, n)
        origin, count = indptr[first], indptr[last] - indptr[first]
        # Rows are short; with each entry's row spelled out, one long loop vectorises.
        if len(owners) < count:
            owners = np.empty(count + count // 4, np.int32)
        for i in range(first, last):
            owners[indptr[i] - origin : indptr[i + 1] - origin] = i
        columns, values = indices[origin : origin + count], data[origin : origin + count]
        outside = untidy = infinite = negative = weighted = loops = 0
        asymmetry = np.uint64(0)
        for at in range(count):
            row, column, value = np.int64(owners[at]), np.int64(columns[at]), np.float64(values[at])
            outside |= bool((column < 0) | (column >= n))
            untidy |= value == 0
            infinite |= not abs(value) < np.inf
            negative |= bool(value < 0)
            weighted |= value != 1
            loops += row == column
            pair = np.uint64(min(row, column) << 32 | max(row, column))
            code = _scramble(_scramble(pair) + np.float64(value).view(np.uint64))
            asymmetry += code if row < column else np.uint64(0)
            asymmetry -= code if row > column else np.uint64(0)
        for at in range(count - 1):
            untidy |= (owners[at] == owners[at + 1]) & (columns[at] >= columns[at + 1])
        out[task] = outside, untidy, infinite, negative, weighted, np.int64(asymmetry), loops


def scan_csr(indptr: Array, indices: Array, data: Array) -> Scan:
    """Host arrays of a square matrix whose `indptr` is known to be sound."""
    out = np.zeros((-(-(len(indptr) - 1) // _ROWS), 7), np.int64)
    run_tasks(_scan, len(out), len(indices), indptr, indices, data, out)
    *faults, n_loops = out.sum(0).tolist()
    in_range, canonical, finite, nonnegative, unweighted, symmetric = (not f for f in faults)
    return Scan(in_range, canonical, finite, nonnegative, unweighted, symmetric, n_loops)
