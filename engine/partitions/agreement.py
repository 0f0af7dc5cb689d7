"""How far two partitions agree: NMI, ARI and VI, for one pair or a batch."""

import itertools
import math
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, comes_from, converter_for, to_numpy
from engine.errors import GraphWarning, InputError
from engine.partitions.rows import Rows, coded_rows, gpu_for, in_chunks, label_rows, placed

if TYPE_CHECKING:
    import torch


class Agreement(NamedTuple):
    nmi: Array
    ari: Array
    vi: Array


def nmi(first: Any, second: Any, device: str = "auto") -> UserArray:
    """Mutual information over the arithmetic mean of the two entropies; 1 if both are 0.

    Each argument is (n,) or (P, n) labels; the result is a float, or (P,) if either is a batch.
    Nodes labelled −1, None or NaN in either are left out. Two pandas Series are matched by index.
    O(P n) time for any number of groups.
    """
    return _score("nmi", first, second, device)


def ari(first: Any, second: Any, device: str = "auto") -> UserArray:
    """The adjusted Rand index (Hubert and Arabie 1985). Arguments as for `nmi`."""
    return _score("ari", first, second, device)


def vi(first: Any, second: Any, device: str = "auto") -> UserArray:
    """The variation of information (Meilă 2007), in bits. Arguments as for `nmi`."""
    return _score("vi", first, second, device)


def _score(name: str, first: Any, second: Any, device: str) -> UserArray:
    if all(comes_from(each, "pandas") and each.ndim == 1 for each in (first, second)):
        first, second = _on_one_index(first, second)
    rows, single = label_rows(first, None)
    classes, also_single = label_rows(second, rows.shape[1])
    if len(rows) != len(classes) and min(len(rows), len(classes)) > 1:
        raise InputError(f"{len(rows)} partitions cannot be paired with {len(classes)}")
    if len(rows) < len(classes):
        rows, classes = classes, rows
    gpu = gpu_for(rows, device, nanoseconds=len(rows) * rows.shape[1])
    scores = getattr(_compare(placed(rows, gpu), placed(classes, gpu)), name)
    return scores.item() if single and also_single else converter_for(first)(scores)


def _on_one_index(first: Any, second: Any) -> tuple[Any, Any]:
    """A node that only one Series has is left out, as one of unknown label is."""
    if (
        not hasattr(first, "iloc")
        or not hasattr(second, "iloc")
        or first.index.equals(second.index)
    ):
        return first, second
    if not (first.index.is_unique and second.index.is_unique):
        raise InputError("two Series are matched by index, but an index names a node twice")
    shared = first.index.intersection(second.index)
    if shared.empty:
        raise InputError(
            f"two Series are matched by index, but {first.index[:3].tolist()} and "
            f"{second.index[:3].tolist()} begin indexes that share no node; pass arrays to match "
            "by position"
        )
    if left_out := len(first) + len(second) - 2 * len(shared):
        message = f"{left_out:,} nodes are in only one of the two Series, and were left out"
        warnings.warn(message, GraphWarning, stacklevel=4)
    return first.loc[shared], second.loc[shared]


def agreement(rows: Array, classes: Array, gpu: "torch.device | None" = None) -> Agreement:
    """All three scores of (P, n) integer labels against (n,) classes."""
    return _compare(placed(np.atleast_2d(rows), gpu), placed(classes[None], gpu))


def _sums(rows: Rows, classes: Rows) -> Array:
    (rows, top), (classes, class_top) = coded_rows(rows), coded_rows(classes)
    return to_numpy(kernels.partitions.contingency_sums(rows, classes, max(top, class_top) + 1))


def _compare(rows: Rows, classes: Rows) -> Agreement:
    partners = in_chunks(classes) if len(classes) > 1 else itertools.repeat(classes)
    sums = np.concatenate(list(map(_sums, in_chunks(rows), partners)))
    logs, pairs, n = sums[..., 0], sums[..., 1], sums[:, 0, 2]
    if not n.all():
        raise InputError("no node has a known label in both partitions")
    entropies = np.log(n)[:, None] - logs / n[:, None]
    both = entropies[:, 0] + entropies[:, 1]
    # The pair counts are whole numbers, so they show equality exactly.
    equal = (pairs[:, 0] == pairs[:, 2]) & (pairs[:, 1] == pairs[:, 2])
    distance = np.where(equal, 0, np.maximum(2 * entropies[:, 2] - both, 0))
    with np.errstate(invalid="ignore", divide="ignore"):  # Only equal partitions divide by 0.
        chance = pairs[:, 0] * pairs[:, 1] / (n * (n - 1) / 2)
        rand = (pairs[:, 2] - chance) / ((pairs[:, 0] + pairs[:, 1]) / 2 - chance)
        mutual = np.maximum(1 - distance / both, 0)
    return Agreement(np.where(equal, 1, mutual), np.where(equal, 1, rand), distance / math.log(2))


def shannon_entropy(labels: Array) -> float:
    """In bits, of (n,) labels from 0."""
    shares = np.unique_counts(labels).counts / len(labels)
    return float(shares @ np.log2(1 / shares))
