"""The picture and table of a survey. Call everything here inside `styled()`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from engine.inference.survey.entries import CLUSTERING, EMBEDDING
from engine.report.graphs import short
from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, panels, series_style

_PICTURE_TEXT = (
    "Agreement with the labels, as the adjusted Rand index (ARI): 0 is chance and 1 is exact. A "
    "clustering method sees no labels, except that some are told how many classes there are. An "
    "embedding is scored by a nearest-neighbour classifier that learns from four fifths of the "
    "labels and predicts the rest. random is a random projection of the adjacency matrix, which "
    "an embedding should beat."
)
_TABLE_TEXT = (
    "AMI is the adjusted mutual information. For a clustering method, accuracy is that of giving "
    "each held-out node the commonest label in its group, which favours many small groups."
)
_HEADINGS = {
    "kind": "Kind",
    "method": "Method",
    "dim": "Dimensions",
    "k": "Groups",
    "ari": "ARI",
    "ami": "AMI",
    "accuracy": "Held-out accuracy",
    "accuracy_se": "Its s.e.",
    "command": "Command",
}


def survey_sections(table: pd.DataFrame) -> list[Section]:
    """From `Survey.table`."""
    kinds = dict(list(table[table.error == ""].groupby("kind")))
    height = max(2.8, 0.3 * len(kinds.get(CLUSTERING, ())))
    figure, grid = panels(1, len(kinds), (4.2, height))
    for axes, (kind, rows) in zip(grid[0], kinds.items(), strict=True):
        (_draw_embeddings if kind == EMBEDDING else _draw_clusterings)(axes, rows)
    shown = table[list(_HEADINGS)].round(3).astype(object).rename(columns=_HEADINGS)
    if table.error.any():
        shown["Why it failed"] = table.error
    return [
        Section("survey", "What recovers the labels", _PICTURE_TEXT, figure),
        Section("methods", "Every method", _TABLE_TEXT, table=shown),
    ]


def _draw_clusterings(axes: Axes, rows: pd.DataFrame) -> None:
    places = np.arange(len(rows))
    bars = axes.barh(places, rows.ari, 0.65, color=COLOURS[0])
    axes.bar_label(bars, [f"{ari:z.2f}" for ari in rows.ari], padding=3, fontsize=8)
    names = [f"{short(name)} ({k:,})" for name, k in zip(rows.method, rows.k, strict=True)]
    axes.set_yticks(places, names)
    axes.invert_yaxis()
    axes.set(title="Clustering methods (groups found)", xlabel="ARI of the groups")
    axes.set_xlim(min(0, rows.ari.min()), 1.1)


def _draw_embeddings(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (name, own) in enumerate(rows.sort_values("dim").groupby("method")):
        style = series_style(index)
        if name == "random":
            style.update(color=NEUTRAL, ls=":")
        size = 4 if len(own) > 1 else 7
        axes.plot(own.dim.astype(int), own.ari, label=short(name), ms=size, **style)
    axes.set_xscale("log", base=2)
    powers = 2 ** np.arange(int(np.log2(rows.dim.min())), int(np.log2(rows.dim.max() * 1.5)) + 1)
    axes.set_xticks(powers, [f"{power:,}" for power in powers])
    axes.set(title="Embeddings", xlabel="Dimensions", ylabel="ARI of held-out predictions")
    axes.set_ylim(min(0, rows.ari.min()) - 0.02, 1.02)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
