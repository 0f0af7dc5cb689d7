import torch
import triton
import triton.language as tl
from torch import Tensor

from . import launch

_NARROW = 4  # The most dimensions that `_decode_narrow` keeps in registers.
_LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def _weighted_slope(logit: tl.tensor, linked: tl.tensor, positive: tl.tensor) -> tl.tensor:
    """`logit` is in bits. Squaring a reciprocal root takes a third of a division's instructions."""
    root = tl.rsqrt(1.0 + tl.exp2(tl.where(linked, logit, -logit)))
    return tl.where(linked, -positive, 1.0) * root * root


@triton.jit
def _weighted_loss(logit: tl.tensor, linked: tl.tensor, positive: tl.tensor) -> tl.tensor:
    bits = tl.maximum(tl.where(linked, -logit, logit), 0.0) + tl.log2(1.0 + tl.exp2(-tl.abs(logit)))
    return tl.where(linked, positive, 1.0) * bits / _LOG2_E


@triton.jit
def _decode_narrow(
    words: tl.tensor,
    z: tl.tensor,
    edge_weight: tl.tensor,
    gradient: tl.tensor,
    losses: tl.tensor,
    n: int,
    D: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    # A thread has a whole row, not i < j: twice the arithmetic, but no sum crosses threads.
    program = tl.program_id(0).to(tl.int64)
    b, rows = program // tl.cdiv(n, ROWS), program % tl.cdiv(n, ROWS) * ROWS + tl.arange(0, ROWS)
    n_words, inside, own = tl.cdiv(n, 32), rows < n, (b * n + rows) * D
    x0, x1 = tl.load(z + own, inside, 0.0), tl.load(z + own + 1, inside & (D > 1), 0.0)
    x2, x3 = (
        tl.load(z + own + 2, inside & (D > 2), 0.0),
        tl.load(z + own + 3, inside & (D > 3), 0.0),
    )
    x0, x1, x2, x3 = x0 * _LOG2_E, x1 * _LOG2_E, x2 * _LOG2_E, x3 * _LOG2_E
    positive, zero = tl.load(edge_weight + b), tl.zeros((ROWS,), tl.float32)
    g0, g1, g2, g3, loss = zero, zero, zero, zero, zero.to(tl.float64)
    words += b * n_words * n + rows
    coming = tl.load(words, inside, 0)
    for w in range(n_words):
        words += n * tl.minimum(1, n_words - 1 - w)  # A word ahead, to hide the wait for it.
        word, coming = coming, tl.load(words, inside, 0)
        word |= (rows >> 5 == w).to(tl.int32) << (rows & 31).to(tl.int32)
        s0, s1, s2, s3 = zero, zero, zero, zero  # Short sums keep float32 accurate.
        others = z + (b * n + 32 * w) * D
        for t in tl.range(tl.minimum(32, n - 32 * w), loop_unroll_factor=16):
            y0 = tl.load(others + t * D)
            logit = x0 * y0
            if D > 1:
                y1 = tl.load(others + t * D + 1)
                logit += x1 * y1
            if D > 2:
                y2 = tl.load(others + t * D + 2)
                logit += x2 * y2
            if D > 3:
                y3 = tl.load(others + t * D + 3)
                logit += x3 * y3
            linked, word = (word & 1) != 0, word >> 1
            slope = _weighted_slope(logit, linked, positive)
            s0 += slope * y0
            if D > 1:
                s1 += slope * y1
            if D > 2:
                s2 += slope * y2
            if D > 3:
                s3 += slope * y3
            if losses is not None:
                loss += _weighted_loss(logit, linked, positive).to(tl.float64)
        g0, g1, g2, g3 = g0 + s0, g1 + s1, g2 + s2, g3 + s3
    tl.store(gradient + own, 2.0 * g0, inside)
    tl.store(gradient + own + 1, 2.0 * g1, inside & (D > 1))
    tl.store(gradient + own + 2, 2.0 * g2, inside & (D > 2))
    tl.store(gradient + own + 3, 2.0 * g3, inside & (D > 3))
    if losses is not None:
        tl.store(losses + b * n + rows, loss, inside)


@triton.jit
def _decode_wide(
    words: tl.tensor,
    z: tl.tensor,
    edge_weight: tl.tensor,
    gradient: tl.tensor,
    losses: tl.tensor,
    n: int,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    b, rows = program // tl.cdiv(n, ROWS), program % tl.cdiv(n, ROWS) * ROWS + tl.arange(0, ROWS)
    n_words, bit, axes = tl.cdiv(n, 32), tl.arange(0, 32), tl.arange(0, WIDTH)
    own_at = (b * n + rows)[:, None] * D + axes[None, :]
    own_inside = (rows < n)[:, None] & (axes < D)[None, :]
    own = tl.load(z + own_at, own_inside, 0.0) * _LOG2_E
    positive = tl.load(edge_weight + b)
    sums = tl.zeros((ROWS, WIDTH), tl.float32)
    loss = tl.zeros((ROWS,), tl.float64)
    for w in range(n_words):
        j = 32 * w + bit
        word = tl.load(words + (b * n_words + w) * n + rows, rows < n, 0)
        linked = ((word[:, None] >> bit[None, :] & 1) != 0) | (rows[:, None] == j[None, :])
        inside = (j < n)[:, None] & (axes < D)[None, :]
        other = tl.load(z + (b * n + j)[:, None] * D + axes[None, :], inside, 0.0)
        logit = tl.dot(own, tl.trans(other), input_precision="ieee")
        sums += tl.dot(_weighted_slope(logit, linked, positive), other, input_precision="ieee")
        if losses is not None:
            terms = tl.where((j < n)[None, :], _weighted_loss(logit, linked, positive), 0.0)
            loss += tl.sum(terms, 1).to(tl.float64)
    tl.store(gradient + own_at, 2.0 * sums, own_inside)
    if losses is not None:
        tl.store(losses + b * n + rows, loss, rows < n)


def decode(
    words: Tensor, z: Tensor, edge_weight: Tensor, with_loss: bool
) -> tuple[Tensor, Tensor | None]:
    batch, n, d = z.shape
    gradient = torch.empty_like(z)
    losses = z.new_empty(batch, n, dtype=torch.float64) if with_loss else None
    arguments = words, z, edge_weight, gradient, losses, n
    if d <= _NARROW:
        # Left to itself the assembler saves registers, and each pair then waits for the last.
        launch(_decode_narrow, batch * triton.cdiv(n, 128), *arguments, D=d, ROWS=128, maxnreg=96)
    else:
        width = max(16, triton.next_power_of_2(d))  # The least that tl.dot takes.
        launch(_decode_wide, batch * triton.cdiv(n, 32), *arguments, D=d, WIDTH=width, ROWS=32)
    return gradient, None if losses is None else losses.sum(1)


@triton.jit
def _score_pairs(
    z: tl.tensor,
    own: tl.tensor,
    partners: tl.tensor,
    present: tl.tensor,
    pull: tl.tensor,
    push: tl.tensor,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
) -> tuple:
    """For each row, the gradient and the sum of pull softplus(−x) + push softplus(x)."""
    axes = tl.arange(0, WIDTH)[None, None, :]
    other = tl.load(z + partners[:, :, None] * D + axes, present[:, :, None] & (axes < D), 0.0)
    logit = tl.sum(own[:, None, :] * other, 2)
    small = tl.exp(-tl.abs(logit))
    slope = tl.where(logit > 0, push - pull * small, push * small - pull) / (1.0 + small)
    loss = (pull + push) * tl.log(1.0 + small) + tl.where(logit > 0, push, -pull) * logit
    return tl.sum(slope[:, :, None] * other, 1), tl.sum(tl.where(present, loss, 0.0), 1)


@triton.jit
def _decode_sampled(
    indptr: tl.tensor,
    indices: tl.tensor,
    z: tl.tensor,
    edge_weight: tl.tensor,
    keys: tl.tensor,
    clock: tl.tensor,
    gradient: tl.tensor,
    losses: tl.tensor,
    n: int,
    per_draw: float,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    DRAWS: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    b, rows = program // tl.cdiv(n, ROWS), program % tl.cdiv(n, ROWS) * ROWS + tl.arange(0, ROWS)
    axes, step = tl.arange(0, WIDTH)[None, :], tl.arange(0, DRAWS)[None, :]
    own_at, own_inside = (b * n + rows)[:, None] * D + axes, (rows < n)[:, None] & (axes < D)
    own, zero = tl.load(z + own_at, own_inside, 0.0), tl.zeros((ROWS, DRAWS), tl.int32)
    nodes, turns = zero + rows.to(tl.int32)[:, None], zero + (step >> 2)
    u0, u1, u2, u3 = tl.philox(
        tl.load(keys + b), nodes, turns + DRAWS // 4 * tl.load(clock), zero, zero
    )
    word = step & 3
    draw = tl.where(word < 2, tl.where(word == 0, u0, u1), tl.where(word == 2, u2, u3))
    partners = b * n + (draw.to(tl.int64) * n >> 32)
    sums, loss = _score_pairs(z, own, partners, nodes < n, 0.0, per_draw, D, WIDTH)
    total, positive = loss.to(tl.float64), tl.load(edge_weight + b)
    first = tl.load(indptr + b * (n + 1) + rows, rows < n, 0)
    last = tl.load(indptr + b * (n + 1) + rows + 1, rows < n, -1)
    # The entry just past a row's last stands for its loop.
    for done in range(0, tl.max(last - first).to(tl.int32) + 1, DRAWS):
        entries = first[:, None] + done + step
        listed = entries < last[:, None]
        linked = b * n + tl.where(listed, tl.load(indices + entries, listed, 0), nodes)
        present = entries <= last[:, None]
        more, extra = _score_pairs(z, own, linked, present, positive, -1.0, D, WIDTH)
        sums += more
        total += extra.to(tl.float64)
    tl.store(gradient + own_at, 2.0 * sums, own_inside)
    if losses is not None:
        tl.store(losses + b * n + rows, total, rows < n)


def decode_sampled(
    indptr: Tensor,
    indices: Tensor,
    z: Tensor,
    edge_weight: Tensor,
    keys: Tensor,
    epoch: Tensor,
    with_loss: bool,
    draws: int,
) -> tuple[Tensor, Tensor | None]:
    batch, n, d = z.shape
    gradient, width = torch.empty_like(z), triton.next_power_of_2(d)
    losses = z.new_empty(batch, n, dtype=torch.float64) if with_loss else None
    rows = min(16, 256 // width)
    launch(
        *(_decode_sampled, batch * triton.cdiv(n, rows), indptr, indices, z, edge_weight, keys),
        *(epoch, gradient, losses, n, n / draws),
        D=d,
        WIDTH=width,
        ROWS=rows,
        DRAWS=draws,
    )
    return gradient, None if losses is None else losses.sum(1)
