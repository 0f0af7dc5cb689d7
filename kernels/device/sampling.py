"""Random dot product graphs, drawn straight into packed bits.

The pair i < j takes output i mod 4 of Philox at counter (j, i div 4), and is an edge if that
word, as a fraction of 2³², is below the dot product. All of it is integer arithmetic, so every
device draws the same graph.
"""

import numpy as np
from torch import Tensor

from ..graph.bits import transpose_tile, word_count
from ..philox import philox
from ..runtime import Array, jit, run_tasks, triton_body

FRACTION_BITS = 28
DRAW_SHIFT = 2 * FRACTION_BITS - 32


@jit
def _sample(start: int, stop: int, columns: Array, keys: Array, words: Array) -> None:
    _, n_words, n = words.shape
    thresholds = np.empty((4, n), np.int64)
    found = np.empty(32 * n_words, np.uint32)
    for task in range(start, stop):
        # Long and short strips alternate, so that equal ranges of tasks cost the same.
        b, turn = task // n_words, task % n_words
        w = n_words - 1 - turn // 2 if turn % 2 else turn // 2
        first, key = 32 * w, keys[b]
        count = n - first
        p0, p1, p2, p3 = thresholds[0], thresholds[1], thresholds[2], thresholds[3]
        found[:] = 0
        for t in range(0, min(32, count), 4):
            for r in range(4):
                row = thresholds[r]
                for k in range(columns.shape[1]):
                    others = columns[b, k, first:]
                    own = np.int64(others[min(t + r, count - 1)])
                    for j in range(count):
                        row[j] = own * np.int64(others[j]) + (row[j] if k else 0)
                row[: t + r + 1] = 0  # Only j > i is drawn here.
            for j in range(count):
                u0, u1, u2, u3 = philox(key, first + j, (first + t) >> 2)
                nibble = (u0 << DRAW_SHIFT < p0[j]) | (u1 << DRAW_SHIFT < p1[j]) << 1
                nibble |= (u2 << DRAW_SHIFT < p2[j]) << 2 | (u3 << DRAW_SHIFT < p3[j]) << 3
                found[j] |= nibble << t
        strip = words[b, w, first:]
        for j in range(count):
            strip[j] = found[j]
        for v in range(w, n_words):
            tile = found[32 * (v - w) : 32 * (v - w) + 32]
            transpose_tile(tile)
            mirrored = words[b, v, first : first + 32]
            for t in range(len(mirrored)):
                mirrored[t] = tile[t] | (mirrored[t] if v == w else 0)


def sample_dot_product(columns: Tensor, keys: Tensor) -> Tensor:
    """Packed graphs from positions.

    columns: (B, d, n) int32, the positions times 2^FRACTION_BITS. keys: (B,) int64.
    A dot product of 1 or more is always an edge.
    """
    batch, _, n = columns.shape
    words = columns.new_empty(batch, word_count(n), n)
    if cuda := triton_body(columns, "sampling"):
        cuda.sample_dot_product(columns, keys, words)
    else:
        arrays = columns.numpy(), keys.numpy(), words.numpy()
        run_tasks(_sample, batch * word_count(n), batch * n * n / 3, *arrays)
    return words
