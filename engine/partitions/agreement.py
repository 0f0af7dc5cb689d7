"""How far two partitions agree: NMI, ARI and VI, for one pair or a batch."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.device.selection import resolve_device
from engine.errors import InputError
from engine.partitions.rows import coded_rows, in_chunks, label_rows


class Agreement(NamedTuple):
    nmi: Tensor
    ari: Tensor
    vi: Tensor


def nmi(first: Any, second: Any, device: str = "auto") -> UserArray:
    """Mutual information over the arithmetic mean of the two entropies; 1 if both are 0.

    Each argument is (n,) or (P, n) labels; the result is a float, or (P,) if either is a batch.
    Nodes labelled −1, None or NaN in either are left out. O(P n) time for any number of groups.
    """
    return _score("nmi", first, second, device)


def ari(first: Any, second: Any, device: str = "auto") -> UserArray:
    """The adjusted Rand index (Hubert and Arabie 1985). Arguments as for `nmi`."""
    return _score("ari", first, second, device)


def vi(first: Any, second: Any, device: str = "auto") -> UserArray:
    """The variation of information (Meilă 2007), in bits. Arguments as for `nmi`."""
    return _score("vi", first, second, device)


def _score(name: str, first: Any, second: Any, device: str) -> UserArray:
    chosen = resolve_device(device)
    rows, single = label_rows(first, None, chosen)
    classes, also_single = label_rows(second, rows.shape[1], chosen)
    if len(rows) != len(classes) and min(len(rows), len(classes)) > 1:
        raise InputError(f"{len(rows)} partitions cannot be paired with {len(classes)}")
    if len(rows) < len(classes):
        rows, classes = classes, rows
    scores = getattr(_compare(rows, classes), name)
    return scores.item() if single and also_single else converter_for(first)(scores)


def agreement(rows: Array, classes: Array) -> Agreement:
    """All three scores of (P, n) integer labels against (n,) classes, on the CPU."""
    return _compare(torch.from_numpy(np.atleast_2d(rows)), torch.from_numpy(classes)[None])


def _sums(rows: Tensor, classes: Tensor) -> Tensor:
    (rows, top), (classes, class_top) = coded_rows(rows), coded_rows(classes)
    return kernels.partitions.contingency_sums(rows, classes, max(top, class_top) + 1)


def _compare(rows: Tensor, classes: Tensor) -> Agreement:
    partners = in_chunks(classes) if len(classes) > 1 else itertools.repeat(classes)
    sums = torch.cat(list(map(_sums, in_chunks(rows), partners)))
    logs, pairs, n = sums[..., 0], sums[..., 1], sums[:, 0, 2]
    if not n.all():
        raise InputError("no node has a known label in both partitions")
    entropies = n.log()[:, None] - logs / n[:, None]
    both = entropies[:, 0] + entropies[:, 1]
    # The pair counts are whole numbers, so they show equality exactly.
    equal = (pairs[:, 0] == pairs[:, 2]) & (pairs[:, 1] == pairs[:, 2])
    distance = (2 * entropies[:, 2] - both).clamp(min=0).masked_fill(equal, 0)
    chance = pairs[:, 0] * pairs[:, 1] / (n * (n - 1) / 2)
    rand = (pairs[:, 2] - chance) / ((pairs[:, 0] + pairs[:, 1]) / 2 - chance)
    mutual = (1 - distance / both).clamp(min=0)
    return Agreement(
        mutual.masked_fill(equal, 1), rand.masked_fill(equal, 1), distance / math.log(2)
    )


def shannon_entropy(labels: Array) -> float:
    """In bits, of (n,) labels from 0."""
    shares = np.unique_counts(labels).counts / len(labels)
    return float(shares @ np.log2(1 / shares))
