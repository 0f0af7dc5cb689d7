"""A batch of operators on the host, shared among the threads as suits their size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array
from engine.linalg.lanczos import Solver
from engine.linalg.polishing import Pairs, is_accurate, polished
from engine.linalg.ritz import Eigenpairs, Goal, Operator, finished
from engine.linalg.tuning import TUNING, usual_products
from engine.linalg.vector_operator import VectorOperator


def solve(operator: Operator, goal: Goal, start: Array | None) -> list[Eigenpairs]:
    """In parts that follow each other in the batch."""
    if len(operator) == 1:
        return _solve_alike(operator, goal, start)
    pairs_each = operator.n_nodes * goal.n_pairs
    length = kernels.thread_count() * max(1, TUNING.batch_entries // pairs_each)
    with kernels.serial_blas():
        runs = (operator[at : at + length] for at in range(0, len(operator), length))
        return [part for run in runs for part in _solve_alike(run, goal, start)]


def _solve_alike(operator: Operator, goal: Goal, start: Array | None) -> list[Eigenpairs]:
    """The first operator's cost stands for that of the others."""
    count, first = len(operator), Solver(_vector_operator(operator, 0), goal)

    def solver_of(b: int) -> Solver:
        return Solver(_vector_operator(operator, b), goal) if b else first

    if first.is_short and start is None:
        return _solve_short(solver_of, count, first)
    parts: list[Any] = [None] * count

    def body(begin: int, end: int) -> None:
        for b in range(begin, end):
            parts[b] = solver_of(b).solve(start)

    # Side by side, each needs a basis of its own.
    fits = operator.n_nodes * usual_products(goal.n_pairs) <= TUNING.side_by_side_entries
    kernels.run_tasks(body, count, count * first.usual_nanoseconds * fits)
    return parts


def _vector_operator(operator: Operator, b: int) -> VectorOperator:
    return VectorOperator.of(operator if len(operator) == 1 else operator[b : b + 1])


def _solve_short(solver_of: Callable[[int], Solver], count: int, first: Solver) -> list[Eigenpairs]:
    """One compiled call a graph and one polish for all. The few that need more go on alone."""
    short, goal, n = kernels.linalg.short_solve, first.goal, first.n
    vectors, images = np.empty((2, count, goal.n_pairs, kernels.linalg.product.padded(n)))
    solvers: list[Any] = [None] * count
    endings = [short.FAILED] * count

    def body(begin: int, end: int) -> None:
        basis = first.empty_basis(np.float32)
        for b in range(begin, end):
            solvers[b] = each = solver_of(b)
            arguments = (
                each.operator.factors,
                basis,
                each.goal_of_runs(np.float32),
                each.products_left,
            )
            found = short.solve(kernels.team.new_board(1, 1), *arguments, vectors[b], images[b])
            endings[b], products, each.norm = found
            each.products_left -= products
            if endings[b] == short.FAILED:  # Any sound rows will do for the polish.
                vectors[b] = images[b] = np.eye(*vectors[b].shape)

    kernels.run_tasks(body, count, count * first.usual_nanoseconds / 2)
    pairs = polished(vectors, images, goal.by_magnitude, goal.n_pairs)
    accurate = is_accurate(pairs, goal, np.array([[each.norm] for each in solvers]))
    result = finished(pairs.values, pairs.vectors[..., :n].mT, pairs.residuals, accurate)
    for b, (each, ending) in enumerate(zip(solvers, endings, strict=True)):
        if ending != short.COMPLETE or not accurate[b]:
            sound = ending == short.FOUND and accurate[b]
            alone = each.solve(locked=Pairs(*(part[b] for part in pairs)) if sound else None)
            for whole, own in zip(result, alone, strict=True):
                whole[b] = own[0]
    return [result]
