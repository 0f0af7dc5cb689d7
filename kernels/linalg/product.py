"""S (A + D) S x for one matrix and one vector, with S and D diagonal.

A real graph's rows are short and uneven, so a CSR loop mispredicts a branch on most of them. Here
the rows of each window are cut into pieces of bounded length, sorted by length and interleaved
eight to a slice (SELL-C-σ, Kreutzer et al. 2014). A dense unweighted graph stays in packed bits.

Vectors are float32 or float64, of length `padded(n)`, and zero from entry n on.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..runtime import Array, jit, run_tasks
from ..simd import LANES_8, LANES_32

WINDOW = 2048  # The rows of one task.
_PIECE = 128  # Bounds the padding that a hub causes, and the terms in one float32 sum.
_NO_WORDS, _NO_INDICES = np.empty((0, 0), np.int32), np.empty(0, np.uint32)
NO_VALUES = np.empty(0)


class Matrix(NamedTuple):
    """What a matrix lacks is empty."""

    n: int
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
    indices = (_NO_INDICES,) * 3
    return Matrix(words.shape[1], np.ascontiguousarray(words), no_origins, *indices, NO_VALUES)


def from_csr(indptr: Array, indices: Array, weights: Array | None) -> Matrix:
    """A square matrix; without `weights`, every entry is 1."""
    n, entries = len(indptr) - 1, int(indptr[-1])
    windows = -(-n // WINDOW)
    # Sorted pieces need at most 8 _PIECE entries of padding a window, so nothing is counted first.
    slices, size = (n + entries // _PIECE) // 8 + 3 * windows, entries + 8 * _PIECE * windows
    matrix = Matrix(
        n,
        _NO_WORDS,
        origins=np.empty((windows, 2), np.int64),
        lengths=np.zeros(slices, np.uint32),
        rows=np.empty(8 * slices, np.uint32),
        columns=np.empty(size, np.uint32),
        weights=NO_VALUES if weights is None else np.empty(size),
    )
    values = NO_VALUES if weights is None else np.require(weights, np.float64, ["C", "W"])
    pattern = np.require(indptr, np.int64, ["C", "W"]), np.require(indices, np.int32, ["C", "W"])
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
        first, last = window * WINDOW, min(window * WINDOW + WINDOW, n)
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


@jit
def scaled(matrix: Matrix, vector: Array, spare: Array) -> Array:
    """S x, in `spare` unless there is no S."""
    scale = matrix.scale
    if not scale.size:
        return vector
    for i in range(len(scale)):
        spare[i] = scale[i] * vector[i]
    for i in range(len(scale), len(spare)):
        spare[i] = 0
    return spare


@jit
def multiply_windows(start: int, stop: int, matrix: Matrix, source: Array, out: Array) -> None:
    """These windows of S (A + D) `source`."""
    n, words, origins, lengths, rows, columns, weights, scale, diagonal = matrix
    sums, wide_sums = np.empty(8, out.dtype), np.empty(8)
    for window in range(start, stop):
        first, last = window * WINDOW, min(window * WINDOW + WINDOW, n)
        part = out[first : len(out) if last == n else last]
        for i in range(len(part)):
            part[i] = 0
        if words.size:
            zero = simd.zeros(out, LANES_32)
            for w in range(first // 32, -(-last // 32)):
                for origin in range(0, n, _PIECE):
                    # By symmetry, word j lists which of these 32 rows neighbour j.
                    links, terms, total = words[w, origin : origin + _PIECE], source[origin:], zero
                    for j in range(len(links)):
                        total = simd.where_bits(links[j], total + terms[j], total)
                    simd.store(out, 32 * w, simd.load(out, 32 * w, LANES_32) + total)
        else:
            slot, at = origins[window, 0], origins[window, 1]
            while lengths[slot]:
                end = at + 8 * np.int64(lengths[slot])
                if weights.size:
                    wide = simd.zeros(weights, LANES_8)
                    for entry in range(at, end, 8):
                        found = simd.widen(simd.gather(source, columns, entry, LANES_8))
                        wide += found * simd.load(weights, entry, LANES_8)
                    simd.store(wide_sums, 0, wide)
                    for lane in range(8):
                        sums[lane] = wide_sums[lane]
                else:
                    plain = simd.zeros(source, LANES_8)
                    for entry in range(at, end, 8):
                        plain += simd.gather(source, columns, entry, LANES_8)
                    simd.store(sums, 0, plain)
                for lane in range(8):
                    out[rows[np.uint64(8 * slot + lane)]] += sums[lane]
                slot, at = slot + 1, end
        if diagonal.size:
            loops, own = diagonal[first:last], source[first:last]
            for i in range(len(loops)):
                part[i] += loops[i] * own[i]
        factors = scale[first:last]
        for i in range(len(factors)):
            part[i] *= factors[i]


@jit
def multiply_alone(matrix: Matrix, vector: Array, out: Array, spare: Array) -> None:
    """The product, on one thread."""
    source = scaled(matrix, vector, spare)
    multiply_windows(np.int64(0), -(-matrix.n // WINDOW), matrix, source, out)


@jit
def _multiply_rows(start: int, stop: int, matrix: Matrix, vectors: Array, out: Array) -> None:
    spare = np.empty(vectors.shape[1])
    for row in range(start, stop):
        multiply_alone(matrix, vectors[row], out[row], spare)


def multiply_rows(matrix: Matrix, vectors: Array, out: Array) -> None:
    """The product with each float64 row. Threads share rows or windows, whichever are more."""
    if len(vectors) * WINDOW >= matrix.n:
        cost = len(vectors) * nanoseconds(matrix)
        run_tasks(_multiply_rows, len(vectors), cost, matrix, vectors, out)
    else:
        spare = np.empty(vectors.shape[1])
        for vector, image in zip(vectors, out, strict=True):
            multiply(matrix, vector, image, spare)


def multiply(matrix: Matrix, vector: Array, out: Array, spare: Array) -> None:
    """The product, on as many threads as pay."""
    source = scaled(matrix, vector, spare) if matrix.scale.size else vector
    run_tasks(multiply_windows, -(-matrix.n // WINDOW), nanoseconds(matrix), matrix, source, out)
