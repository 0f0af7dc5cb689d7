"""The saving of many partitions at once.

Labels are laid out node-major in 8 or 16 bits, a cache line to a node, so that an edge compares
64 or 32 partitions in one vector instruction.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from .. import simd
from ..runtime import Array, jit, run_tasks, triton_body
from .network import Network, saving

_LANES = {8: (0,) * 64, 16: (0,) * 32}
_PAIR = (0, 0)
_BLOCK = 512
_FEW_ROWS = 3


@intrinsic
def _tally(_: Any, sums: Any, first: Any, second: Any, amount: Any) -> Any:
    """sums + amount in the lanes where first == second."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        scalar = context.cast(builder, args[3], amount, sums.dtype)
        spread = builder.insert_element(kind(ir.Undefined), scalar, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), sums.count)(None)
        spread = builder.shuffle_vector(spread, spread, zeros)
        add = builder.add if isinstance(kind.element, ir.IntType) else builder.fadd
        same = builder.icmp_unsigned("==", args[1], args[2])
        return builder.select(same, add(args[0], spread), args[0])

    return sums(sums, first, second, amount), emit


@jit
def _transpose(rows: Array, bits: int, words: Array) -> int:
    """Pack labels + 1 into (n, 8) words. Returns their bitwise or, which shows if they fit."""
    n, per_word = rows.shape[1], 64 // bits
    line, seen = np.empty(_BLOCK, np.int64), 0
    for first in range(0, n, _BLOCK):
        width = min(_BLOCK, n - first)
        for word in range(8):
            for v in range(width):
                line[v] = 0
            for row in range(word * per_word, min(len(rows), (word + 1) * per_word)):
                part, shift = rows[row, first : first + width], row % per_word * bits
                for v in range(width):
                    code = int(np.int64(part[v])) + 1
                    seen |= code
                    line[v] |= code << shift
            for v in range(width):
                words[np.uint64(first + v), word] = line[v]
    return seen


@jit
def _tile_savings(
    network: Network,
    upper_starts: Array,
    codes: Array,
    bins: Array,
    n_codes: int,
    lanes: simd.Lanes,
    tallies: Array,
    out: Array,
) -> None:
    """`tallies` is scratch: float64 for weights, or the codes' own type to count edges."""
    indptr, indices, weights, shares, _ = network
    width, counting = len(lanes), tallies.itemsize < 8
    groups, pairs = np.zeros(2 * width * n_codes), np.empty(2 * width)
    for u in range(len(upper_starts)):
        own, share = simd.load(codes, u * width, lanes), shares[u]
        first, last = upper_starts[u], indptr[u + 1]
        while True:
            stop = min(last, first + 255) if counting else last
            sums = simd.zeros(tallies, lanes)
            for entry in range(np.uint64(first), np.uint64(stop)):
                other = simd.load(codes, np.int64(indices[entry]) * width, lanes)
                if counting:
                    sums = _tally(sums, own, other, 1)
                else:
                    sums = _tally(sums, own, other, weights[entry])
            simd.store(tallies, 0, sums)
            for lane in range(width):
                pairs[2 * lane], pairs[2 * lane + 1] = share, tallies[lane]
            for lane in range(width):
                at = 2 * (np.int64(bins[np.uint64(u), lane]) * width + lane)
                total = simd.load(groups, at, _PAIR) + simd.load(pairs, 2 * lane, _PAIR)
                simd.store(groups, at, total)
            if stop == last:
                break
            first, share = stop, 0.0
    for lane in range(len(out)):
        out[lane] = 0
    for code in range(n_codes):
        for lane in range(len(out)):
            pair = 2 * (code * width + lane)
            if groups[pair + 1] > 0:
                out[lane] -= 2 * groups[pair + 1] * np.log(groups[pair])


def _one_by_one(network: Network, layers: list[Array], out: Array) -> None:
    for index, rows in enumerate(zip(*layers, strict=True)):
        if all(row.min() >= -1 and row.max() < max(4 * len(row), 1 << 16) for row in rows):
            codes = [row.astype(np.int32) + 1 for row in rows]
            out[index] = saving(network, codes[0], codes[-1], 0.0, 0.0)
        else:
            out[index] = np.nan


def _tiles(
    start: int,
    stop: int,
    network: Network,
    upper_starts: Array,
    weighted: bool,
    layers: list[Array],
    out: Array,
) -> None:
    size = 8 * len(upper_starts) * len(layers)
    padded = np.empty(size + 8, np.int64)
    skip = -padded.ctypes.data % 64 // 8
    words = padded[skip : skip + size].reshape(len(layers), -1, 8)
    first, last, bits = 64 * start, min(len(out), 64 * stop), 8
    while first < last:
        tile, seen = slice(first, min(last, first + 512 // bits)), 0
        for rows, packed in zip(layers, words, strict=True):
            seen |= _transpose(rows[tile], bits, packed)
        if seen >> 16 or seen > 8 * len(upper_starts) + 255:
            _one_by_one(network, [rows[tile] for rows in layers], out[tile])
        elif seen >> bits:
            bits = 16
            continue
        else:
            codes, lanes = words.view(f"u{bits // 8}"), _LANES[bits]
            tallies = np.empty(64, np.float64 if weighted else codes.dtype)
            _tile_savings(
                network, upper_starts, codes[0], codes[-1], seen + 1, lanes, tallies, out[tile]
            )
        first = tile.stop


def batch_savings(
    network: Network, upper_starts: Array, weighted: bool, labels: Any, bins: Any = None
) -> Any:
    """(P,) float64 from (P, n) integer labels, as an array or tensor like them.

    −1 is a label like any other. `bins` are those of `saving`. Rows of `network` are sorted. A
    row of labels below −1, or far above n, may give NaN.
    """
    if cuda := triton_body(labels, "savings"):
        return cuda.batch_savings(network, upper_starts, weighted, labels, bins)
    layers = [np.asarray(rows) for rows in (labels, bins) if rows is not None]
    out = np.empty(len(labels))
    if len(out) <= _FEW_ROWS:
        _one_by_one(network, layers, out)
    else:
        tiles = -(-len(out) // 64)
        cost = tiles * (len(network.indices) / 2 + 100 * len(upper_starts))
        run_tasks(_tiles, tiles, cost, network, upper_starts, weighted, layers, out)
    return out if isinstance(labels, np.ndarray) else labels.new_tensor(out, dtype=float)
