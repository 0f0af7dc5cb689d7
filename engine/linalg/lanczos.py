"""The leading eigenpairs of one symmetric operator on the host, by Lanczos's method.

A run builds a Krylov basis in float32 until the wanted Ritz pairs converge, with a thick restart
(Wu and Simon 2000) whenever the basis is full. A Rayleigh–Ritz step in float64 then polishes and
checks them. Where float32 was not enough, the solver starts again in float64.

One run sees one vector of each eigenspace, so it can miss a repeated eigenvalue. The pairs found
are therefore locked, and a new run starts from a random vector orthogonal to them. If a further
eigenvector u had the locked value λ, its component along the j-th Lanczos vector would be p_j(λ)
times that along the start, where p_j is the Lanczos polynomial. No component exceeds 1, so once
|p_j(λ)| is large the start must have been improbably close to orthogonal to u, and the run ends.
If it finds a leading value instead, that pair is locked too, and another run follows.

`host_batch` gives a small graph's first two runs to one compiled call.
"""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.selection import check_fits
from engine.linalg import wide
from engine.linalg.polishing import EPS, Pairs, is_accurate, polished
from engine.linalg.ritz import TINY, VALUES_ONLY_SLACK, Eigenpairs, Goal, finished
from engine.linalg.tuning import TUNING, usual_products
from engine.linalg.vector_operator import VectorOperator

_LEAST_WIDTH = 8  # `max_products` counts products with a block at least this wide.
_IMPROVEMENT = 2e-8  # A value that rises by a smaller share has only met its equal.
_NARROWEST_WINDOW, _WIDEST_WINDOW = 16, 10_000  # In eps of the norm.


class Solver:
    def __init__(self, operator: VectorOperator, goal: Goal) -> None:
        self.operator, self.n, self.goal = operator, operator.n, goal
        # With its reorthogonalisation.
        self.step = operator.nanoseconds + operator.n * (0.5 + goal.n_pairs / 16)
        self.usual_nanoseconds = self.step * usual_products(goal.n_pairs)
        self.products_left = goal.max_products * max(goal.n_pairs, _LEAST_WIDTH)
        self.most = goal.n_pairs + max(8, goal.n_pairs // 4)  # With those that nearly tie.
        self.norm = 0.0  # Roughly the operator's.
        self.threads, self.runs = 1, 0

    @property
    def is_short(self) -> bool:
        """Whether `kernels.linalg.short_solve` suits it."""
        compiled = self.operator.factors.n_factors and self.goal.tolerance >= TUNING.finest_float32
        return compiled and self.usual_nanoseconds <= TUNING.team_nanoseconds

    def solve(self, start: Array | None = None, locked: Pairs | None = None) -> Eigenpairs:
        """From guesses at the eigenvectors, (n, k), or from the pairs that a first run found."""
        goal, n = self.goal, self.n
        guess = None if start is None else (start / _lengths(start.T)).sum(1)
        self.runs += locked is not None
        if self.usual_nanoseconds > TUNING.team_nanoseconds:
            self.threads = kernels.thread_count()
        with kernels.serial_blas() if self.threads > 1 else nullcontext():
            for dtype in (np.float32, np.float64)[goal.tolerance < TUNING.finest_float32 :]:
                found, converged = self._search(dtype, guess, locked)
                if converged or (self.products_left <= 0 and len(found.values) >= goal.n_pairs):
                    break
                guess, locked = found.vectors[: goal.n_pairs, :n].sum(0), None
        values, vectors, residuals = (part[None, : goal.n_pairs] for part in found)
        return finished(values, vectors[..., :n].mT, residuals, np.array([converged]))

    def _search(self, dtype: type, guess: Array | None, locked: Pairs | None) -> tuple[Pairs, bool]:
        """The pairs found at this precision, and whether they meet the goal."""
        steps, count = kernels.linalg.lanczos, self.goal.n_pairs
        width, fruitless = kernels.linalg.product.padded(self.n), 0
        node_bytes = self._basis_rows(dtype) * np.dtype(dtype).itemsize + 8 * count
        check_fits(f"finding {count} eigenvectors of {self.n:,} nodes", self.n * node_bytes)
        locked = locked or Pairs(np.empty(0), np.empty((0, width)), np.empty(0))
        while True:
            # Each run has a basis of its own, so that it is not held beside the polish's blocks.
            ending, vectors = self._run(self.empty_basis(dtype), locked, guess)
            if ending == steps.NOTHING_NEW:
                return locked, len(locked.values) >= count
            before, guess = self._keys(locked.values[:count]), None
            locked = self._lock(vectors)
            complete = len(locked.values) >= count
            if ending == steps.STOPPED and complete:
                return locked, False
            accurate = ending != steps.CROWDED and is_accurate(locked, self.goal, self.norm)
            if not accurate and (complete or dtype is np.float32):
                return locked, False
            if len(before) == count:
                after = self._keys(locked.values[:count])
                noise = _IMPROVEMENT * abs(after) + 64 * EPS * abs(after).max()
                fruitless = fruitless + 1 if (after - before <= noise).all() else 0
                if fruitless == TUNING.fruitless_runs:
                    return locked, True

    def _keys(self, values: Array) -> Array:
        return abs(values) if self.goal.by_magnitude else values

    def _basis_rows(self, dtype: type) -> int:
        """For the locked vectors and a run."""
        rows = TUNING.basis_rows + TUNING.basis_rows_per_pair * self.goal.n_pairs + self.most
        affordable = TUNING.basis_bytes // (self.n * np.dtype(dtype).itemsize)
        return min(self.n, max(min(rows, affordable), 3 * self.most + 16)) + 1

    def empty_basis(self, dtype: type) -> Any:
        return kernels.linalg.basis.new_basis(self._basis_rows(dtype), self.n, dtype)

    def _run(self, basis: Any, locked: Pairs, guess: Array | None) -> tuple[int, Array]:
        """Why one run ended, and the locked vectors followed by the run's Ritz vectors."""
        steps, first = kernels.linalg.lanczos, len(locked.values)
        rows = basis.rows[: -kernels.linalg.basis.SPARE_ROWS]
        goal = self.goal_of_runs(rows.dtype)
        run = self._begin(rows, locked, guess, goal)
        end, full = first, len(rows) - 1
        while True:
            row, stop = end, min(full, max(end + max(self.products_left, 1), self.goal.n_pairs))
            ending, end, values, coordinates = self._advance(basis, run, goal, row, stop)
            self.products_left -= end - row
            if ending != steps.STOPPED or (self.products_left <= 0 and end == stop):
                break
            if end == full:
                end = self._restart(rows, run, end, goal)
        if ending == steps.NOTHING_NEW:
            return ending, np.empty(0)

        alphas, betas = run.alphas[:end], run.betas[:end]
        if ending != steps.CONVERGED:
            _, _, values, coordinates = steps.examine(alphas, betas, first, run.least, goal, True)
        self.norm, separable = steps.spread(alphas, betas, values)
        if not separable:
            coordinates = self._ritz_pairs(run, end)[1][:, : len(values)].T
        if rows.dtype == np.float64:  # The loss of orthogonality is well above this round-off.
            coordinates = coordinates @ wide.orthonormaliser(rows[first:end])
        vectors = np.empty((first + len(values), rows.shape[1]))
        vectors[:first] = locked.vectors
        wide.mix(coordinates, rows[first:end], vectors[first:])
        return ending, vectors

    def _advance(self, basis: Any, run: Any, goal: Any, row: int, stop: int) -> Any:
        """One call of the kernel, short enough for Ctrl-C to be noticed."""
        factors, windows = self.operator.factors, len(basis.dots)
        shared = self.step  # Of this call's time, what threads can share.
        if factors.n_factors:
            stop = min(stop, row + 1 + int(TUNING.call_nanoseconds / self.step))
        else:
            self.operator.multiply(basis.rows[row : row + 1], basis.rows[row + 1 : row + 2])
            stop, shared = row + 1, (self.step - self.operator.nanoseconds) / TUNING.wake_steps
        size = max(1, min(self.threads, windows, int(shared / TUNING.member_nanoseconds)))
        parts = min(windows, size * (1 + int(shared / size / TUNING.part_nanoseconds)), 8 * size)
        helper = kernels.linalg.basis.help_with_passes
        with kernels.team.gathered(size, parts, helper, factors, basis) as board:
            return kernels.linalg.lanczos.advance(board, factors, basis, run, goal, row, stop)

    def goal_of_runs(self, dtype: Any) -> Any:
        goal, eps = self.goal, float(np.finfo(dtype).eps)
        # Round-off turns an eigenvector by its size over the gap. Neighbours nearer than this are
        # kept as well, for the Rayleigh–Ritz step to tell apart.
        needed = 0 if goal.values_only else TUNING.round_off / goal.tolerance
        window = eps * min(max(needed, _NARROWEST_WINDOW), _WIDEST_WINDOW)
        rough_residual = float(VALUES_ONLY_SLACK * goal.tolerance) if goal.values_only else 0.0
        limit = TUNING.overlap_limit * math.sqrt(eps)
        return kernels.linalg.lanczos.Goal(
            n_pairs=goal.n_pairs,
            most=self.most if dtype == np.float32 else self.n,
            both_ends=goal.by_magnitude,
            tolerance=float(goal.tolerance),
            rough_residual=rough_residual,
            eps=eps,
            window=window,
            miss_tie=TUNING.miss_tie,
            miss_copy=TUNING.miss_copy,
            overlap_limit=limit,
            overlap_reach=TUNING.overlap_reach * limit,
            round_off=TUNING.round_off * eps,
            check_spacing=math.sqrt(TUNING.check_nanoseconds / self.step),
            check_share=TUNING.check_share,
        )

    def _begin(self, rows: Array, locked: Pairs, guess: Array | None, goal: Any) -> Any:
        rows[: len(locked.values)], self.runs = locked.vectors, self.runs + 1
        lean = np.empty(0) if guess is None else guess / _lengths(guess) / TUNING.random_share
        known = locked.values, locked.residuals, self.norm
        return kernels.linalg.lanczos.begin(rows, self.n, self.runs, lean, *known, goal)

    def _ritz_pairs(self, run: Any, end: int) -> tuple[Array, Array]:
        """All of the run's, leading one first, with the coordinates as columns."""
        from scipy.linalg import eigh_tridiagonal

        values, columns = eigh_tridiagonal(
            run.alphas[run.first : end], run.betas[run.first : end - 1]
        )
        order = np.argsort(-self._keys(values), kind="stable")
        return values[order], columns[:, order]

    def _restart(self, rows: Array, run: Any, end: int, goal: Any) -> int:
        """Shrink the run to its leading Ritz vectors and its next vector, whose row is returned."""
        from scipy.linalg import hessenberg

        first, size = run.first, end - run.first
        wanted = min(self.most, size // 2)
        keep = wanted + int(TUNING.restart_share * (size - wanted))
        values, columns = self._ritz_pairs(run, end)
        values, columns, row = values[:keep], columns[:, :keep], first + keep
        # The next vector couples to every Ritz vector. Reflections that leave it alone make the
        # matrix tridiagonal again, so the run goes on as if it had never been longer.
        arrow = np.diag(np.r_[0, values])
        arrow[0, 1:] = arrow[1:, 0] = couplings = run.betas[end - 1] * columns[-1]
        reduced, turn = hessenberg(arrow, calc_q=True)
        run.alphas[first:row] = reduced.diagonal()[:0:-1]
        run.betas[first:row] = reduced.diagonal(-1)[::-1]
        mixing = np.zeros((keep + 1, size + 1))
        mixing[:keep, :size], mixing[keep, size] = (columns @ turn[1:, :0:-1]).T, 1
        # The tridiagonal matrix describes the basis as Gram–Schmidt would leave it (Simon).
        mixing = mixing @ wide.orthonormaliser(rows[: end + 1])[first:]
        wide.mix(mixing, rows[: end + 1], rows[first : row + 1])

        run.noise[first:row], run.overlaps[:] = run.noise[first:end].max(), goal.round_off
        run.checks[:] = row + 4, 0
        latest = run.components[end & 1].copy()
        with np.errstate(all="ignore"):  # A suspect that is a Ritz value is never ruled out.
            ratios = (1 / (run.suspects[:, None] - values)) @ (couplings * turn[1:, 1])
            run.components[row & 1], run.components[1 - (row & 1)] = latest, latest * ratios
        return row

    def _lock(self, vectors: Array) -> Pairs:
        images = np.empty_like(vectors)
        self.operator.multiply(vectors, images)
        pairs = polished(vectors[None], images[None], self.goal.by_magnitude, self.most)
        return Pairs(*(part[0] for part in pairs))


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows)) + TINY
