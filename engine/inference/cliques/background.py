"""The low-rank model that a clique must stand out from: fitting, refitting and sampling it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.adjacency import Adjacency, adjacency_of
from engine.device.tensors import to_tensor
from engine.graph.graph import Graph
from engine.linalg.eigensolver import leading_eigenpairs
from engine.randomness import generator, stream_key

# A low-rank fit can be zero or negative; no pair falls below this share of what degrees predict.
_FLOOR = 0.1
_PAIRS_AT_ONCE = 1 << 18
_POWER_STEPS = 3


@dataclass(frozen=True)
class Background:
    """Independent edges, with P = Y diag(signs) Yᵀ held between floor floorᵀ and 1.

    Given an `earlier` graph, its edges have 1 − loss (1 − P) and the other pairs gain · P. Both
    rates are 1 for an independent draw, and 0 for a copy.
    """

    positions: Array  # (n, rank): Y.
    signs: Array
    floor: Array
    earlier: sparse.csr_array | None = None
    gain: float = 1.0
    loss: float = 1.0

    def __getitem__(self, nodes: Array) -> Self:
        earlier = None if self.earlier is None else self.earlier[nodes][:, nodes]
        return replace(
            self, positions=self.positions[nodes], floor=self.floor[nodes], earlier=earlier
        )

    def degrees_only(self) -> "Background":
        """The rank-one model dᵢ dⱼ / Σd, which cannot absorb a clique."""
        return Background(self.floor[:, None] / math.sqrt(_FLOOR), np.ones(1), self.floor)

    def probabilities(self, rows: Array, columns: Array) -> Array:
        chance = self.floor.take(rows) * self.floor.take(columns)
        for first in range(0, len(rows), _PAIRS_AT_ONCE):
            run = slice(first, first + _PAIRS_AT_ONCE)
            products = self.positions.take(rows[run], 0) * self.positions.take(columns[run], 0)
            np.clip(products @ self.signs, chance[run], 1, out=chance[run])
        if self.earlier is None or not len(rows):
            return chance
        fresh = np.minimum(self.gain * chance, 1)
        kept = np.maximum(1 - self.loss * (1 - chance), fresh)
        return np.where(self.earlier[rows, columns] != 0, kept, fresh)

    def following(self, earlier: sparse.csr_array, later: sparse.csr_array) -> Self:
        """This model of `earlier`, with the rates at which `later` gained and lost edges."""
        plain = replace(self, earlier=None)
        turnover = (1 - plain.probabilities(*earlier.nonzero())).sum() + 2
        shared = earlier.multiply(later).nnz
        gain, loss = ((each.nnz - shared + 2) / turnover for each in (later, earlier))
        return replace(self, earlier=earlier, gain=gain, loss=loss)

    def residuals(self, graph: Graph, device: torch.device) -> Tensor:
        """(n, n) int8: the standardised A − P."""
        model = self.positions.T, self.signs, self.floor
        earlier = None if self.earlier is None else to_tensor(Graph(self.earlier).words(), device)
        columns, signs, floor = (to_tensor(part, device, np.float32) for part in model)
        # Without a least variance, a few improbable edges outweigh a clique of busy nodes.
        words, least = to_tensor(graph.words(), device), graph.density * (1 - graph.density) / 2
        return kernels.inference.standardised_residuals(
            words, columns, signs, floor, least, earlier, self.gain, self.loss
        )

    @cached_property
    def bound(self) -> Array:
        """(n,), whose products no pair's P exceeds (Cauchy and Schwarz)."""
        return np.maximum(np.linalg.norm(self.positions, axis=1), self.floor)

    def sampling_order(self) -> Array:
        return np.argsort(-self.bound, kind="stable")

    def sample(self, key: int) -> Graph:
        """A graph from a model that is in its `sampling_order`, in time linear in its edges."""
        n, root = len(self.floor), math.sqrt(self.gain)
        model = self.positions * root, self.signs, self.floor * root, self.bound * root
        indptr, indices = kernels.inference.sample_low_rank(*model, key)
        indptr = indptr.astype(sparse.get_index_dtype(maxval=2 * len(indices)))
        upper = sparse.csr_array((np.ones(len(indices), np.float32), indices, indptr), (n, n))
        if self.earlier is not None:
            old = sparse.triu(self.earlier, 1, "csr")
            kept, survival = old.copy(), self.probabilities(*old.nonzero())
            kept.data[:] = generator(key, "kept").random(old.nnz) < survival
            upper = upper - upper.multiply(old) + kept
        return Graph(upper + upper.T)

    def sample_with_reference(self, key: int) -> tuple[Graph, Graph | None]:
        """A graph, and a new `earlier` one if the model has one: its fit has errors of its own."""
        if self.earlier is None:
            return self.sample(key), None
        earlier = replace(self, earlier=None, gain=1.0).sample(stream_key(key, "earlier"))
        return replace(self, earlier=earlier.csr).sample(key), earlier


@dataclass(frozen=True)
class Spectrum:
    """The eigenvectors V of M = S A S that stand clear of the noise, for S = (D + mean degree)^-½.

    Scaling keeps the rank of P, evens out the noise, and stops hubs from taking the eigenvectors.
    """

    scale: Array  # (n,): S.
    vectors: Array  # (n, rank)
    images: Array  # M V
    projected: Array  # Vᵀ M V
    noise_edge: float
    floor: Array

    @classmethod
    def of(
        cls, graph: Graph, max_rank: int, device: torch.device, source: Background | None = None
    ) -> Self:
        """If the graph was drawn from a known `source`, the iteration starts from that."""
        n, degrees = graph.n_nodes, np.diff(graph.csr.indptr)
        scale = 1 / np.sqrt(degrees + degrees.mean())
        # Noise has norm 2 √(variance of a row), here of the row at the end of a random edge.
        variance = np.average(scale**2 * (graph.csr @ scale**2), weights=degrees)
        edge = 2.1 * math.sqrt(variance * (1 - graph.density))
        operator = replace(adjacency_of([graph], device), scale=to_tensor(scale[None], device))
        if source is None:
            block = _above_noise(operator, edge, max_rank)
            blocks = block, operator.multiply(block)
        else:
            blocks = _refined(operator, to_tensor(scale[None, :, None] * source.positions, device))
        vectors, images = (np.ascontiguousarray(each[0].numpy(force=True)) for each in blocks)
        floor = (degrees + 1) * math.sqrt(_FLOOR / (degrees.sum() + n))
        return cls(scale, vectors, images, vectors.T @ images, edge, floor)

    @property
    def rank(self) -> int:
        return self.vectors.shape[1]

    def background(self) -> Background:
        return self._extended(self.images, slice(None), self.projected)

    def without(self, members: Array, nodes: Array, links: sparse.csr_array) -> Background:
        """The model of `nodes`, refitted without the members' own pairs.

        The rest of the graph is projected on V with the members' rows zeroed, and each node is
        placed by its links to that rest (Nyström). A direction that the members alone held up
        sinks into the noise. `nodes` are sorted and include the members, and `links` is the
        adjacency matrix from the members to them, whose entries set the cost.
        """
        own, images = self.vectors[members], self.images.take(nodes, 0)
        images -= self.scale[nodes, None] * (links.T @ (self.scale[members, None] * own))
        outward = images[np.searchsorted(nodes, members)]
        projected = self.projected - own.T @ outward - self.images[members].T @ own
        lengths, axes = np.linalg.eigh(np.eye(self.rank) - own.T @ own)
        whitening = axes * np.where(lengths > 1e-9, np.maximum(lengths, 1e-9) ** -0.5, 0)
        return self._extended(images @ whitening, nodes, whitening.T @ projected @ whitening)

    def _extended(self, images: Array, nodes: Array | slice, projected: Array) -> Background:
        values, axes = np.linalg.eigh(projected)
        sizes = np.abs(values)
        kept = (sizes >= min(self.noise_edge, sizes.max())) & (sizes > 1e-9)
        positions = images @ (axes[:, kept] / np.sqrt(sizes[kept])) / self.scale[nodes, None]
        return Background(positions, np.sign(values[kept]), self.floor[nodes])


def _above_noise(operator: Adjacency, edge: float, max_rank: int) -> Tensor:
    for count in sorted({min(operator.n_nodes, max_rank, each) for each in (4, 12, 24, max_rank)}):
        # Values inside the noise converge slowly and are not needed.
        pairs = leading_eigenpairs(operator, count, 3e-3, 24, values_only=True)
        rank = max(1, int((pairs.values.abs() > edge).sum()))
        if rank < count:
            break
    return pairs.vectors[..., :rank]


def _refined(operator: Adjacency, start: Tensor) -> tuple[Tensor, Tensor]:
    """Orthonormal Ritz vectors, by falling magnitude, and their images, after a few power steps."""
    block = start.float()
    for _ in range(_POWER_STEPS):
        block = operator.multiply(block)
    block = block.double()
    lengths, axes = torch.linalg.eigh(block.mT @ block)
    rank = max(1, int((lengths > 1e-10 * lengths.max()).sum()))
    block = block @ (axes[..., -rank:] * lengths[:, None, -rank:].clamp(min=1e-300).rsqrt())
    images = operator.multiply(block.float()).double()
    values, axes = torch.linalg.eigh(block.mT @ images)
    axes = axes[..., values[0].abs().argsort(descending=True)]
    return block @ axes, images @ axes
