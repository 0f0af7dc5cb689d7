"""Lanczos steps with partial reorthogonalisation (Simon 1984), until the Ritz pairs converge.

The basis holds vectors as `product` pads them. Its first rows are eigenvectors that earlier runs
locked, which enter the tridiagonal matrix with their eigenvalue and no coupling.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from .. import simd
from ..philox import philox
from ..runtime import Array, inline, jit, run_tasks
from ..simd import LANES_16
from . import product, tridiagonal
from .product import WINDOW, Matrix

# Why `advance` returned.
CONVERGED, STOPPED, NOTHING_NEW, CROWDED = range(4)

_TINY = 1e-300


class Run(NamedTuple):
    basis: Array  # The last row is spare.
    alphas: Array
    betas: Array
    noise: Array  # The error that each step adds to the overlap with a row, times beta.
    overlaps: Array  # Bounds on the latest row's products with the others.
    first: int  # The number of locked rows.
    # An eigenvector at each of these values would have these components along the latest even and
    # odd rows, if its component along the start were the least that is believed. None exceeds 1.
    suspects: Array
    components: Array  # (2, suspects)


class Goal(NamedTuple):
    """Values rank by magnitude if `both_ends`, and otherwise as they are."""

    n_pairs: int
    most: int  # More Ritz values than this in the window make the run `CROWDED`.
    both_ends: bool
    tolerance: float
    rough_residual: float  # If not 0, this share of a value is enough, whatever the gap.
    eps: float
    window: float  # Values this close below the last wanted, as a share of the norm, are kept too.
    least: float  # No value below this is kept.
    overlap_limit: float  # A bound above this starts a reorthogonalisation,
    overlap_reach: float  # which goes as far as the last row whose bound is above this.
    round_off: float  # A step's error along one row, as a share of the terms in it.
    # The next check comes after this share of the steps so far, and this share more for each
    # factor of e that the residuals have yet to fall.
    check_spacing: float
    check_share: float


@jit
def _subtract_and_dot(target: Array, factor: float, source: Array, other: Array) -> float:
    """target −= factor · source, and then target · other."""
    total = simd.widen(simd.zeros(target, LANES_16))
    for at in range(0, len(target), 16):
        left = simd.load(target, at, LANES_16) - simd.load(source, at, LANES_16) * factor
        simd.store(target, at, left)
        total += simd.widen(left) * simd.widen(simd.load(other, at, LANES_16))
    return simd.total(total)


@jit
def _scale(target: Array, factor: float) -> None:
    for at in range(0, len(target), 16):
        simd.store(target, at, simd.load(target, at, LANES_16) * factor)


@jit
def start_vector(basis: Array, row: int, n: int, seed: int, guess: Array) -> None:
    """Set `row` to a random unit vector plus any `guess`, orthonormal to the rows before it."""
    vector, quarter, unit = basis[row], basis.shape[1] // 4, 2.0**-31 * np.sqrt(3 / n)
    for i in range(quarter):
        words = philox(seed, i, 0)
        for part in range(4):
            vector[np.uint64(part * quarter + i)] = np.int32(words[part]) * unit
    for i in range(n, len(vector)):
        vector[i] = 0
    for i in range(len(guess)):
        vector[i] += guess[i]
    dot = 0.0
    for other in range(row + 1):  # The last turn gives the vector's own length.
        dot = _subtract_and_dot(vector, dot, basis[max(other - 1, 0)], basis[other])
    _scale(vector, 1 / np.sqrt(dot))


@jit
def _measure(start: int, stop: int, basis: Array, row: int, shares: Array) -> None:
    """shares[window, i]: that window's part of row i's products with `row` and the next."""
    size, reach = basis.shape[1], shares.shape[1]
    for window in range(start, stop):
        for i in range(0, reach, 2):
            j = min(i + 1, reach - 1)
            i_old = i_new = j_old = j_new = simd.zeros(basis, LANES_16)
            for at in range(window * WINDOW, min(window * WINDOW + WINDOW, size), 16):
                old = simd.load(basis, row * size + at, LANES_16)
                new = simd.load(basis, row * size + size + at, LANES_16)
                x = simd.load(basis, i * size + at, LANES_16)
                y = simd.load(basis, j * size + at, LANES_16)
                i_old, i_new = i_old + x * old, i_new + x * new
                j_old, j_new = j_old + y * old, j_new + y * new
            shares[window, i, 0], shares[window, i, 1] = simd.total(i_old), simd.total(i_new)
            shares[window, j, 0], shares[window, j, 1] = simd.total(j_old), simd.total(j_new)


@jit
def _add_up(shares: Array, row: int) -> tuple[Array, float]:
    """In a fixed order, whatever the threads. Zeros pad the result to a multiple of 4 rows."""
    totals = np.zeros((shares.shape[1] + 3, 2))
    for window in range(len(shares)):
        for i in range(shares.shape[1]):
            totals[i, 0] += shares[window, i, 0] if i != row else 0.0
            totals[i, 1] += shares[window, i, 1]
    largest = 0.0
    for i in range(len(totals)):
        largest = max(largest, abs(totals[i, 1]))
    return totals, largest


@jit
def _remove(start: int, stop: int, basis: Array, row: int, totals: Array) -> None:
    size, reach = basis.shape[1], len(totals) - 3
    for window in range(stop - 1, start - 1, -1):  # Backwards, through what is still in the cache.
        for i in range((reach - 1) // 4 * 4, -1, -4):
            j, k, m = min(i + 1, reach - 1), min(i + 2, reach - 1), min(i + 3, reach - 1)
            old_i, old_j, old_k = totals[i, 0], totals[i + 1, 0], totals[i + 2, 0]
            new_i, new_j, new_k = totals[i, 1], totals[i + 1, 1], totals[i + 2, 1]
            old_m, new_m = totals[i + 3, 0], totals[i + 3, 1]
            for at in range(window * WINDOW, min(window * WINDOW + WINDOW, size), 16):
                w = simd.load(basis, i * size + at, LANES_16)
                x = simd.load(basis, j * size + at, LANES_16)
                y = simd.load(basis, k * size + at, LANES_16)
                z = simd.load(basis, m * size + at, LANES_16)
                old, new = row * size + at, row * size + size + at
                part = w * old_i + x * old_j + y * old_k + z * old_m
                simd.store(basis, old, simd.load(basis, old, LANES_16) - part)
                part = w * new_i + x * new_j + y * new_k + z * new_m
                simd.store(basis, new, simd.load(basis, new, LANES_16) - part)


def _orthogonalise(basis: Array, row: int, reach: int) -> float:
    """`row` and the next against the first `reach` rows, which are read once for the two.

    Returns the largest component that the next had.
    """
    shares = np.empty((-(-basis.shape[1] // WINDOW), reach, 2))
    cost = reach * basis[0].nbytes / 40
    run_tasks(_measure, len(shares), cost, basis, row, shares)
    totals, largest = _add_up(shares, row)
    run_tasks(_remove, len(shares), cost, basis, row, totals)
    return largest


@overload(_orthogonalise)
def _orthogonalise_on_one_thread(basis, row, reach):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    def body(basis, row, reach):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        shares, start = np.empty((-(-basis.shape[1] // WINDOW), reach, 2)), np.int64(0)
        _measure(start, len(shares), basis, row, shares)
        totals, largest = _add_up(shares, row)
        _remove(start, len(shares), basis, row, totals)
        return largest

    return body


def _multiply(operator: Any, vector: Array, out: Array, spare: Array) -> None:
    """`operator` is a `Matrix`, or a function that writes the product of one vector to another."""
    if isinstance(operator, Matrix):
        product.multiply(operator, vector, out, spare)
    else:
        operator(vector, out)


@overload(_multiply)
def _multiply_on_one_thread(operator, vector, out, spare):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    def body(operator, vector, out, spare):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        product.multiply_alone(operator, vector, out, spare)

    return body


@jit
def _bound_overlaps(
    alphas: Array, betas: Array, noise: Array, overlaps: Array, row: int, goal: Goal
) -> int:
    """Update `overlaps` for the row after `row`. Returns how many rows it must be cleared of.

    This is Simon's recurrence in absolute values, less the term that slows its growth. With signs
    it follows one end of the spectrum, and can miss a loss of orthogonality at the other.
    """
    alpha, unit = alphas[row], 1 / betas[row]
    noise[row] = own = goal.round_off * (abs(alpha) + abs(betas[max(row - 1, 0)]) + betas[row])
    reach, lost, from_below = 0, False, 0.0
    overlaps[row] = 0.0
    for i in range(row + 1):
        beta = abs(betas[i]) if i < row else 0.0
        terms = from_below + abs(alphas[i] - alpha) * overlaps[i] + beta * overlaps[i + 1]
        from_below = beta * overlaps[i]
        overlaps[i] = (terms + noise[i] + own) * unit
        lost |= overlaps[i] > goal.overlap_limit
        reach = i + 1 if overlaps[i] > goal.overlap_reach else reach
    return reach if lost else 0


@jit
def _follow_suspects(
    alphas: Array, betas: Array, suspects: Array, components: Array, row: int
) -> bool:
    """Whether every suspect has been ruled out, by a component that no unit vector could have."""
    now, then = components[row & 1], components[1 - (row & 1)]
    before, cleared = betas[row - 1] if row else 0.0, len(suspects) > 0
    for i in range(len(suspects)):
        if abs(now[i]) > 1:
            then[i] = now[i]
        else:
            then[i] = ((suspects[i] - alphas[row]) * now[i] - before * then[i]) / betas[row]
        cleared &= abs(then[i]) > 1
    return cleared


@inline
def _norm_bound(alphas: Array, betas: Array) -> float:
    bound = before = 0.0
    for i in range(len(alphas)):
        bound, before = max(bound, abs(alphas[i]) + abs(betas[i]) + before), abs(betas[i])
    return bound


@jit
def examine(
    alphas: Array, betas: Array, first: int, goal: Goal, whole: bool
) -> tuple[float, int, Array, Array]:
    """The Ritz pairs to keep: the largest residual over its target, their number, their values
    and their coordinates.

    Unless `whole`, the values and coordinates mean nothing before convergence.
    """
    bound = 1.01 * _norm_bound(alphas, betas)
    window = goal.window * bound
    cut, step = 0.0 if goal.both_ends else -bound, bound
    for _ in range(tridiagonal.HALVINGS):  # For the last wanted value, locked ones included.
        below, above = tridiagonal.count_outside(alphas, betas, cut + step)
        cut += step if above + below * goal.both_ends >= goal.n_pairs else 0.0
        if step < window / 8:
            break
        step /= 2
    alphas, betas, size = alphas[first:], betas[first:], len(alphas) - first
    limit = max(cut - window, goal.least)
    below, above = tridiagonal.count_outside(alphas, betas, limit)
    below *= goal.both_ends
    if bound == 0 or (goal.both_ends and limit <= 0):
        below, above = 0, size
    kept = below + above
    if not (kept or whole):
        return 0.0, kept, np.empty(0), np.empty((0, size))

    # The innermost pairs converge last, so a few of them are looked at first.
    for most in (size if whole else 3, size):
        low, high = min(below, most), min(above, most)
        ranks = np.zeros((low + high + 9) // 8 * 8)
        ranks[1] = max(size - above - 1, 0)  # The first two are the next in line at each end.
        ranks[0] = min(below, size - 1) if goal.both_ends else ranks[1]
        for k in range(low + high):
            ranks[2 + k] = below - 1 - k if k < low else size - above + k - low
        values = tridiagonal.eigenvalues(alphas, betas, ranks, bound)[: low + high + 2]
        vectors = tridiagonal.eigenvectors(alphas, betas, values, bound)
        excess = 0.0
        for k in range(0 if kept < size else 2, len(values)):
            residual = abs(betas[-1] * vectors[k, -1])
            scale = abs(values[k]) if goal.both_ends else bound
            if goal.rough_residual:
                target = goal.rough_residual * scale
            else:  # The angle is at most the residual over the gap (Davis and Kahan).
                gap = abs(values[k] - values[0 if k < 2 + low else 1]) if kept < size else scale
                target = goal.tolerance * min(max(gap, window), scale / 10)
            if k < 2:  # These need only be unable to overtake.
                target = max(target, cut - (abs(values[k]) if goal.both_ends else values[k]))
            excess = max(excess, residual / max(target, goal.eps * bound / 16, _TINY))
        if low + high == kept or excess > 1:
            break
    return excess, kept, values[2:], vectors[2:]


def _advance(operator: Any, run: Run, goal: Goal, row: int, stop: int) -> tuple[int, int]:
    basis, alphas, betas, noise, overlaps, first, suspects, components = run
    norm, suspecting = 0.0, True
    for i in range(row):
        norm = max(norm, abs(alphas[i]))
    check_at = row + 4 + 2 * max(goal.n_pairs - row, 0)
    while row < stop:
        vector, image = basis[row], basis[row + 1]
        _multiply(operator, vector, image, basis[-1])
        before = betas[row - 1] if row > first else 0.0
        alphas[row] = _subtract_and_dot(image, before, basis[max(row - 1, first)], vector)
        betas[row] = np.sqrt(_subtract_and_dot(image, alphas[row], vector, image))
        norm = max(norm, abs(alphas[row]), betas[row])
        reach = _bound_overlaps(alphas, betas, noise, overlaps, row, goal) if betas[row] else 0
        while reach and betas[row] > goal.eps * norm:
            removed = _orthogonalise(basis, row, reach) / betas[row]
            # The rows are not quite orthogonal, so a little of what was removed is left.
            for i in range(reach):
                overlaps[i] = goal.round_off + removed * goal.overlap_reach
            length = np.sqrt(_subtract_and_dot(image, 0.0, vector, image))
            # After much cancellation, what is left is not yet orthogonal (Kahan).
            reach, betas[row] = row + 1 if length < 0.7 * betas[row] else 0, length
        exhausted = not betas[row] > 4 * goal.eps * norm
        if exhausted:  # The rows span an invariant subspace.
            betas[row] = 0.0
        else:
            _scale(image, 1 / betas[row])
        cleared = exhausted or _follow_suspects(alphas, betas, suspects, components, row)
        row += 1

        if exhausted or row >= check_at or (cleared and suspecting):
            excess, kept, _, _ = examine(alphas[:row], betas[:row], first, goal, row < 0)
            if kept > goal.most:
                return CROWDED, row
            if kept and excess <= 1:
                return CONVERGED, row
            if exhausted or (cleared and not kept):
                return NOTHING_NEW, row
            suspecting = not cleared
            # Residuals fall by a like factor in a like share of the steps taken.
            share = goal.check_share * np.log(excess) + goal.check_spacing if kept else 1.0
            check_at = row + 1 + int(share * (row - first))
    return STOPPED, row


_advance_compiled = jit(_advance)


def advance(
    operator: Matrix | Callable[[Array, Array], None],
    run: Run,
    goal: Goal,
    row: int,
    stop: int,
    compiled: bool,
) -> tuple[int, int]:
    """Extend the basis from `row`, which is set, up to `stop`. Returns why it ended, and where.

    If `compiled`, all steps are one call on one thread, which needs a `Matrix`. Otherwise Python
    takes the same steps, and shares each one's products among the threads.
    """
    return (_advance_compiled if compiled else _advance)(operator, run, goal, row, stop)
