"""Batches of labels, on the host or a GPU. Integers, the usual case, are not sorted or copied."""

from typing import TYPE_CHECKING, Any

import numpy as np

from engine._kernels import run_tasks
from engine.arrays import Array, comes_from, to_numpy
from engine.device.selection import choose_gpu
from engine.errors import InputError
from engine.partitions.labels import encode_labels

if TYPE_CHECKING:
    import torch

# (P, n) integers: a NumPy array for work on the host, and a tensor for work on a GPU.
Rows = Any
_LABELS_AT_ONCE = 1 << 23


def label_rows(labels: Any, n_nodes: int | None) -> tuple[Rows, bool]:
    """(P, n) integers of any size, −1 where unknown, and whether `labels` was a single row.

    Integers on a GPU stay there.
    """
    rows: Rows = None
    if comes_from(labels, "cupy") or getattr(labels, "is_cuda", False):
        from engine.partitions.gpu_rows import integer_tensor

        rows = integer_tensor(labels)
    elif comes_from(labels, "numpy", "torch"):
        labels = to_numpy(labels)
        if np.can_cast(labels.dtype, np.int64):
            # torch does little with wider unsigned types.
            kind = np.uint8 if labels.dtype == np.uint8 else np.promote_types(labels.dtype, np.int8)
            rows = np.require(labels, kind, ["C"])
    if rows is None:
        rows = encode_labels(labels, _width(labels) if n_nodes is None else n_nodes)[0]
    shape = tuple(rows.shape)
    if len(shape) not in (1, 2) or 0 in shape:
        raise InputError(f"labels must have shape (n,) or (P, n) and not be empty, not {shape}")
    if n_nodes not in (None, shape[-1]):
        raise InputError(f"labels of shape {shape} were given for {n_nodes} nodes")
    return rows.reshape(-1, shape[-1]), len(shape) == 1


def _width(labels: Any) -> int:
    shape = labels.shape if hasattr(labels, "shape") else np.array(labels, object).shape
    return shape[-1] if shape else 0


def gpu_for(rows: Rows, device: str, nanoseconds: float) -> "torch.device | None":
    """Where to score `rows`, given a rough cost on the host."""
    on_host = isinstance(rows, np.ndarray)
    return choose_gpu(device, cpu_seconds=nanoseconds / 1e9 if on_host else None)


def placed(rows: Rows, gpu: "torch.device | None") -> Rows:
    if gpu is None:
        return np.ascontiguousarray(to_numpy(rows))
    from engine.partitions.gpu_rows import uploaded

    return uploaded(rows, gpu)


def in_chunks(rows: Rows) -> list[Rows]:
    """Views of a batch that are cheap to copy as int64, in whole tiles of 64 where they fit."""
    fitting = max(1, _LABELS_AT_ONCE // int(np.prod(rows.shape[1:])))
    step = fitting // 64 * 64 or fitting
    return [rows[first : first + step] for first in range(0, len(rows), step)]


def _extremes(rows: Rows) -> tuple[int, int]:
    found: list[int] = []

    def scan(start: int, stop: int) -> None:
        found.extend((int(rows[start:stop].min()), int(rows[start:stop].max())))

    run_tasks(scan, len(rows), rows.nbytes / 20 if isinstance(rows, np.ndarray) else 0)
    return min(found), max(found)


def coded_rows(rows: Rows) -> tuple[Rows, int]:
    """The same partitions as int64 codes from −1 to below 4 n, and the largest code."""
    (lowest, highest), on_host = _extremes(rows), isinstance(rows, np.ndarray)
    rows = np.ascontiguousarray(rows, np.int64) if on_host else rows.long()
    if lowest >= -1 and highest < 4 * rows.shape[1]:
        return rows, highest
    if on_host:
        codes = np.stack([np.unique_inverse(row).inverse_indices for row in rows])
        return np.where(rows == -1, -1, codes), rows.shape[1] - 1
    from engine.partitions.gpu_rows import ranks

    return ranks(rows), rows.shape[1] - 1


def parent_labels(coarse: Rows, fine: Rows, bound: int) -> Rows:
    """For each node, the `coarse` label of one member of its group in `fine`, below `bound`."""
    if not isinstance(fine, np.ndarray):
        return coarse.new_empty(len(fine), bound).scatter_(1, fine, coarse).gather(1, fine)
    cells = fine + bound * np.arange(len(fine))[:, None]
    parents = np.empty(len(fine) * bound, coarse.dtype)
    parents[cells] = coarse
    return parents[cells]


def one_row(labels: Any, n_nodes: int) -> Array:
    """(n,) codes from 0, and −1 where unknown."""
    codes = encode_labels(labels, n_nodes)[0]
    if codes.ndim != 1:
        raise InputError(f"labels must have shape ({n_nodes},), not {codes.shape}")
    return codes


def compact(labels: Array) -> Array:
    """Small non-negative labels renumbered from 0 with no gaps, as int32."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def intersect(first: Array, second: Array) -> Array:
    """Compact labels that two nodes share only if they share both of these."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.unique(pairs, return_inverse=True)[1].astype(np.int32)


def lift(labels: Array, clusters: Array) -> Array:
    """Each cluster's label, for compact clusters that lie inside the groups of `labels`."""
    lifted = np.empty(clusters.max() + 1, np.int32)
    lifted[clusters] = labels
    return lifted


def at_least(labels: Array, k: int, order: Array) -> Array:
    """Compact labels in at least k groups, by giving the first nodes of `order` one each."""
    labels = compact(labels)
    if (count := labels.max() + 1) < k:
        last = np.zeros(count, np.int64)  # Each group keeps its last node.
        np.maximum.at(last, labels[order], np.arange(len(labels)))
        labels[np.delete(order, last)[: k - count]] = np.arange(count, k)
    return labels


def by_size(labels: Array) -> Array:
    """Small non-negative labels renumbered from the largest group; ties go by first node."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    ranks = np.empty(len(sizes), np.int64)
    ranks[np.lexsort((first, -sizes))] = np.arange(len(sizes))
    return ranks[labels]
