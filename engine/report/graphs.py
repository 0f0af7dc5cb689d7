"""Pictures of a graph and its groups. Call everything here inside `styled()`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.partitions.labels import encode_labels
from engine.report.node_tables import link_counts
from engine.report.page import Section
from engine.report.plotting import COLOURS, panels
from engine.report.shares import node_shares

ROWS_SHOWN = 100
_CELLS, _OUTLINES, _CLASSES_SHOWN, _NAME_LENGTH = 400, 60, 30, 24
_SHADES = LinearSegmentedColormap.from_list("links", ["#9db8cc", "#08233a"])
_ORDER_TEXT = (
    "Nodes are in order of group, largest first, and then of degree. Each outlined square holds "
    "the links inside a group. Darker cells hold more weight, on a logarithmic scale."
)


class Groups(NamedTuple):
    """Labels numbered by size, largest first. The unlabelled nodes come last."""

    ranks: Array  # (n,)
    names: list[str]
    sizes: Array
    n_known: int  # Groups, not counting the unlabelled.


def ranked(labels: Array) -> Groups:
    codes, classes = encode_labels(labels, len(labels))
    order = np.argsort(-np.bincount(codes + 1, minlength=len(classes) + 1)[1:], kind="stable")
    ranks = np.append(np.argsort(order), len(order))[codes]
    names = [*map(str, classes[order].tolist()), "(no label)"]
    sizes = np.bincount(ranks)
    return Groups(ranks, names[: len(sizes)], sizes, len(classes))


def short(name: Any) -> str:
    """A user's text, cut to fit a figure."""
    text = " ".join(str(name).split())
    return text if len(text) <= _NAME_LENGTH else text[: _NAME_LENGTH - 1] + "…"


def draw_matrix(axes: Axes, matrix: Any, order: Array, shades: Any = _SHADES) -> None:
    """The size of each entry among the nodes `order`. Large graphs have several nodes a cell."""
    n, entries = len(order), matrix.tocoo()
    # Cells of unequal size would draw a grid that is not in the data.
    per_cell = -(-n // _CELLS)
    side, places = -(-n // per_cell), np.full(matrix.shape[0], -1)
    places[order] = np.arange(n) // per_cell
    rows, columns = places[entries.row], places[entries.col]
    shown = (rows >= 0) & (columns >= 0)
    totals = np.bincount((rows * side + columns)[shown], abs(entries.data[shown]), side * side)
    filled = totals[totals > 0] if totals.any() else np.ones(1)
    low, high = filled.min(), np.quantile(filled, 0.99)
    axes.imshow(
        np.ma.masked_equal(totals.reshape(side, side), 0),
        shades,
        LogNorm(low if low < high else high / 2, high),
        extent=(0, side * per_cell, side * per_cell, 0),
        interpolation="nearest",
    )
    axes.spines[:].set(visible=True, linewidth=0.5)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(4, integer=True))


def outline(axes: Axes, sizes: Sequence[int] | Array, colour: str = COLOURS[3]) -> None:
    """Squares along the diagonal, around the largest of these consecutive groups."""
    starts = np.cumsum(sizes) - sizes
    for group in np.argsort(sizes)[-_OUTLINES:]:
        corner, size = (starts[group], starts[group]), sizes[group]
        axes.add_patch(Rectangle(corner, size, size, fill=False, color=colour, lw=0.7))


def _draw_groups(axes: Axes, graph: Graph, groups: Groups, finer: Sequence[Array] = ()) -> None:
    inner = [ranked(level).ranks for level in finer]
    order = np.lexsort([-link_counts(graph), *inner[::-1], groups.ranks])
    draw_matrix(axes, graph.csr, order)
    if inner:
        edges = np.flatnonzero(np.diff(inner[0][order], prepend=-1, append=-1))
        outline(axes, np.diff(edges), COLOURS[2])
    outline(axes, groups.sizes)


def partitions_section(graph: Graph, partitions: Mapping[str, Array]) -> Section:
    """The adjacency matrix in the order of each partition, side by side."""
    figure, grid = panels(1, len(partitions), (4.2, 3.9))
    for axes, (title, labels) in zip(grid[0], partitions.items(), strict=True):
        groups = ranked(labels)
        _draw_groups(axes, graph, groups)
        axes.set_title(f"{title} (k = {groups.n_known:,})")
    return Section("adjacency", "Reordered adjacency", _ORDER_TEXT, figure)


def group_sections(
    graph: Graph, labels: Array, noun: str, finer: Sequence[Array] = ()
) -> list[Section]:
    """A simple graph's adjacency in the order of `labels` and any `finer` levels, and a table."""
    groups, (figure, grid) = ranked(labels), panels(size=(5.2, 4.9))
    _draw_groups(grid[0, 0], graph, groups, finer)
    shares = pd.DataFrame(node_shares(graph, labels)).assign(node=graph.names, rank=groups.ranks)
    shares = shares[groups.ranks < ROWS_SHOWN]
    sums = shares.drop(columns="node").groupby("rank").sum()
    hubs = shares.sort_values("degree", ascending=False, kind="stable").groupby("rank").head(4)
    table = {
        noun.capitalize(): groups.names[:ROWS_SHOWN],
        "Nodes": groups.sizes[:ROWS_SHOWN],
        "Share of its weight that stays inside": 1 - sums.degree_outside / sums.degree,
        "Bits saved": (sums.h1 - sums.h2).round(10),
        "Best connected": hubs.node.astype(str).groupby(hubs["rank"]).agg(", ".join),
    }
    text = "The bits saved by all the groups add up to H1 − H2."
    if len(groups.sizes) > ROWS_SHOWN:
        text += f" These are the largest {ROWS_SHOWN} of {len(groups.sizes):,}."
    order_text = _ORDER_TEXT + " Green squares are the second level." * bool(finer)
    return [
        Section("adjacency", "Reordered adjacency", order_text, figure),
        Section("groups", "Groups", text, table=pd.DataFrame(table)),
    ]


def overlap_section(found: Array, labels: Array) -> Section:
    groups, classes = ranked(found), ranked(labels)
    height, width = (min(len(each.sizes), _CLASSES_SHOWN) for each in (classes, groups))
    shown = (classes.ranks < height) & (groups.ranks < width)
    counts = np.bincount((classes.ranks * width + groups.ranks)[shown], minlength=height * width)
    shares = counts.reshape(height, width) / classes.sizes[:height, None]
    # Each group goes under the label that it covers best, so that agreement forms a diagonal.
    order = np.lexsort([-shares.max(0), shares.argmax(0)])
    figure, grid = panels(size=(2.2 + 0.2 * width, 0.6 + 0.18 * height))
    axes = grid[0, 0]
    image = axes.imshow(shares[:, order], "Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(width), [groups.names[column] for column in order], fontsize=7)
    axes.set_yticks(range(height), [*map(short, classes.names[:height])], fontsize=7)
    axes.set(xlabel="Group", ylabel="Label")
    figure.colorbar(image)
    text = "The share of each label's nodes that is in each group."
    if max(len(classes.sizes), len(groups.sizes)) > _CLASSES_SHOWN:
        text += f" Only the largest {_CLASSES_SHOWN} of each are shown."
    return Section("overlap", "Groups against labels", text, figure)


def degree_section(graph: Graph) -> Section:
    degrees = link_counts(graph)
    values, counts = np.unique(degrees[degrees > 0], return_counts=True)
    figure, grid = panels(size=(4.0, 2.2))
    axes, kind = grid[0, 0], "Out-neighbours" if graph.directed else "Neighbours"
    axes.plot(values, counts[::-1].cumsum()[::-1], "o")
    if len(values) and values[-1] > 20 * values[0]:
        axes.set(xscale="log", yscale="log")
    axes.set(xlabel=kind, ylabel="Nodes with at least as many")
    text = (
        f"The median node has {np.median(degrees):g} {kind.lower()}, and the best connected, "
        f"{graph.names[degrees.argmax()]}, has {degrees.max():,}. "
        f"Nodes with none: {np.count_nonzero(degrees == 0):,}."
    )
    return Section("degrees", "Degrees", text, figure)
