"""Allocating and copying (B, n, k) blocks between kernel calls.

On the CPU these go through NumPy. It asks for huge pages, without which gathering the rows of a
long block thrashes the TLB; and a large copy in torch leaves OpenMP's threads spinning on the
cores that the next kernel needs.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_LARGE = 1 << 20


def empty_block(like: Tensor, shape: Sequence[int], dtype: torch.dtype | None = None) -> Tensor:
    """Uninitialised, aligned to a cache line, on the device (and of the type) of `like`."""
    dtype, size = dtype or like.dtype, math.prod(shape)
    if like.is_cuda or size < _LARGE:
        return like.new_empty(shape, dtype=dtype)
    memory = torch.from_numpy(np.empty(size * dtype.itemsize + 64, np.uint8))
    skip = -memory.data_ptr() % 64
    return memory[skip : skip + size * dtype.itemsize].view(dtype).view(*shape)


def copy_block(
    source: Tensor,
    rows: Tensor | None = None,
    dtype: torch.dtype | None = None,
    into: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """`source[rows]` as a new contiguous block, or written to `block[at]` if `into=(block, at)`."""
    count = len(source if rows is None else rows)
    out, at = into or (empty_block(source, (count, *source.shape[1:]), dtype), None)
    if source.is_cuda:
        picked = source if rows is None else source[rows]
        return out.copy_(picked) if at is None else out.index_copy_(0, at, picked)
    values, target = source.numpy(), out.numpy()
    for turn, row in enumerate(range(count) if rows is None else rows.tolist()):
        target[turn if at is None else int(at[turn])] = values[row]
    return out
