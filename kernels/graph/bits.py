"""Packed graphs, and the host-side conversions to and from them.

A batch of undirected, unweighted, loop-free graphs is an int32 array `words` of shape
(B, ⌈n/32⌉, n): bit t of words[b, w, i] is A[i, 32 w + t]. Neighbouring nodes are neighbours in
memory, which suits vector lanes and GPU threads alike.
"""

import numpy as np

from ..runtime import Array, inline, jit, run_tasks


def word_count(n_nodes: int) -> int:
    return -(-n_nodes // 32)


@inline
def transpose_tile(tile: Array) -> None:
    """Transpose 32 × 32 bits held in 32 uint32 words, in place."""
    span, mask = 16, 0x0000FFFF
    while span:
        for origin in range(0, 32, 2 * span):
            for row in range(origin, origin + span):
                upper, lower = np.uint64(row), np.uint64(row + span)
                swap = (tile[upper] >> span ^ tile[lower]) & mask
                tile[upper] ^= swap << span
                tile[lower] ^= swap
        span >>= 1
        mask ^= mask << span


@jit
def _pack_dense(start: int, stop: int, dense: Array, words: Array, binary: Array) -> None:
    _, n_words, n = words.shape
    for task in range(start, stop):
        b, w = task // n_words, task % n_words
        out, others = words[b, w], 0
        for t in range(min(32, n - 32 * w)):
            row, bit = dense[b, 32 * w + t], np.int32(1 << t)
            for i in range(n):
                out[i] |= bit if row[i] else np.int32(0)
                others |= (row[i] != 0) & (row[i] != 1)
            others |= row[32 * w + t] != 0
        binary[task] = not others


@jit
def _is_symmetric(words: Array) -> bool:
    batch, n_words, n = words.shape
    tile = np.empty(32, np.uint32)
    for b in range(batch):
        for w in range(n_words):
            for v in range(w + 1):
                for t in range(32):
                    tile[t] = words[b, w, 32 * v + t] if 32 * v + t < n else 0
                transpose_tile(tile)
                for t in range(min(32, n - 32 * w)):
                    if tile[t] != np.uint32(words[b, v, 32 * w + t]):
                        return False
    return True


def from_dense(dense: Array) -> Array | None:
    """Pack (B, n, n) matrices; None unless all are symmetric and 0/1 with a zero diagonal."""
    batch, n, _ = dense.shape
    words = np.zeros((batch, word_count(n), n), np.int32)
    binary = np.empty(batch * word_count(n), np.bool_)
    run_tasks(_pack_dense, len(binary), dense.size / 4, dense, words, binary)
    return words if binary.all() and _is_symmetric(words) else None


@jit
def _pack_csr(start: int, stop: int, indptr: Array, indices: Array, words: Array) -> None:
    for i in range(start, stop):
        for j in indices[indptr[i] : indptr[i + 1]]:
            words[np.uint32(j >> 5), np.uint64(i)] |= (j != i) << (j & 31)


def from_csr(indptr: Array, indices: Array) -> Array:
    """Pack the off-diagonal pattern of one symmetric CSR matrix into (⌈n/32⌉, n) words."""
    n = len(indptr) - 1
    words = np.zeros((word_count(n), n), np.int32)
    run_tasks(_pack_csr, n, 2 * int(indptr[-1] - indptr[0]), indptr, indices, words)
    return words


@inline
def list_row(words: Array, i: int, row: Array) -> int:
    """Put i's neighbours at the start of `row`, which needs one entry more, and count them."""
    count = 0
    for w in range(len(words)):
        word = words[w, i]
        for t in range(32):  # Always write and seldom advance: no branch to mispredict.
            row[np.uint64(count)] = 32 * w + t
            count += word >> t & 1
    return count


@jit
def _list_neighbours(start: int, stop: int, words: Array, indptr: Array, indices: Array) -> None:
    row = np.empty(32 * len(words) + 1, np.int32)
    for i in range(start, stop):
        indices[indptr[i] : indptr[i + 1]] = row[: list_row(words, i, row)]


def to_csr(words: Array) -> tuple[Array, Array]:
    """`indptr` and sorted `indices` of one packed graph."""
    n = words.shape[1]
    indptr = np.zeros(n + 1, np.int64)
    np.cumsum(np.bitwise_count(words.view(np.uint32)).sum(0), out=indptr[1:], dtype=np.int64)
    indices = np.empty(indptr[-1], np.int32)
    run_tasks(_list_neighbours, n, n * n / 2, words, indptr, indices)
    return indptr, indices
