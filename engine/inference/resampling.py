"""What the resampling tests share."""

from collections.abc import Callable

import numpy as np

from engine.arrays import Array

MAX_RESAMPLES = 1_000_000
# Called with the resamples done and their total, first with none done.
Progress = Callable[[int, int], object]


def p_value(observed: float, null: Array) -> float | None:
    """(b + 1) / (B + 1), where b resamples reach `observed`; None if there are no resamples."""
    if not len(null):
        return None
    reached = int(np.count_nonzero(null >= observed - 1e-6 * abs(observed)))  # Round-off ties.
    return (reached + 1) / (len(null) + 1)


def standard_scores(statistics: Array) -> Array:
    """Each value of a row, in standard deviations above the mean of the row's other values.

    A row holds one statistic of the data and of its resamples, which are all treated alike. So the
    largest score over several rows is again an exact permutation statistic.
    """
    count, means = statistics.shape[1], statistics.mean(1, keepdims=True)
    spreads = statistics.std(1, keepdims=True)
    scores = (statistics - means) / np.where(spreads > 1e-5 * abs(means), spreads, np.inf)
    return scores * np.sqrt((count - 2) / np.maximum(count - 1 - scores**2, 1e-6))


def gated_q_values(p_values: Array, overall: float | None, resamples: int) -> Array:
    """Benjamini–Hochberg's adjusted p-values, none below that of the `overall` test.

    Nothing is then discovered at a level where the overall test finds no change. An overall
    p-value that is the least its `resamples` allow sets no bound, as the true one may be any lower.
    """
    order = np.argsort(p_values)[::-1]
    scaled = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(scaled)
    return q_values.clip(overall if overall and overall > 1 / (resamples + 1) else 0, 1)
