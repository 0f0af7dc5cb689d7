"""Results as a row for each node. Writing one must not wait for matplotlib to load."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.graph.graph import Graph

if TYPE_CHECKING:
    from engine.inference.cliques.finding import Clique
    from engine.inference.comparison.change import Comparison


def link_counts(graph: Graph) -> Array:
    """Each node's number of neighbours; out-neighbours if the graph is directed."""
    return np.diff(graph.csr.indptr) - (graph.csr.diagonal() != 0)


def clique_table(graph: Graph, clique: "Clique") -> pd.DataFrame:
    """A row for each node of a simple, unweighted graph: by group, and then by score.

    A node in several groups is given the first. The other columns are about the first group.
    """
    group = np.zeros(graph.n_nodes, int)
    for place, each in reversed(list(enumerate(clique.groups, 1))):
        group[each.nodes] = place
    member = (group == 1).astype(int)
    table = {
        "node": graph.names,
        "group": pd.Series(group, dtype="Int64").mask(group == 0),
        "member": member,
        "score": clique.scores,
        "links_to_members": (graph.csr @ member).astype(int),
        "degree": link_counts(graph),
    }
    return pd.DataFrame(table).sort_values(["group", "score"], ascending=[True, False])


def change_table(before: Graph, after: Graph, found: "Comparison") -> pd.DataFrame:
    """A row for each node of two graphs in one order, the strongest evidence first."""
    changed = np.zeros(before.n_nodes, int)
    changed[found.changed] = 1
    table = {
        "node": found.names,
        "changed": changed,
        "q_value": np.nan if found.withheld else found.q_values,
        "moved": np.sqrt(found.per_node),
        "degree_before": link_counts(before),
        "degree_after": link_counts(after),
    }
    return pd.DataFrame(table).iloc[found.ranking]
