"""The adjacency product by cuSPARSE, through CuPy.

DLPack shares the memory and orders the two libraries' streams. Every large array is torch's,
so that CuPy's pool does not hold a share of the card.
"""

import cupy
import torch
from cupyx import cusparse
from cupyx.scipy import sparse
from torch import Tensor

from ..device.product import Terms


def sparse_product(
    indptr: Tensor,
    indices: Tensor,
    weights: Tensor | None,
    block: Tensor,
    out: Tensor,
    terms: Terms,
) -> None:
    scale, diagonal = (
        None if each is None else each.to(block.dtype)[..., None]
        for each in (terms.scale, terms.diagonal)
    )
    scaled = block if scale is None else block * scale
    with torch.cuda.device_of(block):
        parts = [_multiply(indptr[b], indices, weights, scaled[b]) for b in range(len(block))]
    sums = torch.stack(parts)
    if diagonal is not None:
        sums.addcmul_(diagonal, scaled)
    if scale is not None:
        sums.mul_(scale)
    if terms.factor is not None:
        sums.mul_(terms.factor.to(block.dtype)[:, None, None])
    if terms.keep:
        sums.add_(out, alpha=terms.keep)
    out.copy_(sums.relu_() if terms.rectify else sums)


def _multiply(offsets: Tensor, indices: Tensor, weights: Tensor | None, rows: Tensor) -> Tensor:
    n, k = rows.shape
    first, last = offsets[::n].tolist()
    if first == last:
        return torch.zeros_like(rows)
    values = rows.new_ones(last - first) if weights is None else weights[first:last].to(rows.dtype)
    arrays = values, indices[first:last], (offsets - first).int()
    matrix = sparse.csr_matrix(tuple(map(cupy.from_dlpack, arrays)), (n, n))
    matrix.has_canonical_format = True
    # spmm takes only column-major arrays, which is what a row-major one's transpose is.
    result = cupy.from_dlpack(rows.new_zeros(k, n)).T
    return torch.from_dlpack(cusparse.spmm(matrix, cupy.from_dlpack(rows).T, result, transb=True))
