"""The default caller: the best set of boundaries in which every one is significant.

A boundary's z compares the contacts across it with those on its two flanks. A flank stops at the
next boundary, so that none borrows evidence from its neighbour. Among the peaks of z, a dynamic
programme finds the set of greatest Σ log(z / threshold), with the threshold as low as the false
discovery rate allows. The logarithm keeps a strong boundary from crowding out a weak one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.device.selection import check_fits
from engine.hic.null import NullModel, fit_null, q_values
from engine.hic.settings import MOST_FLANK_BINS, SETTINGS, Lengths

_LEAST_Z = 0.5  # No threshold is lower, whatever the rate.
_CLUMPED = 3  # With none, 8% of very shallow simulated maps without domains get a boundary at 5%.


class Evidence(NamedTuple):
    """One entry a boundary, and a track along the map."""

    z: Array
    strengths: Array  # log₂ of the contacts beside it over those across it.
    p_values: Array
    q_values: Array
    track: Array  # (n + 1,) the strength at each edge of a bin, with full flanks; NaN if unknown.

    def within(self, chosen: Array, first: int, stop: int) -> "Evidence":
        z, strengths, p_values, adjusted = (each[chosen] for each in self[:4])
        return Evidence(z, strengths, p_values, adjusted, self.track[first : stop + 1])


class Boundaries(NamedTuple):
    cuts: Array
    threshold: float  # The z that each had to pass.
    flank: int
    null: NullModel


def find_boundaries(counts: Array, lengths: Lengths, fdr: float) -> Boundaries:
    """From a band of counts. A first pass settles the flank, and lets coverage be fitted well."""
    null = fit_null(counts)
    flank = flank_for(null, lengths.flank)
    first = _significant(null, lengths._replace(flank=flank), fdr)
    if (doubled := min(2 * flank, lengths.reach, MOST_FLANK_BINS)) > flank:
        other = _significant(null, lengths._replace(flank=doubled), fdr)
        # The 2 denies noise a second chance.
        first = other if len(other.cuts) > SETTINGS.doubling_gain * len(first.cuts) + 2 else first
    if not len(first.cuts):
        return first
    return _significant(fit_null(counts, first.cuts), lengths._replace(flank=first.flank), fdr)


def cut_places(mappable: Array) -> Array:
    """Where a cut after each mappable bin but the last goes: in a gap, the middle."""
    bins = np.flatnonzero(mappable)
    return (bins[:-1] + bins[1:] + 2) // 2


def flank_for(null: NullModel, shortest: int) -> int:
    """The least flank from `shortest` bins at which a typical test has enough reads."""
    width = null.counts.shape[1]
    flanks, d = np.arange(shortest, min(width, MOST_FLANK_BINS) + 1)[:, None], np.arange(width)
    reads = null.counts[-1] / null.n_places / (null.noise.phi + null.extra)
    across, beside = d, 2 * (flanks - d).clip(0)
    enough = (across * beside / (across + beside)) @ reads >= SETTINGS.least_information
    return int(flanks[enough.argmax() if enough.any() else -1, 0])


def flank_ends(cuts: Array, flank: int) -> tuple[Array, Array]:
    starts, stops = cuts - flank, cuts + flank
    starts[1:], stops[:-1] = np.maximum(starts[1:], cuts[:-1]), np.minimum(stops[:-1], cuts[1:])
    return starts, stops


def weigh_boundaries(null: NullModel, cuts: Array, flank: int) -> Evidence:
    """Every place for a cut counts as a test, so the q-values hold for any choice of `cuts`."""
    starts, stops = flank_ends(cuts, flank)
    contrast = null.insulation(starts, cuts, stops)
    p_values = null.p_values(contrast.z)
    places, track = cut_places(null.mappable), np.full(len(null.mappable) + 1, np.nan)
    along = null.insulation(places - flank, places, places + flank)
    track[places] = np.where(along.information > 0, along.log2_ratio, np.nan)
    adjusted = q_values(p_values, max(len(cuts), null.n_places))
    return Evidence(contrast.z, contrast.log2_ratio, p_values, adjusted, track)


def lowest_threshold(
    null: NullModel, fdr: float, n_tests: int, most: int, choose: Callable[[float], Array]
) -> tuple[Array, float]:
    """Benjamini and Hochberg's step-up, where what passes a threshold is chosen anew for each.

    A chance clump of contacts gives two boundaries at once, so the first few count as one.
    """
    while True:
        p_value = fdr * max(most - _CLUMPED, 1) / max(n_tests, 1)
        threshold = max(_LEAST_Z, null.threshold(min(0.5, p_value)))
        chosen = choose(threshold)
        if len(chosen) >= most:
            return chosen, threshold
        most = len(chosen)


def _significant(null: NullModel, lengths: Lengths, fdr: float) -> Boundaries:
    cuts, ranks = candidates(null, lengths)
    z, n_far = _z_by_neighbours(null, cuts, ranks, lengths)
    with np.errstate(divide="ignore"):
        logs = np.log(z.clip(0))

    def choose(threshold: float) -> Array:
        gains = np.where(z > threshold, logs - np.log(threshold), -np.inf)
        return cuts[kernels.best_boundaries(gains, n_far)[:, 0]]

    chosen, threshold = lowest_threshold(null, fdr, null.n_places, len(cuts), choose)
    return Boundaries(chosen, threshold, lengths.flank, null)


def candidates(null: NullModel, lengths: Lengths) -> tuple[Array, Array]:
    """The peaks of z with full flanks and with short ones, and the mappable bins before each."""
    flank, _, min_size, wide_gap = lengths
    places, bins = cut_places(null.mappable), np.flatnonzero(null.mappable)
    ranks, peaks = np.arange(1, len(bins)), np.zeros(len(places), bool)
    if not len(places):
        return places, ranks
    short = min(max(min_size, 3), flank)
    radius = max(1, short // 2)
    for length in {short, flank}:
        z = null.insulation(places - length, places, places + length).z
        around = sliding_window_view(np.pad(z, radius), 2 * radius + 1)
        peaks |= (around.argmax(1) == radius) & (z > _LEAST_Z)
    # The map's ends and its wide gaps end a domain too.
    ends = np.r_[0, ranks[np.diff(bins) > wide_gap], len(bins)]
    after = np.searchsorted(ends, ranks)
    peaks &= np.minimum(ranks - ends[after - 1], ends[after] - ranks) >= min_size
    return places[peaks], ranks[peaks]


def _z_by_neighbours(
    null: NullModel, cuts: Array, ranks: Array, lengths: Lengths
) -> tuple[Array, Array]:
    """Each candidate's z for each pair of neighbours, laid out for `kernels.best_boundaries`."""
    m, flank, min_size = len(cuts), lengths.flank, lengths.min_size
    n_far = np.minimum(
        np.searchsorted(cuts, cuts - flank, "right"),
        np.searchsorted(ranks, ranks - min_size, "right"),
    )
    own, steps = np.arange(m)[:, None], np.arange((np.arange(m) - n_far).max(initial=0) + 1)
    check_fits(f"testing {m:,} candidate boundaries", 100 * m * len(steps) ** 2)
    left, right = (own - steps).clip(0), (own + steps).clip(max=m - 1)
    left_fits = (own - steps >= n_far[own]) & (ranks[own] - ranks[left] >= min_size)
    right_fits = (own + steps < m) & (n_far[right] <= own) & (ranks[right] - ranks[own] >= min_size)
    starts, stops = cuts[left], cuts[right]
    left_fits[:, 0], right_fits[:, 0] = True, True
    starts[:, 0], stops[:, 0] = cuts - flank, cuts + flank
    at, a, b = np.nonzero(left_fits[:, :, None] & right_fits[:, None, :])
    z = np.zeros((m, len(steps), len(steps)))
    z[at, a, b] = null.insulation(starts[at, a], cuts[at], stops[at, b]).z
    return z, n_far
