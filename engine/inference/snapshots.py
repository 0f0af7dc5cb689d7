"""Several graphs on the same scale."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from engine.errors import check_choice
from engine.graph.graph import Graph
from engine.graph.weights import RESCALINGS, rescaled_weights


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
