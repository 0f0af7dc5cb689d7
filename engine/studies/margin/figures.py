"""The reports of the two margin experiments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.report.margins import MARGIN_TEXT, VI_LABEL, delta_label, draw_trials
from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, band, panels, series_style, shared_legend
from engine.studies.base import Tables
from engine.studies.grids import titled_panels

_BANDS = "Bands are ±2 s.d. over replicates."
_GROUPS = {"free": "free K", "fixed": "fixed K"}


def real_sections(summary: pd.DataFrame, tables: Tables) -> Iterator[Section]:
    yield Section(
        "margins",
        "Margins and verdicts",
        "The margin in bits, at a radius of a quarter of the labels' Shannon entropy: from random "
        "perturbations alone, and with the search. A negative margin is proved by its witness.",
        _bars(summary),
        summary,
    )
    first = tables["trials"].query("seed == seed.min()")
    for groups, words in _GROUPS.items():
        figure = _trials(first[first.groups == groups], "dataset")
        yield Section(f"trials_{groups}", f"Every candidate at {words}", MARGIN_TEXT, figure)
    runs = tables["structure"].drop(columns="seed").groupby("dataset")
    findings = runs.finding.agg(lambda each: " or ".join(sorted(set(each))))
    yield Section(
        "structure",
        "Against rewired graphs",
        "With no labels: H1 − H2 on each graph and on random graphs of its degrees, and the ARI "
        "between independent searches. Means over seeds.",
        table=pd.concat([findings, runs.mean(numeric_only=True)], axis=1).reset_index(),
    )
    yield from _method_sections(tables, ["dataset"])
    modes = tables["modes"].drop(columns="seed").drop_duplicates(["dataset", "mode"])
    yield Section("modes", "Failure modes", "The evidence is from the first seed.", table=modes)


def _method_sections(tables: Tables, design: list[str]) -> Iterator[Section]:
    if "methods" in tables:
        runs = tables["methods"].groupby([*design, "method"])
        yield Section(
            "methods",
            "Clustering methods",
            "Each method's partition against the labels, as means. delta is its H2 less theirs, "
            "and vi its distance, both in bits. Where delta is negative, entropy prefers it.",
            table=runs[["found_k", "delta", "vi", "nmi", "ari"]].mean().reset_index(),
        )


def _bars(summary: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 2, (3.2, 0.8 + 0.3 * summary.dataset.nunique()), sharey=True)
    for axes, (groups, words) in zip(grid[0], _GROUPS.items(), strict=True):
        rows = summary[summary.groups == groups]
        places = np.arange(len(rows))
        axes.barh(places - 0.2, rows.sampled_margin, 0.4, label="perturbations alone")
        axes.barh(places + 0.2, rows.margin, 0.4, label="with the search")
        axes.axvline(0, color=NEUTRAL, lw=0.5)
        axes.set(title=words, xlabel="margin (bits)")
        axes.set_yticks(places, rows.dataset)
    grid[0, 0].invert_yaxis()
    shared_legend(figure)
    return figure


def _trials(trials: pd.DataFrame, by: str) -> Figure:
    figure, by_name = titled_panels(sorted(set(trials[by])), VI_LABEL, delta_label("entropy"))
    for name, rows in trials.groupby(by):
        draw_trials(by_name[name], rows, rows.radius.iloc[0])
    shared_legend(figure)
    return figure


def sbm_sections(summary: pd.DataFrame, tables: Tables, threshold: float) -> Iterator[Section]:
    parts = dict(list(summary.groupby("part")))
    if "size" in parts:
        yield Section(
            "closed_forms",
            "Merging two blocks and halving one",
            f"The rise in H2 on sampled and expected graphs, and its closed-form limit. {_BANDS}",
            _by_size(parts["size"], {"merge": "merge_cost", "halve": "split_cost"}, "ΔH2 (bits)"),
        )
        yield Section(
            "size",
            "The margin as n grows",
            "The worst partition found at a quarter of the labels' Shannon entropy or more. On a "
            f"sampled graph it can fit the noise, so it lies below the expected graph's. {_BANDS}",
            _by_size(parts["size"], {"free K": "margin", "fixed K": "margin"}, "margin (bits)"),
            parts["size"],
        )
    if "threshold" in parts:
        figure = _collapse(parts["threshold"], "p_out", "p_out")
        for axes in figure.axes:
            axes.axvline(threshold, color=NEUTRAL, ls=":", lw=0.8)
        text = f"The dotted line is the Kesten–Stigum threshold, p_out = {threshold:.3f}. {_BANDS}"
        yield Section("threshold", "Near the detection threshold", text, figure, parts["threshold"])
    if "labels" in parts:
        yield Section(
            "random_labels",
            "Random labels on a clustered graph",
            "The model and its lowest entropy stay the same while a growing share of the labels "
            f"is shuffled. Without a margin, low entropy says nothing about them. {_BANDS}",
            _collapse(parts["labels"], "shuffled", "share of labels shuffled"),
            parts["labels"],
        )
    yield from _method_sections(tables, ["part", "graph", "n", "k", "p_out", "shuffled"])
    if "trials" in tables:
        trials = tables["trials"]
        trials = trials[trials.shuffled.isin(trials.shuffled.agg(["min", "max"]))]
        names = trials.shuffled.map("{:.0%} shuffled, ".format) + trials.groups.map(_GROUPS)
        figure = _trials(trials.assign(name=names), "name")
        yield Section(
            "trials", "Every candidate of true and of shuffled labels", MARGIN_TEXT, figure
        )


def _style(index: int) -> dict[str, Any]:
    """The first series has larger markers, which show where the second lies on it."""
    return series_style(index) | ({} if index else {"ms": 5.5})


def _line(axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, **style: Any) -> None:
    if len(rows):
        band(axes, rows[x], rows[y], 2 * rows[f"{y}_sd"], label, **style)


def _by_size(summary: pd.DataFrame, series: dict[str, str], ylabel: str) -> Figure:
    designs = {f"K = {k}, p_out = {p:g}": rows for (p, k), rows in summary.groupby(["p_out", "k"])}
    figure, by_name = titled_panels(list(designs), "n", ylabel, summary.k.nunique())
    for name, rows in designs.items():
        axes = by_name[name]
        for index, (label, column) in enumerate(series.items()):
            chosen = rows[rows.groups == ("fixed" if label == "fixed K" else "free")]
            for graph, look in ("sampled", {}), ("expected", {"ls": "--", "mfc": "none"}):
                style = _style(index) | look
                _line(
                    axes, chosen[chosen.graph == graph], "n", column, f"{label}, {graph}", **style
                )
            if column != "margin":
                limit = rows[column.replace("cost", "limit")].iloc[0]
                axes.axhline(limit, color=COLOURS[index], ls=":", label=f"{label}, limit")
        axes.axhline(0, color=NEUTRAL, lw=0.5)
        axes.set_xscale("log")
        axes.set_xticks(sizes := sorted(set(rows.n)), map(str, sizes))
        axes.minorticks_off()
    shared_legend(figure)
    return figure


def _collapse(summary: pd.DataFrame, x: str, xlabel: str) -> Figure:
    figure, ((margins, accuracy),) = panels(1, 2, (3.2, 2.5))
    for index, (groups, words) in enumerate(_GROUPS.items()):
        rows, style = summary[summary.groups == groups], _style(index)
        _line(margins, rows, x, "margin", words, **style)
        _line(margins, rows, x, "sampled_margin", f"{words}, no search", **style | {"ls": "--"})
        _line(accuracy, rows, x, "nmi_of_optimum", words, **style)
    margins.axhline(0, color=NEUTRAL, lw=0.5)
    margins.set(xlabel=xlabel, ylabel="margin (bits)")
    accuracy.set(xlabel=xlabel, ylabel="NMI of the lowest entropy")
    shared_legend(figure, handlelength=3)
    return figure
