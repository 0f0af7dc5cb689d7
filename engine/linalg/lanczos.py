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
"""

import math
from typing import Any, NamedTuple

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.selection import check_fits
from engine.linalg.ritz import TINY, VALUES_ONLY_SLACK, Eigenpairs, Goal, finished, rayleigh_ritz
from engine.linalg.tuning import TUNING

_CHUNK_ENTRIES = 1 << 16  # Rows are mixed in place, this much of them at a time.
_LEAST_WIDTH = 8  # `max_products` counts products with a block at least this wide.
_IMPROVEMENT = 2e-8  # A value that rises by a smaller share has only met its equal.
_NARROWEST_WINDOW, _WIDEST_WINDOW = 16, 10_000  # In eps of the norm.
_INSEPARABLE = 1e5  # In eps too: vectors found one by one for closer values could be parallel.
_EPS = float(np.finfo(np.float64).eps)


class _Locked(NamedTuple):
    values: Array  # (k,), leading one first.
    vectors: Array  # (k, padded n) float64
    residuals: Array


def solve(
    operator: Any, n: int, goal: Goal, nanoseconds: float, start: Array | None = None
) -> Eigenpairs:
    """`operator` is what `kernels.linalg.lanczos.advance` takes; a product costs `nanoseconds`.

    The columns of `start`, (n, k), are guesses at the eigenvectors.
    """
    solver = _Solver(operator, n, goal, nanoseconds)
    guess = None if start is None else (start / _lengths(start.T)).sum(1)
    for dtype in (np.float32, np.float64)[goal.tolerance < TUNING.finest_float32 :]:
        found, converged = solver.search(dtype, guess)
        if converged or (solver.products_left <= 0 and len(found.values) >= goal.n_pairs):
            break
        guess = found.vectors[: goal.n_pairs, :n].sum(0)
    values, vectors, residuals = (part[None, : goal.n_pairs] for part in found)
    return finished(values, vectors[..., :n].mT, residuals, np.array([converged]))


class _Solver:
    def __init__(self, operator: Any, n: int, goal: Goal, nanoseconds: float) -> None:
        self.operator, self.n, self.goal = operator, n, goal
        self.step = nanoseconds + n * (0.5 + goal.n_pairs / 16)  # With its reorthogonalisation.
        self.products_left = goal.max_products * max(goal.n_pairs, _LEAST_WIDTH)
        self.most = goal.n_pairs + max(8, goal.n_pairs // 4)  # With those that nearly tie.
        self.norm = 0.0  # Roughly the operator's.
        self.runs = 0

    def search(self, dtype: type, guess: Array | None) -> tuple[_Locked, bool]:
        """The pairs found at this precision, and whether they meet the goal."""
        steps, count = kernels.linalg.lanczos, self.goal.n_pairs
        basis, fruitless = self._empty_basis(dtype), 0
        locked = _Locked(np.empty(0), np.empty((0, basis.shape[1])), np.empty(0))
        while True:
            ending, vectors = self._run(basis, locked, guess)
            if ending == steps.NOTHING_NEW:
                return locked, len(locked.values) >= count
            before, guess = self._keys(locked.values[:count]), None
            locked = self._lock(locked, vectors)
            complete = len(locked.values) >= count
            if ending == steps.STOPPED and complete:
                return locked, False
            accurate = ending != steps.CROWDED and self._accurate(locked)
            if not accurate and (complete or dtype is np.float32):
                return locked, False
            if len(before) == count:
                after = self._keys(locked.values[:count])
                noise = _IMPROVEMENT * abs(after) + 64 * _EPS * abs(after).max()
                fruitless = fruitless + 1 if (after - before <= noise).all() else 0
                if fruitless == TUNING.fruitless_runs:
                    return locked, True

    def _keys(self, values: Array) -> Array:
        return abs(values) if self.goal.by_magnitude else values

    def _empty_basis(self, dtype: type) -> Array:
        """Room for the locked rows, a run and a spare row. Rows never reached cost no memory."""
        n, count, row_bytes = self.n, self.goal.n_pairs, self.n * np.dtype(dtype).itemsize
        rows = TUNING.basis_rows + TUNING.basis_rows_per_pair * count
        rows = max(min(rows + self.most, TUNING.basis_bytes // row_bytes), 3 * self.most + 16)
        rows, work = min(n, rows) + 2, f"finding {count} eigenvectors of {n:,} nodes"
        check_fits(work, rows * row_bytes + 3 * 8 * n * count)  # `_lock` holds three blocks.
        return kernels.linalg.product.empty_vectors(rows, n, dtype)

    def _accurate(self, locked: _Locked) -> bool:
        """Whether the true residuals bear out the run's estimates."""
        sizes = abs(locked.values[: self.goal.n_pairs])
        tolerance = self.goal.tolerance * (2 * VALUES_ONLY_SLACK if self.goal.values_only else 1)
        limits = tolerance * (sizes if self.goal.by_magnitude else self.norm)
        floor = 16 * _EPS * math.sqrt(self.n) * sizes.max()
        return bool((locked.residuals[: self.goal.n_pairs] <= limits + floor).all())

    def _run(self, basis: Array, locked: _Locked, guess: Array | None) -> tuple[int, Array]:
        """Why one run ended, and the Ritz vectors that it has to offer."""
        steps, first = kernels.linalg.lanczos, len(locked.values)
        goal = self._goal_of_run(basis.dtype, locked)
        run = self._start(basis, locked, guess, goal)
        compiled = (
            not callable(self.operator)
            and basis.dtype == np.float32  # float64 is too rare to compile the loop again.
            and self.step < TUNING.threaded_nanoseconds
        )
        row, full = first, len(basis) - 2
        while True:
            stop = min(full, max(row + max(self.products_left, 1), self.goal.n_pairs))
            ending, end = steps.advance(self.operator, run, goal, row, stop, compiled)
            self.products_left -= end - row
            if ending != steps.STOPPED or self.products_left <= 0:
                break
            row = self._restart(run, end, goal)
        if ending == steps.NOTHING_NEW:
            return ending, basis[:0]

        _, _, values, coordinates = steps.examine(
            run.alphas[:end], run.betas[:end], first, goal, True
        )
        self.norm = abs(run.alphas[:end]).max() + run.betas[:end].max()
        ordered = np.sort(values)
        if (ordered[1:] - ordered[:-1] < _INSEPARABLE * _EPS * self.norm).any():
            coordinates = self._ritz_pairs(run, end)[1][:, : len(values)].T
        if basis.dtype == np.float64:  # The loss of orthogonality is well above this round-off.
            coordinates = coordinates @ _orthonormaliser(basis[first:end])
        return ending, coordinates.astype(basis.dtype) @ basis[first:end]

    def _goal_of_run(self, dtype: np.dtype, locked: _Locked) -> Any:
        goal, eps, least = self.goal, float(np.finfo(dtype).eps), -math.inf
        # Round-off turns an eigenvector by its size over the gap. Neighbours nearer than this are
        # kept as well, for the Rayleigh–Ritz step to tell apart.
        needed = 0 if goal.values_only else TUNING.round_off / goal.tolerance
        window = eps * min(max(needed, _NARROWEST_WINDOW), _WIDEST_WINDOW)
        rough_residual = float(VALUES_ONLY_SLACK * goal.tolerance) if goal.values_only else 0.0
        if goal.values_only and len(locked.values) >= goal.n_pairs:
            last = self._keys(locked.values)[goal.n_pairs - 1]
            least = last + rough_residual * (last if goal.by_magnitude else self.norm)
        limit = TUNING.overlap_limit * math.sqrt(eps)
        return kernels.linalg.lanczos.Goal(
            n_pairs=goal.n_pairs,
            most=self.most if dtype == np.float32 else self.n,
            both_ends=goal.by_magnitude,
            tolerance=float(goal.tolerance),
            rough_residual=rough_residual,
            eps=eps,
            window=window,
            least=float(least),
            overlap_limit=limit,
            overlap_reach=TUNING.overlap_reach * limit,
            round_off=TUNING.round_off * eps,
            check_spacing=math.sqrt(TUNING.check_nanoseconds / self.step),
            check_share=TUNING.check_share,
        )

    def _start(self, basis: Array, locked: _Locked, guess: Array | None, goal: Any) -> Any:
        n, first = self.n, len(locked.values)
        basis[:first], self.runs = locked.vectors, self.runs + 1
        lean = np.empty(0) if guess is None else guess / _lengths(guess) / TUNING.random_share
        kernels.linalg.lanczos.start_vector(basis, first, n, self.runs, lean)

        alphas, betas, noise = np.zeros((3, len(basis)))
        alphas[:first] = locked.values
        # A locked vector's residual leaks into each step, by its overlap with a random direction.
        noise[:first] = goal.round_off * abs(locked.values) + locked.residuals * (4 / math.sqrt(n))
        suspects, components = np.empty(0), np.empty((2, 0))
        if first >= goal.n_pairs:
            keys = self._keys(locked.values[: goal.n_pairs])
            last = max(keys[-1], goal.least)
            ties = [last, -last] if goal.both_ends else [last]
            suspects = np.concatenate([ties, locked.values[: goal.n_pairs][keys > last]])
            # A random unit vector has a component below p / √n with a chance below p.
            components = np.zeros((2, len(suspects)))
            components[first & 1] = TUNING.miss_copy / math.sqrt(n)
            components[first & 1, : len(ties)] = TUNING.miss_tie / math.sqrt(n)
        overlaps = np.full(len(basis), goal.round_off)
        return kernels.linalg.lanczos.Run(
            basis, alphas, betas, noise, overlaps, first, suspects, components
        )

    def _ritz_pairs(self, run: Any, end: int) -> tuple[Array, Array]:
        """All of the run's, leading one first, with the coordinates as columns."""
        from scipy.linalg import eigh_tridiagonal

        values, columns = eigh_tridiagonal(
            run.alphas[run.first : end], run.betas[run.first : end - 1]
        )
        order = np.argsort(-self._keys(values), kind="stable")
        return values[order], columns[:, order]

    def _restart(self, run: Any, end: int, goal: Any) -> int:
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
        mixing = (mixing @ _orthonormaliser(run.basis[: end + 1])[first:]).astype(run.basis.dtype)
        for chunk in _chunks(run.basis[: end + 1]):
            chunk[first : row + 1] = mixing @ chunk

        run.noise[first:row], run.overlaps[:] = run.noise[first:end].max(), goal.round_off
        latest = run.components[end & 1].copy()
        with np.errstate(all="ignore"):  # A suspect that is a Ritz value is never ruled out.
            ratios = (1 / (run.suspects[:, None] - values)) @ (couplings * turn[1:, 1])
            run.components[row & 1], run.components[1 - (row & 1)] = latest, latest * ratios
        return row

    def _lock(self, locked: _Locked, fresh: Array) -> _Locked:
        """The leading Ritz pairs in the span of the locked and the fresh vectors."""
        vectors = np.concatenate([locked.vectors, fresh])
        images = np.empty_like(vectors)
        if callable(self.operator):
            for vector, image in zip(vectors, images, strict=True):
                self.operator(vector, image)
        else:
            kernels.linalg.product.multiply_rows(self.operator, vectors, images)
        products = (vectors @ vectors.T)[None], (vectors @ images.T)[None]
        values, rotation = rayleigh_ritz(*products, _EPS, self.goal.by_magnitude)
        values, mixing = values[0, : self.most], np.ascontiguousarray(rotation[0].T[: self.most])
        squares = np.zeros(len(values))
        for part, image_part in zip(_chunks(vectors), _chunks(images), strict=True):
            part[: len(values)] = turned = mixing @ part
            errors = mixing @ image_part
            turned *= values[:, None]
            errors -= turned
            squares += np.vecdot(errors, errors)
        return _Locked(values, vectors[: len(values)], np.sqrt(squares))


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows)) + TINY


def _chunks(rows: Array) -> list[Array]:
    width = max(256, _CHUNK_ENTRIES // len(rows))
    return [rows[:, at : at + width] for at in range(0, rows.shape[1], width)]


def _orthonormaliser(rows: Array) -> Array:
    """The lower triangular L for which L · rows is orthonormal, if the rows nearly are."""
    gram = np.zeros((len(rows),) * 2)
    for chunk in _chunks(rows):
        gram += chunk @ chunk.T
    return np.linalg.inv(np.linalg.cholesky(gram))
