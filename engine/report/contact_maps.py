"""Contact maps with their domains, or the changes between two, drawn on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from engine._kernels import hic as kernels
from engine.arrays import Array, to_numpy
from engine.hic.comparison import DomainChanges
from engine.hic.contacts import Contacts
from engine.hic.domains import Domains
from engine.hic.scores import peak_bins
from engine.hic.settings import lengths_for
from engine.hic.spans import domain_spans

_LEVELS = "#0b2a4a", "#0072B2", "#009E73", "#6a3d9a"
_CHANGES = {
    "gained": ("#0072B2", "-"),
    "stronger": ("#0072B2", ":"),
    "lost": ("#111111", "-"),
    "weaker": ("#111111", ":"),
}
_PEAKS = "#333333"
_NO_DATA = "#e4e4e4"
_STRIP_BINS = 400
_MOST_DIAGONALS = 600


def _unit(contacts: Contacts) -> tuple[float, str]:
    if not contacts.in_base_pairs:
        return 1, "bin"
    return (1e6, "Mb") if contacts.edges[-1] >= 2e6 else (1e3, "kb")


def colour_scale(band: Array) -> LogNorm:
    sample = band[:: max(1, len(band) // 2000)]
    low, high = np.quantile(sample[sample > 0], [0.05, 0.995]) if sample.any() else (1, 1)
    return LogNorm(low, max(high, 2 * low))


def draw_strip(
    axes: Axes, band: Array, mappable: Array, first: int, stop: int, norm: Any, side: int = 1
) -> Any:
    """Bins first to stop of a map turned 45°: pixel (i, j) lies at ((i + j)/2, j − i), in bins.

    With `side` −1 it hangs below the diagonal.
    """
    n, width = band.shape
    lead = max(0, first - width // 2)
    rows, partner = band[lead:stop], np.arange(lead, stop)[:, None] + np.arange(width)
    hidden = ~(mappable[lead:stop, None] & mappable[partner.clip(0, n - 1)]) | (partner >= n)
    hidden[:, 0] = True
    image = axes.imshow(
        np.ma.masked_array(np.maximum(rows, norm.vmin), hidden).T,
        cmap=colormaps["YlOrRd"].with_extremes(bad=_NO_DATA),
        norm=norm,
        origin="lower",
        extent=(lead, stop, -0.5, width - 0.5),
        aspect="auto",
        interpolation="nearest",
    )
    image.set_transform(Affine2D.from_values(1, 0, 0.5, side, 0, 0) + axes.transData)
    axes.set(ylim=(0, width - 0.5), yticks=[], facecolor=_NO_DATA)
    axes.spines["left"].set_visible(False)
    return image


def draw_outlines(axes: Axes, starts: Array, stops: Array, **style: Any) -> None:
    corners = [[starts, 0 * starts], [(starts + stops) / 2, stops - starts], [stops, 0 * stops]]
    axes.add_collection(LineCollection(list(np.transpose(corners, (2, 0, 1))), **style))


def label_positions(axes: Axes, contacts: Contacts, first: float, stop: float) -> None:
    """Limits in bins, and ticks at round genome positions."""
    places, bins = contacts.edges / _unit(contacts)[0], np.arange(contacts.n_bins + 1)
    low, high = np.interp([first, stop], bins, places)
    ticks = np.array(MaxNLocator(10, integer=not contacts.in_base_pairs).tick_values(low, high))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    axes.set_xticks(np.interp(ticks, places, bins), [f"{tick:.10g}" for tick in ticks])
    axes.set_xlim(first, stop)


def strip_starts(starts: Array, stops: Array, most: int) -> tuple[list[int], int]:
    """Where each strip starts, and their common length, such that each run lies whole in one.

    A strip starts with a run, so none is spent on a gap between them.
    """
    total = (stops - starts).sum()
    wanted = min(most, -(-total // _STRIP_BINS))
    length = max(total // wanted, (stops - starts).max())
    while True:
        firsts, at = [], 0
        while at < len(starts):
            firsts.append(int(starts[at]))
            at = int(np.searchsorted(stops, starts[at] + length, "right"))
        if len(firsts) <= wanted:
            return firsts, int(min(length, stops[-1] - starts[0]))
        length += 1 + length // 50


def _column(heights: Sequence[float], length: int) -> tuple[Figure, Any]:
    """Strips that show this many diagonals."""
    inches = np.clip(9 * np.array(heights) / length / 2, 0.9, 3)
    figure = Figure((10, (inches + 0.3).sum() + 0.9), layout="constrained")
    return figure, figure.subplots(len(heights), squeeze=False, height_ratios=inches)[:, 0]


def _finish(
    figure: Figure, image: Any, contacts: Contacts, label: str, keys: list[Any], peaks: Any
) -> None:
    """The peaks under each strip, the axis's name, the colour bar and the legend."""
    column = list(figure.axes)
    if peaks is not None:
        bins = peak_bins(peaks, contacts)
        for axes in column:
            low, high = axes.get_ylim()
            room = (high - low) / 12
            axes.axhspan(low - room, low, color="white", lw=0)
            axes.vlines(bins, low - 0.9 * room, low - 0.15 * room, _PEAKS, lw=0.6)
            axes.set_ylim(low - room, high)
        keys = [*keys, Line2D([], [], color=_PEAKS, marker="|", ms=7, ls="", label="peaks")]
    column[-1].set_xlabel(f"{contacts.chrom or 'Position'} ({_unit(contacts)[1]})")
    bar: dict[str, Any] = {"shrink": min(1, 2 / len(column)), "aspect": 15, "fraction": 0.04}
    scale = figure.colorbar(image, ax=column, format="{x:g}", pad=0.01, label=label, **bar)
    scale.ax.yaxis.set_minor_formatter("")
    if keys:
        figure.legend(handles=keys, loc="outside upper left", ncols=len(keys))


def domain_figure(domains: Domains, most_strips: int = 8, peaks: Any = None) -> Figure:
    """The band along the diagonal, in strips, with each domain as a whole triangle.

    peaks: a table with the columns chrom, start and end.
    """
    contacts, mappable, spans = domains.contacts, to_numpy(domains.mappable), domain_spans(domains)
    outer = spans.level == 1
    firsts, length = strip_starts(spans.start[outer], spans.stop[outer], most_strips)
    strips = np.searchsorted(firsts, spans.start, "right") - 1
    sizes, colours = spans.stop - spans.start, np.take(_LEVELS, spans.level - 1, mode="wrap")
    heights = [max(1.1 * sizes[strips == at].max(), length / 6) for at in range(len(firsts))]
    band = contacts.band(int(min(contacts.n_bins, _MOST_DIAGONALS, max(heights) + 2)))[0]
    figure, column = _column(heights, length)
    norm, thickness = colour_scale(band), 1.0 if length <= 2 * _STRIP_BINS else 0.5
    for at, (axes, first) in enumerate(zip(column, firsts, strict=True)):
        image = draw_strip(axes, band, mappable, first, min(len(band), first + length), norm)
        own = np.flatnonzero(strips == at)[::-1]  # Outer domains on top.
        widths = thickness * np.where(spans.level[own] == 1, 1, 0.7)
        draw_outlines(
            axes, spans.start[own], spans.stop[own], colors=colours[own], linewidths=widths
        )
        axes.set_ylim(0, heights[at])
        label_positions(axes, contacts, first, first + length)
    depth = spans.level.max()
    keys = [
        Line2D([], [], color=colour, label="level " + ", ".join(map(str, levels)))
        for at, colour in enumerate(_LEVELS)
        if depth > 1 and (levels := range(at + 1, depth + 1, len(_LEVELS)))
    ]
    label = f"Contacts ({contacts.balance}-balanced)" if contacts.balance else "Contacts"
    _finish(figure, image, contacts, label.replace("weight-", ""), keys, peaks)
    return figure


def change_figure(
    changes: DomainChanges,
    names: Sequence[str] = ("first", "second"),
    most_strips: int = 8,
    peaks: Any = None,
) -> Figure:
    """The first condition above the diagonal and the second below, with the changed boundaries."""
    contacts, cuts = changes.first[0], to_numpy(changes.boundaries)
    n = contacts.n_bins
    width = min(
        n,
        _MOST_DIAGONALS,
        max(lengths_for(contacts).reach, max(n // most_strips, min(n, _STRIP_BINS)) // 8),
    )
    sides = changes.first, changes.second
    bands = [np.sum([each.band(width)[0] for each in side], 0) for side in sides]
    degrees = [kernels.band_degrees(band) for band in bands]
    bands = [
        band * np.count_nonzero(own) / max(own.sum(), 1e-300)
        for band, own in zip(bands, degrees, strict=True)
    ]
    bins = np.flatnonzero(degrees[0] + degrees[1])
    firsts, length = strip_starts(bins, bins + 1, most_strips) if len(bins) else ([0], n)
    figure, column = _column([2 * width] * len(firsts), length)
    norm = colour_scale(np.concatenate(bands))
    for axes, first in zip(column, firsts, strict=True):
        for side, band, own, name in zip((1, -1), bands, degrees, names, strict=True):
            image = draw_strip(axes, band, own > 0, first, min(n, first + length), norm, side)
            if first == firsts[0]:
                place: dict[str, Any] = {"va": "center", "transform": axes.transAxes, "size": 8}
                backing = {"color": "white", "alpha": 0.8, "pad": 1, "lw": 0}
                axes.text(0.005, 0.5 + 0.41 * side, name, bbox=backing, **place)
        for kind, (colour, dashes) in _CHANGES.items():
            axes.vlines(cuts[changes.kinds == kind], -width, width, colour, dashes, lw=0.9)
        axes.set_ylim(0.5 - width, width - 0.5)
        label_positions(axes, contacts, first, first + length)
    keys = [
        Line2D([], [], color=c, ls=dashes, label=kind) for kind, (c, dashes) in _CHANGES.items()
    ]
    _finish(figure, image, contacts, "Relative contacts", keys, peaks)
    return figure
