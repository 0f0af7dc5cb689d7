"""Independent edges in time linear in their number, after Miller and Hagberg (2011).

A band is a run of one block's nodes with nearly equal weights. Its pairs with a block are walked
column by column, heaviest first, so the last pair seen bounds the probability of all later ones.
The walk jumps geometrically under that bound, and thins what it lands on.
"""

from typing import NamedTuple

import numpy as np

from ..runtime import Array, inline, jit


class Layer(NamedTuple):
    """Nodes in order of block, and within a block by falling weight."""

    nodes: Array  # int32: the node at each position.
    weights: Array  # float64, by position.
    excluded: Array  # int32, by position: pairs with equal entries get no edge. May be empty.
    block_bounds: Array  # int64 (K + 1,)
    band_bounds: Array  # int64 (B + 1,)
    band_blocks: Array  # int64 (B,)
    rate_bounds: Array  # With the next two, the upper triangle of the block matrix as CSR.
    rate_blocks: Array
    rates: Array


@inline
def _mean_gap(probability: float) -> float:
    """An exponential draw times this, rounded down, is geometric."""
    return -1 / np.log1p(-probability) if probability < 1 else 0.0


@jit
def sample_bands(layer: Layer, first: int, last: int, rng: np.random.Generator, out: Array) -> int:
    """Write the edges from bands `first` to `last` to later positions, and count them.

    `out` is (room, 2) int32. A count above its room means that the rest were not written.
    """
    nodes, weights, excluded = layer.nodes, layer.weights, layer.excluded
    count = 0
    for band in range(first, last):
        top, own = layer.band_bounds[band], layer.band_blocks[band]
        height = layer.band_bounds[band + 1] - top
        for entry in range(layer.rate_bounds[own], layer.rate_bounds[own + 1]):
            rate, other = layer.rates[entry], layer.rate_blocks[entry]
            left = top + 1 if other == own else layer.block_bounds[other]
            area = (layer.block_bounds[other + 1] - left) * height
            if area == 0:
                continue
            bound = min(1.0, rate * weights[top] * weights[left])
            at = np.int64(-1)
            gap = _mean_gap(bound)
            while bound > 0:
                jump = rng.standard_exponential() * gap
                if not jump < area - 1 - at:
                    break
                at += 1 + np.int64(jump)
                steps = np.int64(np.uint64(at) // np.uint64(height))
                row, column = top + at - steps * height, left + steps
                wanted = row < column and not (len(excluded) and excluded[row] == excluded[column])
                probability = rate * weights[row] * weights[column]
                if wanted and (probability >= bound or rng.random() * bound < probability):
                    if count < len(out):
                        out[count, 0], out[count, 1] = nodes[row], nodes[column]
                    count += 1
                tighter = rate * weights[top] * weights[column]
                if tighter < 0.95 * bound:
                    bound = tighter
                    gap = _mean_gap(tighter)
    return count
