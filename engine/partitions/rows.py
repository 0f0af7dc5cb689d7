"""Batches of labels as integer tensors. Integers, the usual case, are neither sorted nor copied."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.arrays import Array, comes_from
from engine.device.tensors import shared_tensor, to_tensor
from engine.errors import InputError
from engine.partitions.labels import encode_labels

_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_LABELS_AT_ONCE = 1 << 23


def label_rows(labels: Any, n_nodes: int | None, device: torch.device) -> tuple[Tensor, bool]:
    """(P, n) integers of any size, −1 where unknown, and whether `labels` was a single row."""
    if comes_from(labels, "cupy"):
        labels = shared_tensor(labels)
    elif isinstance(labels, np.ndarray) and np.can_cast(labels.dtype, np.int64):
        # torch does little with wider unsigned types.
        kind = np.uint8 if labels.dtype == np.uint8 else np.promote_types(labels.dtype, np.int8)
        labels = to_tensor(labels, torch.device("cpu"), kind)
    if not (isinstance(labels, Tensor) and labels.dtype in _INTEGERS):
        codes = encode_labels(labels, _width(labels) if n_nodes is None else n_nodes)[0]
        labels = torch.from_numpy(codes)
    shape = tuple(labels.shape)
    if labels.ndim not in (1, 2) or not labels.numel():
        raise InputError(f"labels must have shape (n,) or (P, n) and not be empty, not {shape}")
    if n_nodes not in (None, shape[-1]):
        raise InputError(f"labels of shape {shape} were given for {n_nodes} nodes")
    return labels.reshape(-1, shape[-1]).to(device).contiguous(), labels.ndim == 1


def _width(labels: Any) -> int:
    shape = labels.shape if hasattr(labels, "shape") else np.array(labels, object).shape
    return shape[-1] if shape else 0


def in_chunks(rows: Tensor) -> tuple[Tensor, ...]:
    """Views of a batch that are cheap to copy as int64, in whole tiles of 64 where they fit."""
    fitting = max(1, _LABELS_AT_ONCE // rows[0].numel())
    return rows.split(fitting // 64 * 64 or fitting)


def coded_rows(rows: Tensor) -> tuple[Tensor, int]:
    """The same partitions as int64 codes from −1 to below 4 n, and the largest code."""
    lowest, highest = map(int, rows.aminmax())
    if lowest >= -1 and highest < 4 * rows.shape[1]:
        return rows.long(), highest
    rows = rows.long()
    ordered, order = rows.sort(1)
    ranks = (ordered.diff(dim=1, prepend=ordered[:, :1]) != 0).cumsum(1)
    codes = torch.empty_like(rows).scatter_(1, order, ranks).masked_fill_(rows == -1, -1)
    return codes, rows.shape[1] - 1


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
