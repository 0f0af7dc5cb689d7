"""The table and pictures of a comparison of groups."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.report.graphs import ROWS_SHOWN
from engine.report.node_tables import link_counts
from engine.report.page import Section
from engine.report.plotting import panels, series_style, shared_legend
from engine.report.resamples import null_sections

if TYPE_CHECKING:
    from engine.inference.populations.groups import GroupComparison

_NODES_DRAWN, _PARTNERS_DRAWN, _GROUPS_DRAWN = 40, 120, 6


def group_table(graphs: Sequence[Graph], found: "GroupComparison") -> pd.DataFrame:
    """A row for each node of graphs in one order, the strongest evidence first."""
    table = {
        "node": found.names,
        "changed": np.isin(np.arange(len(found.names)), found.changed).astype(int),
        "q_value": found.q_values,
        "effect_size": found.effect_sizes,
    }
    for group, members in _by_group(graphs, found).items():
        table[f"degree_{group}"] = np.mean([*map(link_counts, members)], 0)
    return pd.DataFrame(table).iloc[found.ranking]


def group_sections(graphs: Sequence[Graph], found: "GroupComparison") -> list[Section]:
    """Call inside `styled()`."""
    top = group_table(graphs, found)[: min(len(found.changed) + 20, ROWS_SHOWN)]
    top = top.assign(changed=np.where(top.changed, "yes", "no"))
    top.columns = ["Node", "Differs", "q", "R²", *(f"Mean degree, {x}" for x in found.groups)]
    sides = dict([*_by_group(graphs, found).items()][:_GROUPS_DRAWN])
    leaders = found.changed if len(found.changed) else found.ranking
    links, text = mean_links(sides, found.ranking[: len(leaders)], found.names)
    null_text = (
        f"A resample shuffles {found.shuffled}. The statistic is the most unusual of several "
        "measures of the difference, from that in total weight to that at a single node."
    )
    quantity = "Standard deviations beyond the other resamples"
    return [
        _plane(found),
        Section("links", "Links of the nodes that differ most", text, links),
        *null_sections(found.statistic, found.null_statistics, quantity, null_text),
        Section("nodes", "Strongest evidence of a difference", table=top),
    ]


def mean_links(
    sides: Mapping[str, Sequence[Graph]], rows: Array, names: Array
) -> tuple[Figure, str]:
    """The leading `rows` of each side's mean graph, side by side, and a caption."""
    rows = rows[:_NODES_DRAWN]
    means = [
        sum((abs(graph.csr[rows]) for graph in graphs[1:]), abs(graphs[0].csr[rows])) / len(graphs)
        for graphs in sides.values()
    ]
    gaps = np.ptp([each.sqrt().sum(0) for each in means], axis=0)
    gaps[rows] = 0
    partners = np.argsort(-gaps)[: min(np.count_nonzero(gaps), _PARTNERS_DRAWN - len(rows))]
    images = [each[:, np.r_[rows, np.sort(partners)]].toarray() for each in means]
    filled = np.concatenate([image[image > 0] for image in images])
    shades = PowerNorm(0.5, 0, np.quantile(filled, 0.99) if len(filled) else 1)
    figure, grid = panels(1, len(images), (4.0, 1.2 + 0.08 * len(rows)), sharey=True)
    for axes, title, image in zip(grid[0], sides, images, strict=True):
        drawn = axes.imshow(image, "Blues", shades, aspect="auto", interpolation="nearest")
        axes.axvline(len(rows) - 0.5, color="black", lw=0.6)
        axes.set(title=title, xticks=[], xlabel="The same nodes | other nodes")
    grid[0, 0].set_yticks(range(len(rows)), [str(name)[:24] for name in names[rows]], size=5.5)
    figure.colorbar(drawn, ax=grid[0], label="Mean weight")
    return figure, (
        f"A row for each of the {len(rows)} nodes with the strongest evidence. The columns are the "
        f"same nodes, and then the {len(partners)} others whose links to them differ most."
    )


def _by_group(graphs: Sequence[Graph], found: "GroupComparison") -> dict[str, list[Graph]]:
    return {
        str(group): [graphs[at] for at in np.flatnonzero(found.labels == label).tolist()]
        for label, group in enumerate(found.groups)
    }


def _plane(found: "GroupComparison") -> Section:
    figure, grid = panels(1, 2, (3.8, 3.2))
    plane, matrix = grid[0]
    for label, group in enumerate(found.groups):
        points = found.points[found.labels == label]
        plane.plot(*points.T, ls="", ms=5, label=f" {group}", **series_style(label))
    plane.set(xlabel="Dimension 1", ylabel="Dimension 2")
    plane.set_aspect("equal", "datalim")
    order, sizes = np.argsort(found.labels, kind="stable"), np.bincount(found.labels)
    apart = np.ma.masked_array(
        found.distances[np.ix_(order, order)], np.eye(len(order), dtype=bool)
    )
    figure.colorbar(matrix.imshow(apart, interpolation="nearest"), label="Distance")
    for axis in matrix.xaxis, matrix.yaxis:
        axis.set_ticks(sizes.cumsum() - (sizes + 1) / 2, [*map(str, found.groups)])
    shared_legend(figure)
    text = (
        "Left: each graph is a point, placed so that distances in the plane are as near as can be "
        "to those between the graphs. Right: the distances themselves."
    )
    return Section("plane", "The graphs", text, figure)
