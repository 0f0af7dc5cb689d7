"""The figure and the table of a power analysis."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from engine.inference import LEVEL
from engine.inference.power.curves import smallest_sizes
from engine.inference.power.settings import TARGET_POWER
from engine.report.page import Section
from engine.report.plotting import FAINT, NEUTRAL, panels, series_style, shared_legend

_YARDSTICKS: dict[str, dict[str, Any]] = {
    "find_clique": {"color": "black", "ls": "--", "marker": "x"},
    "random": {"color": NEUTRAL, "ls": ":", "marker": "+"},
}
_CAPTION = (
    f"Power is the share of planted groups that a method notices at the {LEVEL:.0%} level, with "
    "95% intervals. AUC is the chance that a member moved further than another node: 0.5 is "
    "guessing. The legend gives the smallest size tried at which the power is at least "
    f"{TARGET_POWER}."
)


def power_sections(table: pd.DataFrame, graph: str = "", suffix: str = "") -> list[Section]:
    """`graph` and `suffix` tell apart the titles and the files of several graphs."""
    of = f": {graph}" if graph else ""
    return [
        Section(f"power{suffix}", f"Power against size{of}", _CAPTION, partial(curves, table)),
        Section(f"sizes{suffix}", f"Every size that was tried{of}", table=table.round(3)),
    ]


def curves(table: pd.DataFrame) -> Figure:
    figure, ((noticed, located),) = panels(1, 2, (3.4, 2.4), sharex=True)
    smallest = smallest_sizes(table)
    coloured = [name for name in smallest if name not in _YARDSTICKS]
    for name, rows in table.groupby("method", sort=False):
        style = _YARDSTICKS.get(name) or series_style(coloured.index(name))
        label = f"{name} ({smallest[name] or 'not reached'})"
        noticed.plot(rows["size"], rows["power"], label=label, **style)
        interval = rows["size"], rows["low"], rows["high"]
        if len(rows) == 1:
            noticed.vlines(*interval, color=style["color"])
        noticed.fill_between(*interval, color=style["color"], alpha=0.12, lw=0)
        located.plot(rows["size"], rows["auc"], **style)
    for axes, height in (noticed, LEVEL), (noticed, TARGET_POWER), (located, 0.5):
        axes.axhline(height, color=FAINT, lw=0.6, zorder=0)
    noticed.set(title="Is the group noticed?", ylabel="Power", ylim=(-0.03, 1.03))
    lowest = min(0.45, table["auc"].fillna(1).min() - 0.03)
    located.set(title="Are its members found?", ylabel="AUC", ylim=(lowest, 1.02))
    for axes in noticed, located:
        axes.set_xlabel("Nodes in the planted group")
    if 0 < 6 * table["size"].min() < table["size"].max():
        noticed.set_xscale("log")
        noticed.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        noticed.xaxis.set_major_formatter("{x:,g}")
        noticed.xaxis.set_minor_formatter("")
    else:
        noticed.xaxis.set_major_locator(MaxNLocator(integer=True))
    shared_legend(figure)
    return figure
