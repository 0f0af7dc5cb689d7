"""Three standard callers that do not use entropy.

Each returns boundaries: the first bin of every domain but the first. `window` is in bins.
"""

import itertools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from engine._kernels import hic as kernels
from engine.arrays import Array
from engine.errors import check_count
from engine.hic.contacts import as_contacts

MAX_WINDOW = 500
_ROUNDS = 100  # Of the two fixed-point iterations, which settle well before.


def _band(contacts: Any, window: int) -> tuple[Array, Array]:
    """Enough diagonals for a square of `window` bins, and which bins are mappable."""
    band, degrees = as_contacts(contacts).band(2 * check_count("window", window, 2, MAX_WINDOW))
    return band, degrees > 0


def _diamonds(
    band: Array, mappable: Array, window: int, gap: int, skip: int
) -> tuple[Array, Array]:
    """Sums and counts of contacts of bins i − a and i + gap + b, for a, b < window."""
    n = len(band)
    sums, counts, here = np.zeros(n), np.zeros(n), np.arange(n)
    for d in range(max(skip, 1), min(2 * window - 1 + gap, n)):
        first = (here - min(window - 1, d - gap)).clip(0, n - d)
        last = (here - max(0, d - gap - window + 1) + 1).clip(0, n - d)
        for out, values in (sums, band[: n - d, d]), (counts, mappable[:-d] & mappable[d:]):
            totals = np.r_[0, np.cumsum(values)]
            out += totals[last] - totals[first]
    return sums, counts


def _insulation(contacts: Any, window: int, ignore_diags: int) -> tuple[Array, Array]:
    check_count("ignore_diags", ignore_diags)
    sums, counts = _diamonds(*_band(contacts, window), window, 0, ignore_diags)
    with np.errstate(divide="ignore", invalid="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # The median of an empty map.
        score = np.log2(sums / counts / np.nanmedian(sums / counts))
    return np.where(np.isfinite(score), score, np.nan), counts


def insulation_score(contacts: Any, window: int = 10, ignore_diags: int = 2) -> Array:
    """log₂ of the mean contact across each bin, over its median; defined as in cooltools."""
    return _insulation(contacts, window, ignore_diags)[0]


def insulation_boundaries(contacts: Any, window: int = 10, ignore_diags: int = 2) -> Array:
    """Minima of the score whose prominence passes Li's threshold, as in cooltools."""
    from scipy.signal import find_peaks

    score, counts = _insulation(contacts, window, ignore_diags)
    bins = np.flatnonzero((counts >= 0.66 * counts.max()) & np.isfinite(score))
    minima, traits = find_peaks(-score[bins], prominence=0)
    minima = bins[minima[traits["prominences"] > _li_threshold(traits["prominences"])]]
    # The score is of a bin, and the boundary is on the side of its lower neighbour.
    return np.unique(minima + (score[minima + 1] < score[minima - 1]))


def _li_threshold(values: Array) -> float:
    """Li and Tam's minimum cross-entropy split, measured from the smallest value."""
    if len(values) == 0 or np.ptp(values) == 0:
        return 0.0
    shifted = values - values.min()
    threshold = shifted.mean()
    for _ in range(_ROUNDS):
        high, low = shifted[shifted > threshold].mean(), shifted[shifted <= threshold].mean()
        if low == 0:
            break
        threshold = (high - low) / np.log(high / low)
    return float(threshold + values.min())


def directionality_index(contacts: Any, window: int = 50) -> Array:
    """Dixon's signed χ² of a bin's downstream against its upstream contacts; NaN with none.

    A distance counts only if the bins on both sides are mappable, so that gaps and the map's
    ends cause no bias.
    """
    width = check_count("window", window, 2, MAX_WINDOW) + 1
    band, degrees = as_contacts(contacts).band(width)
    n, mappable = len(band), degrees > 0
    up, down = np.zeros(n), np.zeros(n)
    for d in range(1, min(width, (n + 1) // 2)):
        both = mappable[: n - 2 * d] & mappable[2 * d :]
        up[d : n - d] += band[: n - 2 * d, d] * both
        down[d : n - d] += band[d : n - d, d] * both
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sign(down - up) * (down - up) ** 2 / (down + up)


def directionality_boundaries(contacts: Any, window: int = 50) -> Array:
    """Where downstream bias starts after upstream bias, by a three-state hidden Markov model.

    Each state emits one Gaussian on the index's signed root, whose noise is close to normal.
    """
    index = directionality_index(contacts, window)
    bins = np.flatnonzero(np.isfinite(index))
    roots = np.sign(index[bins]) * np.sqrt(abs(index[bins]))
    if len(bins) < 3 or np.ptp(roots) == 0:
        return bins[:0]
    states = _bias_states(roots / roots.std())
    biased = np.flatnonzero(states)
    return bins[biased[1:][np.diff(states[biased]) == 2]]


def _bias_states(values: Array) -> Array:
    """−1, 0 or 1 for each value, after Baum–Welch training."""
    means, variances = np.array([-1.0, 0.0, 1.0]), np.full(3, 0.25)
    transitions = np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    for _ in range(_ROUNDS):
        densities = np.exp(-((values[:, None] - means) ** 2) / (2 * variances)) / variances**0.5
        posteriors, counts = kernels.forward_backward(densities + 1e-100, transitions)
        weights, before = posteriors / posteriors.sum(0), means
        means = values @ weights
        variances = ((values[:, None] - means) ** 2 * weights).sum(0) + 1e-3
        transitions = (counts + 1e-3) / (counts + 1e-3).sum(1, keepdims=True)
        if abs(means - before).max() < 1e-4:
            break
    return np.argsort(np.argsort(means))[posteriors.argmax(1)] - 1


def topdom_boundaries(contacts: Any, window: int = 5) -> Array:
    """Shin et al.'s TopDom: minima of the mean contact across a cut that pass a rank-sum test.

    Unmappable bins are skipped over, where the original ends a domain at each.
    """
    band, mappable = _band(contacts, window)
    sums, counts = _diamonds(band, mappable, window, 1, 1)
    bins = np.flatnonzero(mappable & (counts > 0))
    signal = sums[bins] / counts[bins]
    if len(bins) < 4 or np.ptp(signal) == 0:
        return bins[:0]
    signal /= abs(np.diff(signal)).mean()
    turns = np.flatnonzero(kernels.turning_points(signal))
    minima = set()
    for start, end in itertools.pairwise(turns[:-1]):
        if signal[end] < min(signal[end - 1], signal[end + 1]):
            minima.add(end)
        lowest = start + signal[start : end + 1].argmin()
        if signal[lowest] < min(signal[start], signal[end]):
            minima.add(lowest)
    candidates = bins[sorted(minima)]
    return candidates[_rank_sum_p(band, mappable, candidates, window) < 0.05] + 1


def _rank_sum_p(band: Array, mappable: Array, cuts: Array, window: int) -> Array:
    """Whether contacts across the cut after each bin are below those on its two sides."""
    from scipy.stats import mannwhitneyu

    n, width = band.shape
    # A spare last row stands for everything outside the map.
    scaled = np.full((n + 1, width), np.nan)
    for d in range(1, min(width, n)):
        if len(rows := np.flatnonzero(mappable[:-d] & mappable[d:])):
            scaled[rows, d] = (band[rows, d] - band[rows, d].mean()) / (band[rows, d].std() or 1)
    first, second = (each - window for each in np.triu_indices(2 * window + 1, 1))
    across = (first <= 0) & (second > 0) & (first > -window)
    beside = (second <= 0) | (first > 0)

    def sample(chosen: Array) -> Array:
        rows = cuts[:, None] + first[chosen]
        return scaled[np.where((rows >= 0) & (rows < n), rows, n), (second - first)[chosen]]

    x, y, p_values = sample(across), sample(beside), np.full(len(cuts), np.nan)
    # SciPy tests rows with gaps one at a time, and the others together.
    gapped = np.isnan(x).any(1) | np.isnan(y).any(1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An empty sample gives NaN, which does not pass.
        options = {"alternative": "less", "method": "asymptotic", "nan_policy": "omit"}
        for part in filter(np.any, (gapped, ~gapped)):
            p_values[part] = mannwhitneyu(x[part], y[part], axis=1, **options).pvalue
    return p_values


CALLERS: dict[str, Callable[..., Array]] = {
    "insulation": insulation_boundaries,
    "directionality": directionality_boundaries,
    "topdom": topdom_boundaries,
}
