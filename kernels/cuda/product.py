import triton
import triton.language as tl
from torch import Tensor

from ..product import Terms
from . import launch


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
def _bit_product(
    words: tl.tensor,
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
    n_words, bit = tl.cdiv(n, 32), tl.arange(0, 32)
    sums = tl.zeros((ROWS, COLUMNS), block.dtype.element_ty)
    for w in range(n_words):
        word = tl.load(words + (b * n_words + w) * n + rows, rows < n, 0)
        linked = (word[:, None] >> bit[None, :] & 1) != 0
        x = _load_rows(block, scale, b * n + 32 * w + bit, 32 * w + bit < n, columns, k)
        if x.dtype == tl.float32:
            # 0 and 1 are exact in TF32, and two TF32 terms hold 22 bits of x.
            high = ((x.to(tl.int32, bitcast=True) + 4096) & -8192).to(tl.float32, bitcast=True)
            edges = linked.to(tl.float32)
            low_part = tl.dot(edges, x - high, input_precision="tf32")
            sums += tl.dot(edges, high, low_part, input_precision="tf32")
        else:
            sums += tl.sum(tl.where(linked[:, :, None], x[None, :, :], 0.0), 1)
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
    kernel: object, graphs: tuple, block: Tensor, out: Tensor, terms: Terms, rows: int, columns: int
) -> None:
    batch, n, k = block.shape
    launch(
        kernel,
        batch * triton.cdiv(n, rows) * triton.cdiv(k, columns),
        *(*graphs, block, out, terms.scale, terms.diagonal, terms.factor, float(terms.keep), n, k),
        KEEP=terms.keep != 0,
        RECTIFY=terms.rectify,
        ROWS=rows,
        COLUMNS=columns,
    )


def bit_product(words: Tensor, block: Tensor, out: Tensor, terms: Terms) -> None:
    tile = (128, 32 if block.shape[2] > 16 else 16) if block.element_size() == 4 else (32, 8)
    _multiply(_bit_product, (words,), block, out, terms, *tile)


def sparse_product(
    indptr: Tensor,
    indices: Tensor,
    weights: Tensor | None,
    block: Tensor,
    out: Tensor,
    terms: Terms,
) -> None:
    columns = 16 if block.shape[2] > 8 else 8
    _multiply(_sparse_product, (indptr, indices, weights), block, out, terms, 8, columns)
