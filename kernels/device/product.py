"""The adjacency product, on packed bits and on CSR.

Both compute, for each graph b of a batch and a block X of shape (B, n, k),

    out = factor[b] · S (A + D) S X + keep · out

with S and D diagonal, followed by max(out, 0) if `rectify`. k is a multiple of 8.
"""

import importlib.util
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from .. import simd
from ..runtime import Array, aligned_zeros, host, inline, jit, run_tasks, thread_count, triton_body
from ..simd import LANES_8, LANES_16, LANES_32

# Above this, cuSPARSE multiplies if CuPy is installed. The Triton body fuses the terms and takes a
# whole batch in one launch, but gives each row to one program, which a large graph's hubs hold up.
CUSPARSE_NODES = 100_000
_TABLE_WORDS = 6  # 24 kB of tables, which stay in L1.
_SPARSE_ROWS = 512
_PREFETCH_DISTANCE = 128  # Entries ahead: enough misses in flight to hide a trip to memory.


class Terms(NamedTuple):
    """The optional parts of the product. Tensors are contiguous float64."""

    scale: Tensor | None = None  # (B, n)
    diagonal: Tensor | None = None  # (B, n)
    factor: Tensor | None = None  # (B,)
    keep: float = 0.0
    rectify: bool = False

    def on_host(self) -> tuple[Any, ...]:
        scale, diagonal = host(self.scale, 2), host(self.diagonal, 2)
        return scale, diagonal, host(self.factor), float(self.keep), self.rectify


@inline
def _finish(
    row_sum: Any, b: int, i: int, at: int, block: Array, out: Array, terms: Any, lanes: simd.Lanes
) -> None:
    scale, diagonal, factor, keep, rectify = terms
    row_scale = scale[b, i] if scale.size else 1.0
    if diagonal.size:
        row_sum += simd.load(block, at, lanes) * (diagonal[b, i] * row_scale)
    row_sum *= row_scale * factor[b] if factor.size else row_scale
    if keep:
        row_sum += simd.load(out, at, lanes) * keep
    simd.store(out, at, simd.maximum(row_sum, 0.0) if rectify else row_sum)


@jit
def _bit_product(
    start: int,
    stop: int,
    words: Array,
    block: Array,
    out: Array,
    terms: Any,
    slabs: int,
    lanes: simd.Lanes,
) -> None:
    # Four Russians: a table holds the sum of every subset of a few rows of X, so that a few
    # bits cost one look-up. Five tables to a word (7 + 7 + 6 + 6 + 6 bits) stay in L1.
    _, n, k = block.shape
    width = len(lanes)
    panels = k // width
    scale = terms[0]
    tables = aligned_zeros(448 * width, block.dtype)
    sums = aligned_zeros((n // slabs + 1) * width, block.dtype)
    for task in range(start, stop):
        b, column, slab = task // (panels * slabs), task // slabs % panels * width, task % slabs
        first, last = slab * n // slabs, (slab + 1) * n // slabs
        sums[:] = 0
        for w in range(words.shape[1]):
            j, table = 32 * w, 0
            for n_bits in (7, 7, 6, 6, 6):
                for bit in range(min(n_bits, n - j)):
                    row = simd.load(block, (b * n + j + bit) * k + column, lanes)
                    if scale.size:
                        row *= scale[b, j + bit]
                    half = width << bit
                    for at in range(table, table + half, width):
                        simd.store(tables, at + half, simd.load(tables, at, lanes) + row)
                j += n_bits
                table += width << n_bits
            row_words = words[b, w, first:last]
            for i in range(last - first):
                word = np.int64(row_words[i])
                low = simd.load(tables, (word & 127) * width, lanes)
                low += simd.load(tables, (128 + (word >> 7 & 127)) * width, lanes)
                high = simd.load(tables, (256 + (word >> 14 & 63)) * width, lanes)
                high += simd.load(tables, (320 + (word >> 20 & 63)) * width, lanes)
                high += simd.load(tables, (384 + (word >> 26 & 63)) * width, lanes)
                simd.store(sums, i * width, simd.load(sums, i * width, lanes) + (low + high))
        for i in range(first, last):
            row_sum = simd.load(sums, (i - first) * width, lanes)
            _finish(row_sum, b, i, (b * n + i) * k + column, block, out, terms, lanes)


@inline
def _is_zero(pairs: Array) -> bool:
    row = 0
    while row < len(pairs) and pairs[row, 0] == 0 and pairs[row, 1] == 0:
        row += 1
    return row == len(pairs)


@jit
def _bit_product_in_registers(
    start: int, stop: int, words: Array, block: Array, out: Array, terms: Any, slabs: int
) -> None:
    # With AVX-512, the 16 subset sums of four entries of a column fit one register, and one
    # shuffle looks them up for 16 rows. A tile is 32 rows by 8 columns.
    _, n, k = block.shape
    n_words, panels, tiles = words.shape[1], k // 8, -(-n // 32)
    scale = terms[0]
    tables = aligned_zeros(_TABLE_WORDS * 8 * 8 * 16, np.float32)
    sums = aligned_zeros((tiles // slabs + 1) * 256, np.float32)
    entries, turned = aligned_zeros(256, np.float32), aligned_zeros(256, np.float32)
    zero = simd.zeros(tables, LANES_16)
    for task in range(start, stop):
        b, column, slab = task // (panels * slabs), task // slabs % panels * 8, task % slabs
        first, last = slab * tiles // slabs, (slab + 1) * tiles // slabs
        used = 8  # Columns that only pad a block are zero, and are not multiplied.
        while used > 4 and _is_zero(block[b, :, column + used - 2 : column + used]):
            used -= 2
        sums[:] = 0
        for origin in range(0, n_words, _TABLE_WORDS):
            count = min(_TABLE_WORDS, n_words - origin)
            for w in range(count):
                for t in range(32):
                    j = min(32 * (origin + w) + t, n - 1)  # Bits past n are never set.
                    row = simd.load(block, (b * n + j) * k + column, LANES_8)
                    simd.store(entries, 8 * t, row * scale[b, j] if scale.size else row)
                for nibble in range(8):
                    for c in range(used):
                        at = 32 * nibble + c
                        table = simd.where_bits(0xAAAA, zero + entries[at], 0.0)
                        table += simd.where_bits(0xCCCC, zero + entries[at + 8], 0.0)
                        table += simd.where_bits(0xF0F0, zero + entries[at + 16], 0.0)
                        table += simd.where_bits(0xFF00, zero + entries[at + 24], 0.0)
                        simd.store(tables, ((8 * w + nibble) * 8 + c) * 16, table)
            for tile in range(first, last):
                top = min(32 * tile, n - 32)  # The last tile overlaps the one before.
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = simd.zeros(tables, LANES_32)
                for w in range(count):
                    bits = simd.load(words, (b * n_words + origin + w) * n + top, LANES_32)
                    for nibble in range(8):
                        at, shift = (8 * w + nibble) * 128, 4 * nibble
                        s0 += simd.look_up(simd.load(tables, at, LANES_16), bits, shift)
                        s1 += simd.look_up(simd.load(tables, at + 16, LANES_16), bits, shift)
                        s2 += simd.look_up(simd.load(tables, at + 32, LANES_16), bits, shift)
                        s3 += simd.look_up(simd.load(tables, at + 48, LANES_16), bits, shift)
                        if used > 4:
                            s4 += simd.look_up(simd.load(tables, at + 64, LANES_16), bits, shift)
                            s5 += simd.look_up(simd.load(tables, at + 80, LANES_16), bits, shift)
                        if used > 6:
                            s6 += simd.look_up(simd.load(tables, at + 96, LANES_16), bits, shift)
                            s7 += simd.look_up(simd.load(tables, at + 112, LANES_16), bits, shift)
                at = (tile - first) * 256
                for partial in (s0, s1, s2, s3, s4, s5, s6, s7):
                    simd.store(sums, at, simd.load(sums, at, LANES_32) + partial)
                    at += 32
        for tile in range(first, last):
            top, found = min(32 * tile, n - 32), sums[(tile - first) * 256 :]
            for t in range(32):
                for c in range(8):
                    turned[8 * t + c] = found[32 * c + t]
            for i in range(32 * tile, top + 32):
                row_sum = simd.load(turned, 8 * (i - top), LANES_8)
                _finish(row_sum, b, i, (b * n + i) * k + column, block, out, terms, LANES_8)


def bit_product(words: Tensor, block: Tensor, out: Tensor, terms: Terms) -> None:
    """The product for packed graphs (see `bits`); `out` must not overlap `block`."""
    if cuda := triton_body(block, "product"):
        return cuda.bit_product(words, block, out, terms)
    batch, n, k = block.shape
    in_registers = simd.has_look_up() and block.element_size() == 4 and n >= 32
    lanes = LANES_8 if in_registers else simd.lanes_for(k, block.element_size())
    panels = batch * k // len(lanes)
    # Each slab of rows builds its own tables, so split only for idle threads or for the cache.
    slabs = max(1, n // 4096, min(thread_count() // panels, n // 512))
    arguments = words.numpy(), block.numpy(), out.numpy(), terms.on_host(), slabs
    if in_registers:
        run_tasks(_bit_product_in_registers, panels * slabs, panels * n * n / 40, *arguments)
    else:
        run_tasks(_bit_product, panels * slabs, panels * n * n / 16, *arguments, lanes)


@jit
def _sparse_product(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    weights: Array,
    block: Array,
    out: Array,
    terms: Any,
    lanes: simd.Lanes,
) -> None:
    _, n, k = block.shape
    scale = terms[0]
    chunks = -(-n // _SPARSE_ROWS)
    last_entry = len(indices) - 1
    for task in range(start, stop):
        b, first = task // chunks, task % chunks * _SPARSE_ROWS
        for column in range(0, k, len(lanes)):
            origin = b * n * k + column
            for i in range(first, min(first + _SPARSE_ROWS, n)):
                row_sum = simd.zeros(block, lanes)
                for entry in range(indptr[b, i], indptr[b, i + 1]):
                    ahead = indices[np.uint64(min(entry + _PREFETCH_DISTANCE, last_entry))]
                    simd.prefetch(block, origin + ahead * k)
                    j = indices[np.uint64(entry)]
                    row = simd.load(block, origin + j * k, lanes)
                    if weights.size:
                        row *= weights[np.uint64(entry)]
                    if scale.size:
                        row *= scale[b, np.uint32(j)]
                    row_sum += row
                _finish(row_sum, b, i, origin + i * k, block, out, terms, lanes)


def sparse_product(
    indptr: Tensor,
    indices: Tensor,
    weights: Tensor | None,
    block: Tensor,
    out: Tensor,
    terms: Terms,
) -> None:
    """The product for CSR graphs.

    indptr: (B, n + 1) int64 offsets into the shared int32 `indices` and float64 `weights`.
    """
    batch, n, k = block.shape
    large = block.is_cuda and n > CUSPARSE_NODES and len(indices) < 2**31
    body = "cusparse" if large and importlib.util.find_spec("cupy") else "product"
    if cuda := triton_body(block, body):
        return cuda.sparse_product(indptr, indices, weights, block, out, terms)
    lanes = simd.lanes_for(k, block.element_size())
    offsets = indptr.numpy()
    entries = int((offsets[:, -1] - offsets[:, 0]).sum())
    run_tasks(
        _sparse_product,
        batch * -(-n // _SPARSE_ROWS),
        (entries + 4 * batch * n) * k / len(lanes),
        *(offsets, indices.numpy(), host(weights), block.numpy(), out.numpy()),
        *(terms.on_host(), lanes),
    )
