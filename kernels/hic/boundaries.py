"""Two sets of contacts compared at equal distances, and the best chain of boundaries."""

import numpy as np

from ..runtime import Array, inline, jit, run_tasks


@inline
def _rows(sums: Array, first: int, stop: int, d: int) -> float:
    return sums[stop, d] - sums[first, d] if stop > first else 0.0


def contrasts(counts: Array, expected: Array, base: float, extra: Array, edges: Array) -> Array:
    """Score tests (4, T) for edges (T, 4) a ≤ b ≤ c ≤ e, with a stratum for each diagonal.

    If b = c, the contacts within [a, b) and within [b, e) are set against those between the two,
    and a difference in coverage between the two sides is a nuisance parameter.
    If not, those of [b, c) with [c, e) are set against those of [b, c) with [a, b).
    Returns the score, its variance if the rates are equal, and the two sums whose ratio is
    Mantel and Haenszel's estimate of that of the rates.

    counts, expected: (n + 1, width) running sums down the diagonals of a band. A count on
    diagonal d has a variance of base + extra[d] × (observed / expected) times its mean.
    """
    out, cost = np.zeros((4, len(edges))), 10 * int((edges[:, 3] - edges[:, 0]).sum())
    run_tasks(_contrasts, len(edges), cost, counts, expected, base, extra, edges, out)
    return out


@jit
def _contrasts(
    start: int,
    end: int,
    counts: Array,
    expected: Array,
    base: float,
    extra: Array,
    edges: Array,
    out: Array,
) -> None:
    for task in range(start, end):
        a, b, c, e = edges[task, 0], edges[task, 1], edges[task, 2], edges[task, 3]
        above = below = variance = tilt = tilt_variance = covariance = 0.0
        for d in range(1, min(max(c - a, e - b), counts.shape[1])):
            first, stop = max(a, b - d), min(b, (e if b == c else c) - d)
            low, low_mean = _rows(counts, first, stop, d), _rows(expected, first, stop, d)
            first, stop = max(b, c - d), e - d if b == c else min(c, e - d)
            right, right_mean = _rows(counts, first, stop, d), _rows(expected, first, stop, d)
            stop = b - d if b == c else a
            left, left_mean = _rows(counts, a, stop, d), _rows(expected, a, stop, d)
            total, mean = left + low + right, left_mean + low_mean + right_mean
            if mean > 0:
                share, weight = low_mean / mean, 1 / (base + extra[d] * total / mean)
                above += weight * (left + right) * share
                below += weight * low * (1 - share)
                variance += weight * total * share * (1 - share)
                lean = (right_mean - left_mean) / mean
                tilt += weight * (right - left - total * lean)
                tilt_variance += weight * total * (1 - share - lean * lean)
                covariance += weight * total * share * lean
        slope = covariance / tilt_variance if b == c and tilt_variance > 0 else 0.0
        out[0, task] = above - below - slope * tilt
        out[1, task] = (
            variance - slope * covariance if slope * covariance < 0.999 * variance else 0.0
        )
        out[2, task], out[3, task] = above, below


@jit
def best_boundaries(gains: Array, n_far: Array) -> Array:
    """(R, 3) each chosen candidate with its two neighbours, for the greatest sum of gains.

    gains[c, a, b] is that of candidate c when the chosen ones beside it are c − a and c + b, or
    −∞ if that is not allowed. a = 0 stands for none, or for one of the first n_far[c], all of
    which are too far from c to matter; b = 0 likewise.
    """
    m, options, _ = gains.shape
    best, before = np.full((m, options), -np.inf), np.zeros((m, options), np.int64)
    # The best chain among the first c candidates, and its last.
    closed, last = np.zeros(m + 1), np.full(m + 1, -1)
    for c in range(m):
        for a in range(min(options, c - n_far[c] + 1)):
            rest = best[c - a, a] if a else closed[n_far[c]]
            for b in range(options):
                if rest + gains[c, a, b] > best[c, b]:
                    best[c, b], before[c, b] = rest + gains[c, a, b], a
        closed[c + 1], last[c + 1] = closed[c], last[c]
        if best[c, 0] > closed[c]:
            closed[c + 1], last[c + 1] = best[c, 0], c
    chosen, at, c, b = np.empty((m, 3), np.int64), m, last[m], 0
    while c >= 0:
        at, a = at - 1, before[c, b]
        chosen[at, 0], chosen[at, 1], chosen[at, 2] = c, a, b
        c, b = c - a if a else last[n_far[c]], a
    return chosen[at:]


@jit
def best_groups(starts: Array, stops: Array, gains: Array, m: int) -> Array:
    """Marks the disjoint runs [start, stop) of m items with the most gain. `stops` is sorted."""
    best, last, at = np.zeros(m + 1), np.full(m + 1, -1), 0
    for stop in range(1, m + 1):
        best[stop], last[stop] = best[stop - 1], last[stop - 1]
        while at < len(stops) and stops[at] == stop:
            if best[starts[at]] + gains[at] > best[stop]:
                best[stop], last[stop] = best[starts[at]] + gains[at], at
            at += 1
    chosen, at = np.zeros(len(stops), np.bool_), last[m]
    while at >= 0:
        chosen[at], at = True, last[starts[at]]
    return chosen
