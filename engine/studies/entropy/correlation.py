"""Spearman's ρ between entropy and accuracy, with bootstrap intervals."""

import numpy as np
import pandas as pd
from scipy import stats

from engine.arrays import Array
from engine.randomness import generator

POOLED, POOLED_RANKS = "pooled", "pooled_ranks"
PAIRS = (("h2", "nmi"), ("h2", "ari"), ("h3", "nmi"))
_RESAMPLES = 1000
_ROUND_OFF = 1e-9


def tied(values: Array) -> Array:
    """The values, with those that differ only by round-off made equal."""
    ordered = np.sort(values)
    firsts = ordered[np.diff(ordered, prepend=-np.inf) > _ROUND_OFF]
    return firsts[np.searchsorted(firsts, values, "right") - 1]


def spearman(x: Array, y: Array, counts: Array | None = None) -> Array:
    """ρ of the pairs, each taken `counts` (..., n) times. NaN, undefined, if either is constant."""
    counts = np.ones(len(x)) if counts is None else counts
    first, second = _centred_ranks(tied(x), counts), _centred_ranks(tied(y), counts)
    scale = np.sqrt((counts * first**2).sum(-1) * (counts * second**2).sum(-1))
    return (counts * first * second).sum(-1) / np.where(scale > 0, scale, np.nan)


def _centred_ranks(values: Array, counts: Array) -> Array:
    order = np.argsort(values)
    ordered = values[order]
    below = np.insert(counts[..., order].cumsum(-1), 0, 0, axis=-1)
    low, high = (below[..., np.searchsorted(ordered, values, side)] for side in ("left", "right"))
    return (low + high - below[..., -1:]) / 2


def correlations(results: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One row for each dataset and pair of measures, and two that pool the datasets.

    `low` to `high` is a 95% bootstrap interval over methods and seeds (and datasets, if pooled);
    `seed_low` to `seed_high` keeps the panel and resamples seeds alone. `rho_means` is ρ between
    the methods' means.
    """
    measures = ["h2", "h3", "nmi", "ari"]
    results = results.sort_values(["dataset", "method", "seed"])
    within = results.groupby("dataset")[measures].transform(
        lambda column: (stats.rankdata(tied(column.to_numpy())) - 0.5) / len(column)
    )
    parts = {str(name): rows for name, rows in results.groupby("dataset")}
    if len(parts) > 1:
        parts |= {POOLED: results, POOLED_RANKS: results.assign(**within)}
    table = []
    for name, rows in parts.items():
        rng = generator(seed, "bootstrap", name)
        seeds = _resample(rows.seed, rng)
        everything = seeds * _resample(rows.method, rng) * _resample(rows.dataset, rng)
        means = rows.groupby(["dataset", "method"])[measures].mean()
        for entropy, accuracy in PAIRS:
            x, y = rows[entropy].to_numpy(), rows[accuracy].to_numpy()
            of_means = spearman(means[entropy].to_numpy(), means[accuracy].to_numpy())
            intervals = *_interval(spearman(x, y, everything)), *_interval(spearman(x, y, seeds))
            rho = float(spearman(x, y))
            table.append((name, entropy, accuracy, len(rows), rho, *intervals, float(of_means)))
    columns = "dataset entropy accuracy runs rho low high seed_low seed_high rho_means"
    return pd.DataFrame(table, columns=columns.split())


def without_each_method(results: pd.DataFrame) -> pd.DataFrame:
    """ρ(H2, NMI) with one method left out: a row for each dataset, a column for each method."""
    table = []
    for name, rows in results.groupby("dataset"):
        methods, entropy, accuracy = rows.method.to_numpy(), rows.h2.to_numpy(), rows.nmi.to_numpy()
        names = np.unique(methods)
        rhos = spearman(entropy, accuracy, 1.0 * (methods != names[:, None]))
        table.append({"dataset": name} | dict(zip(names, rhos, strict=True)))
    return pd.DataFrame(table)


def _resample(levels: pd.Series, rng: np.random.Generator) -> Array:
    """(resamples, rows): how often each row's level is drawn."""
    codes, names = pd.factorize(levels)
    return rng.multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)[:, codes]


def _interval(draws: Array) -> list[float]:
    defined = draws[~np.isnan(draws)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else [np.nan, np.nan]
