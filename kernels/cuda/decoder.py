import torch
import triton
import triton.language as tl
from torch import Tensor

from . import launch

_ROWS = 64


@triton.jit
def _decode(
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
    # Whole rows, not i < j: twice the arithmetic, but every gradient row has one writer.
    program = tl.program_id(0).to(tl.int64)
    b, rows = program // tl.cdiv(n, ROWS), program % tl.cdiv(n, ROWS) * ROWS + tl.arange(0, ROWS)
    n_words, bit, axes = tl.cdiv(n, 32), tl.arange(0, 32), tl.arange(0, WIDTH)
    own_at = (b * n + rows)[:, None] * D + axes[None, :]
    own_inside = (rows < n)[:, None] & (axes < D)[None, :]
    own = tl.load(z + own_at, own_inside, 0.0)
    positive = tl.load(edge_weight + b)
    sums = tl.zeros((ROWS, WIDTH), tl.float32)
    loss = tl.zeros((ROWS,), tl.float64)
    for w in range(n_words):
        j = 32 * w + bit
        word = tl.load(words + (b * n_words + w) * n + rows, rows < n, 0)
        linked = ((word[:, None] >> bit[None, :] & 1) != 0) | (rows[:, None] == j[None, :])
        inside = (j < n)[:, None] & (axes < D)[None, :]
        other = tl.load(z + (b * n + j)[:, None] * D + axes[None, :], inside, 0.0)
        if WIDTH < 16:  # Too narrow for tl.dot.
            logit = tl.sum(own[:, None, :] * other[None, :, :], 2)
        else:
            logit = tl.dot(own, tl.trans(other), input_precision="ieee")
        margin = tl.where(linked, logit, -logit)
        weight = tl.where((j < n)[None, :], tl.where(linked, -positive, 1.0), 0.0)
        slope = weight / (1.0 + tl.exp(tl.minimum(margin, 60.0)))
        if WIDTH < 16:
            sums += tl.sum(slope[:, :, None] * other[None, :, :], 1)
        else:
            sums += tl.dot(slope, other, input_precision="ieee")
        if losses is not None:
            softplus = tl.maximum(-margin, 0.0) + tl.log(1.0 + tl.exp(-tl.abs(margin)))
            loss += tl.sum(tl.abs(weight) * softplus, 1).to(tl.float64)
    tl.store(gradient + own_at, 2.0 * sums, own_inside)
    if losses is not None:
        tl.store(losses + b * n + rows, loss, rows < n)


def decode(
    words: Tensor, z: Tensor, edge_weight: Tensor, with_loss: bool
) -> tuple[Tensor, Tensor | None]:
    batch, n, d = z.shape
    gradient = torch.empty_like(z)
    losses = z.new_empty(batch, n, dtype=torch.float64) if with_loss else None
    launch(
        _decode,
        batch * triton.cdiv(n, _ROWS),
        *(words, z, edge_weight, gradient, losses, n),
        D=d,
        WIDTH=triton.next_power_of_2(d),
        ROWS=_ROWS,
    )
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
