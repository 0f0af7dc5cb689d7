"""What a domain is worth in structural entropy.

H2 = H1 − Σ (W/V) log₂(V/V_c) over domains of inside weight W and volume V_c. So the minimum
maximises a sum of gains W log₂(V/V_c), one for each domain. With a window, V is the volume near
the domain.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.hic.contacts import Contacts


@dataclass(frozen=True)
class Objective:
    chain: kernels.Chain  # What is maximised.
    degrees: Array  # At every distance, for the map's true entropy.


def build_objective(contacts: Contacts, window: int | None) -> Objective:
    width = window or contacts.n_bins
    if window:
        band, degrees = contacts.band(width)
        # Contacts beyond the window are left out, so that far bins cannot move a boundary.
        weights, stride, near = band.ravel(), width, kernels.band_degrees(band)
    else:
        weights, stride, degrees = contacts.flat()
        near = degrees
    bins = np.flatnonzero(near)
    reach = np.searchsorted(bins, bins + width) - np.arange(len(bins))
    volumes = _local_volumes(near[bins], width)
    chain = kernels.Chain(weights, stride, bins, reach, near[bins], np.log2(volumes))
    return Objective(chain, degrees)


def _local_volumes(degrees: Array, radius: int) -> Array:
    """The volume of the 2 × radius bins around each, moved inward at the ends of the map."""
    size = min(2 * radius, len(degrees))
    first = np.clip(np.arange(len(degrees)) - radius, 0, len(degrees) - size)
    totals = np.r_[0, np.cumsum(degrees)]
    return np.maximum(totals[first + size] - totals[first], degrees)


def log_volumes(chain: kernels.Chain, starts: Array, stops: Array) -> Array:
    """log₂ of each run's volume; some finite value for an empty run."""
    totals = np.r_[0, np.cumsum(chain.degrees)]
    return np.log2(np.maximum(totals[stops] - totals[starts], chain.degrees[stops - 1]))


def inside_weights(chain: kernels.Chain, edges: Array) -> Array:
    return kernels.split_weights(chain, edges[:-1], edges[1:])[0][edges[1:] - 1]


def tree_bits(degrees: Array, levels: Array, inside: Sequence[Array]) -> float:
    """The entropy of nested labels, from the weight inside each domain of each level."""
    total, present = degrees.sum(), degrees[degrees > 0]
    bits, parents = present @ np.log2(total / present), np.full(len(degrees), total)
    for labels, weights in zip(levels, inside, strict=True):
        volumes, used = np.bincount(labels, degrees), weights > 0
        firsts = np.searchsorted(labels, np.flatnonzero(used))
        bits -= weights[used] @ np.log2(parents[firsts] / volumes[used])
        parents = volumes[labels]
    return float(bits / total)


def streamed_entropy(contacts: Contacts, levels: Array) -> float:
    """The entropy of domains of any length, in one pass. One triangle gives the same as both."""
    n = contacts.n_bins
    degrees, inside = np.zeros(n), [np.zeros(labels[-1] + 1) for labels in levels]
    for rows, columns, values in contacts.pixels():
        values = np.where((rows != columns) & (values > 0), values, 0)
        degrees += np.bincount(rows, values, n) + np.bincount(columns, values, n)
        for labels, weights in zip(levels, inside, strict=True):
            own = labels[rows]
            weights += 2 * np.bincount(own, values * (own == labels[columns]), len(weights))
    return tree_bits(degrees, levels, inside) if degrees.any() else np.nan
