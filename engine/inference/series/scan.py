"""The evidence of a step at each time of one stretch. A step must pass two tests.

- Shuffles of the snapshots are exact for independent ones, of any distribution. Their statistic is
  how much farther apart snapshots are across a time than anywhere else at the same lags, so links
  that merely last add nothing to it.
- Reflections flip the signs of the series' cosine components at random, as surrogate data do. They
  keep the autocorrelation, whatever its shape, and smear out a step. They stop a slow swing of a
  few hidden causes, which shuffles would take for a change.

Both act on the matrix of distances, so all resamples of a view take one matrix product.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from engine.arrays import Array
from engine.inference.series.settings import SETTINGS

_RESAMPLES_AT_ONCE = 2048


class Evidence(NamedTuple):
    scores: Array  # (views, times), for steps at `step_times`.
    null: Array  # (resamples,) the highest score in each.


def step_times(m: int) -> Array:
    return np.arange(SETTINGS.shortest_regime, m - SETTINGS.shortest_regime + 1)


def shuffles(views: Array, regimes: Array, resamples: int, rng: np.random.Generator) -> Evidence:
    """`views` is (views, m, m) squared distances. Snapshots stay within their `regimes`."""
    m = views.shape[1]
    first, second = np.triu_indices(m, 1)
    orders = np.argsort(regimes + rng.random((resamples + 1, m)), 1)
    orders[0], weights = np.arange(m), _crossing_weights(regimes)

    def statistics(some: Array) -> list[Array]:
        pairs = some[:, first] * m + some[:, second]
        return [np.tensordot(squares.take(pairs), weights, 1) for squares in _unit(views)]

    return _evidence(statistics, orders)


def reflections(views: Array, resamples: int, rng: np.random.Generator) -> Evidence:
    """The statistic matches a step to the series, after each component is scaled to one power."""
    m = views.shape[1]
    first, second = np.triu_indices(m - 1, 1)
    signs = rng.choice([-1.0, 1.0], (resamples + 1, m - 1))
    signs[0] = 1
    steps = fft.dct(np.arange(m)[:, None] >= step_times(m), axis=0, norm="ortho")[1:]
    matches = steps[first] * steps[second]
    grams = -fft.dctn(_unit(views), axes=(1, 2), norm="ortho")[:, 1:, 1:]
    powers = ndimage.uniform_filter1d(grams.diagonal(0, 1, 2), SETTINGS.smoothing).clip(1e-6)
    whitened = grams[:, first, second] / (powers[:, first] * powers[:, second])

    def statistics(some: Array) -> list[Array]:
        flips = some[:, first] * some[:, second]
        return [(flips @ (each[:, None] * matches))[:, None] for each in whitened]

    return _evidence(statistics, signs)


def _unit(views: Array) -> Array:
    return views / np.maximum(views.max((1, 2), keepdims=True), np.finfo(float).tiny)


def _crossing_weights(regimes: Array) -> Array:
    """(pairs, widths, times): what each squared distance adds to the shuffles' statistic.

    It is the energy distance between the w snapshots before a time and the w from it, for w = 4, 8,
    16, …, less what it would be if every pair were at the mean distance of its lag. Only pairs
    within one regime count.
    """
    m, reach = len(regimes), SETTINGS.shortest_regime
    times, widths = step_times(m), 2 ** np.arange(2, int(np.log2(m - 1)) + 1)[:, None]
    since = np.arange(m)[:, None, None] - times
    room = regimes[times - reach] == regimes[times + reach - 1]
    own = room & (regimes[:, None, None] == regimes[times]) & (since < widths) & (since >= -widths)
    before, after = own & (since < 0), own & (since >= 0)
    first, second = np.triu_indices(m, 1)

    def mean(one: Array, other: Array) -> Array:
        pairs = one[first] & other[second]
        return pairs / pairs.sum(0).clip(1)

    weights = 2 * mean(before, after) - mean(before, before) - mean(after, after)
    lags = np.where(regimes[first] == regimes[second], second - first, 0)
    for lag in range(1, lags.max() + 1):
        weights[lags == lag] -= weights[lags == lag].mean(0)
    return weights


def _evidence(statistics: Callable[[Array], list[Array]], draws: Array) -> Evidence:
    """Scores of the first draw, which is the data. It is treated like every other.

    Each view and width is put on the scale of its own maxima, or those with long tails would
    drown the others.
    """
    runs = np.array_split(draws, -(-len(draws) // _RESAMPLES_AT_ONCE))
    scores = np.concatenate([statistics(run) for run in runs], 1)  # (views, draws, widths, times)
    scores -= scores.mean(1, keepdims=True)
    spreads = scores.std(1, keepdims=True)
    scores /= np.where(spreads > 1e-9, spreads, np.inf)
    peaks = scores.max(3)
    centres, scales = peaks.mean(1, keepdims=True), peaks.std(1, keepdims=True).clip(1e-9)
    observed = (scores[:, :1] - centres[..., None]) / scales[..., None]
    observed = np.where(spreads > 1e-9, observed, -np.inf)  # Where no step can be, or none varies.
    return Evidence(observed.max((1, 2)), ((peaks - centres) / scales).max((0, 2))[1:])
