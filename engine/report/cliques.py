"""The table and pictures of a clique search."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from engine.graph.graph import Graph
from engine.report.graphs import ROWS_SHOWN, draw_matrix, link_counts, outline
from engine.report.page import Section
from engine.report.plotting import COLOURS, FAINT, dots, panels, shared_legend
from engine.report.resamples import null_sections

if TYPE_CHECKING:
    from engine.inference.cliques.finding import Clique


def clique_table(graph: Graph, clique: "Clique") -> pd.DataFrame:
    """A row for each node of a simple, unweighted graph: members first, each part by score."""
    member = np.zeros(graph.n_nodes, int)
    member[clique.nodes] = 1
    table = {
        "node": graph.names,
        "member": member,
        "score": clique.scores,
        "links_to_members": (graph.csr @ member).astype(int),
        "degree": link_counts(graph),
    }
    return pd.DataFrame(table).sort_values(["member", "score"], ascending=False)


def clique_sections(graph: Graph, clique: "Clique") -> list[Section]:
    """Call inside `styled()`."""
    table, size = clique_table(graph, clique), len(clique.nodes)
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
        "The set is outlined, and followed by the nodes that came closest to joining it. A node's "
        "score is the log likelihood ratio of its pairs with the set, against the background."
    )
    quantity = "Evidence of the best set"
    null_text = "The whole search was repeated on graphs drawn from the fitted background."
    top = table[: min(size + 10, 10 * ROWS_SHOWN)]
    top = top.assign(member=np.where(top.member, "yes", "no"))
    top.columns = ["Node", "Member", "Score", "Links to members", "Degree"]
    return [
        Section("clique", "The set", text, figure),
        *null_sections(clique.evidence, clique.null_evidence, quantity, null_text),
        Section("members", "Highest scorers", table=top),
    ]
