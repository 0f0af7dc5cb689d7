"""An unbiased estimate of the VGAE decoder's loss and gradient, in time linear in the edges.

Every edge and loop is scored exactly. The unlinked pairs are all pairs less the linked ones,
and a node's sum over all pairs is estimated from `DRAWS` partners, drawn anew each epoch.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import simd
from ..device.blocks import empty_block
from ..elementary import LOG2_E, exp2
from ..philox import philox
from ..runtime import Array, aligned_zeros, inline, jit, run_tasks, triton_body
from ..simd import LANES_8, LANES_32
from .decoder import softplus2

DRAWS = 16
_ROWS = 64
_PREFETCH_DISTANCE = 24


@inline
def _list_pairs(
    i: int, neighbours: Array, n: int, key: int, epoch: int, partners: Array, at: int
) -> None:
    """From `at` on: node i's draws, itself, and its neighbours."""
    for turn in range(DRAWS // 4):
        u0, u1, u2, u3 = philox(key, i, DRAWS // 4 * epoch + turn)
        first = np.uint64(at + 4 * turn)
        partners[first], partners[first + np.uint64(1)] = u0 * n >> 32, u1 * n >> 32
        partners[first + np.uint64(2)], partners[first + np.uint64(3)] = u2 * n >> 32, u3 * n >> 32
    partners[at + DRAWS] = i
    for entry in range(len(neighbours)):
        partners[np.uint64(at + DRAWS + 1 + entry)] = neighbours[entry]


@inline
def _to_slopes(logits: Array, pulls: Array, pushes: Array, count: int, with_loss: bool) -> float:
    """Replace each logit x by the slope of pull softplus(−x) + push softplus(x); sum those."""
    loss = 0.0
    for at in range(0, count, 32):
        x: Any = simd.load(logits, at, LANES_32) * LOG2_E
        pull, push = simd.load(pulls, at, LANES_32), simd.load(pushes, at, LANES_32)
        if with_loss:
            terms = pull * softplus2(0.0 - x) + push * softplus2(x)
            loss += simd.total(simd.where_bits((1 << min(32, count - at)) - 1, terms, 0.0))
        odds = exp2(x)
        simd.store(logits, at, (push * odds - pull) / (odds + 1.0))
    return loss


@jit
def _decode_sampled(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    z: Array,
    edge_weight: Array,
    keys: Array,
    epoch: int,
    gradient: Array,
    losses: Array,
    with_loss: bool,
) -> None:
    # A chunk's pairs are listed flat, so that gathers are prefetched and sigmoids vectorised.
    _, n, width = z.shape
    chunks = losses.shape[1]
    partners, (slopes, pulls, pushes) = np.zeros(0, np.int32), np.zeros((3, 0), np.float32)
    ends, row = np.zeros(_ROWS + 1, np.int64), aligned_zeros(8, np.float32)
    for task in range(start, stop):
        b, first = task // chunks, task % chunks * _ROWS
        rows, origin = min(_ROWS, n - first), b * n * width
        for r in range(rows + 1):
            ends[r] = indptr[b, first + r] - indptr[b, first] + (DRAWS + 1) * r
        if len(partners) < ends[rows] + 32:
            partners = np.zeros(2 * ends[rows] + 32, np.int32)
            slopes, pulls, pushes = np.zeros((3, len(partners)), np.float32)
        for r in range(rows):
            neighbours = indices[indptr[b, first + r] : indptr[b, first + r + 1]]
            _list_pairs(first + r, neighbours, n, keys[b], epoch, partners, ends[r])
            for at in range(np.uint64(ends[r]), np.uint64(ends[r] + DRAWS)):
                pulls[at], pushes[at] = 0, n / DRAWS
            for at in range(np.uint64(ends[r] + DRAWS), np.uint64(ends[r + 1])):
                pulls[at], pushes[at] = edge_weight[b], -1
        for r in range(rows):
            own = origin + (first + r) * width
            for at in range(ends[r], ends[r + 1]):
                simd.prefetch(z, origin + partners[np.uint64(at + _PREFETCH_DISTANCE)] * width)
                other = origin + partners[np.uint64(at)] * width
                sums = simd.load(z, own, LANES_8) * simd.load(z, other, LANES_8)
                for k in range(8, width, 8):
                    sums += simd.load(z, own + k, LANES_8) * simd.load(z, other + k, LANES_8)
                slopes[np.uint64(at)] = simd.total(sums)
        losses[b, task % chunks] = _to_slopes(slopes, pulls, pushes, ends[rows], with_loss)
        for r in range(rows):
            for k in range(0, width, 8):
                sums = simd.zeros(z, LANES_8)
                for at in range(np.uint64(ends[r]), np.uint64(ends[r + 1])):
                    sums += simd.load(z, origin + partners[at] * width + k, LANES_8) * slopes[at]
                simd.store(row, 0, sums * 2.0)  # A node is on either side of its pairs.
                for c in range(min(8, gradient.shape[2] - k)):
                    gradient[b, first + r, k + c] = row[c]


def decode_sampled(
    indptr: Tensor,
    indices: Tensor,
    z: Tensor,
    edge_weight: Tensor,
    keys: Tensor,
    epoch: Tensor,
    with_loss: bool,
) -> tuple[Tensor, Tensor | None]:
    """What `decode` gives, in expectation, for undirected CSR graphs as in `sparse_product`.

    The draws depend on the (B,) int64 `keys` and the int32 `epoch` alone.
    """
    if cuda := triton_body(z, "decoder"):
        return cuda.decode_sampled(indptr, indices, z, edge_weight, keys, epoch, with_loss, DRAWS)
    batch, n, d = z.shape
    padded, gradient = empty_block(z, (batch, n, d + -d % 8)).numpy(), torch.empty_like(z)
    padded[..., :d], padded[..., d:] = z.numpy(), 0
    losses = np.empty((batch, -(-n // _ROWS)))
    run_tasks(
        *(_decode_sampled, losses.size, 3 * (len(indices) + batch * n * DRAWS)),
        *(indptr.numpy(), indices.numpy(), padded, edge_weight.numpy(), keys.numpy(), int(epoch)),
        *(gradient.numpy(), losses, with_loss),
    )
    return gradient, torch.from_numpy(losses.sum(1)) if with_loss else None
