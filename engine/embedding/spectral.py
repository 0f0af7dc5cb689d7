"""Adjacency spectral embedding."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from engine.arrays import UserArray, namespace_of, to_numpy
from engine.device.batch import Batch, as_batch
from engine.embedding.dimension import elbow, scree_length, usvt_threshold
from engine.embedding.operators import operator_of
from engine.embedding.rescaling import Rescaling, rescaled
from engine.embedding.zero_rows import clear_zero_rows
from engine.errors import ConvergenceWarning, check_choice, check_count, check_positive
from engine.linalg.composed import Gram
from engine.linalg.eigensolver import MAX_PRODUCTS, TOLERANCE, device_for, leading_eigenpairs
from engine.linalg.ritz import Eigenpairs, Operator

_SHORT_ROW = 8  # NumPy pays for each pass of its inner loop, so shorter rows go column by column.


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
    rescaling: Rescaling | None = field(default=None, kw_only=True, repr=False)  # For new nodes.


class Limits(NamedTuple):
    """When the eigensolver stops."""

    tolerance: float = TOLERANCE
    max_products: int = MAX_PRODUCTS

    def checked(self) -> Self:
        check_positive("tolerance", self.tolerance)
        check_count("max_products", self.max_products)
        return self


def ase(
    graph: Any,
    dim: int | None = None,
    *,
    select: str = "elbow",
    n_values: int | None = None,
    augment_diagonal: bool = False,
    rescale: str | None = None,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    device: str = "auto",
) -> SpectralEmbedding:
    """U |Λ|^½ for the `dim` eigenvalues of largest magnitude; the SVD if the graph is directed.

    Takes one graph, a list or a (B, n, n) stack. Without `dim`, `select` picks it: "elbow" (the
    second elbow of the top ⌈log₂ n⌉ singular values) or "usvt"; a batch takes its largest.
    `n_values` asks for more singular values than `dim`. `augment_diagonal` sets the diagonal to
    degree / (n − 1), after any `rescale` of the weights. `tolerance` bounds the angle to the exact
    eigenvectors; a graph that misses it within `max_products` products with a block of vectors
    raises a `ConvergenceWarning`.
    """
    check_choice("select", select, ("elbow", "usvt"))
    limits = Limits(tolerance, max_products).checked()
    batch, rescaling = rescaled(as_batch(graph), rescale)
    chosen = device_for(batch.graphs, device, pairs_needed(batch, dim))
    operator = operator_of(batch.graphs, chosen, augment_diagonal)
    thresholds = [usvt_threshold(each) for each in batch.graphs] if select == "usvt" else None
    found = embed_operator(batch, operator, dim, n_values, limits, thresholds)
    return found if rescaling is None else replace(found, rescaling=rescaling)


def pairs_needed(batch: Batch, dim: int | None) -> int:
    return scree_length(batch.n_nodes) if dim is None else check_count("dim", dim)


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
    return _record(batch, operator, pairs, dim, limits.tolerance, scree)


def spectral_positions(values: Any, vectors: Any) -> Any:
    """U |Λ|^½, each column signed so that its cubes have a positive sum."""
    xp = namespace_of(values)
    lengths = xp.sqrt(abs(values))
    cubes = xp.einsum("bnd,bnd,bnd->bd", vectors, vectors, vectors)
    positions = xp.empty(vectors.shape, dtype=vectors.dtype, device=vectors.device)  # Row-major.
    factors = xp.where(cubes < 0, -lengths, lengths)[:, None]
    if vectors.shape[2] > _SHORT_ROW:
        return xp.multiply(vectors, factors, out=positions)
    return xp.multiply(vectors.mT, factors.mT, out=positions.mT).mT


def sides_of(operator: Operator, values: Any, vectors: Any) -> tuple[Any, list[Any]]:
    """From the operator's eigenpairs: the graph's values, its positions and any in-positions."""
    if not isinstance(operator, Gram):
        return values, [spectral_positions(values, vectors)]
    xp, values = namespace_of(values), _singular_values(operator, values)
    incoming, divisors = spectral_positions(values, vectors), xp.where(values > 0, values, xp.inf)
    return values, [operator.forward.multiply(incoming) / divisors[:, None], incoming]


def _singular_values(operator: Operator, values: Any) -> Any:
    if isinstance(operator, Gram):
        return abs(values) ** 0.5 / operator.unit[:, None]
    return abs(values)


def _choose_dimension(
    operator: Operator, limits: Limits, thresholds: list[float] | None = None
) -> tuple[int, Any]:
    def scree(count: int) -> Any:
        pairs = leading_eigenpairs(operator, count, *limits, values_only=True)
        return _singular_values(operator, pairs.values)

    n = operator.n_nodes
    values = scree(scree_length(n))
    if thresholds is None:
        return max(elbow(row) for row in to_numpy(values)), values
    noise = np.array(thresholds)[:, None]
    while (dim := int((to_numpy(values) > noise).sum(1).max())) == values.shape[1] < n:
        values = scree(min(n, 2 * dim))
    return max(1, dim), values


def _record(
    batch: Batch,
    operator: Operator,
    pairs: Eigenpairs,
    dim: int,
    tolerance: float,
    scree: Any = None,
) -> SpectralEmbedding:
    """The public record for solved `pairs`; `scree` may hold further singular values."""
    if not (converged := pairs.converged.all()):
        warn_of_failures(pairs)
    xp, singular_values = namespace_of(pairs.values), _singular_values(operator, pairs.values)
    values, vectors = pairs.values[:, :dim], pairs.vectors[..., :dim]
    if converged:
        clear_zero_rows(vectors, values != 0, operator, batch.graphs, tolerance)
    values, sides = sides_of(operator, values, vectors)
    if scree is not None:
        singular_values = xp.concatenate([singular_values, scree[:, singular_values.shape[1] :]], 1)
    return SpectralEmbedding(
        positions=batch.array(sides[0]),
        eigenvalues=batch.array(values),
        singular_values=batch.array(singular_values),
        in_positions=batch.array(sides[1]) if len(sides) > 1 else None,
        dim=dim,
        residual=batch.scalar(pairs.residual),
        converged=batch.scalar(pairs.converged),
    )


def warn_of_failures(pairs: Eigenpairs) -> None:
    message = (
        f"the eigensolver did not converge on {int((~pairs.converged).sum())} of "
        f"{len(pairs.converged)} graphs (relative residual up to {pairs.residual.max():.1e}); "
        "raise max_products"
    )
    warnings.warn(message, ConvergenceWarning, stacklevel=5)
