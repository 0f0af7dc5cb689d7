"""The table and pictures of a search for dense groups."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from engine.graph.graph import Graph
from engine.report.graphs import ROWS_SHOWN, draw_matrix, outline, short
from engine.report.node_tables import clique_table, link_counts
from engine.report.page import Section
from engine.report.plotting import COLOURS, FAINT, dots, panels, shared_legend
from engine.report.resamples import null_sections

if TYPE_CHECKING:
    from engine.inference.cliques.finding import Clique

_GROUPS_DRAWN, _NAMES_SHOWN = 20, 6


def clique_sections(graph: Graph, clique: "Clique") -> list[Section]:
    """Call inside `styled()`."""
    table = clique_table(graph, clique).sort_values(["member", "score"], ascending=False)
    top = table[: min(len(clique.nodes) + 10, 10 * ROWS_SHOWN)].drop(columns="group")
    top = top.assign(member=np.where(top.member, "yes", "no"))
    top.columns = ["Node", "Member", "Score", "Links to members", "Degree"]
    quantity = "Evidence of the best group of strangers"
    null_text = "The whole search was repeated on random graphs with the same degrees."
    return [
        _groups_section(graph, clique),
        _first_group_section(graph, len(clique.nodes), table),
        *null_sections(clique.evidence, clique.null_evidence, quantity, null_text),
        Section("members", "Highest scorers for the first group", table=top),
    ]


def _groups_section(graph: Graph, clique: "Clique") -> Section:
    shown, degrees = clique.groups[:_GROUPS_DRAWN], link_counts(graph)
    columns = min(len(shown), 5)
    figure, grid = panels(-(-len(shown) // columns), columns, (1.75, 2.0))
    for place, (axes, group) in enumerate(zip(grid.flat, shown, strict=False), 1):
        order = group.nodes[np.argsort(-degrees[group.nodes], kind="stable")]
        draw_matrix(axes, graph.csr, order)
        colour = COLOURS[3] if group.kind == "strangers" else "black"
        axes.set_title(f"{place}: {len(order):,} nodes, {group.kind}", color=colour, fontsize=8)
        axes.set(xticks=[], yticks=[])
    for axes in grid.flat[len(shown) :]:
        axes.remove()
    rows = [
        {
            "Group": place,
            "Nodes": len(group.nodes),
            "Kind": group.kind,
            "Share linked": group.density,
            "Share expected": group.expected_density,
            "Evidence": round(group.evidence),
            "p-value": "" if group.p_value is None else f"{group.p_value:.2g}",
            "Members": ", ".join(map(short, group.names[:_NAMES_SHOWN]))
            + ", …" * (len(group.names) > _NAMES_SHOWN),
        }
        for place, group in enumerate(clique.groups, 1)
    ]
    text = (
        "Each square shows the links among one group's members, in order of degree. The members of "
        "a natural group are also related through the rest of the graph, and strangers are not. "
        "Communities are allowed under the null, so only strangers can have a small p-value."
    )
    return Section("groups", "The groups", text, figure, pd.DataFrame(rows))


def _first_group_section(graph: Graph, size: int, table: pd.DataFrame) -> Section:
    figure, grid = panels(1, 2, (4.0, 3.6))
    matrix, scores = grid[0]
    draw_matrix(matrix, graph.csr, table.index[: max(3 * size, 40)].to_numpy())
    outline(matrix, [size])
    matrix.set_title("Links among the highest scorers")
    for flag, colour, name in (0, FAINT, "others"), (1, COLOURS[3], "members"):
        rows = table[table.member == flag]
        dots(scores, rows.degree, rows.score, len(rows), color=colour, label=name)
    scores.set_xscale("symlog", linthresh=1, linscale=0.3)
    scores.set(xlabel="Degree", ylabel="Score", title="Every node's score")
    scores.set_xlim(0.8 * table.degree.min() - 0.3, 1.25 * table.degree.max())
    shared_legend(figure)
    text = (
        "The group is outlined, and followed by the nodes that came closest to joining it. A "
        "node's score is the log likelihood ratio of its pairs with the group."
    )
    return Section("clique", "The first group", text, figure)
