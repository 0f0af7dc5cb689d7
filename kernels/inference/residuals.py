"""(A − P) / √(P (1 − P)) for a packed graph, in one byte a pair. P itself is never stored."""

import numpy as np
import torch
from torch import Tensor

from ..runtime import Array, host, jit, run_tasks, triton_body

UNIT = 16.0  # One standard deviation.
_LEAST_VARIANCE = 1 / 63  # Keeps every residual inside a byte.


@jit
def _residuals(
    start: int,
    stop: int,
    words: Array,
    columns: Array,
    signs: Array,
    floor: Array,
    least_variance: np.float32,
    earlier: Array,
    gain: np.float32,
    loss: np.float32,
    out: Array,
) -> None:
    n, one = len(floor), np.float32(1)
    chance = np.empty(n, np.float32)
    for i in range(start, stop):
        for j in range(n):
            chance[j] = 0
        for c in range(len(signs)):
            others, own = columns[c], columns[c, i] * signs[c]
            for j in range(n):
                chance[j] += own * others[j]
        least, bit = floor[i], np.int32(1 << (i & 31))
        for j in range(n):
            chance[j] = min(max(chance[j], least * floor[j]), one)
        if earlier.size:
            linked = earlier[i >> 5]
            for j in range(n):
                fresh = min(gain * chance[j], one)
                chance[j] = max(one - loss * (one - chance[j]), fresh) if linked[j] & bit else fresh
        linked, row = words[i >> 5], out[i]
        for j in range(n):
            p = chance[j]
            spread = np.sqrt(max(p * (one - p), least_variance))
            residual = (one - p if linked[j] & bit else -p) * np.float32(UNIT) / spread
            row[j] = np.int32(np.floor(residual + np.float32(0.5)))
        row[i] = 0


def standardised_residuals(
    words: Tensor,
    columns: Tensor,
    signs: Tensor,
    floor: Tensor,
    least_variance: float,
    earlier: Tensor | None = None,
    gain: float = 1.0,
    loss: float = 1.0,
) -> Tensor:
    """(n, n) int8, in sixteenths of a standard deviation, for one graph's (⌈n/32⌉, n) words.

    P is columnsᵀ diag(signs) columns, held between floor floorᵀ and 1; all three are float32.
    A variance below `least_variance` counts as that.
    With the words of an `earlier` graph, its edges have 1 − loss (1 − P) and other pairs gain P.
    """
    n, least = len(floor), max(least_variance, _LEAST_VARIANCE)
    out = words.new_empty(n, n, dtype=torch.int8)
    if cuda := triton_body(words, "cliques"):
        cuda.standardised_residuals(words, columns, signs, floor, least, earlier, gain, loss, out)
        return out
    arrays = words.numpy(), columns.numpy(), signs.numpy(), floor.numpy(), np.float32(least)
    history = host(earlier, 2, np.int32), np.float32(gain), np.float32(loss)
    run_tasks(_residuals, n, n * n * (0.5 + len(signs) / 16), *arrays, *history, out.numpy())
    return out
