"""From trials to power curves, their intervals, and what they say."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from engine.arrays import Array
from engine.inference import LEVEL
from engine.inference.power.settings import TARGET_POWER

COLUMNS = ["method", "size", "power", "low", "high", "auc"]
LEAST_NULL_DRAWS = math.ceil(1 / LEVEL) - 1  # With fewer, no p-value reaches the level.
_GRID = np.linspace(0, 1, 201)


def _beaten(statistics: Array, null: Array) -> Array:
    """How many of the null's values each statistic exceeds by more than round-off."""
    return np.sort(null).searchsorted(statistics - 1e-9 * abs(statistics))


def detected_share(statistics: Array, null: Array) -> float:
    """The share whose Monte Carlo p-value against `null` is at most the level."""
    p_values = (1 + len(null) - _beaten(statistics, null)) / (1 + len(null))
    return float(np.mean(p_values <= LEVEL))


def power_interval(statistics: Array, null: Array) -> tuple[float, float]:
    """A 95% interval that allows for the threshold's error as well as the replicates'.

    The number of null values below the true threshold is binomial. Jeffreys's posterior for the
    power is averaged over it; a statistic in the threshold's own gap may fall on either side.
    """
    count, below = len(null), np.arange(len(null) + 1)
    chances = np.diff(special.bdtr(below, count, 1 - LEVEL), prepend=0)
    at_least = np.bincount(_beaten(statistics, null), minlength=count + 2)[::-1].cumsum()[::-1]
    weights = np.bincount(np.r_[at_least[:-1], at_least[1:]], np.tile(chances / 2, 2))
    hits = np.flatnonzero(weights > 1e-6)[:, None]
    cumulative = weights[hits].T @ special.betainc(hits + 0.5, len(statistics) - hits + 0.5, _GRID)
    low, high = np.interp([0.025, 0.975], cumulative[0], _GRID)
    share = detected_share(statistics, null)
    return min(float(low), share), max(float(high), share)


def power_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each method and size. A method with too few null draws is left out."""
    rows = []
    for method, own in trials.groupby("method", sort=False):
        null = own.loc[own["null"], "statistic"].to_numpy()
        for size, part in (
            own[~own["null"]].groupby("size") if len(null) >= LEAST_NULL_DRAWS else ()
        ):
            statistics = part["statistic"].to_numpy()
            share, interval = detected_share(statistics, null), power_interval(statistics, null)
            rows.append((method, size, share, *interval, part["auc"].mean()))
    return pd.DataFrame(rows, columns=COLUMNS)


def smallest_sizes(table: pd.DataFrame) -> dict[str, int | None]:
    """The least size tried at which each method has the target power."""
    reached = table[(table["power"] >= TARGET_POWER) & (table["size"] > 1)]
    least = reached.groupby("method")["size"].min()
    return {name: int(least[name]) if name in least else None for name in table["method"].unique()}


def verdict(table: pd.DataFrame, fill: float) -> str:
    """One sentence on every method of a power table, the most sensitive first."""
    smallest: Mapping[str, int | None] = smallest_sizes(table)
    largest = table.groupby("method")["size"].max()
    parts = [
        f"{name} {smallest[name]:,} nodes"
        if smallest[name]
        else f"{name} none up to {largest[name]:,} nodes"
        for name in sorted(smallest, key=lambda name: smallest[name] or math.inf)
    ]
    group = "clique" if fill == 1 else f"group with {100 * fill:g}% of its pairs linked"
    return f"Smallest planted {group} noticed {TARGET_POWER:.0%} of the time: {', '.join(parts)}."
