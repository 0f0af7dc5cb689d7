"""Figures and tables of margins and of an audit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from engine.arrays import to_numpy
from engine.clustering.objectives import OBJECTIVES
from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, panels, shared_legend

if TYPE_CHECKING:
    from engine.inference.audit.auditing import Audit
    from engine.inference.audit.margins import Margin

VI_LABEL = "VI from the labels (bits)"
MARGIN_TEXT = (
    "Each point is a partition that was scored. The line is the margin γ: the lowest point at that "
    "distance or farther. A point below zero and right of the dotted radius proves that the "
    "objective prefers a partition unlike the labels."
)
_KINDS = ("flip", "shift", "merge", "split", "merge+split", "search")


def delta_label(objective: str) -> str:
    kind = OBJECTIVES[objective]
    if kind.in_bits:
        return f"{kind.quantity} above the labels' (bits)"
    return f"{kind.quantity} below the labels'"


def draw_trials(axes: Axes, trials: pd.DataFrame, eta: float) -> None:
    """From the columns kind, vi and delta, with the lower envelope that they give."""
    for kind, rows in trials.groupby("kind"):
        colour = "black" if kind == "search" else COLOURS[_KINDS.index(str(kind))]
        axes.plot(rows.vi, rows.delta, ".", color=colour, alpha=0.6, mew=0, ms=5, label=kind)
    falling = trials.sort_values("vi", ascending=False)
    distances, gamma = [*falling.vi, 0], [*falling.delta.cummin(), falling.delta.min()]
    axes.step(distances, gamma, where="post", color="black", lw=0.8, label="margin γ")
    axes.axhline(0, color=NEUTRAL, lw=0.5)
    axes.axvline(eta, color=NEUTRAL, lw=0.8, ls=":")


def draw_margin(axes: Axes, margin: "Margin") -> None:
    draw_trials(axes, pd.DataFrame(vars(margin.trials)), margin.eta)
    if margin.witness_vi is not None:
        point = margin.witness_vi, margin.value
        axes.plot(*point, "o", label="witness", color=COLOURS[3], mfc="none", ms=8)
    title = "Any number of groups" if margin.k is None else f"Exactly {margin.k:,} groups"
    axes.set(title=title, xlabel=VI_LABEL)


def audit_sections(audit: "Audit") -> list[Section]:
    """Call inside `styled()`."""
    sections = [_margins(audit)] if audit.margins else []
    if len(audit.structure.null_savings):
        sections.append(_structure(audit))
    if not audit.failure_modes:
        return sections
    present = {True: "yes", False: "no", None: "unknown"}
    modes = [
        (code, mode.name, present[mode.present], mode.text)
        for code, mode in audit.failure_modes.items()
    ]
    text = "Situations in which entropy can miss the labels. One that is present is only a risk."
    table = pd.DataFrame(modes, columns=["Mode", "Situation", "Present", "Evidence"])
    return [*sections, Section("failure_modes", "Known failure modes", text, table=table)]


def _margins(audit: "Audit") -> Section:
    figure, grid = panels(1, len(audit.margins), (3.4, 2.8))
    rows = []
    for axes, (name, margin) in zip(grid[0], audit.margins.items(), strict=True):
        draw_margin(axes, margin)
        sampled = to_numpy(margin.sampled_gamma)[to_numpy(margin.radius) == margin.eta].item()
        verdict, groups = audit.verdicts[name], margin.k or "any"
        graded = margin.recovery.ari, margin.recovery.nmi
        rows.append(
            (groups, *graded, verdict, margin.eta, margin.value, sampled, margin.witness_vi)
        )
    grid[0, 0].set_ylabel(delta_label(audit.objective))
    shared_legend(figure)
    columns = ["Groups", "ARI of the best partition", "Its NMI", "Verdict", "Radius"]
    columns += ["Margin", "From sampling alone", "VI of the witness"]
    return Section("margins", "Margins", MARGIN_TEXT, figure, pd.DataFrame(rows, columns=columns))


def _structure(audit: "Audit") -> Section:
    check = audit.structure
    figure, grid = panels(size=(5.0, 1.0))
    axes, savings = grid[0, 0], check.null_savings
    axes.plot(savings, np.linspace(-1, 1, len(savings)), "o", color=NEUTRAL, label="rewired")
    axes.plot(check.saving, 0, "D", color=COLOURS[3], ms=6, label="this graph")
    kind = OBJECTIVES[audit.objective]
    gain = f"H1 − {kind.quantity} (bits)" if kind.in_bits else kind.quantity
    axes.set(xlabel=gain, yticks=[], ylim=(-1.5, 1.5))
    axes.spines["left"].set_visible(False)
    shared_legend(figure)
    table = {
        "Finding": check.finding,
        "Standard deviations above the rewirings": check.z_score,
        "p": check.p_value,
        "ARI between searches": check.agreement,
        "The same, rewired": check.null_agreement,
    }
    text = (
        "The same short search clusters the graph and random graphs with its degrees. Labels play "
        f"no part. With {len(savings)} rewirings p cannot fall below {1 / (len(savings) + 1):.2g}."
    )
    return Section("structure", "Against chance", text, figure, pd.DataFrame([table]))
