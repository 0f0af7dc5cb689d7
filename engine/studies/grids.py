"""A figure with one panel for each of some names."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.report.plotting import panels


def titled_panels(
    names: Sequence[Any], xlabel: str, ylabel: str, columns: int = 4, **sharing: Any
) -> tuple[Figure, dict[Any, Axes]]:
    columns = min(columns, len(names))
    figure, grid = panels(math.ceil(len(names) / columns), columns, (2.3, 2.0), **sharing)
    for axes in grid.flat[len(names) :]:
        axes.remove()
    by_name = dict(zip(names, grid.flat, strict=False))
    for index, (name, axes) in enumerate(by_name.items()):
        axes.set_title(str(name))
        axes.set_xlabel(xlabel if index + columns >= len(names) else "")
        axes.set_ylabel("" if index % columns else ylabel)
    return figure, by_name
