"""Adjacency spectral embedding."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from engine.arrays import UserArray
from engine.device.adjacency import Adjacency, SparseAdjacency, adjacency_of
from engine.device.batch import Batch, as_batch
from engine.device.selection import resolve_device
from engine.embedding.dimension import elbow, scree_length, usvt_threshold
from engine.errors import ConvergenceWarning, check_choice, check_count, check_positive
from engine.graph.graph import Graph
from engine.linalg.eigensolver import (
    MAX_PRODUCTS,
    TOLERANCE,
    Eigenpairs,
    Operator,
    leading_eigenpairs,
)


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


class Limits(NamedTuple):
    """When the eigensolver stops."""

    tolerance: float = TOLERANCE
    max_products: int = MAX_PRODUCTS

    def checked(self) -> Self:
        check_positive("tolerance", self.tolerance)
        check_count("max_products", self.max_products)
        return self


@dataclass(frozen=True)
class Gram:
    """Aᵀ A, whose eigenvectors are the right singular vectors of A."""

    forward: Operator
    backward: Operator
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
    limits, batch = Limits(tolerance, max_products).checked(), as_batch(graph)
    operator = operator_of(batch.graphs, resolve_device(device), augment_diagonal)
    thresholds = [usvt_threshold(each) for each in batch.graphs] if select == "usvt" else None
    return embed_operator(batch, operator, dim, n_values, limits, thresholds)


def embed_operator(
    batch: Batch,
    operator: Operator,
    dim: int | None,
    n_values: int | None,
    limits: Limits,
    thresholds: list[float] | None = None,
) -> SpectralEmbedding:
    """Without `dim`, keeps the singular values above `thresholds` or else up to the elbow."""
    n, scree = operator.n_nodes, None
    n_values = 1 if n_values is None else check_count("n_values", n_values, 1, n)
    if dim is None:
        dim, scree = _choose_dimension(operator, limits, thresholds)
    dim = check_count(f"dim, for a graph of {batch.n_nodes} nodes,", dim, 1, n)
    pairs = leading_eigenpairs(operator, max(dim, n_values), *limits)
    return spectral_record(batch, operator, pairs, dim, scree)


def estimate_dimension(graphs: Sequence[Graph], device: torch.device) -> int:
    """The dimension that `ase` would choose for this batch."""
    return _choose_dimension(operator_of(graphs, device), Limits())[0]


def joint_positions(
    graphs: Sequence[Graph], dim: int, directed: bool, device: torch.device
) -> Tensor:
    """(B, n, dim) positions or, if `directed`, out- and in-positions side by side."""
    operator = operator_of(graphs, device, directed=directed)
    batch = Batch(list(graphs), False, lambda result: result)
    found = spectral_record(batch, operator, leading_eigenpairs(operator, dim), dim)
    return torch.cat(
        [each for each in (found.positions, found.in_positions) if each is not None], 2
    )


def spectral_positions(values: Tensor, vectors: Tensor) -> Tensor:
    """U |Λ|^½, each column signed so that its cubes have a positive sum."""
    return vectors * (_signs(vectors) * values.abs().sqrt())[:, None]


def _signs(vectors: Tensor) -> Tensor:
    return torch.where(vectors.pow(3).sum(1) < 0, -1.0, 1.0)


def operator_of(
    graphs: Sequence[Graph],
    device: torch.device,
    augment_diagonal: bool = False,
    directed: bool = False,
) -> Adjacency | Gram:
    """The symmetric operator to solve: A or, if any graph is directed, Aᵀ A."""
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
    return Gram(sides[0], sides[1], torch.tensor(units, dtype=torch.float64, device=device))


def _singular_values(operator: Operator, values: Tensor) -> Tensor:
    if isinstance(operator, Gram):
        return values.abs().sqrt() / operator.unit[:, None]
    return values.abs()


def _choose_dimension(
    operator: Operator, limits: Limits, thresholds: list[float] | None = None
) -> tuple[int, Tensor]:
    def scree(count: int) -> Tensor:
        pairs = leading_eigenpairs(operator, count, *limits, values_only=True)
        return _singular_values(operator, pairs.values)

    n = operator.n_nodes
    values = scree(scree_length(n))
    if thresholds is None:
        return max(elbow(row) for row in values.numpy(force=True)), values
    noise = values.new_tensor(thresholds)[:, None]
    while (dim := int((values > noise).sum(1).max())) == values.shape[1] < n:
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
    if isinstance(operator, Gram):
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
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
