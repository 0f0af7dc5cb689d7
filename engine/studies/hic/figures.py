"""The Hi-C experiment's figures and tables."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from engine.hic.callers import CALLERS
from engine.hic.contacts import as_contacts
from engine.report.contact_maps import colour_scale, draw_strip
from engine.report.page import Section
from engine.report.plotting import COLOURS, NEUTRAL, panels, series_style, shared_legend
from engine.studies.base import Tables
from engine.studies.hic import chromosomes
from engine.studies.hic.blocks import UNEQUAL_SIZES
from engine.studies.hic.real import RESOLUTION, START

# Older folders call the default "exact".
_OURS = "default", "exact", "exact, window only", "exact, whole map"
_STUDY_F1 = {"GM12878": "0.65–0.67", "IMR90": "0.74–0.78"}


def sections(summary: pd.DataFrame, tables: Tables) -> Iterator[Section]:
    parts = dict(iter(summary.groupby("part")))
    if len(scored := summary[summary["part"].isin(["chromosomes", "repeats"])]):
        yield from _chromosome_sections(scored)
    if "changes" in parts:
        yield from _change_sections(parts["changes"])
    if "blocks" in parts:
        claims = parts["blocks"].astype({"holds": int, "cases": int})
        yield Section(
            "blocks",
            "Planted contiguous blocks",
            "The rise in H2 from changing K equal blocks with weight a inside and b between. "
            "Shifts are drawn for the largest K. Below zero, entropy prefers the wrong answer. "
            f"The unequal blocks have sizes {', '.join(map(str, UNEQUAL_SIZES))}.",
            _block_figure(tables["blocks"]),
            _titled(claims, reference="Claim", holds="Holds in", cases="Cases"),
        )
    if "evidence" in parts:
        yield from _real_sections(parts["evidence"], tables)
    if "study" in parts:
        rows = parts["study"]
        quoted = (rows["reference"] == "SuperTAD inner") & (rows["method"] != "exact")
        rows = rows.assign(study=rows["dataset"].map(_STUDY_F1).where(quoted, None))
        names = {"dataset": "Map", "reference": "Reference", "method": "Method", "f1": "F1"}
        yield Section(
            "study_f1",
            "Boundary F1 against SuperTAD",
            "Each method is given the reference's K. The comparison is circular: the reference is "
            "itself a minimum of structural entropy.",
            table=_titled(rows, **names, f1_sd="s.d.", boundaries="Boundaries", study="The study"),
        )
    if "simulated" in parts:
        yield from _simulated_sections(parts["simulated"])


def _titled(table: pd.DataFrame, **titles: str) -> pd.DataFrame:
    return table[list(titles)].rename(columns=titles)


def _chromosome_sections(rows: pd.DataFrame) -> Iterator[Section]:
    measures = {
        "Arrowhead F1": (chromosomes.ARROWHEAD, "f1"),
        "Halves F1": (chromosomes.HALVES, "f1"),
        "A tenth against all, F1": (chromosomes.THINNED, "f1"),
        "Boundaries on the null map": (chromosomes.NULL, "boundaries"),
    }
    keyed = rows.set_index(["dataset", "method"])
    columns = {"Boundaries": (chromosomes.ARROWHEAD, "boundaries")} | measures
    table = pd.DataFrame(
        {title: keyed.loc[keyed["reference"] == own, at] for title, (own, at) in columns.items()}
    )
    names = rows["dataset"].unique()
    figure, (grid,) = panels(1, len(measures), (2.3, 0.5 + 0.55 * len(names)), sharey=True)
    for axes, title in zip(grid, measures, strict=True):
        values = table[title].unstack().reindex(index=names, columns=list(chromosomes.METHODS))
        for index, method in enumerate(values):
            places = np.arange(len(names)) + (index - 2) / 8
            axes.plot(values[method], places, ls="", ms=5, label=method, **series_style(index))
        axes.set(title=title, xlim=(0, 1) if "F1" in title else None, ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), names)
        axes.grid(axis="x", alpha=0.3)
    shared_legend(figure)
    yield Section(
        "chromosomes",
        "Real chromosomes",
        "Boundary F1 against the ends of Arrowhead's domains, between two halves of the reads, and "
        "between a tenth of them and all. The null map keeps depth, decay and coverage, and has no "
        "domains. All but the first are means over replicates.",
        figure,
        table.round(3).rename_axis(["Map", "Method"]).reset_index(),
    )
    if len(bound := rows[rows["reference"] == chromosomes.COBOUND]):
        titles = {"dataset": "Map", "method": "Method", "boundaries": "Boundaries"}
        yield Section(
            "cobound",
            "Sites bound by CTCF and cohesin",
            "The share of boundaries near a CTCF peak that overlaps peaks of RAD21 and SMC3. The "
            "default caller keeps only as many of its strongest as TopDom calls.",
            table=_titled(bound, **titles, score="Share", random="Chance"),
        )


def _change_sections(rows: pd.DataFrame) -> Iterator[Section]:
    titles = {"dataset": "Map", "method": "Samples", "replicates": "Trials"}
    yield Section(
        "unchanged",
        "Comparing samples that do not differ",
        "Parts of one map's reads, at a false discovery rate of 5%. Where samples vary, each "
        "boundary's insulation is changed a little at random in each.",
        table=_titled(rows[rows["reference"] == chromosomes.NULL], **titles, score="No change in"),
    )
    planted = rows[rows["reference"] == chromosomes.PLANTED]
    yield Section(
        "planted_changes",
        "Planted changes",
        "In one half of the reads, the contacts across a tenth as many places as there are "
        "boundaries are halved.",
        table=_titled(
            planted, **titles | {"method": "Planted"}, precision="Precision", recall="Recall"
        ),
    )


def _block_figure(table: pd.DataFrame) -> Figure:
    figure, ((shift, pairs, merge, split, unequal),) = panels(1, 5, (2.2, 2.1))
    for index, (ratio, rows) in enumerate(table[table["equal"]].groupby("ratio")):
        style = series_style(index) | {"label": f"a/b = {ratio:g}"}
        first = rows[(rows["blocks"] == rows["blocks"].max()) & (rows["at"] == 0)]
        shift.plot("bins", "rise", data=first.query("change == 'shift' and bins > 0"), **style)
        joint = first.dropna(subset="summed")
        pairs.plot("summed", "rise", data=joint, ls="", **style)
        for axes, change in ((merge, "merge"), (split, "split")):
            least = rows[rows["change"] == change].groupby("blocks")["rise"].min()
            axes.plot(least.index, least.to_numpy(), **style)
            axes.set(xlabel="Blocks K", title=f"Cheapest {change}")
    pairs.axline((0, 0), slope=1, color=NEUTRAL, lw=0.6)
    cuts = table[~table["equal"] & (table["change"] == "split")]
    places = np.r_[0, np.cumsum(UNEQUAL_SIZES)][cuts["at"]] + cuts["bins"]
    unequal.plot(places, cuts["rise"], ".", color=NEUTRAL)
    shift.set(xlabel="Shift (bins)", ylabel="Rise in H2 (bits)", title="One shift")
    pairs.set(xlabel="Sum of the two rises", title="Two shifts together")
    unequal.set(xlabel="Place of the split (bin)", title="Unequal blocks, a/b = 100")
    for axes in (shift, merge, split, unequal):
        axes.axhline(0, color=NEUTRAL, lw=0.6)
    shared_legend(figure)
    return figure


def _real_sections(evidence: pd.DataFrame, tables: Tables) -> Iterator[Section]:
    changes = tables["real_changes"].groupby(["dataset", "partition", "change"], sort=False)["rise"]
    margins = changes.agg(least="min", lower=lambda rise: int((rise < 0).sum()), tried="size")
    names = {"dataset": "Map", "partition": "Partition", "change": "Change"}
    yield Section(
        "real_margins",
        "The margin of SuperTAD's partitions",
        "Every single shift, merge and split. The two levels of its tree minimise H3 together, so "
        "neither need be a minimum of H2 alone.",
        table=_titled(
            margins.reset_index(), **names, least="Least rise (bits)", lower="Lower", tried="Tried"
        ),
    )
    tests = int(evidence["p_value"].notna().sum())
    names = {"dataset": "Map", "reference": "Evidence", "method": "Method"}
    yield Section(
        "real_evidence",
        "Independent evidence on 2.5 Mb of chr19",
        "CTCF: the share of boundaries near a peak. Arrowhead: boundary F1 against its domains' "
        "ends. Random boundaries keep each caller's domain sizes. One locus with a dozen reference "
        f"boundaries cannot rank callers, and the {tests} p-values are not corrected: one in "
        "twenty would fall below 0.05 by chance.",
        _track_figure(tables["real_pixels"], tables["real_tracks"], evidence["method"].unique()),
        _titled(
            evidence.sort_values(["dataset", "reference"], kind="stable"),
            **names | {"boundaries": "Boundaries", "score": "Score", "random": "Random"},
            p_value="p",
        ),
    )


def _track_figure(pixels: pd.DataFrame, tracks: pd.DataFrame, methods: Iterable[str]) -> Figure:
    lines = pixels["dataset"].unique()
    figure, grid = panels(2, len(lines), (5, 1.7), sharex=True, sharey="row")
    order = list(dict.fromkeys([*methods, *tracks["track"]]))
    for line, (above, below) in zip(lines, grid.T, strict=True):
        own = pixels[pixels["dataset"] == line]
        n = own["column"].max() + 1
        matrix = np.zeros((n, n))
        matrix[own["row"], own["column"]] = own["contact"]
        band = as_contacts(matrix).band(n * 3 // 5)[0]
        draw_strip(above, band, np.ones(n, bool), 0, n, colour_scale(band))
        above.set_title(line)
        for row, track in enumerate(order):
            places = tracks.loc[(tracks["dataset"] == line) & (tracks["track"] == track), "bin"]
            colour = COLOURS[3] if track.startswith(("CTCF", "Arrowhead")) else COLOURS[0]
            below.vlines(places, row - 0.35, row + 0.35, colour, lw=1.2)
        ticks = np.linspace(0, n, 6)
        below.set_xticks(ticks, [f"{(START + tick * RESOLUTION) / 1e6:g}" for tick in ticks])
        below.set_yticks(range(len(order)), order)
        below.set(xlim=(0, n), ylim=(len(order) - 0.5, -0.5), xlabel="chr19 (Mb)")
    return figure


def _simulated_sections(rows: pd.DataFrame) -> Iterator[Section]:
    flat = rows[rows["reference"] == "truth"]
    counts = flat.pivot(index="dataset", columns="method", values="boundaries")
    f1 = flat.pivot(index="dataset", columns="method", values="f1")[counts["random"] > 0]
    methods = [name for name in (*_OURS, *CALLERS) if name in f1]
    table = f1[methods].copy()
    table["best rival at its best window"] = f1.filter(regex="|".join(CALLERS)).max(axis=1)
    table["random"] = f1["random"]
    figure, ((axes,),) = panels(1, 1, (10, 2.8))
    for index, method in enumerate(methods):
        own = flat[flat["method"] == method].set_index("dataset").loc[f1.index]
        places = np.arange(len(f1)) + (index - 2.5) / 9
        axes.errorbar(places, own["f1"], own["f1_sd"], ls="", label=method, **series_style(index))
    axes.plot(range(len(f1)), f1["random"], "_", color=NEUTRAL, ms=22, label="random")
    axes.set_xticks(range(len(f1)), f1.index)
    axes.set(ylabel="Boundary F1", ylim=(0, 1.03))
    axes.grid(axis="y", alpha=0.3)
    shared_legend(figure)
    yield Section(
        "simulated",
        "Simulated chromosomes with distance decay",
        "Mean ± s.d. over replicates, with each caller's defaults. A rival's best window is chosen "
        "for each scenario with the truth in hand.",
        figure,
        table.round(3).rename_axis(index="Scenario", columns=None).reset_index(),
    )
    counts = counts[["random", *methods]].rename(columns={"random": "planted"})
    yield Section(
        "counts",
        "Boundaries called",
        "Where none is planted, every call is false.",
        table=counts.rename_axis(index="Scenario", columns=None).reset_index(),
    )
    names = {"dataset": "Scenario", "method": "Method", "boundaries": "Boundaries"}
    yield Section(
        "stability",
        "Cutting the chromosome",
        "The share of boundaries more than two windows from the cut that stay in the same bin.",
        table=_titled(
            flat[flat["method"].isin(_OURS)],
            **names | {"kept_after_cut": "Kept", "least_kept_after_cut": "Kept, worst replicate"},
            median_margin="Median margin (bits)",
        ).dropna(axis=1, how="all"),
    )
    if len(nested := rows[rows["reference"] != "truth"]):
        scores = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
        table = _titled(nested, **names, reference="Level", **scores)
        yield Section("nested", "Nested domains", "Each level against its own truth.", table=table)
