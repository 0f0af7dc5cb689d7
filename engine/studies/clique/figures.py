"""The clique experiments' figures and tables. Workers draw them, so torch is not imported."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, band, panels, series_style, shared_legend
from engine.studies.base import Tables
from engine.studies.clique.design import UNALIGNED, by_method

_CLIQUES = {"pseudo": "Pseudo-cliques", "full": "True cliques"}
_SIZES = {
    "log": "ln n",
    "sqrt": "√n",
    "log2": "ln² n",
    "n34": "n³ᐟ⁴",
    "fifth": "0.2 n",
    "tenth": "0.1 n",
}
_DISTANCES = {
    "distance": "Distance",
    "relative_distance": "Relative distance",
    "aligned_distance": "Aligned distance",
}
_LOCALISATION = {
    "auc": "AUC",
    "aligned_auc": "Aligned AUC",
    "relative_max_row_distance": "Largest row move\n/ RMS row norm",
}
_NULL: dict[str, Any] = {"label": "nothing planted", "color": "black", "ls": "--", "marker": "x"}
_BANDS = "Means with bands of ±2 s.d. over replicates. The dashed line is the null control. "
_DISTANCE_TEXT = (
    "A distance that does not rise above it is the method's own noise. As in the study, the VGAE "
    "and GEE with given labels are compared without alignment; the last row aligns every method."
)
_LOCALISATION_TEXT = (
    "AUC is the chance that a clique node moved further than another node: 0.5 is guessing. The "
    "last row is the largest move of any node, against the typical length of a row."
)


def sections(summary: pd.DataFrame, tables: Tables) -> Iterator[Section]:
    n = summary["n"].max()
    yield Section(
        "table",
        f"Distances at n = {n}",
        "Mean (s.d.) of the distance over replicates.",
        table=_distance_table(summary[summary["n"] == n]),
    )
    for clique, title in _CLIQUES.items():
        if clique not in set(summary["clique"]):
            continue
        rows = summary[summary["clique"].isin([clique, "none"])]
        yield Section(
            f"distance_{clique}",
            f"{title}: distance",
            _BANDS + _DISTANCE_TEXT,
            partial(_curves, rows, _DISTANCES),
        )
        yield Section(
            f"localisation_{clique}",
            f"{title}: localisation",
            _BANDS + _LOCALISATION_TEXT,
            partial(_curves, rows, _LOCALISATION),
        )
        if "spectra" in tables:
            yield Section(
                f"singular_values_{clique}",
                f"{title}: top singular values at n = {n}",
                "Before and after planting; means with bands of ±2 s.d., on a log scale.",
                partial(_spectra, tables["spectra"][tables["spectra"]["n"] == n], clique),
            )
        if "nodes" in tables:
            yield from _node_sections(tables["nodes"], clique)
    if len(trained := summary[summary["method"] == "vgae"]):
        means = trained.groupby(["n", "dim"])[["loss_mean", "effective_rank_mean"]].mean()
        yield Section(
            "vgae_training",
            "Where the VGAE's training ended",
            "A loss near ln 2 = 0.693 with an effective rank near 1 is the plateau, on which the "
            "embedding tracks only degree. A higher epochs setting trains past it.",
            table=means.set_axis(["Final loss", "Effective rank"], axis=1).reset_index(),
        )


def _by_size(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Planted rows by size, smallest clique first."""
    return sorted(rows.groupby("size"), key=lambda group: group[1]["clique_size"].max())


def _size_title(size: str, rows: pd.DataFrame) -> str:
    return f"{_SIZES[size]} = {rows['clique_size'].iloc[0]}" if size in _SIZES else f"{size} nodes"


def _distance_table(summary: pd.DataFrame) -> pd.DataFrame:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for title, rows in by_method(summary):
        for row in rows.sort_values(["clique", "clique_size"]).itertuples():
            planting = "None (control)", "0"
            if row.clique != "none":
                name = f" ({_SIZES[row.size]})" if row.size in _SIZES else ""
                planting = _CLIQUES[row.clique], f"{row.clique_size}{name}"
            spread = "" if np.isnan(row.distance_sd) else f" ({row.distance_sd:.3g})"
            cells.setdefault(planting, {})[title] = f"{row.distance_mean:.3g}{spread}"
    table = pd.DataFrame.from_dict(cells, orient="index").rename_axis(["Planted", "Nodes"])
    return table.reset_index().sort_values("Planted", kind="stable")


def _curves(summary: pd.DataFrame, measures: dict[str, str]) -> Figure:
    """Against n with a line for each size or, if there is one n, against the size."""
    methods, against_n = by_method(summary), summary["n"].nunique() > 1
    figure, grid = panels(len(measures), len(methods), sharex=True)
    for column, (title, rows) in zip(grid.T, methods, strict=True):
        null, sizes = rows[rows["clique"] == "none"], _by_size(rows)
        lines: list[tuple[Any, pd.DataFrame, dict[str, Any]]]
        if against_n:
            lines = [
                (part["n"], part, {"label": _SIZES.get(size, size), **series_style(index)})
                for index, (size, part) in enumerate(sizes)
            ]
            lines.append((null["n"], null, _NULL))
        else:
            planted = pd.concat([part for _, part in sizes])
            x = planted["clique_size"].to_numpy(int)
            lines = [(x, planted, {"label": "planted", **series_style(0)})]
            lines.append((x, null.iloc[[0] * len(x)], _NULL))
        for axes, measure in zip(column, measures, strict=True):
            for at, part, style in lines:
                band(axes, at, part[f"{measure}_mean"], 2 * part[f"{measure}_sd"], **style)
            if measure.endswith("auc"):
                axes.axhline(0.5, color=NEUTRAL, lw=0.6, ls=":")
                axes.set_ylim(0, 1.03)
            else:
                axes.set_ylim(bottom=0)
        column[0].set_title(title)
        column[-1].set_xlabel("Nodes, n" if against_n else "Clique size")
        column[-1].xaxis.set_major_locator(MaxNLocator(4, integer=True))
    for axes, label in zip(grid[:, 0], measures.values(), strict=True):
        axes.set_ylabel(label)
    shared_legend(figure)
    return figure


def _spectra(spectra: pd.DataFrame, clique: str) -> Figure:
    sizes = _by_size(spectra[spectra["clique"] == clique])
    figure, grid = panels(1, len(sizes), (2.1, 2.0), sharey=True)
    original = spectra[spectra["clique"] == "original"]
    for axes, (size, planted) in zip(grid[0], sizes, strict=True):
        for index, (label, rows) in enumerate([("before", original), ("after", planted)]):
            values = rows.groupby("rank")["singular_value"].agg(["mean", "std"])
            band(
                axes, values.index, values["mean"], 2 * values["std"], label, **series_style(index)
            )
        axes.set(
            title=_size_title(size, planted), xlabel="Rank", xticks=[1, 4, 7, 10], yscale="log"
        )
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    grid[0, 0].set_ylabel("Singular value")
    shared_legend(figure)
    return figure


def _node_sections(nodes: pd.DataFrame, clique: str) -> Iterator[Section]:
    planted = nodes[nodes["clique"] == clique]
    for dim in sorted(planted["dim"].dropna().unique()) or [None]:
        rows = planted if dim is None else planted[planted["dim"].fillna(dim) == dim]
        yield Section(
            f"nodes_{clique}" + (f"_d{dim}" if dim else ""),
            f"{_CLIQUES[clique]}: each node's move" + (f" at d = {dim}" if dim else ""),
            f"Squared row distances in the first replicate at n = {rows['n'].iloc[0]}, with the "
            "clique's nodes placed first.",
            partial(_node_distances, rows),
        )


def _node_distances(nodes: pd.DataFrame) -> Figure:
    series = []
    for title, rows in by_method(nodes):
        series.append((title, rows, "squared_distance"))
        if rows["method"].iloc[0] in UNALIGNED:
            series.append((f"{title}\naligned", rows, "aligned_squared_distance"))
    figure, grid = panels(len(series), nodes["size"].nunique(), (2.1, 1.4), sharex=True)
    for row, (title, rows, measure) in zip(grid, series, strict=True):
        for axes, top, (size, part) in zip(row, grid[0], _by_size(rows), strict=True):
            inside, outside = (part.loc[part["member"] == flag, measure] for flag in (True, False))
            dots: dict[str, Any] = {"ls": "", "marker": ".", "mew": 0, "rasterized": True}
            others = len(inside) + np.arange(len(outside))
            axes.plot(others, outside, color=NEUTRAL, alpha=0.5, label="other nodes", **dots)
            axes.plot(inside.to_numpy(), color=COLOURS[3], ms=5, label="clique", **dots)
            axes.locator_params(nbins=3)
            top.set_title(_size_title(size, part))
        row[0].set_ylabel(title)
    for axes in grid[-1]:
        axes.set_xlabel("Node")
    shared_legend(figure)
    return figure
