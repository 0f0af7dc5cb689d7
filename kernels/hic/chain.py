"""The best way to cut a row of bins into runs, by dynamic programming.

Rows are visited last to first, and each updates one running array of inside weights, so no
table of the n² candidate domains is stored. Each step needs the one before: there is no GPU body.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..runtime import Array, inline, jit

_LANES = len(simd.LANES_16)


class Chain(NamedTuple):
    """A map's m mappable bins, and what a domain [i, j) of them gains:

    inside(i, j) (context[(i + j) // 2] − log₂ volume(i, j))

    where `inside` counts each pair of its bins twice.
    """

    weights: Array  # Flat: bins a < b of the map have weights[a * stride + b − a]. NaN is zero.
    stride: int
    bins: Array  # (m,) their numbers in the map.
    reach: Array  # (m,) the most bins that a domain starting here may have.
    degrees: Array  # (m,) positive.
    context: Array  # (m,) log₂ of a volume no smaller than the domain's.


@inline
def _add_bin(weights: Array, stride: int, bins: Array, i: int, stop: int, inside: Array) -> None:
    """Turns inside[j] from the weight of [i + 1, j] into that of [i, j], for j < stop."""
    origin, total = bins[i] * (stride - 1), 0.0
    for j in range(np.uint64(i + 1), np.uint64(stop)):  # Unsigned indices need no wrap-around.
        weight = weights[np.uint64(origin + bins[j])]
        total += weight if weight == weight else 0.0
        inside[j] += 2 * total


@jit
def _free(chain: Chain, bonus: Array, by_sum: Array) -> Array:
    """`by_sum` is a domain's context, by its start plus its stop."""
    weights, stride, bins, reach, degrees, _ = chain
    m = len(bins)
    inside, best, after = np.zeros(m), np.zeros(m + 1), np.zeros((m, 1), np.int32)
    ones = simd.zeros(best, simd.LANES_16) + 1.0
    for i in range(m - 1, -1, -1):
        stop = min(i + reach[i], m)
        _add_bin(weights, stride, bins, i, stop, inside)
        top, end, volume, log_volume = -np.inf, stop, 0.0, np.log2(degrees[i])
        for first in range(i, stop, _LANES):
            # A stale logarithm bounds the gain from above, and rules out most ends.
            if first + _LANES <= stop:
                rests = simd.load(best, first + 1, simd.LANES_16)
                if len(bonus):
                    rests += simd.load(bonus, i * bonus.shape[1] + first - i, simd.LANES_16)
                ratios = simd.load(by_sum, i + first + 1, simd.LANES_16) - log_volume
                bounds = simd.maximum(simd.load(inside, first, simd.LANES_16), 0.0) * ratios
                if simd.total(simd.gated(ones, top - (bounds + rests))) == _LANES:
                    volume += simd.total(simd.load(degrees, first, simd.LANES_16))
                    continue
            for j in range(first, min(first + _LANES, stop)):
                volume += degrees[j]
                rest = best[j + 1] + (bonus[i, j - i] if len(bonus) else 0.0)
                around = by_sum[i + j + 1]
                if max(inside[j], 0.0) * (around - log_volume) + rest >= top:
                    log_volume = np.log2(volume)
                    total = inside[j] * (around - log_volume) + rest
                    if total >= top:
                        top, end = total, j + 1
        best[i], after[i, 0] = top, end
    return after


@jit
def _fixed(chain: Chain, bonus: Array, k: int) -> Array:
    weights, stride, bins, reach, degrees, context = chain
    m, ring = len(bins), reach.max() + 1
    # best[c // 16, i % ring, c % 16] is the gain of bins i onward in c domains.
    best = np.full((k // _LANES + 1, ring, _LANES), -np.inf)
    best[0, m % ring, 0] = 0.0
    inside, after, gains = np.zeros(m), np.zeros((m, k), np.int32), np.empty(ring)
    tops, steps = np.empty(_LANES), np.empty(_LANES)
    zero = simd.zeros(tops, simd.LANES_16)
    for i in range(m - 1, -1, -1):
        stop, volume = min(i + reach[i], m), 0.0
        _add_bin(weights, stride, bins, i, stop, inside)
        for j in range(i, stop):
            volume += degrees[j]
            gain = inside[j] * (context[(i + j + 1) >> 1] - np.log2(volume))
            gains[stop - 1 - j] = gain + (bonus[i, j - i] if len(bonus) else 0.0)
        best[:, i % ring] = -np.inf
        # Only counts that both sides of i have room for.
        low = max((m - i - 1) // (ring - 1), k - 1 - i)
        high = min(m - i, k - (i + ring - 2) // (ring - 1))
        for block in range(low // _LANES, (high + _LANES - 1) // _LANES):
            top, chosen, step, slot = zero - np.inf, zero, zero, stop % ring
            for back in range(np.uint64(stop - i)):
                rest = simd.load(best, (block * ring + slot) * _LANES, simd.LANES_16)
                total = rest + gains[back]
                chosen = simd.maximum(chosen, simd.gated(step, total - top))
                top, step = simd.maximum(total, top), step + 1.0
                slot = slot - 1 if slot else ring - 1
            simd.store(tops, 0, top)
            simd.store(steps, 0, chosen)
            for c in range(block * _LANES, min((block + 1) * _LANES, k)):
                best[(c + 1) // _LANES, i % ring, (c + 1) % _LANES] = tops[c % _LANES]
                after[i, c] = stop - np.int64(steps[c % _LANES])
    return after


def best_chain(chain: Chain, k: int | None = None, bonus: Array | None = None) -> Array:
    """Edges 0 < … < m of the runs of most gain, k of them if given. Ties go to longer runs.

    `bonus[i, length − 1]` is added to a run's gain. k runs must be able to cover the bins.
    """
    bonus = np.empty((0, 0)) if bonus is None else bonus
    after = _free(chain, bonus, chain.context.repeat(2)) if k is None else _fixed(chain, bonus, k)
    edges = [0]
    while edges[-1] < len(after):
        edges.append(after.item(edges[-1], 0 if k is None else k - len(edges)))
    return np.array(edges)


@jit
def inside_table(chain: Chain) -> tuple[Array, Array]:
    """For each start and length − 1: the inside weight, and it times log₂ volume."""
    weights, stride, bins, reach, degrees, _ = chain
    m, width = len(bins), reach.max()
    inside, table, costs = np.zeros(m), np.zeros((m, width)), np.zeros((m, width))
    for i in range(m - 1, -1, -1):
        _add_bin(weights, stride, bins, i, i + reach[i], inside)
        volume = 0.0
        for j in range(i, i + reach[i]):
            volume += degrees[j]
            table[i, j - i], costs[i, j - i] = inside[j], inside[j] * np.log2(volume)
    return table, costs


@jit
def split_weights(chain: Chain, starts: Array, stops: Array) -> tuple[Array, Array]:
    """Inside weights of [start, t) and [t, stop) for start < t ≤ stop, one span after another.

    Those of runs longer than their reach lack the pairs beyond it.
    """
    weights, stride, bins, reach = chain[:4]
    size = 0
    for span in range(len(starts)):
        size += stops[span] - starts[span]
    left, right, inside, at = np.empty(size), np.empty(size), np.zeros(len(bins)), 0
    for span in range(len(starts)):
        start, stop = starts[span], stops[span]
        inside[start:stop] = 0.0
        for i in range(stop - 1, start - 1, -1):
            right[at + i - start] = inside[stop - 1]
            _add_bin(weights, stride, bins, i, min(i + reach[i], stop), inside)
        for j in range(start, stop):
            left[at + j - start] = inside[j]
        at += stop - start
    return left, right
