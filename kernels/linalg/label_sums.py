"""The GEE product: out[b, i, c] is the sum of A[i, j] · values[b, j] over nodes j of label c.

labels: (B, n) int32, negative for nodes that add nothing. values: (B, n) float64. The cost does
not grow with the number of labels, beyond writing the (B, n, k) float64 result.
"""

import numpy as np

from .. import simd
from ..runtime import Array, aligned_zeros, jit, run_tasks
from ..simd import LANES_32

_ROWS = 512
_PREFETCH_DISTANCE = 128


@jit
def _bit_label_sums(
    start: int, stop: int, words: Array, labels: Array, values: Array, out: Array
) -> None:
    _, n_words, n = words.shape
    k = out.shape[2]
    sums = aligned_zeros(32 * k, np.float64)
    zero = simd.zeros(sums, LANES_32)
    for task in range(start, stop):
        b, w = task // n_words, task % n_words
        sums[:] = 0
        for j in range(n):  # By symmetry, word j lists which of these 32 rows neighbour j.
            if labels[b, j] >= 0:
                at = 32 * labels[b, j]
                term = simd.where_bits(words[b, w, j], zero + values[b, j], 0.0)
                simd.store(sums, at, simd.load(sums, at, LANES_32) + term)
        for t in range(min(32, n - 32 * w)):
            for c in range(k):
                out[b, 32 * w + t, c] = sums[32 * c + t]


def bit_label_sums(words: Array, labels: Array, values: Array, k: int) -> Array:
    out = np.empty((*labels.shape, k))
    run_tasks(
        _bit_label_sums, len(words) * words.shape[1], 2 * words.size, words, labels, values, out
    )
    return out


@jit
def _sparse_label_sums(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    weights: Array,
    nodes: Array,
    out: Array,
) -> None:
    _, n, k = out.shape
    chunks = -(-n // _ROWS)
    last_entry = len(indices) - 1
    sums = np.empty(k + 1)  # Slot 0 takes the unlabelled.
    for task in range(start, stop):
        b, first = task // chunks, task % chunks * _ROWS
        known = nodes[b]
        for i in range(first, min(first + _ROWS, n)):
            sums[:] = 0
            for entry in range(indptr[b, i], indptr[b, i + 1]):
                ahead = indices[np.uint64(min(entry + _PREFETCH_DISTANCE, last_entry))]
                simd.prefetch(known, 2 * ahead)
                j = np.uint32(indices[np.uint64(entry)])
                value = known[j, 1] * weights[np.uint64(entry)] if weights.size else known[j, 1]
                sums[np.uint64(known[j, 0])] += value
            for c in range(k):
                out[b, i, c] = sums[c + 1]


def sparse_label_sums(
    indptr: Array, indices: Array, weights: Array, labels: Array, values: Array, k: int
) -> Array:
    """indptr: (B, n + 1) offsets into the shared `indices` and `weights`, which may be empty."""
    batch, n = labels.shape
    out, nodes = np.empty((batch, n, k)), np.empty((batch, n, 2))
    # A node's label and value share a cache line, so that an edge costs one miss.
    nodes[..., 0], nodes[..., 1] = np.maximum(labels, -1) + 1, values
    arrays = indptr, indices, weights, nodes, out
    run_tasks(_sparse_label_sums, batch * -(-n // _ROWS), 2 * len(indices) + out.size, *arrays)
    return out
