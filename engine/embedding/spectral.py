"""Adjacency spectral embedding."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from engine.arrays import UserArray
from engine.devices import resolve_device
from engine.embedding.dimension import elbow, scree_length, usvt_threshold
from engine.embedding.eigensolver import (
    MAX_PRODUCTS,
    TOLERANCE,
    Eigenpairs,
    Operator,
    leading_eigenpairs,
)
from engine.errors import ConvergenceWarning, check_choice, check_count, check_positive
from engine.graph.adjacency import Adjacency, SparseAdjacency, adjacency_of
from engine.graph.batch import Batch, as_batch
from engine.graph.graph import Graph


@dataclass(frozen=True)
class SpectralEmbedding:
    """For a batch, every field but `dim` gains a first axis."""

    positions: UserArray  # (n, d); out-positions of a directed graph.
    eigenvalues: UserArray  # (d,), signed; singular values of a directed graph.
    singular_values: UserArray  # All that were computed: at least d.
    in_positions: UserArray | None  # (n, d) for a directed graph.
    dim: int
    residual: UserArray  # The largest ‖A v − λ v‖ / |λ₁|.
    converged: UserArray


@dataclass(frozen=True)
class _Gram:
    """Aᵀ A, whose eigenvectors are the right singular vectors of A."""

    forward: Adjacency
    backward: Adjacency
    unit: Tensor  # (B,): keeps the square of a large or small matrix inside float32.

    @property
    def n_nodes(self) -> int:
        return self.forward.n_nodes

    @property
    def device(self) -> torch.device:
        return self.forward.device

    def __len__(self) -> int:
        return len(self.forward)

    def __getitem__(self, graphs: slice | Tensor) -> Self:
        return type(self)(self.forward[graphs], self.backward[graphs], self.unit[graphs])

    def multiply(
        self, block: Tensor, factor: Tensor | None = None, subtract: Tensor | None = None
    ) -> Tensor:
        factor = self.unit if factor is None else factor * self.unit
        return self.backward.multiply(self.forward.multiply(block, self.unit), factor, subtract)


def ase(
    graph: Any,
    dim: int | None = None,
    *,
    select: str = "elbow",
    n_values: int | None = None,
    augment_diagonal: bool = False,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    device: str = "auto",
) -> SpectralEmbedding:
    """U |Λ|^½ for the `dim` eigenvalues of largest magnitude; the SVD if the graph is directed.

    Takes one graph, a list or a (B, n, n) stack. Without `dim`, `select` picks it: "elbow" (the
    second elbow of the top ⌈log₂ n⌉ singular values) or "usvt"; a batch takes its largest.
    `n_values` asks for more singular values than `dim`. `augment_diagonal` sets the diagonal to
    degree / (n − 1). `tolerance` bounds the angle to the exact eigenvectors; a graph that misses
    it within `max_products` matrix products raises a `ConvergenceWarning`.
    """
    check_choice("select", select, ("elbow", "usvt"))
    limits = check_positive("tolerance", tolerance), check_count("max_products", max_products)
    batch = as_batch(graph)
    n = batch.n_nodes
    n_values = 1 if n_values is None else check_count("n_values", n_values, 1, n)
    operator = _operator(batch.graphs, augment_diagonal, resolve_device(device))
    scree = None
    if dim is None:
        dim, scree = _choose_dimension(batch.graphs, operator, select, limits)
    dim = check_count(f"dim, for a graph of {n} nodes,", dim, 1, n)
    pairs = leading_eigenpairs(operator, max(dim, n_values), *limits)
    return spectral_record(batch, operator, pairs, dim, scree)


def estimate_dimension(graphs: Sequence[Graph], device: torch.device) -> int:
    """The dimension that `ase` would choose for this batch."""
    operator = _operator(graphs, False, device)
    return _choose_dimension(graphs, operator, "elbow", (TOLERANCE, MAX_PRODUCTS))[0]


def joint_positions(
    graphs: Sequence[Graph], dim: int, directed: bool, device: torch.device
) -> Tensor:
    """(B, n, dim) positions or, if `directed`, out- and in-positions side by side."""
    operator = _operator(graphs, False, device, directed)
    batch = Batch(list(graphs), False, lambda result: result)
    found = spectral_record(batch, operator, leading_eigenpairs(operator, dim), dim)
    return torch.cat([found.positions, found.in_positions], 2) if directed else found.positions


def spectral_positions(values: Tensor, vectors: Tensor) -> Tensor:
    """U |Λ|^½, each column signed so that its cubes have a positive sum."""
    return vectors * (_signs(vectors) * values.abs().sqrt())[:, None]


def _signs(vectors: Tensor) -> Tensor:
    return torch.where(vectors.pow(3).sum(1) < 0, -1.0, 1.0)


def _operator(
    graphs: Sequence[Graph], augment_diagonal: bool, device: torch.device, directed: bool = False
) -> Operator:
    n, directed = graphs[0].n_nodes, directed or any(graph.directed for graph in graphs)
    sides = [adjacency_of(graphs, device)]
    if directed:
        sides.append(SparseAdjacency.of(graphs, device, transposed=True))
    if augment_diagonal:
        loops = torch.zeros_like(sides[0].ones())
        for row, graph in zip(loops, graphs, strict=True):
            if graph.n_loops:
                row.copy_(torch.from_numpy(graph.csr.diagonal()))
        degrees = torch.stack([side.degrees() for side in sides]).mean(0) - loops
        sides = [side.with_loops(degrees / max(1, n - 1) - loops) for side in sides]
    if not directed:
        return sides[0]
    units = [1 / float(abs(graph.csr.data).max(initial=0) or 1) for graph in graphs]
    return _Gram(sides[0], sides[1], torch.tensor(units, dtype=torch.float64, device=device))


def _singular_values(operator: Operator, values: Tensor) -> Tensor:
    if isinstance(operator, _Gram):
        return values.abs().sqrt() / operator.unit[:, None]
    return values.abs()


def _choose_dimension(
    graphs: Sequence[Graph], operator: Operator, select: str, limits: tuple[float, int]
) -> tuple[int, Tensor]:
    def scree(count: int) -> Tensor:
        pairs = leading_eigenpairs(operator, count, *limits, values_only=True)
        return _singular_values(operator, pairs.values)

    n = operator.n_nodes
    values = scree(scree_length(n))
    if select == "elbow":
        return max(elbow(row) for row in values.numpy(force=True)), values
    thresholds = values.new_tensor([usvt_threshold(graph) for graph in graphs])[:, None]
    while (dim := int((values > thresholds).sum(1).max())) == values.shape[1] < n:
        values = scree(min(n, 2 * dim))
    return max(1, dim), values


def spectral_record(
    batch: Batch, operator: Operator, pairs: Eigenpairs, dim: int, scree: Tensor | None = None
) -> SpectralEmbedding:
    """The public record for solved `pairs`; `scree` may hold further singular values."""
    warn_unless_converged(pairs)
    singular_values = _singular_values(operator, pairs.values)
    if scree is not None:
        singular_values = torch.cat([singular_values, scree[:, singular_values.shape[1] :]], 1)
    values, vectors, in_positions = pairs.values[:, :dim], pairs.vectors[..., :dim], None
    if isinstance(operator, _Gram):
        values = singular_values[:, :dim]
        right = spectral_positions(values, vectors)
        positions = (
            operator.forward.multiply(right) * torch.where(values > 0, 1 / values, 0)[:, None]
        )
        in_positions = batch.array(right)
    else:
        positions = spectral_positions(values, vectors)
    return SpectralEmbedding(
        positions=batch.array(positions),
        eigenvalues=batch.array(values),
        singular_values=batch.array(singular_values),
        in_positions=in_positions,
        dim=dim,
        residual=batch.scalar(pairs.residual),
        converged=batch.scalar(pairs.converged),
    )


def warn_unless_converged(pairs: Eigenpairs) -> None:
    if failures := int((~pairs.converged).sum()):
        message = (
            f"the eigensolver did not converge on {failures} of {len(pairs.converged)} graphs "
            f"(relative residual up to {pairs.residual.max():.1e}); raise max_products"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
