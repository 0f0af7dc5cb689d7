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
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.selection import batch_slices, check_fits
from engine.device.tensors import to_tensor
from engine.linalg.ritz import (
    TINY,
    VALUES_ONLY_SLACK,
    Eigenpairs,
    Goal,
    Operator,
    finished,
    rayleigh_ritz,
    whitening,
)
from engine.randomness import generator


class FilterSettings(NamedTuple):
    """Chosen on dot product graphs of 100 to 1,500 nodes, and on the tests' hard spectra."""

    # A full decomposition is as quick up to these nodes, or these nodes for each column.
    dense_nodes: int = 100
    dense_nodes_per_column: int = 4
    # Columns beyond those wanted, at least and as a share: they widen the gap that is filtered.
    extra_columns: int = 4
    extra_share: float = 1 / 3
    # Round-off leaves a residual of these many eps, of a column's own value and of the largest.
    own_round_off: float = 12
    largest_round_off: float = 2
    # Within this factor of that, a graph gets these cycles more before it is left as it is.
    near_round_off: float = 30
    stalled_cycles: int = 3
    flat_spread: float = 32  # Ritz values within these many eps are one repeated eigenvalue,
    flat_gap: float = 0.01  # and the next is then taken to lie this share below.
    hidden_gap_share: float = 0.05  # Of residual² / spread, which overstates a hidden gap.
    residual_share: float = 0.1  # However wide the gap, residual ≤ this · tolerance · value.
    widest_range: float = 100  # Of an unlocked value over the cutoff, so that degree 2 is safe.
    overshoot: float = 4  # A filter aims this far below the target, to spare another cycle.
    # A filter may grow a column's error to this many times the column, or round-off to this.
    error_growth: float = 300
    round_off_growth: float = 10
    max_degree: int = 256
    # A column whose residual² exceeds this many value · spread may mix λ and −λ. Parting them
    # gains nothing else, so it is tried in one cycle of these many.
    tie_ratio: float = 16
    tie_period: int = 4


FILTER = FilterSettings()


class _Ritz(NamedTuple):
    vectors: Tensor  # (B, n, width)
    errors: Tensor  # M · vectors − vectors · values
    values: Array  # (B, width)
    residuals: Array  # (B, width)

    def sizes(self) -> Array:
        """‖M v‖, and not |θ|, which is near zero for a mixture of the spectrum's two ends."""
        return np.hypot(self.values, self.residuals) + TINY


class _Filters(NamedTuple):
    """One cycle's filter for each graph."""

    locked: Array  # (B, width): converged columns, which are projected out of the others.
    cutoff: Array  # (B,): the filter damps [−cutoff, cutoff].
    degree: Array  # (B,): even.
    near_floor: Array  # (B,): round-off may be all that is left.
    tied: Array  # (B,): the block may be caught between λ and −λ.


def suits(n_nodes: int, count: int) -> bool:
    return n_nodes > max(FILTER.dense_nodes, FILTER.dense_nodes_per_column * _width(count))


def _width(count: int) -> int:
    return 8 * math.ceil((count + max(FILTER.extra_columns, count * FILTER.extra_share)) / 8)


def solve(operator: Operator, goal: Goal) -> list[Eigenpairs]:
    """The pairs of each run of graphs that fits the device's memory."""
    n, device, width = operator.n_nodes, operator.device, _width(goal.n_pairs)
    bytes_each = 5 * 8 * n * width  # Five blocks of float64.
    check_fits(f"finding {goal.n_pairs} eigenvectors of {n:,} nodes", bytes_each, device)
    start = np.frombuffer(generator(0, "eigensolver").bytes(n * width), np.int8)
    return [
        _solve(operator[run], to_tensor(start.reshape(1, n, width), device), goal)
        for run in batch_slices(len(operator), bytes_each // 2, device)
    ]


def _solve(operator: Operator, start: Tensor, goal: Goal) -> Eigenpairs:
    block = kernels.device.copy_block(start.expand(len(operator), -1, -1), dtype=torch.float32)
    products = np.zeros(len(operator), np.int64)
    _iterate(operator, block, products, goal)
    block = kernels.device.copy_block(block, dtype=torch.float64)
    found = _iterate(operator, block, products, goal)
    values, residuals, converged = (to_tensor(each, block.device) for each in found)
    wanted = slice(goal.n_pairs)
    vectors = kernels.device.copy_block(block[..., wanted])
    return finished(values[:, wanted], vectors, residuals[:, wanted], converged)


def _iterate(
    operator: Operator, result: Tensor, products: Array, goal: Goal
) -> tuple[Array, Array, Array]:
    """Improve `result` in place, as far as its precision allows, counting in `products`.

    Returns the Ritz values, their residuals and which graphs converged.
    """
    values, residuals = np.empty((2, len(result), result.shape[2]))
    converged, stalls = np.zeros(len(result), bool), np.zeros_like(products)
    active, block = np.arange(len(result)), result
    for cycle in range(goal.max_products + 1):
        if cycle:
            basis = whitening(kernels.device.inner(block, block), torch.finfo(block.dtype).eps)
            block = kernels.device.mix(block, basis, spent=True)
        ritz = _ritz_pairs(operator, block)
        filters = _design_filters(ritz, goal, cycle)
        stalls[active] += filters.near_floor
        reached = filters.locked[:, : goal.n_pairs].all(1) | (
            stalls[active] > FILTER.stalled_cycles
        )
        done = reached | (products[active] >= goal.max_products)
        if done.any():
            graphs = active[done]
            rows, places = to_tensor(np.stack([done.nonzero()[0], graphs]), result.device)
            kernels.device.copy_block(ritz.vectors, rows, into=(result, places))
            values[graphs], residuals[graphs] = ritz.values[done], ritz.residuals[done]
            converged[graphs] = reached[done]
        # In order of falling degree, the graphs still being filtered are always a prefix.
        order = np.argsort(np.where(done, 1, -filters.degree), kind="stable")[: (~done).sum()]
        if not len(order):
            break
        if not np.array_equal(order, np.arange(len(active))):
            rows = to_tensor(order, result.device)
            vectors, errors = (kernels.device.copy_block(part, rows) for part in ritz[:2])
            ritz = _Ritz(vectors, errors, ritz.values[order], ritz.residuals[order])
            filters = _Filters(*(part[order] for part in filters))
            operator, active = operator[rows], active[order]
        products[active] += filters.degree.clip(min=1)
        block = _filter(operator, ritz, filters)
    return values, residuals, converged


def _ritz_pairs(operator: Operator, block: Tensor) -> _Ritz:
    images = operator.multiply(block)
    products = kernels.device.inner(block, block), kernels.device.inner(block, images)
    gram, projection = products
    values, rotation = rayleigh_ritz(whitening(gram, torch.finfo(block.dtype).eps), projection)
    vectors, images = (kernels.device.mix(each, rotation, spent=True) for each in (block, images))
    errors = kernels.device.mix(vectors, values.diag_embed(), subtract_from=images)
    residuals = kernels.device.inner(errors, errors).diagonal(dim1=1, dim2=2).sqrt()
    return _Ritz(vectors, errors, *torch.stack([values, residuals]).numpy(force=True))


@np.errstate(all="ignore")  # An exact eigenvector has no residual, and a flat spectrum no spread.
def _design_filters(ritz: _Ritz, goal: Goal, cycle: int) -> _Filters:
    eps, residuals, sizes = torch.finfo(ritz.vectors.dtype).eps, ritz.residuals, ritz.sizes()
    wanted = np.arange(sizes.shape[1]) < goal.n_pairs
    last = sizes[:, : goal.n_pairs].min(1, keepdims=True)
    last_residual = residuals[:, goal.n_pairs - 1, None]
    spread = last - sizes.min(1, keepdims=True)
    # If an eigenvalue repeats past the block's edge the spread vanishes, and the gap to the
    # next distinct one shows only as residual² / spread.
    gap = np.maximum(
        spread, np.minimum(FILTER.hidden_gap_share * last_residual**2 / spread, last / 2)
    )
    flat = spread <= FILTER.flat_spread * eps * last
    gap = np.where(flat, FILTER.flat_gap * last, gap)

    # Larger eigenvalues scale their vectors more, so those are held to smaller angles.
    target = goal.tolerance * (sizes - last + gap) * np.sqrt(last / sizes)
    target = np.minimum(target, FILTER.residual_share * goal.tolerance * sizes)
    if goal.values_only:
        target = VALUES_ONLY_SLACK * goal.tolerance * np.sqrt(sizes * last)
    floor = eps * (
        FILTER.own_round_off * sizes + FILTER.largest_round_off * sizes.max(1, keepdims=True)
    )
    target = np.maximum(target, floor)
    locked = (residuals <= target) & wanted
    near_floor = ((residuals <= np.maximum(target, FILTER.near_round_off * floor)) | ~wanted).all(1)

    largest = np.where(locked, 0, sizes).max(1, keepdims=True)
    cutoff = np.maximum(last - gap, largest / FILTER.widest_range)
    # T_m(x) grows as exp(m · arccosh x), which gives the degree that a residual needs.
    rates = np.arccosh(np.maximum(sizes / cutoff, 1 + 1e-12))
    needed = np.where(
        locked | ~wanted, 0, np.log(FILTER.overshoot * residuals / target) / rates
    ).max(1)
    # A column's error lies in every other column too, and must not grow to swamp them.
    growth = np.minimum(
        FILTER.error_growth * sizes / (residuals + TINY), FILTER.round_off_growth / eps
    )
    allowed = np.where(locked, np.inf, np.log(growth) / rates).min(1)
    # Early estimates can miss a large eigenvalue altogether, so the degree rises gradually.
    fresh = ritz.vectors.dtype == torch.float32
    most = min(FILTER.max_degree, 2 ** (cycle + 1)) if fresh else FILTER.max_degree
    degree = 2 * np.minimum(np.ceil(needed / 2), np.floor(allowed / 2)).clip(1, most // 2)
    mixed = flat | (last_residual**2 > FILTER.tie_ratio * last * spread)
    tied = mixed[:, 0] & ((cycle + 1) % FILTER.tie_period == 0)
    return _Filters(
        locked, cutoff[:, 0], np.where(tied, 0, degree.astype(np.int64)), near_floor, tied
    )


def _filter(operator: Operator, ritz: _Ritz, filters: _Filters) -> Tensor:
    """T_degree(M / cutoff) on the unlocked columns, kept orthogonal to the locked ones.

    Overwrites the blocks of `ritz`.
    """

    def diagonal(entries: Array) -> Tensor:
        return to_tensor(entries[..., None] * np.eye(entries.shape[1]), operator.device)

    free = 1.0 - filters.locked
    any_locked, first_factor = filters.locked.any(), free / filters.cutoff[:, None]
    even = kernels.device.mix(ritz.vectors, diagonal(free)) if any_locked else ritz.vectors
    odd = kernels.device.mix(ritz.errors, diagonal(first_factor), spent=True)
    kernels.device.mix(ritz.vectors, diagonal(-first_factor * ritz.values), subtract_from=odd)
    factor = to_tensor(2 / filters.cutoff, operator.device)
    is_locked = to_tensor(filters.locked[..., None], operator.device)
    live = len(filters.degree)
    for step in range(2, filters.degree[0] + 1):
        if step == 2 or filters.degree[live - 1] < step:
            live = int((filters.degree >= step).sum())
            part, factors, basis = operator[:live], factor[:live], ritz.vectors[:live]
            blocks, locks = (even[:live], odd[:live]), is_locked[:live]
        newer, older = blocks[1 - step % 2], blocks[step % 2]
        part.multiply(newer, factors, subtract=older)
        if any_locked and step % 2 == 0:
            kernels.device.mix(
                basis, kernels.device.inner(basis, older) * locks, subtract_from=older
            )
    if filters.tied.any():
        # An even filter cannot part λ from −λ; M ± |λ| keeps the one that a column leans to.
        lean = np.where(ritz.values < 0, -1.0, 1.0) * free * filters.tied[:, None]
        kernels.device.mix(
            odd, diagonal(-lean * filters.cutoff[:, None] / ritz.sizes()), subtract_from=even
        )
    if any_locked:
        kernels.device.mix(ritz.vectors, diagonal(free - 1), subtract_from=even)
    return even
