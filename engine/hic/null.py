"""A map without domains, and how far parts of a real map depart from it.

A count has mean b_i b_j f(|i − j|), for coverage b and distance decay f, and variance
φ mean + α mean². Two sets of contacts are only ever compared at equal distances, so a decay that
varies along the chromosome does no harm.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.hic.contacts import Contacts
from engine.hic.settings import SETTINGS

# A bin's bias enters its neighbours' degrees too, so full steps would swing back and forth. With
# this damping each round leaves under half of the error.
_ROUNDS, _DAMPING = 6, 0.65
_NOISE_DIAGONALS = 20
_STRETCH = 40  # Bins whose noise is measured together: enough to know it within a tenth.
_ABSURD = 20.0  # Times the ninth decile of a diagonal's contacts. A strong loop stays below it.
_WILD = 4.0  # A stretch this many times rougher than the median holds an artefact.


def partners(values: Array, width: int) -> Array:
    """A view with values[i + d] at [i, d], and zeros past the end."""
    return sliding_window_view(np.pad(values, (0, width - 1)), width)


def count_band(contacts: Contacts, width: int) -> Array:
    """The band with any known balancing undone, since noise follows the counts."""
    band = contacts.band(width)[0]
    if (weights := contacts.weights) is not None:
        coverage = np.divide(1, weights, np.zeros(len(band)), where=weights > 0)
        band *= coverage[:, None]
        band *= partners(coverage, width)
    return band


def tamed_band(contacts: Contacts, width: int) -> Array:
    """`count_band` with absurd pixels capped, since one would skew its whole diagonal's mean."""
    band = count_band(contacts, width)
    ranked = np.sort(band[:: 1 + len(band) // 2000], axis=0)
    high = ranked[len(ranked) - 1 - np.count_nonzero(ranked, axis=0) // 10, np.arange(width)]
    return np.minimum(band, np.where(high > 0, _ABSURD * high, np.inf), out=band)


class Contrast(NamedTuple):
    """One set of contacts against another, in effective reads; see `kernels.contrasts`."""

    score: Array
    information: Array
    above: Array
    below: Array

    @property
    def z(self) -> Array:
        variance = self.information + (SETTINGS.model_error * self.information) ** 2
        return _ratio(self.score, np.sqrt(variance))

    @property
    def log2_ratio(self) -> Array:
        return np.log2((self.above + 0.5) / (self.below + 0.5))


class Noise(NamedTuple):
    phi: float
    alpha: float
    inflation: Array  # (n + 1,) how much noisier than that the map is around each edge of a bin.
    freedom: float  # Degrees of freedom of these estimates.


@dataclass(frozen=True)
class NullModel:
    counts: Array  # (n + 1, width) running sums down the diagonals.
    expected: Array
    mappable: Array  # (n,)
    noise: Noise
    extra: Array  # (width,) α times the diagonal's typical mean.

    @property
    def n_places(self) -> int:
        """For a cut, between mappable bins."""
        return max(1, int(self.mappable.sum()) - 1)

    def contrast(self, a: Array, b: Array, c: Array, e: Array) -> Contrast:
        edges = np.stack([a, b, c, e], axis=1, dtype=np.int64).clip(0, len(self.mappable))
        sums = kernels.contrasts(self.counts, self.expected, self.noise.phi, self.extra, edges)
        return Contrast(*sums / self.noise.inflation[(b + c) // 2])

    def insulation(self, starts: Array, cuts: Array, stops: Array) -> Contrast:
        """Contacts within [start, cut) and within [cut, stop), against those across the cut."""
        return self.contrast(starts, cuts, cuts, stops)

    def p_values(self, z: Array) -> Array:
        return special.stdtr(self.noise.freedom, -z)

    def threshold(self, p_value: float) -> float:
        return float(-special.stdtrit(self.noise.freedom, p_value))


def domains_apart(cuts: Array, n: int, width: int) -> tuple[Array, Array]:
    """Each bin's domain, and for each pixel of a band the cuts between its two bins."""
    labels = np.searchsorted(cuts, np.arange(n + width - 1), "right")
    return labels[:n], sliding_window_view(labels, width) - labels[:n, None]


def _fit_means(
    counts: Array, degrees: Array, pattern: Array, cuts: Array | None, out: Array
) -> None:
    """By iterative proportional fitting."""
    n, width = counts.shape
    bias, totals = np.r_[degrees > 0, np.zeros(width)], counts.sum(0)

    def match_degrees(shape: Array, groups: Array) -> None:
        fitted = kernels.expected_band(shape, bias, totals, out)
        ratios = _ratio(np.bincount(groups, degrees), np.bincount(groups, fitted))
        bias[:n] *= ratios[groups] ** _DAMPING

    groups = np.arange(n)
    if cuts is not None:
        # Within a domain, coverage is fitted with a free factor for each pair of domains. That
        # leaves each domain's overall coverage open, for the last loop to settle.
        labels, blocks = domains_apart(cuts, n, width)
        blocks += labels[:, None] * (blocks.max() + 1)
        seen, shape = np.bincount(blocks.ravel(), counts.ravel()), pattern.copy()
        for _ in range(_ROUNDS):
            kernels.expected_band(shape, bias, totals, out)
            kernels.match_blocks(blocks.ravel(), seen, out.ravel(), shape.ravel())
            match_degrees(shape, groups)
        groups = labels
    for _ in range(_ROUNDS):
        match_degrees(pattern, groups)
    kernels.expected_band(pattern, bias, totals, out)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, np.zeros(len(top)), where=bottom > 0)


def fit_null(
    counts: Array,
    cuts: Array | None = None,
    pattern: Array | None = None,
    noise: Noise | None = None,
) -> NullModel:
    """From a band of counts.

    cuts: boundaries already found. The middle of a domain has more contacts than its ends, and
        without them this passes for coverage, and leaves a faint false boundary there.
    pattern: multiplies the means. Where it is zero, the counts must be too.
    noise: by default it is measured.
    """
    n, width = counts.shape
    degrees, sums = kernels.band_degrees(counts), np.zeros((2, n + 1, width))
    expected = sums[1, 1:]
    _fit_means(
        counts, degrees, np.ones_like(counts) if pattern is None else pattern, cuts, expected
    )
    typical = _ratio(np.einsum("id,id->d", expected, expected), counts.sum(0))
    noise = noise or _measure_noise(counts, expected)
    # A drawn map has no noise at all.
    noise = noise._replace(phi=max(noise.phi, 1e-9 * typical.max(), 1e-100))
    sums[0, 1:] = counts
    for table in sums:
        kernels.accumulate_rows(table)
    return NullModel(sums[0], sums[1], degrees > 0, noise, noise.alpha * typical)


def _measure_noise(counts: Array, expected: Array) -> Noise:
    """By a straight line through each diagonal's ratio of variance to mean, against its mean."""
    n, width = counts.shape
    terms = kernels.roughness(counts, expected, min(width, _NOISE_DIAGONALS))
    # Squares that share pixels are about half as informative as separate ones.
    freedom = max(1.0, np.count_nonzero(terms[1]) / 2)
    if not terms[0].any():
        return Noise(0.0, 0.0, np.ones(n + 1), freedom)
    rough = _ratio_nearby(terms[0].sum(1), terms[1].sum(1))
    tame = rough <= _WILD * np.median(rough[rough > 0])
    squares, reads, squared_means = terms.sum(1, where=tame[:, None])
    means, used = _ratio(squared_means, reads), reads > 0
    x, y = means[used], squares[used] / reads[used]
    phi, alpha = y.mean(), 0.0
    if np.ptp(x) > 1e-6 * x.max() and (slope := np.cov(x, y)[0, 1] / x.var(ddof=1)) > 0:
        alpha = min(slope, phi / x.mean())
        phi = max(0.0, phi - alpha * x.mean())
    weights = _ratio(np.ones(len(means)), phi + alpha * means)
    local = _ratio_nearby(terms[0] @ weights, (phi * terms[1] + alpha * terms[2]) @ weights)
    return Noise(phi, alpha, np.pad(np.maximum(local, 1), 1, "edge"), freedom)


def _ratio_nearby(top: Array, bottom: Array) -> Array:
    window = np.ones(_STRETCH)
    near = slice(_STRETCH // 3, _STRETCH // 3 + len(top))  # A row's pixels lie to its right.
    return _ratio(np.convolve(top, window)[near], np.convolve(bottom, window)[near])


def q_values(p_values: Array, n_tests: float) -> Array:
    """Benjamini and Hochberg's, for some of `n_tests` tests; the rest count as p = 1."""
    order = np.argsort(p_values)
    scaled = p_values[order] * n_tests / np.arange(1, len(order) + 1)
    out = np.empty(len(order))
    out[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return out
