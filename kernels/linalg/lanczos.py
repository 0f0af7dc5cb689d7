"""Lanczos steps with partial reorthogonalisation (Simon 1984), until the Ritz pairs converge.

The basis holds vectors as `product` pads them. Its first rows are eigenvectors that earlier runs
locked, which enter the tridiagonal matrix with their eigenvalue and no coupling.
"""

from typing import NamedTuple

import numpy as np

from ..philox import philox
from ..runtime import Array, inline, jit
from . import tridiagonal
from .basis import (
    Basis,
    Operator,
    multiply,
    normalise,
    orthogonalise,
    scale,
    subtract,
    subtract_and_dot,
)

# Why `advance` returned.
CONVERGED, STOPPED, NOTHING_NEW, CROWDED = range(4)

_TINY = 1e-300
# Of the norm. Vectors found one by one for closer values could be parallel.
_INSEPARABLE = 1e5 * float(np.finfo(np.float64).eps)


class Run(NamedTuple):
    first: int  # The number of locked rows.
    alphas: Array
    betas: Array
    noise: Array  # The error that each step adds to the overlap with a row, times beta.
    overlaps: Array  # Bounds on the latest row's products with the others.
    # An eigenvector at each of these values would have these components along the latest even and
    # odd rows, if its component along the start were the least that is believed. None exceeds 1.
    suspects: Array
    components: Array  # (2, suspects)
    checks: Array  # The row of the next, and whether the suspects were cleared at the last.
    least: float  # No value below this is kept.


class Goal(NamedTuple):
    """Values rank by magnitude if `both_ends`, and otherwise as they are."""

    n_pairs: int
    most: int  # More Ritz values than this in the window make the run `CROWDED`.
    both_ends: bool
    tolerance: float
    rough_residual: float  # If not 0, this share of a value is enough, whatever the gap.
    eps: float
    window: float  # Values this close below the last wanted, as a share of the norm, are kept too.
    miss_tie: float  # The chances of missing a value that ties with the last wanted,
    miss_copy: float  # and a copy of one that leads it.
    overlap_limit: float  # A bound above this starts a reorthogonalisation,
    overlap_reach: float  # which goes as far as the last row whose bound is above this.
    round_off: float  # A step's error along one row, as a share of the terms in it.
    # The next check comes after this share of the steps so far, and this share more for each
    # factor of e that the residuals have yet to fall.
    check_spacing: float
    check_share: float


@jit
def orthonormalise(rows: Array, row: int) -> None:
    """`row` against those before it."""
    vector, dot = rows[row], 0.0
    for other in range(row + 1):  # The last turn gives the vector's own length.
        dot = subtract_and_dot(vector, dot, rows[max(other - 1, 0)], rows[other])
    scale(vector, 1 / np.sqrt(dot))


@inline
def _draw(vector: Array, n: int, seed: int, guess: Array) -> None:
    """A random vector of about length 1, plus any `guess`."""
    quarter, unit = len(vector) // 4, 2.0**-31 * np.sqrt(3 / n)
    for i in range(quarter):
        words = philox(seed, i, 0)
        for part in range(4):
            vector[np.uint64(part * quarter + i)] = np.int32(words[part]) * unit
    for i in range(n, len(vector)):
        vector[i] = 0
    for i in range(len(guess)):
        vector[i] += guess[i]


@jit
def begin(
    rows: Array,
    n: int,
    seed: int,
    guess: Array,
    locked: Array,
    residuals: Array,
    norm: float,
    goal: Goal,
) -> Run:
    """A run from a new row after the vectors of the `locked` values, whose leading one is first.

    Once enough are locked, the suspects are a tie with the last wanted, and a copy of each value
    that leads it.
    """
    size, first, usual = len(rows), len(locked), 1 / np.sqrt(n)
    _draw(rows[first], n, seed, guess)
    orthonormalise(rows, first)
    alphas, betas, noise, overlaps = np.zeros(size), np.zeros(size), np.zeros(size), np.empty(size)
    for i in range(size):
        overlaps[i] = goal.round_off
    for i in range(first):
        # A locked vector's residual leaks into each step, by its overlap with a random direction.
        alphas[i], noise[i] = locked[i], goal.round_off * abs(locked[i]) + 4 * usual * residuals[i]
    checks = np.zeros(2, np.int64)
    checks[0] = first + 4 + 2 * max(goal.n_pairs - first, 0)

    suspects, n_ties, count, least = np.empty(goal.n_pairs + 2), 1 + goal.both_ends, 0, -np.inf
    if first >= goal.n_pairs:
        last = abs(locked[goal.n_pairs - 1]) if goal.both_ends else locked[goal.n_pairs - 1]
        if goal.rough_residual:
            least = last = last + goal.rough_residual * (last if goal.both_ends else norm)
        suspects[0], suspects[1], count = last, -last, n_ties
        for value in locked[: goal.n_pairs]:
            suspects[count] = value
            count += (abs(value) if goal.both_ends else value) > last
    components = np.zeros((2, count))
    for i in range(count):  # A random unit vector has one below p / √n with a chance below p.
        components[first & 1, i] = usual * (goal.miss_tie if i < n_ties else goal.miss_copy)
    return Run(first, alphas, betas, noise, overlaps, suspects[:count], components, checks, least)


@jit
def spread(alphas: Array, betas: Array, values: Array) -> tuple[float, bool]:
    """Roughly the operator's norm, and whether `examine` can tell these values' vectors apart."""
    alpha, beta, closest = 0.0, 0.0, np.inf
    for i in range(len(alphas)):
        alpha, beta = max(alpha, abs(alphas[i])), max(beta, betas[i])
    for i in range(len(values)):
        for j in range(i):
            closest = min(closest, abs(values[i] - values[j]))
    return alpha + beta, closest > _INSEPARABLE * (alpha + beta)


@inline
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


@inline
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
    alphas: Array, betas: Array, first: int, least: float, goal: Goal, whole: bool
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
    limit = max(cut - window, least)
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
            magnitude = abs(values[k]) if goal.both_ends else bound
            if goal.rough_residual:
                target = goal.rough_residual * magnitude
            else:  # The angle is at most the residual over the gap (Davis and Kahan).
                gap = abs(values[k] - values[0 if k < 2 + low else 1]) if kept < size else magnitude
                target = goal.tolerance * min(max(gap, window), magnitude / 10)
            if k < 2:  # These need only be unable to overtake.
                target = max(target, cut - (abs(values[k]) if goal.both_ends else values[k]))
            excess = max(excess, residual / max(target, goal.eps * bound / 16, _TINY))
        if low + high == kept or excess > 1:
            break
    return excess, kept, values[2:], vectors[2:]


@jit
def advance(
    board: Array, operator: Operator, basis: Basis, run: Run, goal: Goal, row: int, stop: int
) -> tuple[int, int, Array, Array]:
    """Extend the basis from `row`, which is set, up to `stop`. A later call may go on from there.

    Returns why it ended, where, and if it `CONVERGED` the Ritz values and their coordinates.
    """
    first, alphas, betas, noise, overlaps, suspects, components, checks, least = run
    norm, ending, values, coordinates = 0.0, STOPPED, np.empty(0), np.empty((0, 0))
    for i in range(row):
        norm = max(norm, abs(alphas[i]), abs(betas[i]))
    normalise(board, operator, basis, row, 1.0)
    while row < stop and ending == STOPPED:
        before = betas[row - 1] if row > first else 0.0
        alphas[row] = multiply(board, operator, basis, row, before, max(row - 1, first))
        betas[row] = subtract(board, operator, basis, row, alphas[row])
        norm = max(norm, abs(alphas[row]), betas[row])
        reach = _bound_overlaps(alphas, betas, noise, overlaps, row, goal) if betas[row] else 0
        while reach and betas[row] > goal.eps * norm:
            removed = orthogonalise(board, operator, basis, row, reach) / betas[row]
            # The rows are not quite orthogonal, so a little of what was removed is left.
            for i in range(reach):
                overlaps[i] = goal.round_off + removed * goal.overlap_reach
            length = subtract(board, operator, basis, row, 0.0)
            # After much cancellation, what is left is not yet orthogonal (Kahan).
            reach, betas[row] = row + 1 if length < 0.7 * betas[row] else 0, length
        exhausted = not betas[row] > 4 * goal.eps * norm
        if exhausted:  # The rows span an invariant subspace.
            betas[row] = 0.0
        else:
            normalise(board, operator, basis, row + 1, betas[row])
        cleared = exhausted or _follow_suspects(alphas, betas, suspects, components, row)
        row += 1

        if exhausted or row >= checks[0] or (cleared and not checks[1]):
            found = examine(alphas[:row], betas[:row], first, least, goal, row < 0)
            excess, kept, values, coordinates = found
            if kept > goal.most:
                ending = CROWDED
            elif kept and excess <= 1:
                ending = CONVERGED
            elif exhausted or (cleared and not kept):
                ending = NOTHING_NEW
            else:  # Residuals fall by a like factor in a like share of the steps taken.
                share = goal.check_share * np.log(excess) + goal.check_spacing if kept else 1.0
                checks[0], checks[1] = row + 1 + int(share * (row - first)), cleared
    return ending, row, values, coordinates
