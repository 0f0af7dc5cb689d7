"""The table and pictures of a series' changes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from engine.arrays import Array
from engine.graph.series import Snapshots
from engine.report.page import Section
from engine.report.plotting import COLOURS, FAINT, NEUTRAL, dots, panels, series_style
from engine.report.populations import mean_links

if TYPE_CHECKING:
    from engine.inference.series.changes import ChangePoints

_CHANGES_DRAWN, _NODES_LISTED, _TICKS = 6, 12, 7


def snapshot_table(snapshots: Snapshots, found: "ChangePoints") -> pd.DataFrame:
    """A row for each snapshot. One that starts a regime lists the nodes behind the change."""
    m = len(snapshots)
    events, nodes = np.full(m, None), np.full(m, None)
    p_values, strengths = np.full((2, m), np.nan)
    events[found.doubtful], events[found.anomalies] = "doubtful", "anomaly"
    events[found.points], strengths[found.points] = "change", found.strengths
    p_values[found.points], p_values[found.anomalies] = found.p_values, found.anomaly_p_values
    nodes[found.points] = ["; ".join(map(str, found.names[rows])) for rows in found.changed]
    table = {
        "time": snapshots.labels,
        "edges": [graph.n_edges for graph in snapshots.graphs],
        "regime": pd.Series(found.regimes, dtype="Int64").mask(found.regimes < 0),
        "event": events,
        "p_value": p_values,
        "strength": strengths,
        "x": found.mirror[:, 0],
        "y": found.mirror[:, 1],
        "changed": nodes,
    }
    return pd.DataFrame(table)


def series_sections(snapshots: Snapshots, found: "ChangePoints") -> list[Section]:
    """Call inside `styled()`."""
    sections, times = [_timeline(snapshots, found), _path(snapshots, found)], snapshots.labels
    if len(found.points):
        leaders = found.names[found.rankings[:, :_NODES_LISTED]]
        table = {
            "From": times[found.points],
            "p": found.p_values,
            "Strength": found.strengths,
            "Nodes named": [*map(len, found.changed)],
            "Strongest evidence": [", ".join(map(str, names)) for names in leaders],
        }
        sections.append(Section("changes", "Lasting changes", table=pd.DataFrame(table)))
    for place in np.sort(np.argsort(-found.strengths)[:_CHANGES_DRAWN]):
        sides = {
            f"{word}: {times[own[0]]} to {times[own[-1]]}": [snapshots.graphs[at] for at in own]
            for word, own in zip(("Before", "After"), found.sides[place], strict=True)
        }
        rows = found.changed[place] if len(found.changed[place]) else found.rankings[place]
        figure, text = mean_links(sides, rows, found.names)
        title = f"The change at {times[found.points[place]]}"
        sections.append(Section(f"change-{place + 1}", title, text, figure))
    return sections


def _timeline(snapshots: Snapshots, found: "ChangePoints") -> Section:
    figure, grid = panels(2, 1, (8.0, 1.7), sharex=True)
    places = np.arange(len(snapshots))
    edges = np.array([graph.n_edges for graph in snapshots.graphs])
    heights = {"Dimension 1": found.mirror[:, 0], "Edges": edges}
    marks = [(found.points, COLOURS[3], "-"), (found.doubtful, NEUTRAL, ":")]
    for axes, (name, values) in zip(grid[:, 0], heights.items(), strict=True):
        _draw_snapshots(axes, places, values, found)
        for gap in np.flatnonzero(np.diff(snapshots.windows) > 1):
            axes.axvspan(gap + 0.2, gap + 0.8, color=FAINT, alpha=0.5, lw=0)
        for points, colour, style in marks:
            for point in points:
                axes.axvline(point - 0.5, color=colour, ls=style, lw=0.9)
        axes.set(ylabel=name)
    ticks = np.unique(np.linspace(0, places[-1], _TICKS).round().astype(int))
    grid[1, 0].set_xticks(ticks, [label.replace(" ", "\n") for label in snapshots.labels[ticks]])
    text = (
        "Each snapshot's first coordinate in the plane below, and its number of edges, coloured by "
        "regime. Solid lines are lasting changes, and dotted ones are steps that slow swings could "
        "explain. Crosses are one-off anomalies, and grey bands are gaps."
    )
    return Section("timeline", "Timeline", text, figure)


def _path(snapshots: Snapshots, found: "ChangePoints") -> Section:
    figure, grid = panels(1, 2, (4.0, 3.4))
    plane, matrix = grid[0]
    _draw_snapshots(plane, found.mirror[:, 0], found.mirror[:, 1], found)
    for point in np.r_[0, found.points[:_CHANGES_DRAWN]]:
        offset = {"xytext": (3, 3), "textcoords": "offset points"}
        plane.annotate(snapshots.labels[point], found.mirror[point], size=6, **offset)
    plane.set(xlabel="Dimension 1", ylabel="Dimension 2")
    apart = np.ma.masked_array(found.distances, np.eye(len(snapshots), dtype=bool))
    figure.colorbar(matrix.imshow(apart), label="Distance")
    matrix.set(xlabel="Snapshot", ylabel="Snapshot")
    text = (
        "Left: the series as a path, on which snapshots with like patterns of links lie close. The "
        "first of each regime is named. Right: the distances themselves; a regime is a dark square."
    )
    return Section("path", "The path through time", text, figure)


def _draw_snapshots(axes: Axes, x: Array, y: Array, found: "ChangePoints") -> None:
    axes.plot(x, y, color=FAINT, lw=0.6)
    for regime in range(found.regimes.max() + 1):
        own = found.regimes == regime
        dots(axes, x[own], y[own], len(x), **series_style(regime))
    axes.plot(x[found.anomalies], y[found.anomalies], "x", color="black", ms=6)
