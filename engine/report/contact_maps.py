"""A contact map with its domains drawn on it."""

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

from engine.arrays import Array, to_numpy
from engine.hic.contacts import Contacts
from engine.hic.domains import Domains
from engine.hic.tables import domain_spans

_LINES = "#0b2a4a", "#0072B2"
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


def draw_strip(axes: Axes, band: Array, mappable: Array, first: int, stop: int, norm: Any) -> Any:
    """Bins first to stop of a map turned 45°: pixel (i, j) lies at ((i + j)/2, j − i), in bins."""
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
    image.set_transform(Affine2D.from_values(1, 0, 0.5, 1, 0, 0) + axes.transData)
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


def domain_figure(domains: Domains, most_strips: int = 8) -> Figure:
    """The band along the diagonal, in strips, with each domain as a triangle."""
    contacts, mappable = domains.contacts, to_numpy(domains.mappable)
    spans = [domain_spans(labels, mappable) for labels in to_numpy(domains.levels)]
    n, sizes = contacts.n_bins, spans[0][1] - spans[0][0]
    strips = min(most_strips, -(-n // _STRIP_BINS))
    length = -(-n // strips)
    width = int(min(n, _MOST_DIAGONALS, max(1.4 * np.quantile(sizes, 0.95), length / 5) + 1))
    band = contacts.band(width)[0]
    height = float(np.clip(9 * width / length / 2, 0.9, 3))
    figure = Figure((10, strips * (height + 0.3) + 0.7), layout="constrained")
    column, norm = figure.subplots(strips, squeeze=False)[:, 0], colour_scale(band)
    thickness = 1.2 if length <= 2 * _STRIP_BINS else 0.5
    for axes, first in zip(column, range(0, n, length), strict=False):
        image = draw_strip(axes, band, mappable, first, min(n, first + length), norm)
        for level, (starts, stops) in reversed(list(enumerate(spans))):
            near = (stops > first) & (starts < first + length)
            style = {"color": _LINES[level], "linewidth": thickness / (1 + level / 2)}
            draw_outlines(axes, starts[near], stops[near], **style)
        label_positions(axes, contacts, first, first + length)
    column[-1].set_xlabel(f"{contacts.chrom or 'Position'} ({_unit(contacts)[1]})")
    label = f"Contacts ({contacts.balance}-balanced)" if contacts.balance else "Contacts"
    bar: dict[str, Any] = {
        "shrink": min(1, 2 / strips),
        "aspect": 15,
        "pad": 0.01,
        "fraction": 0.04,
    }
    scale = figure.colorbar(image, ax=list(column), format="{x:g}", **bar)
    scale.set_label(label.replace("weight-", ""))
    scale.ax.yaxis.set_minor_formatter("")
    if len(spans) > 1:
        lines = [Line2D([], [], color=colour) for colour in _LINES]
        figure.legend(lines, ["outer domains", "inner domains"], loc="outside upper left", ncols=2)
    return figure
