"""Truncated power iterations from many neighbourhoods. All in integers, so devices agree."""

import numpy as np
import torch
from torch import Tensor

from ..runtime import Array, inline, jit, run_tasks, triton_body


@inline
def _sum_rows(matrix: Array, rows: Array, count: int, sums: Array) -> None:
    n = len(sums)
    for j in range(n):
        sums[j] = 0
    for at in range(0, count - 3, 4):
        a, b = matrix[rows[at]], matrix[rows[at + 1]]
        c, d = matrix[rows[at + 2]], matrix[rows[at + 3]]
        for j in range(n):
            sums[j] += np.int16(a[j] + b[j] + c[j] + d[j])
    for at in range(count & ~3, count):
        a = matrix[rows[at]]
        for j in range(n):
            sums[j] += a[j]


@inline
def _select(sums: Array, size: int, chosen: Array) -> None:
    """The `size` largest, ties to the lower index. Counting vectorises, where sorting does not."""
    n = len(sums)
    low = high = sums[0]
    for j in range(n):
        low, high = min(low, sums[j]), max(high, sums[j])
    ties = size
    while low < high:  # At least `size` reach `low`, and `size − ties` exceed `high`.
        middle, above = np.int32((low + high) >> 1), np.int32(0)
        for j in range(n):
            above = np.int32(above + (sums[j] > middle))
        if above >= size:
            low = np.int32(middle + 1)
        else:
            high, ties = middle, size - int(above)
    count = 0
    for j in range(n):
        chosen[np.uint64(count)] = j
        count += sums[j] > low
        if sums[j] == low and ties:
            count, ties = count + 1, ties - 1


@jit
def _shrink(
    start: int,
    stop: int,
    matrix: Array,
    starts: Array,
    sizes: Array,
    slack: float,
    totals: Array,
    sets: Array,
) -> None:
    n = len(matrix)
    sums, chosen = np.empty(n, np.int32), np.empty(n + 1, np.int32)
    for task in range(start, stop):
        row, reach = matrix[starts[task]], 0
        for j in range(n):
            chosen[np.uint64(reach)] = j
            reach += (row[j] > 0) | (j == starts[task])
        _sum_rows(matrix, chosen, reach, sums)
        origin, total, settled = 0, 0, 0
        for step in range(len(sizes)):
            size = sizes[step]
            if size <= max(slack * reach, sizes[-1]):
                if settled != size:  # A set that chose itself will do so again.
                    _select(sums, size, chosen)
                    settled = size if step and sizes[step - 1] == size else 0
                    for at in range(settled):
                        if chosen[at] != sets[task, origin - size + at]:
                            settled = 0
                if settled != size:
                    _sum_rows(matrix, chosen, size, sums)
                total = 0
                for at in range(size):
                    sets[task, origin + at] = chosen[at]
                    total += sums[chosen[at]]
                totals[task, step] = total
            origin += size


def shrink_neighbourhoods(
    matrix: Tensor, starts: Tensor, sizes: list[int], slack: float
) -> tuple[Tensor, Tensor]:
    """Follow each start through sets of the given `sizes`, which never rise.

    The first set is the start and the positive entries of its row in the (n, n) int8 `matrix`.
    Each next one is the nodes with the largest sums over the last. Sizes above `slack` times the
    first set's are skipped, unless they equal the last size.

    Returns each set's total over its ordered pairs, (starts, steps) int64 and the lowest int64 if
    skipped, and the sorted sets side by side, (starts, Σ sizes) int32 and undefined if skipped.
    """
    totals = starts.new_full((len(starts), len(sizes)), torch.iinfo(torch.int64).min)
    sets = starts.new_empty(len(starts), sum(sizes), dtype=torch.int32)
    if cuda := triton_body(matrix, "cliques"):
        cuda.shrink_neighbourhoods(matrix, starts, sizes, slack, totals, sets)
    else:
        arrays = matrix.numpy(), starts.numpy(), np.array(sizes), float(slack)
        cost = len(starts) * len(matrix) * (len(sizes) + sum(sizes) / 64)
        run_tasks(_shrink, len(starts), cost, *arrays, totals.numpy(), sets.numpy())
    return totals, sets
