"""S (A + D) S x for one matrix and one vector, with S and D diagonal.

A real graph's rows are short and uneven, so a CSR loop mispredicts a branch on most of them. Here
the rows of each window are cut into pieces of bounded length, sorted by length and interleaved
eight to a slice (SELL-C-σ, Kreutzer et al. 2014). A dense unweighted graph stays in packed bits.

Vectors are float32 or float64, of length `padded(n)`, and zero from entry n on.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..runtime import Array, inline, jit, run_tasks, typed, uncounted
from ..simd import LANES_8, LANES_32

_WINDOW = 2048  # The most rows in one task.
_PIECE = 128  # Bounds the padding that a hub causes, and the terms in one float32 sum.
_NO_WORDS, _NO_INDICES = np.empty((0, 0), np.int32), np.empty(0, np.uint32)
NO_VALUES = np.empty(0)


class Matrix(NamedTuple):
    """What a matrix lacks is empty."""

    n: int
    window: int  # The rows of each but the last.
    words: Array  # (⌈n/32⌉, n), as `graph.bits` packs them; or else the next five.
    origins: Array  # (windows, 2): each window's first slice and first entry.
    lengths: Array  # Of each slice. A zero ends a window.
    rows: Array  # Eight for each slice.
    columns: Array  # Padding points at the zero in entry n.
    weights: Array
    scale: Array = NO_VALUES
    diagonal: Array = NO_VALUES


def padded(n: int) -> int:
    return (n // 32 + 1) * 32


def window_rows(n: int) -> int:
    """Equal windows, in an even number if there is room, so that two threads can share them."""
    return 32 * -(-n // (64 * -(-n // (2 * _WINDOW))))


def window_count(n: int) -> int:
    return -(-n // window_rows(n))


def empty_vectors(count: int, n: int, dtype: type) -> Array:
    """(count, padded(n)), each starting on a cache line. Nothing is set, not even the padding."""
    size = count * padded(n)
    memory: Array = np.empty(size + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(count, -1)


def nanoseconds(matrix: Matrix) -> float:
    """The rough serial cost of a product."""
    return 0.3 * len(matrix.columns) + 0.5 * matrix.words.size + matrix.n


def from_words(words: Array) -> Matrix:
    no_origins = np.empty((0, 2), np.int64)
    n, slices = words.shape[1], (no_origins, _NO_INDICES, _NO_INDICES, _NO_INDICES, NO_VALUES)
    return Matrix(n, window_rows(n), np.ascontiguousarray(words), *slices)


NO_MATRIX = from_words(np.empty((0, 1), np.int32))


def from_csr(indptr: Array, indices: Array, weights: Array | None) -> Matrix:
    """A square matrix; without `weights`, every entry is 1."""
    n, entries = len(indptr) - 1, int(indptr[-1])
    windows = window_count(n)
    # Sorted pieces need at most 8 _PIECE entries of padding a window, so nothing is counted first.
    slices, size = (n + entries // _PIECE) // 8 + 3 * windows, entries + 8 * _PIECE * windows
    matrix = Matrix(
        n,
        window_rows(n),
        _NO_WORDS,
        origins=np.empty((windows, 2), np.int64),
        lengths=np.zeros(slices, np.uint32),
        rows=np.empty(8 * slices, np.uint32),
        columns=np.empty(size, np.uint32),
        weights=NO_VALUES if weights is None else np.empty(size),
    )
    values = NO_VALUES if weights is None else typed(weights, np.float64)
    pattern = typed(indptr, np.int64), typed(indices, np.int32)
    run_tasks(_slice, windows, entries + 8 * n, *pattern, values, matrix)
    return matrix


@jit
def _slice(
    start: int, stop: int, indptr: Array, indices: Array, values: Array, matrix: Matrix
) -> None:
    n, columns, weights = matrix.n, matrix.columns, matrix.weights
    # This is 8. Given the constant, LLVM would copy with scatter instructions, which are slow.
    stride = len(matrix.rows) // len(matrix.lengths)
    for window in range(start, stop):
        first, last = window * matrix.window, min((window + 1) * matrix.window, n)
        slot = (first + indptr[first] // _PIECE) // 8 + 3 * window
        at = indptr[first] + 8 * _PIECE * window
        matrix.origins[window, 0], matrix.origins[window, 1] = slot, at

        # A counting sort of the pieces, longest first.
        places = np.zeros(_PIECE + 1, np.int64)
        for row in range(first, last):
            length = indptr[row + 1] - indptr[row]
            places[_PIECE] += length // _PIECE
            places[length % _PIECE] += 1
        count = 0
        for length in range(_PIECE, 0, -1):
            places[length], count = count, count + places[length]
        pieces = np.zeros((count + 8, 3), np.int64)
        for row in range(first, last):
            entry = indptr[row]
            while entry < indptr[row + 1]:
                length = min(_PIECE, indptr[row + 1] - entry)
                place = places[length]
                pieces[place, 0], pieces[place, 1], pieces[place, 2] = row - first, entry, length
                places[length], entry = place + 1, entry + length

        for leader in range(0, count, 8):
            longest = matrix.lengths[slot] = pieces[leader, 2]
            for lane in range(8):
                matrix.rows[8 * slot + lane] = first + pieces[leader + lane, 0]
                entry, length = pieces[leader + lane, 1], pieces[leader + lane, 2]
                target, end = at + lane, entry + length
                while entry != end:
                    columns[np.uint64(target)] = indices[np.uint64(entry)]
                    if values.size:
                        weights[np.uint64(target)] = values[np.uint64(entry)]
                    entry, target = entry + 1, target + stride
                while target < at + 8 * longest:
                    columns[np.uint64(target)] = n
                    if values.size:
                        weights[np.uint64(target)] = 0.0
                    target += stride
            slot, at = slot + 1, at + 8 * longest


@inline
def scale_into(scale: Array, vector: Array, out: Array) -> None:
    """S x, unless `scale` is empty."""
    for i in range(len(scale)):
        out[i] = scale[i] * vector[i]
    for i in range(len(scale), len(out) if scale.size else 0):
        out[i] = 0


@uncounted
def multiply_window(matrix: Matrix, window: int, source: Array, out: Array) -> None:
    """One window of S (A + D) `source`."""
    n, height, words, origins, lengths, rows, columns, weights, scale, diagonal = matrix
    first, last = window * height, min((window + 1) * height, n)
    part = out[first : len(out) if last == n else last]
    for i in range(len(part)):
        part[i] = 0
    if words.size:
        zero = simd.zeros(out, LANES_32)
        for w in range(first // 32, -(-last // 32)):
            for origin in range(0, n, _PIECE):
                # By symmetry, word j lists which of these 32 rows neighbour j.
                links, terms = words[w, origin : origin + _PIECE], source[origin:]
                a = b = c = d = zero  # So that an addition need not wait for the one before.
                for quarter in range(len(links) // 4):
                    j = 4 * quarter
                    a = simd.where_bits(links[j], a + terms[j], a)
                    b = simd.where_bits(links[j + 1], b + terms[j + 1], b)
                    c = simd.where_bits(links[j + 2], c + terms[j + 2], c)
                    d = simd.where_bits(links[j + 3], d + terms[j + 3], d)
                for j in range(len(links) // 4 * 4, len(links)):
                    a = simd.where_bits(links[j], a + terms[j], a)
                simd.store(out, 32 * w, simd.load(out, 32 * w, LANES_32) + ((a + b) + (c + d)))
    else:
        slot, at = origins[window, 0], origins[window, 1]
        while lengths[slot]:
            end = at + 8 * np.int64(lengths[slot])
            if weights.size:
                wide = simd.zeros(weights, LANES_8)
                for entry in range(at, end, 8):
                    found = simd.widen(simd.gather(source, columns, entry, LANES_8))
                    wide += found * simd.load(weights, entry, LANES_8)
                for lane in range(8):
                    out[rows[np.uint64(8 * slot + lane)]] += simd.lane(wide, lane)
            else:
                plain = simd.gather(source, columns, at, LANES_8)
                for entry in range(at + 8, end, 8):
                    plain += simd.gather(source, columns, entry, LANES_8)
                for lane in range(8):
                    out[rows[np.uint64(8 * slot + lane)]] += simd.lane(plain, lane)
            slot, at = slot + 1, end
    if diagonal.size:
        loops, own = diagonal[first:last], source[first:last]
        for i in range(len(loops)):
            part[i] += loops[i] * own[i]
    factors = scale[first:last]
    for i in range(len(factors)):
        part[i] *= factors[i]


@jit
def multiply_windows(start: int, stop: int, matrix: Matrix, vectors: Array, out: Array) -> None:
    """A task is one window of one row."""
    windows, spare = -(-matrix.n // matrix.window), np.empty_like(out[0])
    for task in range(start, stop):
        row, window = divmod(task, windows)
        if task == start or not window:
            scale_into(matrix.scale, vectors[row], spare)
        multiply_window(matrix, window, spare if matrix.scale.size else vectors[row], out[row])


def multiply(matrix: Matrix, vectors: Array, out: Array) -> None:
    """The product with each row, on as many threads as pay."""
    tasks, cost = len(vectors) * window_count(matrix.n), len(vectors) * nanoseconds(matrix)
    run_tasks(multiply_windows, tasks, cost, matrix, vectors, out)
