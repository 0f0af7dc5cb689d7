import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from . import launch

_INNER_ROWS = 512


@triton.jit
def _inner(
    left: tl.tensor, right: tl.tensor, out: tl.tensor, n: int, p: int, q: int, ROWS: tl.constexpr
) -> None:
    program = tl.program_id(0).to(tl.int64)
    tiles, chunks = p // 8 * (q // 8), tl.cdiv(n, ROWS)
    task, tile = program // tiles, program % tiles
    b, first = task // chunks, task % chunks * ROWS
    a, c = tile // (q // 8) * 8 + tl.arange(0, 8), tile % (q // 8) * 8 + tl.arange(0, 8)
    sums = tl.zeros((8, 8), tl.float64)
    for run in range(0, tl.minimum(ROWS, n - first).to(tl.int32), 64):
        rows = (first + run + tl.arange(0, 64))[:, None]
        x = tl.load(left + (b * n + rows) * p + a[None, :], rows < n, 0.0)
        y = tl.load(right + (b * n + rows) * q + c[None, :], rows < n, 0.0)
        sums += tl.sum(x[:, :, None] * y[:, None, :], 0).to(tl.float64)
    tl.store(out + (task * p + a[:, None]) * q + c[None, :], sums)


def inner(left: Tensor, right: Tensor) -> Tensor:
    (batch, n, p), q = left.shape, right.shape[2]
    out = left.new_empty(batch, triton.cdiv(n, _INNER_ROWS), p, q, dtype=torch.float64)
    launch(_inner, out.numel() // 64, left, right, out, n, p, q, ROWS=_INNER_ROWS)
    return out.sum(1)


@triton.jit
def _mix(
    block: tl.tensor,
    coefficients: tl.tensor,
    out: tl.tensor,
    gate: tl.tensor,
    n: int,
    p: int,
    q: int,
    SUBTRACT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    slabs, panels = tl.cdiv(n, ROWS), q // COLUMNS
    b = program // (slabs * panels)
    rows = (program // panels % slabs * ROWS + tl.arange(0, ROWS))[:, None]
    columns = (program % panels * COLUMNS + tl.arange(0, COLUMNS))[None, :]
    sums = tl.zeros((ROWS, COLUMNS), block.dtype.element_ty)
    for first in range(0, p, 16):
        a = first + tl.arange(0, 16)
        x = tl.load(block + (b * n + rows) * p + a[None, :], (rows < n) & (a < p)[None, :], 0.0)
        matrix = tl.load(coefficients + (b * p + a[:, None]) * q + columns, (a < p)[:, None], 0.0)
        if x.dtype == tl.float32:
            sums = tl.dot(x, matrix.to(x.dtype), sums, input_precision="ieee")
        else:  # Only some cards have a float64 `dot`.
            sums += tl.sum(x[:, :, None] * matrix[None, :, :], 1)
    at = (b * n + rows) * q + columns
    if SUBTRACT:
        sums = tl.load(out + at, rows < n, 0.0) - sums
    if gate is not None:
        sums = tl.where(tl.load(gate + at, rows < n, 0.0) > 0, sums, 0.0)
    tl.store(out + at, sums, rows < n)


def mix(
    block: Tensor, coefficients: Tensor, out: Tensor, subtract: bool, gate: Tensor | None
) -> None:
    (batch, n, p), q = block.shape, out.shape[2]
    rows, columns = (128, math.gcd(q, 32)) if block.element_size() == 4 else (32, 8)
    programs = batch * triton.cdiv(n, rows) * (q // columns)
    arguments = block, coefficients, out, gate, n, p, q
    launch(_mix, programs, *arguments, SUBTRACT=subtract, ROWS=rows, COLUMNS=columns)
