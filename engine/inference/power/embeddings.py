"""ASE, GEE and the random projection for a batch of copies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.arrays import Array, namespace_of, to_numpy
from engine.device.operator import HostAdjacency, adjacency_on, array_on, packs_well
from engine.embedding.encoder import encode, gee, unit_length
from engine.embedding.methods import projection
from engine.embedding.operators import operator_of
from engine.embedding.spectral import sides_of, warn_of_failures
from engine.graph.graph import Graph
from engine.inference.power.copies import Copies, Copy
from engine.inference.power.settings import SETTINGS
from engine.linalg.eigensolver import leading_eigenpairs
from engine.linalg.ritz import Operator
from engine.randomness import stream_key

if TYPE_CHECKING:
    import torch


class Spectral:
    """The same positions as `ase`, up to signs. Out- and in-positions stand side by side."""

    def __init__(self, copies: Copies, dim: int, gpu: "torch.device | None") -> None:
        self.dim, self.gpu, self.directed = dim, gpu, copies.graph.directed
        # Then the copies are multiplied in their own form, and need no checking.
        self.as_they_are = not (gpu or self.directed or packs_well([copies.graph]))

    def __call__(self, batch: Sequence[Copy]) -> list[Array]:
        if self.as_they_are:
            operator: Operator = HostAdjacency.of_matrices([copy.matrix for copy in batch])
        else:
            graphs = [Graph(copy.matrix) for copy in batch]
            operator = operator_of(graphs, self.gpu, directed=self.directed)
        pairs = leading_eigenpairs(operator, self.dim, SETTINGS.tolerance)
        if not pairs.converged.all():
            warn_of_failures(pairs)
        sides = sides_of(operator, pairs.values, pairs.vectors)[1]
        return list(to_numpy(namespace_of(pairs.values).concatenate(sides, 2)))


class WarmEncoder:
    """GEE without labels: each copy's classes are refitted, starting from the graph's."""

    def __init__(self, copies: Copies, dim: int, gpu: "torch.device | None") -> None:
        self.k, self.gpu = dim, gpu
        found = gee(copies.graph, k=dim, seed=copies.key, device=str(gpu or "cpu"))
        self.labels = found.labels.astype(np.int64)

    def __call__(self, batch: Sequence[Copy]) -> list[Array]:
        adjacency = adjacency_on([Graph(copy.matrix) for copy in batch], self.gpu)
        labels = array_on(np.tile(self.labels, (len(batch), 1)), self.gpu)
        positions = encode(adjacency, labels, self.k)
        for _ in range(SETTINGS.gee_rounds):
            previous, labels = labels, self._nearest_centres(unit_length(positions), labels)
            if (previous == labels).all():
                break
            positions = encode(adjacency, labels, self.k)
        return list(to_numpy(positions))

    def _nearest_centres(self, points: Any, labels: Any) -> Any:
        """One step of k-means. A class that has emptied stays empty."""
        xp = namespace_of(points)
        belongs = xp.eye(self.k, dtype=points.dtype, device=points.device)[labels].mT
        sizes = belongs @ xp.ones_like(points[..., :1])
        centres = belongs @ points / sizes.clip(min=1)
        halves = xp.where(sizes[..., 0] > 0, (centres * centres).sum(2) / 2, xp.inf)
        return (points @ centres.mT - halves[:, None]).argmax(2)


class RandomProjection:
    """A R. The copies of one draw share R, without which they could not be compared."""

    def __init__(self, copies: Copies, dim: int, gpu: "torch.device | None") -> None:
        self.copies, self.dim = copies, dim

    def __call__(self, batch: Sequence[Copy]) -> list[Array]:
        n, key = self.copies.graph.n_nodes, self.copies.key
        return [copy.matrix @ projection(n, self.dim, stream_key(key, copy.draw)) for copy in batch]
