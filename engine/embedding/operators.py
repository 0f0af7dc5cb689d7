"""The symmetric operator whose eigenvectors embed a graph, for NumPy or torch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from engine.device.operator import ScaledAdjacency, adjacency_on, array_on
from engine.graph.graph import Graph
from engine.linalg.composed import Gram

if TYPE_CHECKING:
    import torch


def operator_of(
    graphs: Sequence[Graph],
    device: "torch.device | None",
    augment_diagonal: bool = False,
    directed: bool = False,
) -> ScaledAdjacency | Gram:
    """The symmetric operator to solve: A or, if any graph is directed, Aᵀ A."""
    n, directed = graphs[0].n_nodes, directed or any(graph.directed for graph in graphs)
    sides = [adjacency_on(graphs, device)]
    if directed:
        sides.append(adjacency_on(graphs, device, transposed=True))
    if augment_diagonal:
        diagonals = [graph.csr.diagonal() if graph.n_loops else np.zeros(n) for graph in graphs]
        loops = array_on(np.array(diagonals, np.float64), device)
        degrees = sum(side.degrees() for side in sides) / len(sides) - loops
        sides = [side.with_loops(degrees / max(1, n - 1) - loops) for side in sides]
    if not directed:
        return sides[0]
    units = [1 / float(abs(graph.csr.data).max(initial=0) or 1) for graph in graphs]
    return Gram(sides[0], sides[1], array_on(np.array(units), device))
