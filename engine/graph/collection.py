"""Any number of graphs, put on one set of nodes."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from engine.errors import GraphWarning, InputError
from engine.graph.graph import Graph


def first_named(graphs: Sequence[Graph]) -> Graph:
    """The graph whose order of nodes the others take: the first with names, or else the first."""
    return next((graph for graph in graphs if graph.named), graphs[0])


def on_shared_nodes(graphs: Sequence[Graph], titles: Sequence[str] | None = None) -> list[Graph]:
    """Every graph on all the nodes, in order of first appearance. Errors use the `titles`.

    An edge list cannot name an isolated node, so a node that a graph lacks is isolated there.
    Graphs without names are paired by row, and must be of one size. Events are kept.
    """
    titles = titles or [f"graph {place}" for place in range(len(graphs))]
    first = graphs[0]
    if any(not graph.named for graph in graphs) or all(graph.numbered for graph in graphs):
        for title, graph in zip(titles, graphs, strict=True):
            if graph.n_nodes != first.n_nodes:
                raise InputError(
                    f"graphs without node names must be of one size, but {titles[0]} has "
                    f"{first.n_nodes:,} nodes and {title} has {graph.n_nodes:,}"
                )
        named = first_named(graphs)
        return [graph.in_order_of(named) for graph in graphs]
    if all(np.array_equal(graph.names, first.names) for graph in graphs):
        return list(graphs)
    row_of: dict[object, int] = {}
    rows = [
        np.array([row_of.setdefault(name, len(row_of)) for name in graph.names], np.int32)
        for graph in graphs
    ]
    n, owners = len(row_of), np.bincount(np.concatenate(rows))
    for title, own in zip(titles, rows, strict=True):
        if np.bincount(own).max() > 1:
            raise InputError(f"{title} cannot be matched by name, because its names repeat")
    if owners.max() == 1:
        examples = f"{first.names[0]!r} and {graphs[1].names[0]!r}"
        raise InputError(f"the graphs share no node names; the first two start with {examples}")
    if partial := int((owners < len(graphs)).sum()):
        message = f"{partial:,} of {n:,} nodes are missing from a graph, and are isolated there"
        warnings.warn(message, GraphWarning, stacklevel=3)
    names, shared = list(row_of), []
    for graph, own in zip(graphs, rows, strict=True):
        links = graph.csr.tocoo()
        matrix = sparse.csr_array((links.data, (own[links.row], own[links.col])), (n, n))
        shared.append(Graph(matrix, names))
        shared[-1].events = graph.events and graph.events.renumbered(own)
    return shared
