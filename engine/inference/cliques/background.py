"""The models of link probability that a group must stand out from.

Each can be refitted without a group's own links, which would otherwise explain themselves.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.graph.graph import Graph
from engine.inference.cliques.settings import SETTINGS
from engine.linalg.eigensolver import sparse_eigenpairs


@dataclass(frozen=True)
class Background:
    """Independent edges, with P = Y diag(signs) Yᵀ held above floor floorᵀ."""

    positions: Array  # (n, rank + 1) float32: Y, and then the floor.
    signs: Array

    @classmethod
    def of(cls, positions: Array, signs: Array, floor: Array) -> Self:
        joined = np.empty((len(floor), len(signs) + 1), np.float32)
        joined[:, :-1], joined[:, -1] = positions, floor
        return cls(joined, signs.astype(np.float32))

    def among(self, nodes: Array) -> Array:
        """The probabilities of all pairs of `nodes`, as a square matrix."""
        positions, floor = self.positions[nodes, :-1], self.positions[nodes, -1]
        return np.clip((positions * self.signs) @ positions.T, np.outer(floor, floor), 1)


class DegreeModel:
    """P = dᵢ dⱼ / Σd. One is added to each degree, as a prior."""

    rank = 1

    def __init__(self, graph: Graph) -> None:
        self.matrix, self.degrees = graph.csr, np.diff(graph.csr.indptr).astype(float)

    def whole(self) -> Background:
        return self._of(self.degrees, self.degrees.sum())

    def outside(self, members: Array) -> Array:
        """Every node's links to non-members."""
        return self.degrees - _spread(self.matrix, members, np.ones((len(members), 1)))[:, 0]

    def without(self, members: Array) -> Background:
        outside = self.outside(members)
        return self._of(outside, outside.sum() - outside[members].sum())

    def _of(self, degrees: Array, volume: float) -> Background:
        # The prior is scaled so that the mean degree stays as it is.
        mean = max(degrees.sum(), 1) / len(degrees)
        weights = (degrees + 1) * (mean / (mean + 1) / math.sqrt(max(volume, 1)))
        return Background.of(weights[:, None], np.ones(1), weights)


class LowRankModel:
    """From the eigenvectors V of M = S A S that stand above the noise, S = (D + mean degree)^-½.

    Scaling keeps the rank of P, evens out the noise, and stops hubs from taking the eigenvectors.
    """

    def __init__(self, graph: Graph, max_rank: int) -> None:
        self.matrix, degrees = graph.csr, np.diff(graph.csr.indptr)
        self.scale = 1 / np.sqrt(degrees + degrees.mean())
        self.floor = (degrees + 1) * math.sqrt(SETTINGS.floor_share / (degrees + 1).sum())
        # Noise has norm 2 √(variance of a row), here of the row at the end of a random edge.
        variance = np.average(self.scale**2 * (graph.csr @ self.scale**2), weights=degrees)
        self.noise_edge = 2 * SETTINGS.noise_margin * math.sqrt(variance * (1 - graph.density))
        self.vectors = self._above_noise(min(max_rank, graph.n_nodes - 1))
        self.rank, scale = self.vectors.shape[1], self.scale[:, None]
        self.images = scale * (graph.csr @ (scale * self.vectors))  # M V
        self.projected = self.vectors.T @ self.images

    def _above_noise(self, max_rank: int) -> Array:
        for count in sorted({min(max_rank, each) for each in (4, 12, max_rank)}):
            # Values inside the noise converge slowly, and are only needed roughly.
            values, vectors, *_ = sparse_eigenpairs(
                self.matrix, count, scale=self.scale, tolerance=1e-2, values_only=True
            )
            kept = abs(values) >= min(self.noise_edge, abs(values).max())
            if not kept.all():
                break
        return vectors[:, kept]

    def whole(self) -> Background:
        return self._placed(self.images, self.projected)

    def without(self, members: Array) -> Background:
        """The rest of the graph is projected on V with the members' rows zeroed, and each node is
        placed by its links to that rest (Nyström's method). A direction that only the members'
        links supported sinks into the noise.
        """
        own, scale = self.vectors[members], self.scale[:, None]
        images = self.images - scale * _spread(self.matrix, members, scale[members] * own)
        projected = self.projected - own.T @ images[members] - self.images[members].T @ own
        lengths, axes = np.linalg.eigh(np.eye(self.rank) - own.T @ own)
        whitening = axes * np.where(lengths > 1e-9, np.maximum(lengths, 1e-9) ** -0.5, 0)
        return self._placed(images @ whitening, whitening.T @ projected @ whitening)

    def _placed(self, images: Array, projected: Array) -> Background:
        values, axes = np.linalg.eigh(projected)
        sizes = np.abs(values)
        kept = (sizes >= min(self.noise_edge, sizes.max())) & (sizes > 1e-9)
        positions = images @ (axes[:, kept] / np.sqrt(sizes[kept])) / self.scale[:, None]
        return Background.of(positions, np.sign(values[kept]), self.floor)


Model = DegreeModel | LowRankModel


def fit_models(graph: Graph, max_rank: int) -> list[Model]:
    """The degree model and, if the graph is dense and has more to it, a low-rank one."""
    models: list[Model] = [DegreeModel(graph)]
    if max_rank > 1 and graph.n_nodes * graph.density**2 >= SETTINGS.dense_overlap:
        models.append(LowRankModel(graph, max_rank))
    return models[: 1 + (models[-1].rank > 1)]


def _spread(matrix: sparse.csr_array, nodes: Array, values: Array) -> Array:
    """matrix[nodes].T @ values. SciPy's row indexing costs far more for a few rows."""
    return kernels.inference.spread_rows(matrix.indptr, matrix.indices, nodes, values)
