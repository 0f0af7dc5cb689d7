"""One look for every figure. pyplot is never used, so the caller's own figures are untouched."""

import io
import warnings
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from engine.report.fonts import cover_all_text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442")
MARKERS = "os^Dv<>"
NEUTRAL, FAINT = "#555555", "#b5b5b5"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # TrueType; publishers refuse Type 3.
    "savefig.dpi": 200,
    "text.parse_math": False,  # A user's "$" stays text.
}


class _PlainLogTicks(LogFormatter):
    """Matplotlib writes powers of ten as mathtext, which the style turns off."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(f"{x:,g}") if super().__call__(x, pos) else ""


def styled() -> AbstractContextManager[None]:
    """Make and render figures inside this."""
    return matplotlib.rc_context(_STYLE)


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (2.1, 1.8), **sharing: Any
) -> tuple[Figure, NDArray[Any]]:
    """A figure and its (rows, columns) axes, each panel `size` inches."""
    inches = max(4.5, columns * size[0] + 0.5), rows * size[1] + 0.6
    figure = Figure(inches, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def series_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def dots(axes: Axes, x: Any, y: Any, crowd: int, **style: Any) -> None:
    """A scatter plot whose dots are the smaller, the larger the `crowd` that they are among."""
    size = float(np.clip(90 / np.sqrt(1 + crowd), 2.5, 5))
    plain: dict[str, Any] = {"ls": "", "marker": "o", "ms": size, "mew": 0}
    axes.plot(x, y, **plain | style)


def band(axes: Axes, x: Any, mean: Any, spread: Any, label: str, **style: Any) -> None:
    """A line with mean ± spread shaded, or an error bar if there is one point."""
    x = np.asarray(x, float)
    mean, spread = np.asarray(mean, float), np.nan_to_num(np.asarray(spread, float))
    (line,) = axes.plot(x, mean, label=label, **style)
    if len(mean) == 1:
        axes.errorbar(x, mean, spread, color=line.get_color(), capsize=2)
    else:
        axes.fill_between(x, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, lw=0)


def shared_legend(figure: Figure, **style: Any) -> None:
    """One legend below all panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = min(len(entries), max(1, int(figure.get_figwidth() / 1.3)))
    figure.legend(entries.values(), [*entries], loc="outside lower center", ncols=columns, **style)


def render(figure: Figure, *formats: str) -> list[bytes]:
    """The figure as "png" or "pdf" files."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        for ticks in axis.major, axis.minor:
            if isinstance(ticks.formatter, LogFormatter):
                ticks.formatter = _PlainLogTicks()
                ticks.formatter.set_axis(axis)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Glyph .* missing from", UserWarning)
            return _saved(figure, formats)
    except UserWarning:
        cover_all_text(figure)
        # Matplotlib would embed an OpenType font, such as Noto's, as TrueType, which is invalid.
        with matplotlib.rc_context({"pdf.fonttype": 3}):
            return _saved(figure, formats)


def _saved(figure: Figure, formats: tuple[str, ...]) -> list[bytes]:
    # With a layout engine, even an idle one, `savefig` would draw the figure twice for each file.
    if engine := figure.get_layout_engine():
        figure.set_dpi(_STYLE["savefig.dpi"])
        engine.execute(figure)
        figure.set_layout_engine(None)
    files = []
    for kind in formats:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind)
        files.append(buffer.getvalue())
    return files
