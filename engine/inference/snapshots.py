"""Two graphs on the same nodes, and the pairs of graphs made by swapping their entries."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse

from engine.device.adjacency import BitAdjacency, adjacency_of
from engine.errors import GraphWarning, InputError
from engine.graph.graph import Graph
from engine.models.rdpg import sample_adjacency
from engine.randomness import generator


def on_same_nodes(first: Graph, second: Graph) -> tuple[Graph, Graph]:
    """Both graphs in the first one's order, followed by any named nodes that only the second has.

    An edge list cannot name an isolated node, so a node that one graph lacks is isolated there.
    """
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
    return first, second.in_order_of(first)


def _padded(graph: Graph, names: list[object]) -> Graph:
    matrix = graph.to_scipy()
    matrix.resize((len(names), len(names)))
    return Graph(matrix, list(dict.fromkeys([*graph.names, *names])))


class Swaps:
    """Exchanges each pair's entries between two graphs with probability ½."""

    def __init__(self, before: Graph, after: Graph, device: torch.device) -> None:
        self.before, self.after, self.device = before, after, device
        self.directed = before.directed or after.directed
        operator = adjacency_of([before, after], device)
        self.words = operator.words if isinstance(operator, BitAdjacency) else None
        if self.words is None:
            differing = before.csr != after.csr
            self.ends = (differing if self.directed else sparse.triu(differing)).nonzero()

    @property
    def bytes_each(self) -> int:
        """Roughly, for one resampled graph."""
        if self.words is None:
            return 12 * max(self.before.csr.nnz, self.after.csr.nnz)
        return self.words[0].nbytes

    def graphs(self, keys: Sequence[int]) -> list[Graph]:
        """Two graphs for each key."""
        if self.words is None:
            return [graph for key in keys for graph in self._swap_entries(key)]
        halves = np.full((len(keys), self.before.n_nodes, 2), 0.5)
        coins = sample_adjacency(halves, keys, self.device).words
        flips = coins & (self.words[0] ^ self.words[1])
        return BitAdjacency((self.words ^ flips[:, None]).flatten(0, 1)).graphs()

    def _swap_entries(self, key: int) -> tuple[Graph, Graph]:
        before, after = self.before.csr, self.after.csr
        chosen = generator(key, "swaps").random(len(self.ends[0])) < 0.5
        ends = self.ends[0][chosen], self.ends[1][chosen]
        mask = sparse.csr_array((np.ones(len(ends[0]), bool), ends), before.shape)
        mask = mask if self.directed else mask + mask.T
        given, taken = before.multiply(mask), after.multiply(mask)
        return Graph(before - given + taken), Graph(after - taken + given)
