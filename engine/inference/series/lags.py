"""How the distance between snapshots grows with the time between them, and what follows."""

import numpy as np

from engine.arrays import Array
from engine.inference.series.settings import SETTINGS


def variogram(squares: Array, cuts: Array) -> Array:
    """The mean squared distance at lags 0, 1, …, within the runs that start at `cuts`.

    It is made to rise, and ends at half the longest run, beyond which pairs are few.
    """
    runs = cuts.searchsorted(np.arange(len(squares)), "right")
    lags = range(1, (np.bincount(runs).max() + 1) // 2 + 1)
    pairs = [squares.diagonal(lag)[runs[lag:] == runs[:-lag]] for lag in lags]
    return np.maximum.accumulate([0.0, *(each.mean() for each in pairs if len(each))])


def without_gaps(squares: Array, windows: Array) -> Array:
    """The distances that would be expected if the snapshots' `windows` were consecutive.

    A series that drifts goes on drifting through a gap, and the jump across it is no change.
    """
    if not len(cuts := np.flatnonzero(np.diff(windows) > 1) + 1):
        return squares
    curve, places = variogram(squares, cuts), np.arange(len(squares))
    closed, real = (curve[abs(x[:, None] - x).clip(max=len(curve) - 1)] for x in (places, windows))
    return squares * np.divide(closed, real, out=np.ones_like(real), where=closed > 0)


def inflation(squares: Array, cut: int) -> float:
    """By how much autocorrelation alone raises the sum of squares between the two sides."""
    m, curve = len(squares), variogram(squares, np.array([cut]))
    if len(curve) < 3 or not curve[-1]:
        return 1.0
    # Beyond its end, the curve's slope goes on falling at its rate so far, as in an AR(1) series.
    half = len(curve) // 2
    slope = (curve[-1] - curve[half]) / (len(curve) - 1 - half)
    decay = min(1, slope / (curve[1] or np.inf)) ** (2 / (half + len(curve) - 2))
    curve = np.r_[curve, curve[-1] + slope * np.cumsum(decay ** np.arange(1, m))]
    expected = curve[abs(np.arange(m)[:, None] - np.arange(m))]
    return max(1.0, float(split_sums(expected)[cut - 1] / (expected.sum() / (2 * m * (m - 1)))))


def split_sums(squares: Array) -> Array:
    """(m − 1,) sums of squares between the snapshots before and from 1, 2, …, m − 1."""
    m, means = len(squares), squares.mean(0)
    gram = (means + means[:, None] - means.mean() - squares) / 2
    before = np.arange(1, m)
    return gram.cumsum(0).cumsum(1).diagonal()[:-1] * m / (before * (m - before))


def has_memory(views: Array, cuts: Array) -> bool:
    """Unless the regimes are long, and in them near snapshots are no more alike than far ones."""
    places = np.arange(views.shape[1])
    if len(places) < SETTINGS.fewest_snapshots * (len(cuts) + 1):
        return True
    runs, lags = cuts.searchsorted(places, "right"), places - places[:, None]
    together = runs[:, None] == runs
    near, far = views[:, together & (lags > 0) & (lags <= 2)], views[:, together & (lags > 4)]
    return bool((near.mean(1) < (1 - SETTINGS.memory) * far.mean(1)).any())
