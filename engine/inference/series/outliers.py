"""Moves from one snapshot to the next that are far larger than the moves around them.

In a stationary series all moves have one distribution, whatever the autocorrelation.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, special

from engine.arrays import Array
from engine.inference.series.settings import SETTINGS

# The spread of moves comes from this quantile of their deviations, so a fifth of them may be wild.
# It is then as precise as a standard deviation of about half as many.
_QUANTILE, _EFFICIENCY = 0.8, 0.5


def anomaly_p_values(views: Array) -> Array:
    """(m,) for being far from both neighbours, which are not far from each other."""
    places = np.arange(views.shape[1])
    earlier, later = np.r_[2, places[:-1]], np.r_[places[1:], places[-3]]  # An end looks inwards.
    nearest = np.minimum(views[:, places, earlier], views[:, places, later])
    usual, usual_across = (np.median(views.diagonal(lag, 1, 2), 1)[:, None] for lag in (1, 2))
    # A snapshot that is halfway through a change is far from both too, but they are farther apart.
    returns = views[:, earlier, later] - usual_across < nearest - usual
    return np.where(returns, _p_values(views, nearest, 1), np.inf).min(0)


def jump_p_values(views: Array) -> Array:
    """(views, m) for the move into each snapshot."""
    return _p_values(views, np.pad(views.diagonal(1, 1, 2), ((0, 0), (1, 0))), 0)


def _p_values(views: Array, squares: Array, skipped: int) -> Array:
    """Of a squared move at each snapshot, against the moves before it and `skipped` after it.

    They come from Student's t, with Bonferroni's correction, so they may exceed 1.
    """
    m, reach = views.shape[1], SETTINGS.neighbours
    moves = np.sqrt(views.diagonal(1, 1, 2))
    local = ndimage.median_filter(moves, (1, 2 * reach + 1), mode="mirror")
    spreads = np.quantile(abs(moves - local), _QUANTILE, 1) / special.ndtri((1 + _QUANTILE) / 2)
    # Regimes differ in their noise, so the noisier side sets the bar.
    sides = np.median(sliding_window_view(moves, reach, 1), 2)
    starts = np.arange(m) + np.array([[-1 - reach], [skipped]])
    bars = sides[:, starts.clip(0, sides.shape[1] - 1)].max(1)
    usual = np.median(moves, 1, keepdims=True)
    spreads = spreads[:, None] * np.maximum(1, bars / np.where(usual, usual, np.inf))
    scores = (np.sqrt(squares) - bars) / spreads.clip(1e-6 * moves.max(1, keepdims=True) + 1e-100)
    return special.stdtr(_EFFICIENCY * (m - 1), -scores) * scores.size / SETTINGS.outlier_share
