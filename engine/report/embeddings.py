"""Pictures of an embedding. Call everything here inside `styled()`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from engine.arrays import Array
from engine.report.graphs import ranked, short
from engine.report.page import Section
from engine.report.plotting import COLOURS, FAINT, NEUTRAL, dots, panels, shared_legend

_SHAPES = "o^"
_PAIRS = (0, 1), (1, 2), (2, 3)


def positions_section(positions: Array, headings: Sequence[str], labels: Array | None) -> Section:
    n, dim = positions.shape
    pairs, series = _PAIRS[: max(1, dim - 1)], _series(n, labels)
    figure, grid = panels(1, len(pairs), (3.2, 3.0) if dim > 2 else (5.0, 3.8))
    if dim == 1:
        positions = np.c_[positions, positions[:, 0].argsort().argsort()]
        headings = [headings[0], "rank"]
    for axes, (x, y) in zip(grid[0], pairs, strict=True):
        for members, style in series:
            dots(axes, positions[members, x], positions[members, y], n, alpha=0.8, **style)
        axes.set(xlabel=short(headings[x]), ylabel=short(headings[y]))
    if labels is not None:
        shared_legend(figure, markerscale=1.5)
    text = "Each dot is a node" + ("." if labels is None else ", coloured by its class.")
    text += f" The first 4 of {dim} dimensions are shown." * (dim > 4)
    return Section("positions", "Positions", text, figure)


def _series(n: int, labels: Array | None) -> list[tuple[Array, dict[str, Any]]]:
    """The nodes and style of each of the largest classes, and of the rest."""
    if labels is None:
        return [(np.arange(n), {"color": COLOURS[0]})]
    groups = ranked(labels)
    count = min(groups.n_known, len(_SHAPES) * len(COLOURS))
    series: list[tuple[Array, dict[str, Any]]] = []
    for rank in range(count):
        # The space keeps Matplotlib from hiding a name that starts with an underscore.
        label = f" {short(groups.names[rank])} ({groups.sizes[rank]:,})"
        shape, colour = divmod(rank, len(COLOURS))
        style = {"label": label, "marker": _SHAPES[shape], "color": COLOURS[colour]}
        series.append((groups.ranks == rank, style))
    if (rest := groups.ranks >= count).any():
        name = "others" if groups.n_known > count else "no label"
        series.append((rest, {"label": f" {name} ({rest.sum():,})", "zorder": 1, "color": FAINT}))
    return series


def scree_section(values: Array, dim: int) -> Section:
    figure, grid = panels(size=(4.0, 2.2))
    axes, ranks = grid[0, 0], np.arange(1, len(values) + 1)
    axes.plot(ranks, values, color=FAINT)
    axes.plot(ranks[:dim], values[:dim], "o", ms=5, label="kept")
    axes.plot(ranks[dim:], values[dim:], "o", ms=5, color=NEUTRAL, mfc="white", label="left out")
    axes.set(xlabel="Dimension", ylabel="Singular value", ylim=(0, 1.08 * (values.max() or 1)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    shared_legend(figure)
    text = "Where the values fall steadily and never level off, more dimensions may hold structure."
    return Section("scree", "Scree plot", text, figure)
