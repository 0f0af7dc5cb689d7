"""ASE, GEE and the random projection for a batch of copies, started from the graph's own."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, namespace_of, to_numpy
from engine.device.operator import adjacency_on, array_on
from engine.embedding.encoder import encode, gee, unit_length
from engine.embedding.methods import projection
from engine.embedding.operators import operator_of
from engine.embedding.spectral import ase
from engine.graph.graph import Graph
from engine.inference.power.block_iteration import HostBlocks, Solved, refine
from engine.inference.power.copies import Copies, Copy
from engine.inference.power.settings import SETTINGS
from engine.linalg.composed import Gram
from engine.linalg.eigensolver import leading_eigenpairs
from engine.linalg.ritz import Operator
from engine.randomness import stream_key

if TYPE_CHECKING:
    import torch


class WarmSpectral:
    """The same positions as `ase`, up to a rotation. Out- and in-positions stand side by side."""

    def __init__(self, copies: Copies, dim: int, gpu: "torch.device | None") -> None:
        self.copies, self.dim, self.gpu = copies, dim, gpu
        self.device, self.directed = str(gpu or "cpu"), copies.graph.directed
        step, n = kernels.inference.copies.BLOCK_COLUMNS, copies.graph.n_nodes
        width = step * math.ceil((dim * (1 + SETTINGS.extra_share) + SETTINGS.extra_columns) / step)
        self.start: Array | None = None
        if n <= 4 * width:
            return
        # Only roughly, since the extra columns may lie among the noise's eigenvectors.
        operator = operator_of([copies.graph], gpu)
        base = leading_eigenpairs(operator, width, SETTINGS.tolerance, values_only=True)
        sizes = abs(to_numpy(base.values[0]))
        if isinstance(operator, Gram):
            sizes = np.sqrt(sizes) / float(operator.unit[0])
        self.unit, self.unseen = sizes[0], sizes[-1]
        # Where the spectrum is flat, the copies' eigenvectors are not near the graph's.
        if 0 < self.unseen < (1 - copies.noise) * sizes[dim - 1]:
            self.start = np.ascontiguousarray(to_numpy(base.vectors[0]), np.float32)

    def __call__(self, batch: Sequence[Copy]) -> list[Array]:
        solved = [None] * len(batch) if self.start is None else self._refined(batch, self.start)
        left = [Graph(copy.matrix) for copy, each in zip(batch, solved, strict=True) if not each]
        fresh = iter(self._afresh(left))
        return [
            self._positions(copy.matrix, each) if each else next(fresh)
            for copy, each in zip(batch, solved, strict=True)
        ]

    def _refined(self, batch: Sequence[Copy], start: Array) -> list[Solved | None]:
        blocks = np.repeat(start[None], len(batch), 0)
        for block, copy in zip(blocks, batch, strict=True):
            if len(copy.members):  # The group brings an eigenvector of its own.
                block[:, -1] = 0
                block[copy.members, -1] = 1
        group_noise = [self.copies.group_noise(len(copy.members)) for copy in batch]
        unseen = np.hypot(self.unseen, group_noise) / self.unit
        operator = self._operator([copy.matrix for copy in batch])
        if self.directed:
            backward = self._operator([copy.matrix.T.tocsr() for copy in batch])
            operator = Gram(operator, backward, array_on(np.ones(len(batch)), self.gpu))
            unseen **= 2
        return refine(operator, array_on(blocks, self.gpu), self.dim, unseen)

    def _operator(self, matrices: list[sparse.csr_array]) -> Operator:
        """In units of the graph's largest singular value, which keeps any weights in float32."""
        if self.gpu is None:
            on_host = HostBlocks.of(matrices)
            on_host.weights[:] /= np.float32(self.unit)
            return on_host
        from engine.device.adjacency import SparseAdjacency

        on_gpu = SparseAdjacency.of_matrices(matrices, self.gpu)
        assert on_gpu.weights is not None
        return SparseAdjacency(on_gpu.indptr, on_gpu.indices, on_gpu.weights / float(self.unit))

    def _positions(self, matrix: sparse.csr_array, solved: Solved) -> Array:
        sizes = self.unit * (np.sqrt(abs(solved.values)) if self.directed else abs(solved.values))
        positions = solved.vectors * np.sqrt(sizes)
        return np.hstack([matrix @ positions / sizes, positions]) if self.directed else positions

    def _afresh(self, graphs: list[Graph]) -> list[Array]:
        positions: list[Array] = []
        # One at a time on the host, where the batched solver would import torch.
        for run in [graphs] if self.gpu and graphs else [[graph] for graph in graphs]:
            found = ase(run, self.dim, tolerance=SETTINGS.tolerance, device=self.device)
            sides = [found.positions]
            if self.directed and found.in_positions is None:  # The noise left it symmetric.
                sides.append(found.positions * np.sign(found.eigenvalues)[:, None])
            elif self.directed:
                sides.append(found.in_positions)
            positions += list(np.concatenate(sides, 2))
        return positions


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
