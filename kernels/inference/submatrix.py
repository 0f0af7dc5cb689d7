"""A few rows and columns of a CSR pattern, on the host, without SciPy's overhead."""

import numpy as np

from ..runtime import Array, jit


@jit
def _gather(
    starts: Array, stops: Array, indices: Array, column_of: Array, offsets: Array, found: Array
) -> None:
    count = 0
    for row in range(len(starts)):
        for entry in range(starts[row], stops[row]):
            column = column_of[np.uint32(indices[np.uint64(entry)])]
            found[np.uint64(count)] = column
            count += column >= 0
        offsets[row + 1] = count


def submatrix(indptr: Array, indices: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """`indptr` and `indices` of the pattern's [rows][:, columns]; `columns` has no repeats."""
    starts, stops = indptr[rows].astype(np.int64), indptr[rows + 1].astype(np.int64)
    column_of = np.full(len(indptr) - 1, -1, np.int32)
    column_of[columns] = np.arange(len(columns))
    offsets = np.zeros(len(rows) + 1, np.int32)
    found = np.empty((stops - starts).sum() + 1, np.int32)
    _gather(starts, stops, indices, column_of, offsets, found)
    return offsets, found[: offsets[-1]]
