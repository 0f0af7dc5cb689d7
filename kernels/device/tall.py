"""Products with tall, narrow blocks of shape (B, n, k), k a multiple of 8.

torch's float32 `matmul` would do, but it drops to TF32 or bfloat16 when the caller allows
that, and its rounding changes with the batch size and the thread count.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import simd
from ..runtime import Array, host, inline, jit, run_tasks, triton_body
from .blocks import empty_block

_ROWS = 2048
_RUN = 64  # Rows summed at the block's own precision before they join a float64 total.


@jit
def _inner(start: int, stop: int, left: Array, right: Array, out: Array, lanes: simd.Lanes) -> None:
    _, n, p = left.shape
    q, chunks = right.shape[2], out.shape[1]
    for task in range(start, stop):
        b, first = task // chunks, task % chunks * _ROWS
        for run in range(first, min(first + _ROWS, n), _RUN):
            for a in range(0, p, 8):
                rows = left[b, run : run + _RUN, a:]
                for column in range(0, q, len(lanes)):
                    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = simd.zeros(right, lanes)
                    for i in range(len(rows)):
                        x = simd.load(right, (b * n + run + i) * q + column, lanes)
                        s0, s1 = s0 + x * rows[i, 0], s1 + x * rows[i, 1]
                        s2, s3 = s2 + x * rows[i, 2], s3 + x * rows[i, 3]
                        s4, s5 = s4 + x * rows[i, 4], s5 + x * rows[i, 5]
                        s6, s7 = s6 + x * rows[i, 6], s7 + x * rows[i, 7]
                    at = (task * p + a) * q + column
                    for partial in (s0, s1, s2, s3, s4, s5, s6, s7):
                        simd.store(out, at, simd.load(out, at, lanes) + simd.widen(partial))
                        at += q


def inner(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ right: (B, n, p), (B, n, q) of one type → (B, p, q) float64."""
    if cuda := triton_body(left, "tall"):
        return cuda.inner(left, right)
    (batch, n, p), q = left.shape, right.shape[2]
    out = np.zeros((batch, -(-n // _ROWS), p, q))
    arrays = left.numpy(), right.numpy(), out, simd.lanes_for(q, right.element_size())
    run_tasks(_inner, batch * out.shape[1], batch * n * p * q / 48, *arrays)
    return torch.from_numpy(out.sum(1))


@inline
def _put(result: Any, at: int, out: Array, subtract: bool, gate: Array, lanes: simd.Lanes) -> None:
    if subtract:
        result = simd.load(out, at, lanes) - result
    if gate.size:
        result = simd.gated(result, simd.load(gate, at, lanes))
    simd.store(out, at, result)


@jit
def _mix(
    start: int,
    stop: int,
    block: Array,
    coefficients: Array,
    out: Array,
    subtract: bool,
    gate: Array,
    lanes: simd.Lanes,
) -> None:
    _, n, p = block.shape
    q, chunks = out.shape[2], -(-n // _ROWS)
    for task in range(start, stop):
        b, first = task // chunks, task % chunks * _ROWS
        matrix = coefficients[b].astype(block.dtype)
        last = min(first + _ROWS, n) - 1
        for top in range(first, last + 1, 4):  # Four rows share each load of the matrix.
            rows = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
            w, x, y, z = block[b, rows[0]], block[b, rows[1]], block[b, rows[2]], block[b, rows[3]]
            for column in range(0, q, len(lanes)):
                s0 = s1 = s2 = s3 = simd.zeros(block, lanes)
                for a in range(p):
                    factors = simd.load(matrix, a * q + column, lanes)
                    s0, s1 = s0 + factors * w[a], s1 + factors * x[a]
                    s2, s3 = s2 + factors * y[a], s3 + factors * z[a]
                at = (b * n + top) * q + column
                for result in (s0, s1, s2, s3):
                    if at < (b * n + last + 1) * q:
                        _put(result, at, out, subtract, gate, lanes)
                    at += q


def mix(
    block: Tensor,
    coefficients: Tensor,
    subtract_from: Tensor | None = None,
    gate: Tensor | None = None,
    spent: bool = False,
) -> Tensor:
    """block · coefficients: (B, n, p), (B, p, q) float64 → (B, n, q) of the block's type.

    With `subtract_from`, the product is taken from that tensor in place. With `gate`, the
    result is zero wherever the gate is not positive. A `spent` block may be overwritten.
    """
    (batch, n, p), q = block.shape, coefficients.shape[2]
    cuda, lanes = triton_body(block, "tall"), simd.lanes_for(q, block.element_size())
    subtract, out = subtract_from is not None, subtract_from
    if out is None:
        # Fresh pages cost more than the product. A row that is one vector is read, then written.
        in_place = spent and not cuda and p == q == len(lanes)
        out = block if in_place else empty_block(block, (batch, n, q))
    coefficients = coefficients.contiguous()
    if cuda:
        cuda.mix(block, coefficients, out, subtract, gate)
        return out
    rows = block.numpy()
    arrays = rows, coefficients.numpy(), out.numpy(), subtract, host(gate, 3, rows.dtype)
    run_tasks(_mix, batch * -(-n // _ROWS), batch * n * p * q / 32, *arrays, lanes)
    return out
