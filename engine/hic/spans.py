"""Where each domain lies, once long runs of unmappable bins are left out."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engine.arrays import Array, to_numpy
from engine.hic.settings import LONG_GAP, lengths_for

if TYPE_CHECKING:
    from engine.hic.domains import Domains


class Spans(NamedTuple):
    """One entry a domain, by start, an outer one before those it holds. In bins."""

    start: Array
    stop: Array
    first_cut: Array  # Where its label starts and stops, which may be within a gap.
    last_cut: Array
    level: Array  # 1 for an outermost domain.


def domain_spans(domains: "Domains") -> Spans:
    """Among tested domains, one that is all of its parent is listed once, and a wide gap, across
    which no test reaches, ends a domain."""
    bins, n = np.flatnonzero(to_numpy(domains.mappable)), domains.contacts.n_bins
    gaps = np.flatnonzero(np.diff(bins) > lengths_for(domains.contacts).wide_gap)
    breaks = (bins[gaps] + bins[gaps + 1] + 2) // 2 if domains.decay else gaps[:0]
    parts, depths, outer = [], np.zeros(n, int), None
    for labels in to_numpy(domains.levels):
        edges = np.union1d(np.r_[0, breaks, n], np.flatnonzero(np.diff(labels)) + 1)
        place = np.searchsorted(bins, edges)
        gap_start, gap_stop = np.r_[0, bins + 1][place], np.r_[bins, n][place]
        long = gap_stop - gap_start >= LONG_GAP
        starts, stops = np.where(long, gap_stop, edges)[:-1], np.where(long, gap_start, edges)[1:]
        inherited = np.isin(edges, outer if outer is not None and domains.decay else [])
        new = ~(inherited[:-1] & inherited[1:]) & (np.diff(place) > 0)
        depths += np.repeat(new, np.diff(edges))
        parts.append(np.stack([starts, stops, edges[:-1], edges[1:], depths[edges[:-1]]])[:, new])
        outer = edges
    spans = Spans(*np.concatenate(parts, 1))
    order = np.lexsort((spans.level, spans.start))
    return Spans(*(each[order] for each in spans))
