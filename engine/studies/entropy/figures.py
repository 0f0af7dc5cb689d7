"""The report of the two correlation experiments."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, panels, series_style, shared_legend
from engine.studies.base import Tables
from engine.studies.entropy.correlation import PAIRS, without_each_method
from engine.studies.grids import titled_panels


def sections(summary: pd.DataFrame, tables: Tables) -> Iterator[Section]:
    results = tables["results"]
    yield Section(
        "correlations",
        "Rank correlation of entropy with accuracy",
        "Spearman's ρ over all runs. Thin bars are 95% bootstrap intervals over methods and seeds; "
        "thick bars keep the panel and resample seeds alone. Crosses are the values in “When Does "
        "Structural Entropy Track External Labels?”. pooled mixes graph sizes; pooled_ranks first "
        "ranks the runs within each dataset. rho_means is ρ between the methods' means. Where a "
        "column is constant ρ is undefined, and shown as a dash.",
        _forest(summary),
        summary,
    )
    yield Section(
        "without",
        "Leaving out one method",
        "ρ(H2, NMI) without the runs of the method in each column. Where a row varies much, ρ says "
        "more about the panel than about the graph.",
        table=without_each_method(results),
    )
    means = results.groupby(["dataset", "method"])[["k", "h2", "h3", "nmi", "ari", "vi"]].mean()
    yield Section(
        "runs",
        "Every run",
        "One point for each method and seed. The table has the means over seeds.",
        _scatter(results),
        means.reset_index(),
    )
    if "graphs" in tables:
        graphs = tables["graphs"].drop(columns="seed").groupby("dataset").mean().reset_index()
        text = "Means over seeds. mixing is the realised μ: the share of a node's edges that leave."
        yield Section("graphs", "The graphs drawn", text, table=graphs)


def _forest(summary: pd.DataFrame) -> Figure:
    names = summary.dataset.unique()
    figure, grid = panels(1, len(PAIRS), (2.6, 0.8 + 0.22 * len(names)), sharey=True)
    for axes, (entropy, accuracy) in zip(grid[0], PAIRS, strict=True):
        rows = summary[(summary.entropy == entropy) & (summary.accuracy == accuracy)]
        places = np.arange(len(rows))
        axes.axvline(0, color=NEUTRAL, lw=0.5)
        axes.hlines(places, rows.low, rows.high, color=COLOURS[0], lw=0.7)
        axes.hlines(places, rows.seed_low, rows.seed_high, color=COLOURS[0], lw=2.5, alpha=0.6)
        axes.plot(rows.rho, places, "o", color=COLOURS[0], ms=4.5, label="this run")
        axes.plot(rows.published, places, "x", color=COLOURS[3], ms=5, label="published")
        axes.set(xlim=(-1.08, 1.08), xlabel=f"ρ({entropy.upper()}, {accuracy.upper()})")
    grid[0, 0].set_yticks(range(len(names)), names)
    grid[0, 0].invert_yaxis()
    shared_legend(figure)
    return figure


def _scatter(results: pd.DataFrame) -> Figure:
    figure, by_name = titled_panels(sorted(set(results.dataset)), "H2 (bits)", "NMI")
    for index, (method, runs) in enumerate(results.groupby("method")):
        for name, rows in runs.groupby("dataset"):
            style = series_style(index)
            by_name[name].plot(rows.h2, rows.nmi, label=method, ls="", ms=4.5, mfc="none", **style)
    shared_legend(figure)
    return figure
