"""What NMI, ARI and VI need of a contingency table."""

from typing import Any

import numpy as np

from ..runtime import Array, inline, jit, run_tasks, triton_body


@inline
def _add_count(sums: Array, count: int) -> None:
    if count:
        sums[0] += count * np.log(count)
        sums[1] += count * (count - 1) // 2
        sums[2] += count


@jit
def _table_sums(
    start: int, stop: int, rows: Array, classes: Array, bound: int, width: int, out: Array
) -> None:
    """For few groups, whose table is cheap to scan. Row and column 0 take the unknown."""
    table, totals = np.empty((bound + 1) * width, np.int32), np.zeros(width, np.int64)
    for p in range(start, stop):
        row, kinds = rows[p], classes[p % len(classes)]
        for at in range(len(table)):
            table[at] = 0
        for v in range(len(row)):
            table[np.uint64(row[v] * width + kinds[v] + width + 1)] += 1
        for label in range(1, bound + 1):
            size = 0
            for kind in range(1, width):
                count = int(np.int64(table[label * width + kind]))
                _add_count(out[p, 2], count)
                size += count
                totals[kind] += count
            _add_count(out[p, 0], size)
        for kind in range(1, width):
            _add_count(out[p, 1], totals[kind])
            totals[kind] = 0


@jit
def _sorted_sums(
    start: int, stop: int, rows: Array, order: Array, sorted_classes: Array, bound: int, out: Array
) -> None:
    """For any number of groups: one class, and so one column of the table, at a time."""
    n = rows.shape[1]
    # Slot 0 takes the unknown.
    cells, sizes = np.zeros(bound + 1, np.int64), np.zeros(bound + 1, np.int64)
    seen = np.empty(n + 1, np.int64)
    for p in range(start, stop):
        row, nodes, classes = rows[p], order[p % len(order)], sorted_classes[p % len(order)]
        at = 0
        while at < n:
            kind, n_seen, known = classes[at], 0, 0
            while at < n and classes[at] == kind:
                code = np.uint64(row[np.uint64(nodes[at])] + 1)
                seen[np.uint64(n_seen)] = code
                n_seen += cells[code] == 0
                cells[code] += 1
                at += 1
            for t in range(n_seen):
                if seen[t] and kind >= 0:
                    _add_count(out[p, 2], cells[seen[t]])
                    sizes[seen[t]] += cells[seen[t]]
                    known += cells[seen[t]]
                cells[seen[t]] = 0
            _add_count(out[p, 1], known)
        for label in range(bound + 1):
            _add_count(out[p, 0], sizes[label])
            sizes[label] = 0


def contingency_sums(rows: Any, classes: Any, bound: int) -> Any:
    """(P, 3, 3): Σ c ln c, Σ c (c − 1) / 2 and Σ c, over the groups, the classes and the cells.

    rows: (P, n) and classes: (1, n) or (P, n), int64 from −1 to below `bound`. A node that is −1
    in either is left out. Arrays give an array, and tensors a tensor.
    """
    if cuda := triton_body(rows, "contingency"):
        return cuda.contingency_sums(rows, classes, bound)
    if not isinstance(rows, np.ndarray):
        return rows.new_tensor(contingency_sums(rows.numpy(), classes.numpy(), bound), dtype=float)
    out, width = np.zeros((len(rows), 3, 3)), int(classes.max()) + 2
    if (bound + 1) * width <= 2 * rows.shape[1]:
        run_tasks(_table_sums, len(rows), rows.size, rows, classes, bound, width, out)
    else:
        order = classes.argsort(1)
        arrays = rows, order, np.take_along_axis(classes, order, 1)
        run_tasks(_sorted_sums, len(rows), 2 * rows.size, *arrays, bound, out)
    return out
