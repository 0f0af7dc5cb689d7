"""The eigenpairs of largest magnitude, for a batch of symmetric operators.

Chebyshev-filtered subspace iteration (Zhou and Saad 2007) on a block a little wider than the
number wanted. A block finds repeated eigenvalues, which single-vector Lanczos misses, and the
kernels multiply 8 columns for the price of one. The bulk of the work is in float32; float64
then checks the result and, where float32 was not enough, carries on. Each graph sets its own
filters and stops on its own residuals, so its result does not depend on the rest of the batch.
Filters are planned in NumPy from a few numbers a graph, since a GPU takes longer to start so small
a sum than the host takes to do it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.selection import batch_slices, check_fits
from engine.device.tensors import to_tensor
from engine.randomness import generator

TOLERANCE = 1e-4
MAX_PRODUCTS = 20_000
_DENSE_NODES = 100  # Up to here, a full decomposition is as quick.
_MAX_DEGREE = 256
_TINY = 1e-300


class Operator(Protocol):
    """What the solver needs of `Adjacency`."""

    @property
    def n_nodes(self) -> int: ...
    @property
    def device(self) -> torch.device: ...
    def __len__(self) -> int: ...
    def __getitem__(self, graphs: slice | Tensor) -> Self: ...
    def multiply(
        self, block: Tensor, factor: Tensor | None = None, subtract: Tensor | None = None
    ) -> Tensor: ...


class Eigenpairs(NamedTuple):
    values: Tensor  # (B, count) float64, signed, by falling magnitude; positive first in a tie.
    vectors: Tensor  # (B, n, count) float64
    residual: Tensor  # (B,): the largest ‖M v − λ v‖, as a share of |λ₁|.
    converged: Tensor  # (B,) bool


class _Ritz(NamedTuple):
    vectors: Tensor  # (B, n, width)
    errors: Tensor  # M · vectors − vectors · values
    values: Array  # (B, width)
    residuals: Array  # (B, width)

    def sizes(self) -> Array:
        """‖M v‖, and not |θ|, which is near zero for a mixture of the spectrum's two ends."""
        return np.hypot(self.values, self.residuals) + _TINY


class _Plan(NamedTuple):
    """One cycle's filter for each graph."""

    locked: Array  # (B, width): converged columns, which are projected out of the others.
    cutoff: Array  # (B,): the filter damps [−cutoff, cutoff].
    degree: Array  # (B,): even.
    near_floor: Array  # (B,): round-off may be all that is left.
    tied: Array  # (B,): the block may be caught between λ and −λ.


def leading_eigenpairs(
    operator: Operator,
    count: int,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    values_only: bool = False,
) -> Eigenpairs:
    """The `count` leading pairs.

    Stops when each residual is below `tolerance` times the gap to the spectrum outside the block,
    which bounds the angle to the true eigenvectors (Davis and Kahan). With `values_only` the
    gap is ignored, which is enough for the eigenvalues and far quicker inside a noise bulk.
    """
    n, device = operator.n_nodes, operator.device
    width = 8 * math.ceil((count + max(4, count / 3)) / 8)
    dense = n <= max(_DENSE_NODES, 4 * width)
    bytes_each = 8 * n * (4 * n if dense else 5 * width)
    check_fits(f"finding {count} eigenvectors of {n:,} nodes", bytes_each, device)
    runs = [operator[run] for run in batch_slices(len(operator), bytes_each // 2, device)]
    if dense:
        parts = [_solve_densely(run, count) for run in runs]
    else:
        start = np.frombuffer(generator(0, "eigensolver").bytes(n * width), np.int8)
        start = start.reshape(1, n, width)
        goal = _Goal(count, tolerance, values_only, max_products)
        parts = [_solve(run, to_tensor(start, device), goal) for run in runs]
    return parts[0] if len(parts) == 1 else Eigenpairs(*map(torch.cat, zip(*parts, strict=True)))


def _by_magnitude(values: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    order = (values.abs() + 1e-8 * values).argsort(dim=1, descending=True, stable=True)
    return values.gather(1, order), vectors.take_along_dim(order[:, None], 2)


def _solve_densely(operator: Operator, count: int) -> Eigenpairs:
    identity = torch.eye(operator.n_nodes, dtype=torch.float64, device=operator.device)
    matrices = operator.multiply(identity.expand(len(operator), -1, -1))
    values, vectors = _by_magnitude(*torch.linalg.eigh(matrices))
    values, vectors = values[:, :count], vectors[..., :count].contiguous()
    residuals = (matrices @ vectors - vectors * values[:, None]).norm(dim=1)
    return _finished(values, vectors, residuals, torch.ones_like(values[:, 0], dtype=torch.bool))


def _finished(values: Tensor, vectors: Tensor, residuals: Tensor, converged: Tensor) -> Eigenpairs:
    largest = values[:, :1].abs()
    values = torch.where(values.abs() > 1e-13 * largest, values, 0.0)
    return Eigenpairs(values, vectors, (residuals / (largest + _TINY)).amax(1), converged)


@dataclass(frozen=True)
class _Goal:
    count: int
    tolerance: float
    values_only: bool
    max_products: int


def _solve(operator: Operator, start: Tensor, goal: _Goal) -> Eigenpairs:
    block = kernels.device.copy_block(start.expand(len(operator), -1, -1), dtype=torch.float32)
    products = np.zeros(len(operator), np.int64)
    _iterate(operator, block, products, goal)
    block = kernels.device.copy_block(block, dtype=torch.float64)
    found = _iterate(operator, block, products, goal)
    values, residuals, converged = (to_tensor(each, block.device) for each in found)
    wanted = slice(goal.count)
    vectors = kernels.device.copy_block(block[..., wanted])
    return _finished(values[:, wanted], vectors, residuals[:, wanted], converged)


def _iterate(
    operator: Operator, result: Tensor, products: Array, goal: _Goal
) -> tuple[Array, Array, Array]:
    """Improve `result` in place, as far as its precision allows, counting in `products`.

    Returns the Ritz values, their residuals and which graphs converged.
    """
    values, residuals = np.empty((2, len(result), result.shape[2]))
    converged, stalls = np.zeros(len(result), bool), np.zeros_like(products)
    active, block = np.arange(len(result)), result
    for cycle in range(goal.max_products + 1):
        if cycle:
            block = kernels.device.mix(block, _whitening(block), spent=True)
        ritz = _rayleigh_ritz(operator, block)
        plan = _plan(ritz, goal, cycle)
        stalls[active] += plan.near_floor
        reached = plan.locked[:, : goal.count].all(1) | (stalls[active] > 3)
        done = reached | (products[active] >= goal.max_products)
        if done.any():
            graphs = active[done]
            rows, places = to_tensor(np.stack([done.nonzero()[0], graphs]), result.device)
            kernels.device.copy_block(ritz.vectors, rows, into=(result, places))
            values[graphs], residuals[graphs] = ritz.values[done], ritz.residuals[done]
            converged[graphs] = reached[done]
        # In order of falling degree, the graphs still being filtered are always a prefix.
        order = np.argsort(np.where(done, 1, -plan.degree), kind="stable")[: (~done).sum()]
        if not len(order):
            break
        if not np.array_equal(order, np.arange(len(active))):
            rows = to_tensor(order, result.device)
            vectors, errors = (kernels.device.copy_block(part, rows) for part in ritz[:2])
            ritz = _Ritz(vectors, errors, ritz.values[order], ritz.residuals[order])
            plan = _Plan(*(part[order] for part in plan))
            operator, active = operator[rows], active[order]
        products[active] += plan.degree.clip(min=1)
        block = _filter(operator, ritz, plan)
    return values, residuals, converged


def _whitening(block: Tensor) -> Tensor:
    """W for which block · W is orthonormal; finite even if the block has lost rank."""
    gram = kernels.device.inner(block, block)
    unit = 1 / (gram.diagonal(dim1=1, dim2=2) + _TINY).sqrt()
    values, vectors = torch.linalg.eigh(gram * unit[:, None] * unit[..., None])
    floor = torch.finfo(block.dtype).eps
    return unit[..., None] * vectors / values.clamp(min=floor).sqrt()[:, None]


def _rayleigh_ritz(operator: Operator, block: Tensor) -> _Ritz:
    images, whitening = operator.multiply(block), _whitening(block)
    projected = whitening.mT @ kernels.device.inner(block, images) @ whitening
    values, rotation = _by_magnitude(*torch.linalg.eigh((projected + projected.mT) / 2))
    rotation = whitening @ rotation
    vectors, images = (kernels.device.mix(each, rotation, spent=True) for each in (block, images))
    errors = kernels.device.mix(vectors, values.diag_embed(), subtract_from=images)
    residuals = kernels.device.inner(errors, errors).diagonal(dim1=1, dim2=2).sqrt()
    return _Ritz(vectors, errors, *torch.stack([values, residuals]).numpy(force=True))


@np.errstate(all="ignore")  # An exact eigenvector has no residual, and a flat spectrum no spread.
def _plan(ritz: _Ritz, goal: _Goal, cycle: int) -> _Plan:
    eps, residuals, sizes = torch.finfo(ritz.vectors.dtype).eps, ritz.residuals, ritz.sizes()
    wanted = np.arange(sizes.shape[1]) < goal.count
    last = sizes[:, : goal.count].min(1, keepdims=True)
    last_residual = residuals[:, goal.count - 1, None]
    spread = last - sizes.min(1, keepdims=True)
    # If an eigenvalue repeats past the block's edge the spread vanishes, and the gap to the
    # next distinct one shows only as residual² / spread.
    gap = np.maximum(spread, np.minimum(0.05 * last_residual**2 / spread, last / 2))
    flat = spread <= 32 * eps * last
    gap = np.where(flat, 0.01 * last, gap)

    # Larger eigenvalues scale their vectors more, so those are held to smaller angles.
    target = goal.tolerance * (sizes - last + gap) * np.sqrt(last / sizes)
    target = np.minimum(target, goal.tolerance / 10 * sizes)
    if goal.values_only:
        target = 10 * goal.tolerance * np.sqrt(sizes * last)
    floor = eps * (12 * sizes + 2 * sizes.max(1, keepdims=True))
    target = np.maximum(target, floor)
    locked = (residuals <= target) & wanted
    near_floor = ((residuals <= np.maximum(target, 30 * floor)) | ~wanted).all(1)

    largest = np.where(locked, 0, sizes).max(1, keepdims=True)
    cutoff = np.maximum(last - gap, largest / 100)
    rates = np.arccosh(np.maximum(sizes / cutoff, 1 + 1e-12))
    needed = np.where(locked | ~wanted, 0, np.log(4 * residuals / target) / rates).max(1)
    # A column's error lies in every other column too, and must not grow to swamp them.
    growth = np.minimum(300 * sizes / (residuals + _TINY), 10 / eps)
    allowed = np.where(locked, np.inf, np.log(growth) / rates).min(1)
    # Early estimates can miss a large eigenvalue altogether, so the degree rises gradually.
    fresh = ritz.vectors.dtype == torch.float32
    most = min(_MAX_DEGREE, 2 ** (cycle + 1)) if fresh else _MAX_DEGREE
    degree = 2 * np.minimum(np.ceil(needed / 2), np.floor(allowed / 2)).clip(1, most // 2)
    tied = (flat | (last_residual**2 > 16 * last * spread))[:, 0] & (cycle % 4 == 3)
    return _Plan(locked, cutoff[:, 0], np.where(tied, 0, degree.astype(np.int64)), near_floor, tied)


def _filter(operator: Operator, ritz: _Ritz, plan: _Plan) -> Tensor:
    """T_degree(M / cutoff) on the unlocked columns, kept orthogonal to the locked ones.

    Overwrites the blocks of `ritz`.
    """

    def diagonal(entries: Array) -> Tensor:
        return to_tensor(entries[..., None] * np.eye(entries.shape[1]), operator.device)

    free = 1.0 - plan.locked
    any_locked, first_factor = plan.locked.any(), free / plan.cutoff[:, None]
    even = kernels.device.mix(ritz.vectors, diagonal(free)) if any_locked else ritz.vectors
    odd = kernels.device.mix(ritz.errors, diagonal(first_factor), spent=True)
    kernels.device.mix(ritz.vectors, diagonal(-first_factor * ritz.values), subtract_from=odd)
    factor = to_tensor(2 / plan.cutoff, operator.device)
    is_locked = to_tensor(plan.locked[..., None], operator.device)
    live = len(plan.degree)
    for step in range(2, plan.degree[0] + 1):
        if step == 2 or plan.degree[live - 1] < step:
            live = int((plan.degree >= step).sum())
            part, factors, basis = operator[:live], factor[:live], ritz.vectors[:live]
            blocks, locks = (even[:live], odd[:live]), is_locked[:live]
        newer, older = blocks[1 - step % 2], blocks[step % 2]
        part.multiply(newer, factors, subtract=older)
        if any_locked and step % 2 == 0:
            kernels.device.mix(
                basis, kernels.device.inner(basis, older) * locks, subtract_from=older
            )
    if plan.tied.any():
        # An even filter cannot part λ from −λ; M ± |λ| keeps the one that a column leans to.
        lean = np.where(ritz.values < 0, -1.0, 1.0) * free * plan.tied[:, None]
        kernels.device.mix(
            odd, diagonal(-lean * plan.cutoff[:, None] / ritz.sizes()), subtract_from=even
        )
    if any_locked:
        kernels.device.mix(ritz.vectors, diagonal(free - 1), subtract_from=even)
    return even
