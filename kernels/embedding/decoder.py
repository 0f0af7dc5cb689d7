"""The VGAE's inner-product decoder: loss and gradient, with no n × n matrix."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import simd
from ..elementary import LOG2_E, exp2
from ..runtime import Array, aligned_zeros, inline, jit, run_tasks, triton_body
from ..simd import LANES_32


@inline
def softplus2(x: Any) -> Any:
    """ln(1 + 2^x), through ln(1 + e) = 2 atanh(e / (2 + e)) with e ≤ 1."""
    e = exp2(simd.minimum(x, 0.0 - x))
    s = e / (e + 2.0)
    q = s * s
    series = (((((q / 13.0 + 1 / 11) * q + 1 / 9) * q + 1 / 7) * q + 1 / 5) * q + 1 / 3) * q + 1.0
    return simd.maximum(x, 0.0) * (1 / LOG2_E) + 2.0 * s * series


@inline
def _targets(words: Array, b: int, w: int, i: int) -> int:
    """Word w of row i of A + I."""
    return np.int64(words[b, np.uint64(w), np.uint64(i)]) | (w == i >> 5) << (i & 31)


@inline
def _row_loss(words: Array, b: int, i: int, log_odds: Array, edge_weight: float) -> float:
    """Row i's share of half the loss, from its own block on; `log_odds` are against an edge."""
    _, n_words, n = words.shape
    sums = zero = simd.zeros(log_odds, LANES_32)
    for w in range(i >> 5, n_words):
        word, against = _targets(words, b, w, i), simd.load(log_odds, 32 * w, LANES_32)
        terms = softplus2(simd.where_bits(word, against, 0.0 - against))
        terms *= simd.where_bits(word, zero + edge_weight, 1.0)
        if w == n_words - 1:
            terms = simd.where_bits((1 << (n - 32 * w)) - 1, terms, 0.0)
        sums += terms * (0.5 if w == i >> 5 else 1.0)
    return simd.total(sums)


@jit
def _decode_parts(
    start: int,
    stop: int,
    words: Array,
    z: Array,
    edge_weight: Array,
    gradients: Array,
    losses: Array,
    with_loss: bool,
) -> None:
    # Each pair of 32-node blocks is visited once. A part owns every `parts`-th block row and
    # has its own output, so that the sums do not depend on the threads. Columns past n are zero.
    _, n, d = z.shape
    n_words, parts = words.shape[1], gradients.shape[1]
    columns = aligned_zeros(n_words * d * 32, np.float32)
    column_sums = aligned_zeros(n_words * d * 32, np.float32)
    row_sums = aligned_zeros(d * 32, np.float32)
    slopes = aligned_zeros(n_words * 32, np.float32)
    zero = simd.zeros(z, LANES_32)
    for task in range(start, stop):
        b, part = task // parts, task % parts
        if task == start or part == 0:
            for i in range(n):
                for k in range(d):
                    columns[(k * n_words << 5) + i] = z[b, i, k]
        column_sums[:] = 0
        pull, loss = -edge_weight[b], 0.0
        for block in range(part, n_words, parts):
            for i in range(32 * block, min(32 * block + 32, n)):
                for k in range(d):
                    coordinate = z[b, i, k] * np.float32(-LOG2_E)
                    for at in range(32 * block, 32 * n_words, 32):
                        term = simd.load(columns, (k * n_words << 5) + at, LANES_32) * coordinate
                        if k:
                            term += simd.load(slopes, at, LANES_32)
                        simd.store(slopes, at, term)
                if with_loss:
                    loss += _row_loss(words, b, i, slopes, edge_weight[b])
                for w in range(block, n_words):
                    odds = exp2(simd.load(slopes, 32 * w, LANES_32))  # Against an edge.
                    slope = simd.where_bits(_targets(words, b, w, i), odds * pull, 1.0)
                    simd.store(slopes, 32 * w, slope / (odds + 1.0))
                # Inside the block, both orders of a pair come up.
                simd.store(slopes, 32 * block, simd.load(slopes, 32 * block, LANES_32) * 0.5)
                for k in range(d):
                    coordinate, row_sum, origin = z[b, i, k], zero, k * n_words << 5
                    for at in range(32 * block, 32 * n_words, 32):
                        slope = simd.load(slopes, at, LANES_32)
                        row_sum += slope * simd.load(columns, origin + at, LANES_32)
                        column = simd.load(column_sums, origin + at, LANES_32)
                        simd.store(column_sums, origin + at, column + slope * coordinate)
                    row_sums[32 * k + (i & 31)] = simd.total(row_sum)
            for k in range(d):
                at = (k * n_words + block) * 32
                both = simd.load(column_sums, at, LANES_32) + simd.load(row_sums, 32 * k, LANES_32)
                simd.store(column_sums, at, both)
        for at in range(0, len(column_sums), 32):
            sums = simd.load(column_sums, at, LANES_32)
            simd.store(gradients, task * len(column_sums) + at, sums)
        losses[b, part] = 2 * loss


@jit
def _add_parts(gradients: Array, out: Array) -> None:
    batch, parts, d, _ = gradients.shape
    for b in range(batch):
        for k in range(d):
            sums = gradients[b, 0, k]
            for part in range(1, parts):
                other = gradients[b, part, k]
                for i in range(len(sums)):
                    sums[i] += other[i]
            for i in range(out.shape[1]):
                out[b, i, k] = 2 * sums[i]


def decode(
    words: Tensor, z: Tensor, edge_weight: Tensor, with_loss: bool
) -> tuple[Tensor, Tensor | None]:
    """Summed cross-entropy of the logits Z Zᵀ against A + I, over all n² ordered pairs.

    words: packed graphs. z: (B, n, d) float32. edge_weight: (B,) float32, the weight of the
    positives. Returns the gradient in z and, if asked, the (B,) float64 loss.
    """
    if cuda := triton_body(z, "decoder"):
        return cuda.decode(words, z, edge_weight, with_loss)
    batch, n, d = z.shape
    parts = min(64, 2 ** int(math.log2(max(1, n // 160))))
    gradients = np.empty((batch, parts, d, 32 * words.shape[1]), np.float32)
    losses = np.empty((batch, parts))
    arrays = words.numpy(), z.numpy(), edge_weight.numpy(), gradients, losses
    run_tasks(_decode_parts, batch * parts, batch * n * n * (4 + d) / 48, *arrays, with_loss)
    out = torch.empty_like(z)
    _add_parts(gradients, out.numpy())
    return out, torch.from_numpy(losses.sum(1)) if with_loss else None
