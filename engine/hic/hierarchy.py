"""Domains grouped into larger ones, a level at a time, where the contacts between them say so.

A run of domains may become one if both of its end members lean inward: each has more contacts with
the rest of the run than with what lies as far off on its other side. Contacts within a member are
left out, so a level never rests on the evidence for the one below. A dynamic programme picks the
disjoint runs with the most evidence, and a domain in none of them stays as it is.
"""

import numpy as np

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.hic.boundaries import lowest_threshold
from engine.hic.null import Noise, NullModel, domains_apart, fit_null


def nest(counts: Array, cuts: Array, depth: int, noise: Noise, fdr: float) -> list[Array]:
    """The cuts of `depth` levels, coarsest first, ending with `cuts`. Overwrites `counts`.

    No group is longer than the band is wide. Levels that the data do not support repeat the last.
    """
    levels = [cuts]
    while len(levels) < depth and len(cuts):
        between = (domains_apart(cuts, *counts.shape)[1] > 0).astype(np.float64)
        counts *= between
        cuts = _grouped(fit_null(counts, pattern=between, noise=noise), cuts, fdr)
        if len(cuts) == len(levels[0]):
            break
        levels.insert(0, cuts)
    return levels[:1] * (depth - len(levels)) + levels


def _grouped(null: NullModel, cuts: Array, fdr: float) -> Array:
    n, width = len(null.mappable), null.counts.shape[1]
    edges = np.r_[0, cuts, n]
    # Every run [start, stop) of two domains or more that fits the band, by its stop.
    ends = np.arange(len(edges))
    choices = (ends - 1 - np.searchsorted(edges, edges - width)).clip(0)
    stops = np.repeat(ends, choices)
    starts = stops - 2 - (np.arange(len(stops)) - np.repeat(np.cumsum(choices) - choices, choices))
    a, b, c, e = edges[starts], edges[starts + 1], edges[stops - 1], edges[stops]
    first, last = null.contrast(a - (e - b), a, b, e), null.contrast(a, c, e, e + (c - a))
    # At the map's end or at a wide gap there is no other side, and the other member decides.
    first_z = np.where(first.information > 0, first.z, -last.z)
    last_z = np.where(last.information > 0, -last.z, first.z)

    def choose(threshold: float) -> Array:
        passed = np.minimum(first_z, last_z) > threshold
        gains = np.where(passed, first_z + last_z - 2 * threshold, -np.inf)
        return np.flatnonzero(kernels.best_groups(starts, stops, gains, len(cuts) + 1))

    chosen = lowest_threshold(null, fdr, len(stops), len(edges) // 2, choose)[0]
    kept = np.ones(len(edges), bool)
    for start, stop in zip(starts[chosen], stops[chosen], strict=True):
        kept[start + 1 : stop] = False
    return cuts[kept[1:-1]]
