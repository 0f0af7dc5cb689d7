"""A fitted graph's rescaling of weights, kept so that new nodes' links get the same."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.device.batch import Batch
from engine.graph.graph import Graph
from engine.graph.weights import rescaled_weights


@dataclass(frozen=True)
class Rescaling:
    name: str
    sizes: Array  # Rising: the graph's distinct weights for "rank", else the least; or none.
    ranks: Array

    @classmethod
    def of(cls, graph: Graph, name: str | None) -> Self | None:
        """From the graph as it was before `graph.rescaled(name)`."""
        if name is None:
            return None
        none = np.empty(0)
        if name == "binary" or not graph.weighted:
            return cls(name, none, none)
        sizes = abs(graph.csr.data)
        if name == "log":
            return cls(name, sizes.min(keepdims=True), none)
        distinct, places = np.unique(sizes, return_index=True)
        return cls(name, distinct, rescaled_weights(sizes, name)[places])

    def apply(self, links: Any) -> Any:
        """To a NumPy or CSR array. A weight that the graph lacked ranks between its neighbours."""
        if sparse.issparse(links):
            links = sparse.csr_array(links, dtype=np.float64, copy=True)
            links.sum_duplicates()
            links.data = self.apply(links.data)
            return links
        links = links.astype(np.float64)
        if len(self.ranks):
            return np.sign(links) * np.interp(abs(links), self.sizes, self.ranks)
        return np.sign(links) * (np.log1p(abs(links) / self.sizes) if len(self.sizes) else 1)


def rescaled(batch: Batch, name: str | None) -> tuple[Batch, Rescaling | None]:
    """Each graph rescaled on its own and, if there is only one, how."""
    if name is None:
        return batch, None
    changed = replace(batch, graphs=[graph.rescaled(name) for graph in batch.graphs])
    return changed, Rescaling.of(batch.graphs[0], name) if batch.single else None
