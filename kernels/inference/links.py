"""The background's probability of a link, and what a link says about a dense group.

In a group, each pair that the background leaves unlinked is linked with probability `fill`. A
missing pair then has the likelihood ratio 1 − fill whatever its probability, so only edges are
ever visited.
"""

import math
from typing import NamedTuple

import numpy as np

from ..elementary import log
from ..runtime import Array, inline, jit

_MOST_CHANCE = 0.99


class Links(NamedTuple):
    """A simple graph and its background: P = Y diag(signs) Yᵀ, held above floor floorᵀ.

    An edge that an earlier graph had has 1 − loss (1 − P) instead, and any other gain · P.
    """

    indptr: Array  # int64
    indices: Array  # uint32, which spares every lookup a check of its sign.
    positions: Array  # (n, rank + 1) float32: a row of Y, and then the floor.
    signs: Array  # (rank,) float32
    earlier: Array  # bool, one for each entry; empty without an earlier graph.
    gain: float
    loss: float


@inline
def chance(links: Links, node: int, entry: int) -> float:
    """The probability of the edge at `entry`, which lies in the row of `node`."""
    positions, other, rank = links.positions, links.indices[entry], len(links.signs)
    product = np.float32(0)
    for axis in range(rank):
        product += positions[node, axis] * positions[other, axis] * links.signs[axis]
    plain = min(max(product, positions[node, rank] * positions[other, rank]), _MOST_CHANCE)
    if not len(links.earlier):
        return plain
    fresh = min(links.gain * plain, _MOST_CHANCE)
    return max(1 - links.loss * (1 - plain), fresh) if links.earlier[entry] else fresh


@jit
def chances(links: Links) -> Array:
    """The probability of the edge at each entry."""
    found = np.empty(len(links.indices))
    for node in range(len(links.indptr) - 1):
        for entry in range(links.indptr[node], links.indptr[node + 1]):
            found[entry] = chance(links, node, entry)
    return found


@inline
def edge_weight(probability: float, fill: float) -> float:
    """How far the log likelihood ratio of a linked pair exceeds that of a missing one."""
    return log(np.float32(1) + np.float32(fill / (1 - fill)) / np.float32(probability))


@inline
def log_sets(n: int, size: int) -> float:
    """ln C(n, size): the price of having chosen the members."""
    return math.lgamma(n + 1) - math.lgamma(size + 1) - math.lgamma(n - size + 1)


@inline
def joining_price(population: int, others: int) -> float:
    """What one more member adds to that price, if members are chosen among `population`."""
    return np.log(max(population - others, others + 1) / (others + 1))
