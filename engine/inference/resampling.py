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
