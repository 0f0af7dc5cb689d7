"""Which boundaries differ between two conditions.

The null is that every sample is the pooled map times a coverage and a distance decay of its own,
so neither depth nor decay is a change. At each boundary, each sample's insulation relative to the
pool is measured, and the two conditions' means are compared.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from engine._kernels import hic as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.device.selection import check_fits
from engine.errors import GraphWarning, InputError, check_positive
from engine.hic.boundaries import find_boundaries, flank_ends, weigh_boundaries
from engine.hic.contacts import Contacts
from engine.hic.coordinates import plain_name
from engine.hic.domains import load_map
from engine.hic.null import fit_null, partners, q_values, tamed_band
from engine.hic.options import BYTES_PER_PIXEL, DEFAULT_FDR, check_fdr, check_min_size
from engine.hic.settings import SETTINGS, Lengths, lengths_for

if TYPE_CHECKING:
    import pandas as pd

# The share of the error rate spent on the pooled map's boundaries, whose choice says nothing of a
# difference. The rest is spread over every place, for those that only one condition shows.
_POOLED_SHARE = 0.8
_ENOUGH_BOUNDARIES = 20  # To measure their spread.
_MEDIAN_EFFICIENCY = 0.37  # Of a median absolute deviation, against a standard deviation.
_WIDE_VARIATION = 3.0


class NoContactsError(InputError):
    """The samples have no mappable bin in common."""


@dataclass(frozen=True, eq=False)
class DomainChanges:
    """One entry for each boundary of either condition."""

    boundaries: UserArray  # The first bin after each.
    kinds: Array  # "gained", "lost", "stronger", "weaker" or "unchanged", from first to second.
    strengths: UserArray  # (2, m) in each condition.
    z: UserArray  # Positive if the second is stronger.
    p_values: UserArray
    q_values: UserArray
    changed: UserArray  # The boundaries whose q-value is at most the `fdr` asked for.
    variation: float  # The typical s.d. allowed for between samples, over that of their counting.
    first: tuple[Contacts, ...] = field(repr=False)
    second: tuple[Contacts, ...] = field(repr=False)

    def table(self) -> "pd.DataFrame":
        """A row a boundary: chrom, start, end, change, score, position, first_strength,
        second_strength, z, p_value and q_value."""
        from engine.hic.tables import change_table

        return change_table(self)


def compare_domains(
    first: Any,
    second: Any,
    fdr: float = DEFAULT_FDR,
    min_size: int | str | None = None,
    variation: float | None = None,
) -> DomainChanges:
    """The boundaries gained, lost, stronger and weaker in `second`, at a false discovery rate.

    first, second: each a map as `call_domains` takes it, or a list of replicates, on the same bins.
    min_size: the smallest domain, as in `call_domains`.
    variation: the s.d. between replicates over that of counting alone, if it is known. By default
        it is measured between the replicates. With none, it is taken from the spread of the
        differences themselves, which assumes that most boundaries did not change.
    """
    given = _listed(first, "first"), _listed(second, "second")
    maps = [load_map(each) for side in given for each in side]
    _check_same_bins(maps)
    fdr, n_first = check_fdr(fdr), len(given[0])
    if variation is not None and check_positive("variation", variation) < 1:
        raise InputError(f"variation must be at least 1, that of counting alone, not {variation}")
    wide, offsets = zip(*(each.surroundings() for each in maps), strict=True)
    if not all(np.array_equal(each.edges, wide[0].edges) for each in wide):
        wide, offsets = tuple(maps), (0,)
    lengths = lengths_for(wide[0], check_min_size(min_size, maps[0]))
    bands = _shared_counts(wide, lengths.reach)
    sides = [np.sum(bands[:n_first], 0), np.sum(bands[n_first:], 0)]
    pool = sides[0] + sides[1]
    cuts, weights, flank = _sites(pool, sides, lengths, fdr)
    own = [weigh_boundaries(fit_null(each, cuts), cuts, flank) for each in sides]
    z, p_values, spread = _test(_relative_insulation(bands, pool, cuts, flank), n_first, variation)
    adjusted = q_values(p_values / weights, 1)
    before, after = (each.q_values <= fdr for each in own)
    kinds = np.select(
        [adjusted > fdr, (z > 0) & after & ~before, z > 0, before & ~after],
        ["unchanged", "gained", "stronger", "lost"],
        "weaker",
    )
    cuts = cuts - offsets[0]
    inside, give = (cuts > 0) & (cuts < maps[0].n_bins), converter_for(given[0][0])
    return DomainChanges(
        boundaries=give(cuts[inside]),
        kinds=kinds[inside],
        strengths=give(np.stack([each.strengths[inside] for each in own])),
        z=give(z[inside]),
        p_values=give(p_values[inside]),
        q_values=give(adjusted[inside]),
        changed=give(cuts[inside & (adjusted <= fdr)]),
        variation=spread,
        first=tuple(maps[:n_first]),
        second=tuple(maps[n_first:]),
    )


def _listed(side: Any, name: str) -> list[Any]:
    if isinstance(side, list | tuple):
        if not side:
            raise InputError(f"{name} has no maps")
        is_row = isinstance(side[0], list | tuple | np.ndarray) and np.ndim(side[0]) == 1
        return [side] if is_row else list(side)
    return list(side) if getattr(side, "ndim", 2) == 3 else [side]


def _check_same_bins(maps: Sequence[Contacts]) -> None:
    def describe(each: Contacts) -> str:
        place = f" on {each.chrom or '?'}:{each.edges[0]}-{each.edges[-1]}"
        return f"{each.n_bins:,} bins{place * each.in_base_pairs}"

    names = {plain_name(each.chrom) for each in maps if each.chrom}
    for other in maps[1:]:
        if not np.array_equal(other.edges, maps[0].edges):
            raise InputError(
                f"the maps must have the same bins, but one has {describe(maps[0])} and another "
                f"{describe(other)}; give the same region and resolution"
            )
    if len(names) > 1:
        raise InputError(f"the maps are of different chromosomes: {', '.join(sorted(names))}")


def _shared_counts(maps: Sequence[Contacts], width: int) -> list[Array]:
    """Each map's band, less the bins that any of them lacks."""
    n_bytes = maps[0].n_bins * width * (BYTES_PER_PIXEL + 8 * (len(maps) + 3))
    check_fits(f"comparing {len(maps)} maps of {maps[0].n_bins:,} bins", n_bytes)
    bands = [tamed_band(each, width) for each in maps]
    shared = np.all([kernels.band_degrees(band) > 0 for band in bands], 0)
    for band in bands:
        band *= shared[:, None] & partners(shared, width)
    if not all(band.any() for band in bands):
        raise NoContactsError("there are no bins with contacts in every map")
    return bands


def _sites(
    pool: Array, sides: list[Array], lengths: Lengths, fdr: float
) -> tuple[Array, Array, int]:
    """The boundaries to test, each one's share of the error rate, and the flank."""
    # A strict rate for changes is no reason to look at fewer boundaries.
    rate = max(fdr, DEFAULT_FDR)
    pooled = find_boundaries(pool, lengths, rate)
    cuts = pooled.cuts
    for side in sides:
        more = find_boundaries(side, lengths, rate).cuts
        near = np.searchsorted(cuts, more + lengths.min_size)
        cuts = np.union1d(
            cuts, more[near == np.searchsorted(cuts, more - lengths.min_size, "right")]
        )
    shares = _POOLED_SHARE / max(1, len(pooled.cuts)), (1 - _POOLED_SHARE) / pooled.null.n_places
    return cuts, np.where(np.isin(cuts, pooled.cuts), *shares), pooled.flank


class _Estimates(NamedTuple):
    """(samples, boundaries) log ratios, and their variances from counting."""

    values: Array
    variances: Array

    def mean(self, variances: Array, samples: slice) -> "_Estimates":
        weights = 1 / variances[samples]
        total = weights.sum(0)
        return _Estimates((weights * self.values[samples]).sum(0) / total, 1 / total)


def _relative_insulation(bands: list[Array], pool: Array, cuts: Array, flank: int) -> _Estimates:
    starts, stops = flank_ends(cuts, flank)
    values, variances = [], []
    for band in bands:
        contrast = fit_null(band, cuts, pattern=pool).insulation(starts, cuts, stops)
        # A sample is part of the pool, so its residuals show only the rest's share of its noise.
        information = np.maximum(contrast.information, 1e-9)
        rest = max(1 - band.sum() / pool.sum(), 1e-12)
        values.append(contrast.score * (contrast.information > 0) / information)
        variances.append(1 / (rest * information) + SETTINGS.model_error**2)
    return _Estimates(np.array(values), np.array(variances))


def _test(samples: _Estimates, n_first: int, variation: float | None) -> tuple[Array, Array, float]:
    """z, two-sided p-values, and the variation allowed for."""
    counting, (n_samples, m) = samples.variances, samples.values.shape
    sides = slice(n_first), slice(n_first, None)
    if not m:
        return np.empty(0), np.empty(0), variation or 1.0

    def difference(variances: Array) -> tuple[Array, Array]:
        first, second = (samples.mean(variances, side) for side in sides)
        return second.values - first.values, np.sqrt(first.variances + second.variances)

    def scatter(variances: Array) -> Array:
        """Each boundary's mean square between replicates, which is 1 if `variances` are right."""
        residuals = [samples.values[side] - samples.mean(variances, side).values for side in sides]
        return (np.concatenate(residuals) ** 2 / variances).sum(0) / (n_samples - 2)

    def bulk(variances: Array) -> float:
        change, error = difference(variances)
        return (np.median(abs(change - np.median(change)) / error) / special.ndtri(0.75)) ** 2

    variances, freedom = counting * (variation or 1) ** 2, np.inf
    if variation is None and n_samples > 2:
        variances = _widened(counting, lambda each: scatter(each).mean())
        scales, freedom = _moderated(scatter(variances), n_samples - 2)
        variances = np.maximum(counting, variances * scales)
    elif variation is None and m >= _ENOUGH_BOUNDARIES:
        variances, freedom = _widened(counting, bulk), _MEDIAN_EFFICIENCY * m
    elif variation is None:
        _note(
            "there are no replicates and too few boundaries to show how samples vary, so only the "
            "noise of counting is allowed for; give replicates, a longer map or the variation"
        )
    spread = float(np.sqrt(np.median(variances / counting)))
    if variation is None and n_samples == 2 and spread > _WIDE_VARIATION:
        _note(
            "the maps differ at most boundaries, and without replicates only the changes that "
            "stand out from the rest are reported; give replicates, or the variation between them"
        )
    z = np.divide(*difference(variances))
    return z, 2 * special.stdtr(freedom, -abs(z)), spread


def _note(message: str) -> None:
    warnings.warn(message, GraphWarning, stacklevel=4)


def _widened(variances: Array, mean_square: Callable[[Array], float]) -> Array:
    """Variances that bring `mean_square` down to 1. Samples may vary by a multiple of the noise of
    counting or by a constant on top of it, so each is given the larger."""
    if (multiple := mean_square(variances)) <= 1:
        return variances
    low, high = 0.0, multiple * variances.max()
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if mean_square(variances + middle) > 1 else (low, middle)
    return np.maximum(multiple * variances, variances + high)


def _moderated(mean_squares: Array, freedom: int) -> tuple[Array, float]:
    """Smyth's moderation (limma): each mean square drawn toward 1 as far as their spread allows,
    and the degrees of freedom of the result."""
    if len(mean_squares) < 2:
        return mean_squares, freedom
    excess = np.log(mean_squares + 1e-6).var(ddof=1) - special.polygamma(1, freedom / 2)
    priors = np.geomspace(max(2, freedom * (len(mean_squares) - 1)), 2, 100)
    prior = np.interp(excess, special.polygamma(1, priors / 2), priors)
    return (prior + freedom * mean_squares) / (prior + freedom), float(prior + freedom)
