"""Choosing the degree correction's α on some graphs, and judging it on others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

ENTROPY_RUNS = ("entropy_free", "entropy_fixed")
_GRAPH = ["family", "level", "replicate"]


def alpha_gains(results: pd.DataFrame, tuning: Sequence[str]) -> pd.DataFrame:
    """The mean change in NMI and ARI from α = 0 on the same graph, ± a 95% t interval.

    `chosen` marks, for each method, the α whose mean gain in NMI on the `tuning` families is
    largest. Intervals are over replicates, each averaged over its graphs.
    """
    rows = results[results.method.isin(ENTROPY_RUNS)]
    plain = rows[rows.alpha == 0].set_index([*_GRAPH, "method"])[["nmi", "ari"]]
    rows = rows.join(plain.add_suffix("_plain"), on=[*_GRAPH, "method"])
    synthetic = rows.family.isin(["F1", "F2", "F3", "lfr"])
    graphs = np.where(rows.family.isin(tuning), "tuning", np.where(synthetic, rows.family, "real"))
    gains = rows.assign(graphs=graphs, nmi=rows.nmi - rows.nmi_plain, ari=rows.ari - rows.ari_plain)
    axes = ["method", "graphs", "alpha"]
    groups = gains.groupby([*axes, "replicate"])[["nmi", "ari"]].mean().groupby(axes)
    widths = groups.sem().mul(stdtrit(groups.size() - 1, 0.975), axis=0)
    table = groups.mean().add_suffix("_gain").join(widths.add_suffix("_interval")).reset_index()
    tuned = table[table.graphs == "tuning"]
    best = tuned.loc[tuned.groupby("method").nmi_gain.idxmax()].set_index("method").alpha
    return table.assign(chosen=table.alpha == table.method.map(best))
