"""How the distance between snapshots grows with the time between them, and what follows."""

import numpy as np

from engine.arrays import Array
from engine.inference.populations.grams import centred_gram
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
    """By how much autocorrelation alone raises the F ratio of the two sides."""
    m, curve = len(squares), variogram(squares, np.array([cut]))
    if len(curve) < 3 or not curve[-1]:
        return 1.0
    # Beyond its end, the curve's slope goes on falling at its rate so far, as in an AR(1) series.
    half = len(curve) // 2
    slope = (curve[-1] - curve[half]) / (len(curve) - 1 - half)
    decay = min(1, slope / (curve[1] or np.inf)) ** (2 / (half + len(curve) - 2))
    curve = np.r_[curve, curve[-1] + slope * np.cumsum(decay ** np.arange(1, m))]
    expected = curve[abs(np.arange(m)[:, None] - np.arange(m))]
    return max(1.0, strength(expected, cut))


def split_sums(squares: Array) -> Array:
    """(m − 1,) sums of squares between the snapshots before and from 1, 2, …, m − 1."""
    m, gram = len(squares), centred_gram(squares)
    before = np.arange(1, m)
    return gram.cumsum(0).cumsum(1).diagonal()[:-1] * m / (before * (m - before))


def strength(squares: Array, cut: int) -> float:
    """The F ratio: variance between the two sides over that within them."""
    m, between = len(squares), split_sums(squares)[cut - 1]
    within = squares[:cut, :cut].sum() / (2 * cut) + squares[cut:, cut:].sum() / (2 * (m - cut))
    return float(between * (m - 2) / within) if within else np.inf if between else 0.0


def beyond_memory(views: Array, cuts: Array) -> Array:
    """(views, cuts): whether the series' memory is too short to have made each step.

    The memory is the correlation of snapshots one or two apart, within regimes that are long enough
    to tell. Either no view has any, or a step is strong even after a generous allowance.
    """
    places = np.arange(views.shape[1])
    if len(places) < SETTINGS.fewest_snapshots * (len(cuts) + 1):
        return np.zeros((len(views), len(cuts)), bool)
    runs, lags = cuts.searchsorted(places, "right"), places - places[:, None]
    together = runs[:, None] == runs
    near, far = views[:, together & (lags > 0) & (lags <= 2)], views[:, together & (lags > 4)]
    memories = 1 - np.maximum(near.mean(1), 1e-100) / np.maximum(far.mean(1), 1e-100)
    bounds = (memories[:, None] + 2 / np.sqrt(len(places))).clip(0, 0.999)  # Two standard errors.
    strengths = np.array([[strength(squares, cut) for cut in cuts] for squares in views])
    strong = strengths * (1 - bounds) / (1 + bounds) >= SETTINGS.strong_step
    return strong | (memories <= SETTINGS.memory).all()
