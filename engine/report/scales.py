"""How `communities` chose its scale. Call inside `styled()`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, panels, shared_legend

if TYPE_CHECKING:
    from engine.clustering.scale import Communities

_TEXT = (
    "Leiden ran once at each resolution. Left: the adjusted Rand index (ARI) between every two "
    "runs; a dark square is a partition that persists. Right: each run's score, which is high if "
    "many runs agree with it and its groups hold their edges. Assortativity is the share of weight "
    "inside groups, scaled so that chance is 0."
)


def scales_section(found: "Communities") -> Section:
    scan, (figure, ((likeness, scores),)) = found.scan, panels(1, 2, (3.8, 3.0))
    image = likeness.imshow(scan.ari, "Blues", vmin=0, vmax=1, origin="lower")
    ticks = np.flatnonzero(np.log2(scan.resolution) % 2 == 0)
    names = [f"{each:,.7g}" for each in scan.resolution[ticks]]
    for axis in likeness.xaxis, likeness.yaxis:
        axis.set_ticks(ticks, names)
        axis.set_label_text("Resolution")
    figure.colorbar(image, label="ARI")
    scores.plot(scan.resolution, scan.score, "o-", color=NEUTRAL, label="one run")
    marked = {"chosen": [found] * found.structured, "also stable": found.scales}
    for (label, scales), colour in zip(marked.items(), (COLOURS[3], COLOURS[0]), strict=True):
        for scale in scales:
            point = scale.resolution, scan.score[scan.resolution == scale.resolution].item()
            scores.plot(*point, "o", color=colour, ms=7, label=label)
            scores.annotate(f"k = {scale.k:,}", point, (4, 5), textcoords="offset points")
    scores.set_xscale("log", base=2)
    scores.set_xticks(scan.resolution[ticks], names)
    scores.set(xlabel="Resolution", ylabel="Score")
    scores.margins(y=0.12)
    shared_legend(figure)
    rows = [
        {
            "Scale": "chosen" if scale is found else "also stable",
            "Groups": scale.k,
            "Resolution": scale.resolution,
            "Holds from": scale.resolutions[0],
            "To": scale.resolutions[1],
            "ARI with the nearest run": round(scale.stability, 3),
            "Assortativity": round(scale.assortativity, 3),
        }
        for scale in sorted([found, *found.scales], key=lambda scale: scale.resolution)
    ]
    table = pd.DataFrame(rows) if found.structured else None
    return Section("scales", "The choice of scale", _TEXT, figure, table)
