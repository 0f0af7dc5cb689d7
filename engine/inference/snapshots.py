"""Several graphs on the same nodes, and on the same scale."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from engine.errors import GraphWarning, InputError, check_choice
from engine.graph.graph import Graph
from engine.graph.weights import RESCALINGS, rescaled_weights


def on_same_nodes(first: Graph, second: Graph) -> tuple[Graph, Graph]:
    """Both graphs in the first one's order, followed by any named nodes that only the second has.

    An edge list cannot name an isolated node, so a node that one graph lacks is isolated there.
    Graphs without names are paired by row, and must be of one size. Events are kept.
    """
    first.require_pairable(second)
    given = first, second
    if first.named and second.named and not np.array_equal(first.names, second.names):
        names = list(dict.fromkeys([*first.names, *second.names]))
        if any(len(set(each.names)) < each.n_nodes for each in (first, second)):
            raise InputError("the graphs cannot be matched by name, because names repeat")
        shared = first.n_nodes + second.n_nodes - len(names)
        if not shared:
            examples = f"{first.names[0]!r} and {second.names[0]!r}"
            raise InputError(f"the graphs share no node names; their first are {examples}")
        if shared < len(names):
            message = (
                f"{len(names) - shared} of {len(names)} nodes are in only one of the graphs, "
                "and count as isolated in the other"
            )
            warnings.warn(message, GraphWarning, stacklevel=3)
            first, second = _padded(first, names), _padded(second, names)
    return _with_events(first, given[0]), _with_events(second.in_order_of(first), given[1])


def rescaled_together(graphs: Sequence[Graph], rescale: str | None) -> list[Graph]:
    """Ranks are taken within each graph, and logarithms in one unit for all.

    A graph's own unit is its smallest weight, which varies widely by chance, and would shift all
    its weights against the others'.
    """
    if rescale is not None:
        check_choice("rescale", rescale, RESCALINGS)
    if rescale is None or not any(graph.weighted for graph in graphs):
        return list(graphs)
    unit = min(abs(graph.csr.data).min(initial=np.inf) for graph in graphs)
    rescaled = []
    for graph in graphs:
        parts = rescaled_weights(graph.csr.data, rescale, unit), graph.csr.indices, graph.csr.indptr
        matrix = sparse.csr_array(parts, graph.csr.shape)
        rescaled.append(Graph(matrix, graph.names if graph.named else None))
    return rescaled


def _with_events(graph: Graph, original: Graph) -> Graph:
    if graph is not original and original.events is not None:
        row_of = {name: row for row, name in enumerate(graph.names)}
        graph.events = original.events.renumbered(np.array([*map(row_of.get, original.names)]))
    return graph


def _padded(graph: Graph, names: list[object]) -> Graph:
    matrix = graph.to_scipy()
    matrix.resize((len(names), len(names)))
    return Graph(matrix, list(dict.fromkeys([*graph.names, *names])))
