import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..device.product import Terms
from . import launch

_STEP = 128  # Nodes that one turn of the packed product's loop covers.


@triton.jit
def _load_rows(
    block: tl.tensor,
    scale: tl.tensor,
    nodes: tl.tensor,
    present: tl.tensor,
    columns: tl.tensor,
    k: int,
) -> tl.tensor:
    inside = present[:, None] & (columns < k)[None, :]
    rows = tl.load(block + nodes[:, None] * k + columns[None, :], inside, 0.0)
    if scale is not None:
        rows *= tl.load(scale + nodes, present, 0.0).to(rows.dtype)[:, None]
    return rows


@triton.jit
def _finish(
    sums: tl.tensor,
    block: tl.tensor,
    out: tl.tensor,
    scale: tl.tensor,
    diagonal: tl.tensor,
    factor: tl.tensor,
    keep: float,
    b: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    n: int,
    k: int,
    KEEP: tl.constexpr,
    RECTIFY: tl.constexpr,
) -> None:
    nodes, present = b * n + rows, rows < n
    if diagonal is not None:
        own = _load_rows(block, scale, nodes, present, columns, k)
        sums += own * tl.load(diagonal + nodes, present, 0.0).to(sums.dtype)[:, None]
    if scale is not None:
        sums *= tl.load(scale + nodes, present, 0.0).to(sums.dtype)[:, None]
    if factor is not None:
        sums *= tl.load(factor + b).to(sums.dtype)
    if KEEP:
        sums += keep * _load_rows(out, None, nodes, present, columns, k)
    if RECTIFY:
        sums = tl.maximum(sums, 0.0)
    inside = present[:, None] & (columns < k)[None, :]
    tl.store(out + nodes[:, None] * k + columns[None, :], sums, inside)


@triton.jit
def _place(n: int, k: int, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tuple:
    program = tl.program_id(0).to(tl.int64)
    slabs, panels = tl.cdiv(n, ROWS), tl.cdiv(k, COLUMNS)
    rows = program % slabs * ROWS + tl.arange(0, ROWS)
    columns = program // slabs % panels * COLUMNS + tl.arange(0, COLUMNS)
    return program // (slabs * panels), rows, columns


@triton.jit
def _split_into_digits(
    block: tl.tensor,
    scale: tl.tensor,
    digits: tl.tensor,
    units: tl.tensor,
    n: int,
    k: int,
    padded: int,
    DIGITS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Each column in fixed point, as signed bytes: x = unit · Σ digit[s] · 256^s."""
    program = tl.program_id(0).to(tl.int64)
    b, columns = program // (k // 8), program % (k // 8) * 8 + tl.arange(0, 8)
    exponents = tl.full((ROWS, 8), 100 << 52, tl.int64)  # A floor, for a column of zeros.
    for first in range(0, n, ROWS):
        rows = first + tl.arange(0, ROWS)
        x = _load_rows(block, scale, b * n + rows, rows < n, columns, k).to(tl.float64)
        exponents = tl.maximum(exponents, x.to(tl.int64, bitcast=True) & (0x7FF << 52))
    # A power of two, so that scaling is exact; infinite, if any entry is not finite.
    unit = tl.max(exponents, 0).to(tl.float64, bitcast=True) / (1 << (8 * DIGITS - 3))
    tl.store(units + b * k + columns, unit)
    for first in range(0, padded, ROWS):
        places = first + tl.arange(0, ROWS)
        rows = (places & -32) + (places >> 2 & 7) + 8 * (places & 3)  # As in `_as_bytes`.
        x = _load_rows(block, scale, b * n + rows, rows < n, columns, k).to(tl.float64)
        rest = (x * (1 / unit)[None, :]).to(tl.int64 if DIGITS > 4 else tl.int32)
        for s in tl.static_range(DIGITS):
            at = ((b * DIGITS + s) * k + columns)[None, :] * padded + places[:, None]
            tl.store(digits + at, rest.to(tl.int8), (places < padded)[:, None])
            rest = (rest + 128) >> 8


@triton.jit
def _as_bytes(words: tl.tensor) -> tl.tensor:
    """Bit s + 8 t of each word becomes its byte 4 s + t, so that a shift and a mask give four.

    The joins compile to nothing. Indexing the bytes instead makes the product 2 to 4 times slower.
    """
    four = words[:, :, None] >> tl.arange(0, 8)[None, None, :] & 0x01010101
    even = tl.join(four.to(tl.int8), (four >> 16).to(tl.int8))
    return tl.join(even, tl.join((four >> 8).to(tl.int8), (four >> 24).to(tl.int8)))


@triton.jit
def _bit_product(
    words: tl.tensor,
    digits: tl.tensor,
    units: tl.tensor,
    padded: int,
    block: tl.tensor,
    out: tl.tensor,
    scale: tl.tensor,
    diagonal: tl.tensor,
    factor: tl.tensor,
    keep: float,
    n: int,
    k: int,
    KEEP: tl.constexpr,
    RECTIFY: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DIGITS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    # The tensor cores multiply bits by bytes exactly (Ozaki, Ogita, Oishi and Rump 2012).
    b, rows, columns = _place(n, k, ROWS, COLUMNS)
    n_words, lanes = tl.cdiv(n, 32), tl.arange(0, DIGITS * COLUMNS)
    digit, column = lanes // COLUMNS, tl.min(columns) + lanes % COLUMNS
    digits += ((b * DIGITS + digit) * k + column)[None, :] * padded + tl.arange(0, STEP)[:, None]
    words += b * n_words * n + tl.minimum(rows, n - 1)[:, None]
    counts = tl.zeros((ROWS, DIGITS * COLUMNS), tl.int32)
    for first in range(0, padded, STEP):
        # Past the last word any bits will do, since the digits there are zero.
        w = tl.minimum((first >> 5) + tl.arange(0, STEP // 32), n_words - 1).to(tl.int64)
        linked = tl.reshape(_as_bytes(tl.load(words + w[None, :] * n)), (ROWS, STEP))
        counts = tl.dot(linked, tl.load(digits + first), counts, out_dtype=tl.int32)
    kind = block.dtype.element_ty
    terms = counts.to(kind) * (tl.full(lanes.shape, 1, tl.int64) << 8 * digit).to(kind)[None, :]
    sums = tl.sum(tl.reshape(terms, (ROWS, DIGITS, COLUMNS)), 1)
    sums = (sums * tl.load(units + b * k + columns)[None, :]).to(kind)
    _finish(sums, block, out, scale, diagonal, factor, keep, b, rows, columns, n, k, KEEP, RECTIFY)


@triton.jit
def _sparse_product(
    indptr: tl.tensor,
    indices: tl.tensor,
    weights: tl.tensor,
    block: tl.tensor,
    out: tl.tensor,
    scale: tl.tensor,
    diagonal: tl.tensor,
    factor: tl.tensor,
    keep: float,
    n: int,
    k: int,
    KEEP: tl.constexpr,
    RECTIFY: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    b, rows, columns = _place(n, k, ROWS, COLUMNS)
    first = tl.load(indptr + b * (n + 1) + rows, rows < n, 0)
    last = tl.load(indptr + b * (n + 1) + rows + 1, rows < n, 0)
    step = tl.arange(0, ROWS * 16) % 16
    first = tl.reshape(tl.broadcast_to(first[:, None], (ROWS, 16)), (ROWS * 16,)) + step
    last = tl.reshape(tl.broadcast_to(last[:, None], (ROWS, 16)), (ROWS * 16,))
    terms = tl.zeros((ROWS * 16, COLUMNS), block.dtype.element_ty)
    for done in range(0, tl.max(last - first).to(tl.int32), 16):
        present = first + done < last
        neighbours = tl.load(indices + first + done, present, 0)
        x = _load_rows(block, scale, b * n + neighbours, present, columns, k)
        if weights is not None:
            x *= tl.load(weights + first + done, present, 0.0).to(x.dtype)[:, None]
        terms += x
    sums = tl.sum(tl.reshape(terms, (ROWS, 16, COLUMNS)), 1)
    _finish(sums, block, out, scale, diagonal, factor, keep, b, rows, columns, n, k, KEEP, RECTIFY)


def _multiply(
    kernel: object, graphs: tuple, block: Tensor, out: Tensor, terms: Terms, **tile: int
) -> None:
    batch, n, k = block.shape
    launch(
        kernel,
        batch * triton.cdiv(n, tile["ROWS"]) * triton.cdiv(k, tile["COLUMNS"]),
        *(*graphs, block, out, terms.scale, terms.diagonal, terms.factor, float(terms.keep), n, k),
        KEEP=terms.keep != 0,
        RECTIFY=terms.rectify,
        **tile,
    )


def bit_product(words: Tensor, block: Tensor, out: Tensor, terms: Terms) -> None:
    (batch, n, k), n_digits = block.shape, block.element_size()
    padded = n + -n % _STEP
    digits = block.new_empty(batch, n_digits, k, padded, dtype=torch.int8)
    units = block.new_empty(batch, k, dtype=torch.float64)
    arguments = block, terms.scale, digits, units, n, k, padded
    launch(_split_into_digits, batch * k // 8, *arguments, DIGITS=n_digits, ROWS=512, num_warps=8)
    tile = {"ROWS": 64, "COLUMNS": math.gcd(k, 128 // n_digits), "DIGITS": n_digits, "STEP": _STEP}
    _multiply(_bit_product, (words, digits, units, padded), block, out, terms, **tile)


def sparse_product(
    indptr: Tensor,
    indices: Tensor,
    weights: Tensor | None,
    block: Tensor,
    out: Tensor,
    terms: Terms,
) -> None:
    columns = 16 if block.shape[2] > 8 else 8
    _multiply(
        _sparse_product, (indptr, indices, weights), block, out, terms, ROWS=8, COLUMNS=columns
    )
