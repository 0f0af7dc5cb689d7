"""The leading eigenpairs of symmetric operators, by whichever solver suits them.

LAPACK takes small problems. Lanczos's method takes graphs on the host. Filtered subspace iteration
takes graphs on a GPU and batches of dense ones, whose product handles 8 columns for the price of
one; only that solver needs torch.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, namespace_of
from engine.device.operator import HostAdjacency, array_on, packs_well
from engine.device.selection import batch_slices, check_fits, choose_gpu, resolve_device
from engine.errors import check_choice, check_count
from engine.graph.graph import Graph
from engine.linalg import host_batch
from engine.linalg.ritz import Eigenpairs, Goal, Operator, finished, sorted_eigh
from engine.linalg.tuning import TUNING, usual_products

if TYPE_CHECKING:
    import torch

TOLERANCE = 1e-4
MAX_PRODUCTS = 20_000


def device_for(
    graphs: Sequence[Graph], device: "str | torch.device", count: int, together: bool = False
) -> "torch.device | None":
    """Where about `count` eigenvectors of each graph are best found; None for NumPy on the host.

    Graphs that make one matrix `together` are no batch.
    """
    if gpu := gpu_for(graphs, device, usual_products(count)):
        return gpu
    batched = not together and len(graphs) >= TUNING.dense_batch and packs_well(graphs)
    return resolve_device("cpu") if batched else None


def gpu_for(
    graphs: Sequence[Graph], device: "str | torch.device", products: float
) -> "torch.device | None":
    """The GPU, if any, for work that costs as much as multiplying each graph by these vectors."""
    if device != "auto" or any(graph.on_gpu is not None for graph in graphs):
        return choose_gpu(device)
    entries = sum(
        graph.n_nodes * (graph.n_nodes // 32) if graph.packed else graph.csr.nnz + 8 * graph.n_nodes
        for graph in graphs
    )
    seconds = 1e-9 * TUNING.entry_nanoseconds * entries * products / kernels.thread_count()
    return choose_gpu(device, cpu_seconds=seconds)


def leading_eigenpairs(
    operator: Operator,
    count: int,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    values_only: bool = False,
    *,
    which: str = "magnitude",
    start: Array | None = None,
) -> Eigenpairs:
    """The `count` leading pairs of each operator of a batch, in its own kind of array.

    Stops when each residual is below `tolerance` times the gap to the rest of the spectrum, which
    bounds the angle to the true eigenvectors (Davis and Kahan). With `values_only` the gap is
    ignored, which is enough for the eigenvalues and far quicker inside a noise bulk.
    `max_products` counts products with a block of `count` vectors, or of 8 if that is more.

    On the host, `which` may be "algebraic" for the largest values with their signs, and the
    columns of `start`, (n, k), may be guesses at the eigenvectors.
    """
    check_choice("which", which, ("magnitude", "algebraic"))
    n, device = operator.n_nodes, operator.device
    goal = Goal(count, tolerance, max_products, values_only, by_magnitude=which == "magnitude")
    if device is not None:
        from engine.linalg import subspace

        assert goal.by_magnitude
        parts = subspace.solve(operator, goal) if subspace.suits(n, count) else []
    elif n > TUNING.dense_nodes and count < TUNING.dense_share * n:
        parts = host_batch.solve(operator, goal, start)
    else:
        parts = []
    if not parts:
        check_fits(f"finding {count} eigenvectors of {n:,} nodes", 32 * n * n, device)
        runs = batch_slices(len(operator), 16 * n * n, device)
        parts = [_solve_densely(operator[run], goal) for run in runs]
    if len(parts) == 1:
        return parts[0]
    return Eigenpairs(*map(namespace_of(parts[0].values).concatenate, zip(*parts, strict=True)))


def sparse_eigenpairs(
    matrix: sparse.csr_array,
    count: int,
    *,
    scale: Array | None = None,
    which: str = "magnitude",
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    values_only: bool = False,
    start: Array | None = None,
) -> Eigenpairs:
    """`leading_eigenpairs` of diag(scale) · matrix · diag(scale), with no axis for a batch.

    The matrix is trusted to be symmetric and finite. `start` is (n,) or (n, k).
    """
    n, operator = matrix.shape[0], HostAdjacency.of_matrices([matrix.tocsr()])
    if scale is not None:
        operator = replace(operator, scale=np.array(scale, np.float64).reshape(1, n))
    start = None if start is None else np.asarray(start, np.float64).reshape(n, -1)
    limits = check_count("count", count, 1, n), tolerance, max_products, values_only
    pairs = leading_eigenpairs(operator, *limits, which=which, start=start)
    return Eigenpairs(*(part[0] for part in pairs))


def _solve_densely(operator: Operator, goal: Goal) -> Eigenpairs:
    n, identity = operator.n_nodes, array_on(np.eye(operator.n_nodes), operator.device)
    xp = namespace_of(identity)
    matrices: Any = operator.multiply(xp.broadcast_to(identity, (len(operator), n, n)))
    values, vectors = sorted_eigh(matrices, goal.by_magnitude)
    values, vectors = values[:, : goal.n_pairs], vectors[..., : goal.n_pairs] * 1  # Frees the rest.
    errors = matrices @ vectors - vectors * values[:, None]
    return finished(values, vectors, xp.sqrt((errors * errors).sum(1)), xp.isfinite(values[:, 0]))
