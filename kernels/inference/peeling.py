"""A first guess at a dense group from each node: the best core of its neighbourhood.

Each edge is kept at its end of lower degree. The least connected member of a group then sees all
its links to the others, no list is longer than √(2m), and the work is that of listing triangles.
"""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit, run_tasks
from ..simd import LANES_4, LANES_16, load, prefetch, store, widen
from .links import Links, chance, edge_weight, joining_price

# A core is scored at the best of these fills. Peeling uses the first, since at the start a group
# is a small part of the neighbourhood.
_FILLS = (0.15, 0.5, 0.9)
_LEVELS, _PADDED_LEVELS = len(_FILLS), len(LANES_4)


class Arcs(NamedTuple):
    offsets: Array  # (n + 1,) int64
    heads: Array  # uint32
    weights: Array  # (arcs, fills) float32, padded to a vector.


class Cores(NamedTuple):
    """The core of node v is v and `nodes[offsets[v] : offsets[v] + sizes[v]]`."""

    offsets: Array
    nodes: Array
    sizes: Array
    # The nodes of at least v's degree. A group that makes up most of its members' degrees looks
    # ordinary to a background of degrees, but it is then chosen among these few.
    populations: Array
    evidence: Array  # −∞ where there is no core.


@jit
def _orient(links: Links) -> Arcs:
    indptr, indices, n = links.indptr, links.indices, len(links.indptr) - 1
    offsets, heads = np.zeros(n + 1, np.int64), np.empty(len(indices) // 2, np.uint32)
    weights, count = np.zeros((len(heads), _PADDED_LEVELS), np.float32), 0
    for node in range(n):
        degree = indptr[node + 1] - indptr[node]
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            excess = indptr[other + 1] - indptr[other] - degree
            if excess > 0 or (excess == 0 and other > node):
                heads[count], probability = other, chance(links, node, entry)
                for level in range(_LEVELS):
                    weights[count, level] = edge_weight(probability, _FILLS[level])
                count += 1
        offsets[node + 1] = count
    return Arcs(offsets, heads, weights)


@inline
def _peel(matrix: Array, sums: Array, size: int, places: Array) -> None:
    """Remove the node of least weighted degree, again and again. The last gets place 0.

    `sums` is padded with infinity to the length of the matrix's rows, a multiple of 16.
    """
    bits, width = sums.view(np.int32), len(sums)  # Positive floats order as integers do.
    for place in range(size - 1, -1, -1):
        least = np.int64(bits[0]) << 32
        for at in range(width):  # With the index in the low bits, the first of equals wins.
            least = min(least, np.int64(bits[at]) << 32 | at)
        weakest = least & 0xFFFFFFFF
        places[weakest], sums[weakest] = place, np.inf
        for at in range(0, width, 16):
            store(sums, at, load(sums, at, LANES_16) - load(matrix, weakest * width + at, LANES_16))


@jit
def _find_cores(start: int, stop: int, seeds: Array, arcs: Arcs, most: int, cores: Cores) -> None:
    offsets, heads, weights = arcs
    n, longest = len(offsets) - 1, 0
    for seed in seeds[start:stop]:
        longest = max(longest, offsets[seed + 1] - offsets[seed])
    local = np.zeros(n, np.uint16)  # One more than a node's place in the neighbourhood.
    matrix = np.empty(longest * (longest + 16), np.float32)
    sums, inside = (
        np.empty(longest + 16, np.float32),
        np.empty(longest * longest // 2 + 1, np.uint32),
    )
    others = np.empty(len(inside), np.uint16)
    ends, places = np.empty(longest + 1, np.uint64), np.empty(longest, np.uint32)
    gains, prices = np.empty((longest, _PADDED_LEVELS)), np.empty(longest)
    for seed in seeds[start:stop]:
        first, size = offsets[seed], offsets[seed + 1] - offsets[seed]
        near = heads[first : first + size]
        for at in range(size):
            local[near[at]] = at + 1
            prefetch(heads, offsets[near[at]])
        count = ends[0] = np.uint64(0)
        for at in range(size):
            for arc in range(np.uint64(offsets[near[at]]), np.uint64(offsets[near[at] + 1])):
                inside[count] = arc
                count += np.uint64(local[heads[arc]] != 0)
            ends[at + 1] = count
        if count:
            width = -(-size // 16) * 16
            matrix[: size * width] = 0
            for at in range(width):
                sums[at] = 1 + weights[first + at, 0] if at < size else np.inf
            for at in range(size):
                own = sums[at]
                for pair in range(ends[at], ends[at + 1]):
                    arc = inside[pair]
                    other, weight = local[heads[arc]] - 1, weights[arc, 0]
                    matrix[np.uint64(at * width + other)] = weight
                    matrix[np.uint64(other * width + at)] = weight
                    own, others[pair] = own + weight, other
                    sums[np.uint64(other)] += weight
                sums[at] = own
            _peel(matrix, sums[:width], size, places)
            for at in range(size):
                cores.nodes[first + places[at]] = near[at]
                to_seed = widen(load(weights, (first + at) * _PADDED_LEVELS, LANES_4))
                store(gains, places[at] * _PADDED_LEVELS, to_seed)
            for at in range(size):
                for pair in range(ends[at], ends[at + 1]):
                    later = max(places[at], places[others[pair]]) * _PADDED_LEVELS
                    added = widen(load(weights, inside[pair] * _PADDED_LEVELS, LANES_4))
                    store(gains, later, load(gains, later, LANES_4) + added)
            population = cores.populations[seed]
            for place in range(min(size, most - 1)):
                prices[place] = joining_price(population, place + 1)
            for level in range(_LEVELS):
                missing, total = np.log1p(-_FILLS[level]), -np.log(population)
                for place in range(min(size, most - 1)):
                    total += gains[place, level] + (place + 1) * missing - prices[place]
                    if place and total > cores.evidence[seed]:
                        cores.evidence[seed], cores.sizes[seed] = total, place + 1
        for node in near:
            local[node] = 0


def find_cores(links: Links, order: Array, most: int, budget: float) -> Cores:
    """Cores of at most `most` nodes. `order` lists all nodes by rising degree.

    They are taken in that order until their neighbourhoods hold `budget` pairs.
    """
    arcs, n = _orient(links), len(order)
    lengths = np.diff(arcs.offsets)
    seeds = order[lengths[order] > 1]
    work = np.square(lengths[seeds]).cumsum()
    seeds = np.sort(seeds[: max(1, np.searchsorted(work, budget))])
    degrees = np.diff(links.indptr)
    populations = np.bincount(degrees)[::-1].cumsum()[::-1][degrees]
    cores = Cores(
        arcs.offsets, np.empty_like(arcs.heads), np.zeros(n, int), populations, np.full(n, -np.inf)
    )
    run_tasks(_find_cores, len(seeds), 3.0 * work[-1:].sum(), seeds, arcs, most, cores)
    return cores
