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
