"""The table and pictures of a comparison."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.inference.comparison.verdict import RESAMPLINGS
from engine.report.graphs import ROWS_SHOWN, draw_matrix, outline
from engine.report.node_tables import change_table
from engine.report.page import Section
from engine.report.plotting import COLOURS, FAINT, dots, panels, shared_legend
from engine.report.resamples import null_sections

if TYPE_CHECKING:
    from engine.inference.comparison.change import Comparison

_TRAILS, _NODES_DRAWN = 2000, 200


def change_sections(before: Graph, after: Graph, found: "Comparison") -> list[Section]:
    """Call inside `styled()`."""
    table = change_table(before, after, found)
    top = table[: min(len(found.changed) + 20, ROWS_SHOWN)]
    top = top.assign(changed=np.where(top.changed, "yes", "no"))
    top.columns = ["Node", "Changed", "q", "Distance moved", "Degree before", "Degree after"]
    if found.resampled is None:
        top, null_text = top.drop(columns=["Changed", "q"]), ""
    else:
        null_text = (
            f"{RESAMPLINGS[found.resampled]} The statistic is the most unusual of several measures "
            "of the difference, from the change in density to that of a single node."
        )
    quantity = "Standard deviations beyond the other resamples"
    return [
        _movement(found, table),
        _differences(before, after, table.index.to_numpy(), len(found.changed)),
        *null_sections(found.statistic, found.null_distances, quantity, null_text),
        Section("nodes", "Strongest evidence of change", table=top),
    ]


def _movement(found: "Comparison", table: pd.DataFrame) -> Section:
    # Change often shows in a late dimension, so the one that moved most is drawn.
    shifts = np.square(found.after - found.before).sum(0)
    second = 1 + int(shifts[1:].argmax()) if len(shifts) > 1 else 0
    start, end = found.before[:, [0, second]], found.after[:, [0, second]]
    figure, grid = panels(1, 2, (4.0, 3.2))
    plane, moves = grid[0]
    far = table.moved.nlargest(_TRAILS).index
    trails = np.stack([start[far], end[far]], 1)
    plane.add_collection(LineCollection(list(trails), colors=FAINT, lw=0.4, zorder=1))
    for flag, colour, name in (0, COLOURS[0], "not shown to change"), (1, COLOURS[3], "changed"):
        if not len(rows := table[table.changed == flag]):
            continue
        dots(plane, end[rows.index, 0], end[rows.index, 1], len(rows), color=colour, label=name)
        dots(moves, rows.degree_after - rows.degree_before, rows.moved, len(rows), color=colour)
    plane.set(xlabel="Dimension 1", ylabel=f"Dimension {second + 1}")
    moves.set(xlabel="Change in degree", ylabel="Distance moved")
    shared_legend(figure)
    text = (
        "Left: each node's later position, with a trail from its earlier one, in the first "
        "dimension and the other that moved most. A node can move because its neighbours changed; "
        "it counts as changed only if its own links did."
    )
    return Section("movement", "Movement", text, figure)


def _differences(before: Graph, after: Graph, order: Array, n_changed: int) -> Section:
    order = order[: int(np.clip(3 * n_changed, 60, _NODES_DRAWN))]
    change = after.csr[order][:, order] - before.csr[order][:, order]
    figure, grid = panels(1, 2, (3.6, 3.4))
    parts = ("Gained", change > 0, COLOURS[2]), ("Lost", change < 0, COLOURS[4])
    for axes, (title, entries, colour) in zip(grid[0], parts, strict=True):
        draw_matrix(axes, entries.astype(float), np.arange(len(order)), ListedColormap([colour]))
        outline(axes, [min(n_changed, len(order))])
        axes.set_title(title)
    text = (
        f"Pairs that gained or lost weight, among the {len(order)} nodes with the strongest "
        f"evidence of change.{' The changed nodes are outlined.' * bool(n_changed)}"
    )
    return Section("differences", "Links that differ", text, figure)
