"""Products of a few long rows, a cache's worth of columns at a time, on as many threads as pay."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array

_CHUNK_ENTRIES, _LEAST_COLUMNS = 1 << 16, 256
_MOST_TASKS = 32  # Each keeps a sum of its own.


def summed(term: Callable[[slice], Any], rows: Array, n_results: int) -> Any:
    """The sum of `term(columns)` over the columns of `rows`, in an order that no thread changes.

    Each column is to cost about as much as `n_results` products with it.
    """
    length = rows.shape[-1]
    width = max(_LEAST_COLUMNS, _CHUNK_ENTRIES * length // rows.size)
    if length <= width:
        return term(slice(None))
    chunks = 2 * -(-length // (2 * width))
    sums: list[Any] = [0] * min(chunks, _MOST_TASKS)

    def add_up(start: int, stop: int) -> None:
        for task in range(start, stop):
            for k in range(task * chunks // len(sums), (task + 1) * chunks // len(sums)):
                sums[task] += term(slice(k * length // chunks, (k + 1) * length // chunks))

    kernels.run_tasks(add_up, len(sums), rows.nbytes * (4 + n_results) / 320)
    return sum(sums)


def mix(mixing: Array, rows: Array, out: Array) -> None:
    """mixing · rows, in the precision of `rows`. `out` may overlap them."""
    mixing = mixing.astype(rows.dtype)

    def write(columns: slice) -> int:
        out[:, columns] = mixing @ rows[:, columns]
        return 0

    summed(write, rows, len(out))


def products(rows: Array, *others: Array) -> Array:
    """rows · otherᵀ for each other, stacked, in float64. All may have a first axis for a batch."""

    def term(columns: slice) -> Array:
        return np.array([rows[..., columns] @ each[..., columns].mT for each in others], np.float64)

    return summed(term, rows, sum(each.shape[-2] for each in others))


def orthonormaliser(rows: Array) -> Array:
    """The lower triangular L for which L · rows is orthonormal, if the rows nearly are."""
    return np.linalg.inv(np.linalg.cholesky(products(rows, rows)[0]))
