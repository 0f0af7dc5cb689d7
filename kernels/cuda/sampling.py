import triton
import triton.language as tl
from torch import Tensor

from ..device.sampling import DRAW_SHIFT
from . import launch


@triton.jit
def _sample(
    columns: tl.tensor, keys: tl.tensor, words: tl.tensor, n: int, d: int, SHIFT: tl.constexpr
) -> None:
    program, n_words = tl.program_id(0), tl.cdiv(n, 32)
    b = (program // n_words // n_words).to(tl.int64)
    v, w = program // n_words % n_words, program % n_words
    if v <= w:  # This program writes the tile and its mirror image.
        t = tl.arange(0, 32)
        i, j = 32 * v + t, 32 * w + t
        threshold = tl.zeros((32, 32), tl.int64)
        for k in range(d):
            left = tl.load(columns + (b * d + k) * n + i, i < n, 0).to(tl.int64)
            right = tl.load(columns + (b * d + k) * n + j, j < n, 0).to(tl.int64)
            threshold += left[:, None] * right[None, :]
        zero = tl.zeros((32, 32), tl.int32)
        u0, u1, u2, u3 = tl.philox(
            tl.load(keys + b), zero + j[None, :], zero + (i >> 2)[:, None], zero, zero
        )
        turn = (i & 3)[:, None]
        draw = tl.where(turn < 2, tl.where(turn == 0, u0, u1), tl.where(turn == 2, u2, u3))
        edge = (((draw.to(tl.int64) << SHIFT) < threshold) & (i[:, None] < j[None, :])).to(tl.int32)
        # The bits are distinct, so a sum is a union.
        across, down = tl.sum(edge << t[None, :], 1), tl.sum(edge << t[:, None], 0)
        if v == w:
            across |= down
        else:
            tl.store(words + (b * n_words + v) * n + j, down, j < n)
        tl.store(words + (b * n_words + w) * n + i, across, i < n)


def sample_dot_product(columns: Tensor, keys: Tensor, words: Tensor) -> None:
    batch, d, n = columns.shape
    launch(_sample, batch * words.shape[1] ** 2, columns, keys, words, n, d, SHIFT=DRAW_SHIFT)
