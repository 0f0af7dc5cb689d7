"""A test's statistic beside its resamples."""

import numpy as np

from engine.arrays import Array
from engine.report.page import Section
from engine.report.plotting import COLOURS, FAINT, panels, shared_legend


def null_sections(observed: float, null: Array, quantity: str, text: str) -> list[Section]:
    """Nothing if there were no resamples. Call inside `styled()`."""
    if not len(null := null[np.isfinite(null)]) or not np.isfinite(observed):
        return []
    figure, grid = panels(size=(5.0, 1.8))
    axes, low, high = grid[0, 0], min(null.min(), observed), max(null.max(), observed)
    spare = max(0.02 * (high - low), 1e-3 * abs(high)) or 1  # The values may all be equal.
    axes.hist(null, 50, (low - spare, high + spare), color=FAINT, label="resamples")
    axes.axvline(observed, color=COLOURS[3], label="observed")
    axes.set(xlabel=quantity, ylabel="Resamples")
    axes.locator_params("y", integer=True)
    shared_legend(figure)
    return [Section("resamples", "Against chance", text, figure)]
