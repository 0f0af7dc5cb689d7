"""The bodies of `graph.scan` and `graph.bits` for tensors that are on a GPU already."""

import torch
from torch import Tensor

from ..graph.bits import word_count
from ..graph.scan import Scan


def scan_entries(
    n: int, rows: Tensor, columns: Tensor, values: Tensor
) -> tuple[Scan, float, tuple[Tensor, Tensor, Tensor]]:
    """The scan of entries in any order, their largest magnitude, and them in CSR form."""
    keys, order = (rows.long() * n + columns).sort()
    mirrored, mirrored_order = (columns.long() * n + rows).sort()
    values = values.double()
    weights = values[order]
    facts = (
        (columns.min() >= 0) & (columns.max() < n) & (rows.min() >= 0) & (rows.max() < n),
        (keys.diff() > 0).all() & values.all(),
        values.isfinite().all(),
        (values >= 0).all(),
        (values == 1).all(),
        (keys == mirrored).all() & (weights == values[mirrored_order]).all(),
        (rows == columns).sum(),
        values.abs().max(),
    )
    # One copy to the host, since each waits for the card.
    *flags, n_loops, largest = torch.stack([each.double() for each in facts]).tolist()
    indptr = torch.searchsorted(keys, torch.arange(n + 1, device=keys.device) * n)
    scan = Scan._make([*map(bool, flags), int(n_loops)])
    return scan, largest, (indptr, columns[order].int(), weights)


def from_dense(stack: Tensor) -> tuple[Tensor, list[int]] | None:
    """The words of (B, n, n) matrices and their numbers of edges, if they can all be packed."""
    (count, n, _), linked = stack.shape, stack == 1
    if not ((linked | (stack == 0)).all() & (linked == linked.mT).all()):
        return None
    if linked.diagonal(dim1=1, dim2=2).any():
        return None
    words = linked.new_zeros(count, word_count(n), n, dtype=torch.int32)
    entries = torch.zeros_like(words)
    for bit in range(min(n, 32)):
        rows = linked[:, bit::32].int()
        entries[:, : rows.shape[1]] += rows
        words[:, : rows.shape[1]] |= rows << bit
    return words, (entries.sum((1, 2)) // 2).tolist()


def from_csr(indptr: Tensor, indices: Tensor) -> Tensor:
    n, rows = len(indptr) - 1, torch.repeat_interleave(indptr.diff(), output_size=len(indices))
    bits = (rows != indices).int() << (indices & 31)
    words = indices.new_zeros(word_count(n) * n)  # The bits are distinct, so a sum is a union.
    return words.index_add_(0, (indices >> 5).long() * n + rows, bits).view(-1, n)


def to_csr(words: Tensor) -> tuple[Tensor, Tensor]:
    rows, at = words.T.nonzero(as_tuple=True)
    shifts = torch.arange(32, dtype=torch.int32, device=rows.device)
    word, bit = (words[at, rows][:, None] >> shifts & 1).nonzero(as_tuple=True)
    starts = torch.arange(words.shape[1] + 1, device=rows.device)
    return torch.searchsorted(rows[word], starts), (32 * at[word] + bit).int()
