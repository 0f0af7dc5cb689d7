"""What the eigensolvers share: their goal, their result and the Rayleigh–Ritz step.

Arrays are NumPy's or torch's, in float64, with a first axis for the batch.
"""

from typing import Any, NamedTuple, Protocol, Self

from engine.arrays import namespace_of

TINY = 1e-300
VALUES_ONLY_SLACK = 10  # For values alone, a residual may be this many tolerances of its value.
_TIE = 1e-8  # Magnitudes this close count as equal.
_ZERO = 1e-13  # An eigenvalue below this share of the largest is round-off.


class Operator(Protocol):
    """What the solvers need of `ScaledAdjacency`."""

    @property
    def n_nodes(self) -> int: ...
    @property
    def device(self) -> Any: ...
    def __len__(self) -> int: ...
    def __getitem__(self, graphs: Any) -> Self: ...
    def multiply(self, block: Any, factor: Any = None, subtract: Any = None) -> Any: ...


class Goal(NamedTuple):
    n_pairs: int
    tolerance: float
    max_products: int
    values_only: bool
    by_magnitude: bool = True  # Or else the largest algebraically.


class Eigenpairs(NamedTuple):
    values: Any  # (B, count), signed, leading one first; positive first in a tie of magnitudes.
    vectors: Any  # (B, n, count)
    residual: Any  # (B,): the largest ‖M v − λ v‖, as a share of the largest |λ|.
    converged: Any  # (B,) bool


def finished(values: Any, vectors: Any, residuals: Any, converged: Any) -> Eigenpairs:
    """The record, from each pair's own residual."""
    xp, sizes = namespace_of(values), abs(values)
    largest = xp.amax(sizes, 1)
    values = xp.where(sizes > _ZERO * largest[:, None], values, 0.0)
    return Eigenpairs(values, vectors, xp.amax(residuals, 1) / (largest + TINY), converged)


def sorted_eigh(matrices: Any, by_magnitude: bool = True) -> tuple[Any, Any]:
    """All eigenpairs, in the order of `Eigenpairs`."""
    xp = namespace_of(matrices)
    values, vectors = xp.linalg.eigh(matrices)
    order = xp.argsort(-(abs(values) + _TIE * values if by_magnitude else values), stable=True)
    graphs = xp.arange(len(order), device=order.device)[:, None]
    return values[graphs, order], vectors.mT[graphs, order].mT


def whitening(gram: Any, eps: float) -> Any:
    """W for which X W is orthonormal, from XᵀX; finite even if X has lost rank."""
    xp = namespace_of(gram)
    unit = 1 / xp.sqrt(gram.diagonal(0, 1, 2) + TINY)
    values, vectors = xp.linalg.eigh(gram * unit[:, None] * unit[..., None])
    return unit[..., None] * vectors / xp.sqrt(values.clip(min=eps))[:, None]


def rayleigh_ritz(basis: Any, projection: Any, by_magnitude: bool = True) -> tuple[Any, Any]:
    """The Ritz values, and R for which X R holds the Ritz vectors, from a whitening and XᵀM X."""
    projected = basis.mT @ projection @ basis
    values, rotation = sorted_eigh((projected + projected.mT) / 2, by_magnitude)
    return values, basis @ rotation
