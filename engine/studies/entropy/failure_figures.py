"""The report of the failure-mode experiment."""

from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure

from engine.report.page import Section
from engine.report.plotting import NEUTRAL, band, panels, series_style, shared_legend
from engine.studies.base import Tables
from engine.studies.entropy.alpha_choice import ENTROPY_RUNS, alpha_gains

_FAMILIES = {
    "F1": ("F1: two groups", "share of edges that leave"),
    "F2": ("F2: many groups", "K"),
    "F3": ("F3: bipartite groups", "share of edges to partner"),
    "F4": ("F4: hubs", "degree exponent"),
    "F4_unequal": ("F4, unequal groups", "degree exponent"),
}


def sections(summary: pd.DataFrame, tables: Tables, tuning: Sequence[str]) -> Iterator[Section]:
    plain = summary[(summary.alpha == 0) & summary.family.isin(_FAMILIES)].drop(columns="alpha")
    if len(plain):
        yield Section(
            "modes",
            "Accuracy in each family",
            "Above, agreement with the planted labels. Below, the H2 found less the labels' H2: "
            "where it is negative and NMI is low, the objective is at fault and not the search. "
            "Bands are ±2 s.d. over replicates.",
            _families(plain),
            plain,
        )
    gains = alpha_gains(tables["results"], tuning)
    chosen = gains[gains.chosen].drop(columns="chosen")
    yield Section(
        "alpha",
        "The degree-corrected objective",
        "The change in NMI from α = 0 on the same graph, with 95% intervals over replicates. α is "
        "chosen on the two families with hubs (tuning); the other graphs played no part in the "
        "choice. The table is at the chosen α.",
        _alphas(gains),
        chosen,
    )
    yield Section("alpha_all", "Every α", table=gains)
    flags = tables["flags"].drop(columns="replicate").groupby(["family", "level"]).mean()
    text = "The share of replicates in which the audit reports each mode."
    yield Section("flags", "What the audit flags", text, table=flags.reset_index())


def _families(summary: pd.DataFrame) -> Figure:
    families = dict(list(summary.groupby("family")))
    figure, grid = panels(2, len(families), (2.1, 2.0), sharex="col")
    for (top, bottom), (family, runs) in zip(grid.T, families.items(), strict=True):
        levels = sorted(set(runs.level))
        for index, (method, rows) in enumerate(runs.groupby("method")):
            places = [levels.index(level) for level in rows.level]
            band(top, places, rows.nmi, 2 * rows.nmi_sd, str(method), **series_style(index))
            if method in ENTROPY_RUNS:
                gap = rows.h2_less_labels, 2 * rows.h2_less_labels_sd
                band(bottom, places, *gap, str(method), **series_style(index))
        bottom.axhline(0, color=NEUTRAL, lw=0.5)
        top.set(title=_FAMILIES[family][0], ylim=(-0.05, 1.05))
        bottom.set_xlabel(_FAMILIES[family][1])
        bottom.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])
    grid[0, 0].set_ylabel("NMI")
    grid[1, 0].set_ylabel("H2 − H2 of the labels")
    shared_legend(figure)
    return figure


def _alphas(gains: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 2, (3.8, 2.8))
    alphas = sorted(set(gains.alpha))
    for axes, (method, runs) in zip(grid[0], gains.groupby("method"), strict=True):
        for index, (graphs, rows) in enumerate(runs.groupby("graphs")):
            places = [alphas.index(alpha) for alpha in rows.alpha]
            band(axes, places, rows.nmi_gain, rows.nmi_interval, str(graphs), **series_style(index))
        axes.axhline(0, color=NEUTRAL, lw=0.5)
        axes.set(title=method, xlabel="α", ylabel="change in NMI")
        axes.set_xticks(range(len(alphas)), [f"{alpha:g}" for alpha in alphas], fontsize=8)
    shared_legend(figure)
    return figure
