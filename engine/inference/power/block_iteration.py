"""The leading eigenvectors of matrices that are all near one whose own are known.

Chebyshev-filtered subspace iteration in float32, for NumPy or torch. It is quick only from a good
start, and reports the matrices that it could not finish. Each has its own filters and stops on its
own residuals, so its result does not depend on the batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array, namespace_of, to_numpy
from engine.device.operator import array_on
from engine.inference.power.settings import SETTINGS
from engine.linalg.ritz import Operator, rayleigh_ritz, whitening

_EPS = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class HostBlocks:
    """A batch of CSR matrices that multiplies NumPy blocks, as `SparseAdjacency` does torch's."""

    indptr: Array
    indices: Array
    weights: Array
    device: None = None

    @classmethod
    def of(cls, matrices: Sequence[sparse.csr_array]) -> Self:
        origins = np.cumsum([0] + [matrix.nnz for matrix in matrices[:-1]], dtype=np.int64)
        return cls(
            np.stack([matrix.indptr for matrix in matrices]) + origins[:, None],
            np.concatenate([matrix.indices for matrix in matrices], dtype=np.int32),
            np.concatenate([matrix.data for matrix in matrices], dtype=np.float32),
        )

    @property
    def n_nodes(self) -> int:
        return self.indptr.shape[1] - 1

    def __len__(self) -> int:
        return len(self.indptr)

    def __getitem__(self, graphs: Any) -> Self:
        return replace(self, indptr=self.indptr[graphs])

    def multiply(self, block: Array, factor: Array | None = None, subtract: Any = None) -> Array:
        factor = np.ones(len(self)) if factor is None else factor
        parts = self.indptr, self.indices, self.weights
        return kernels.inference.copies.block_product(*parts, block, factor, subtract)


class Solved(NamedTuple):
    values: Array  # (count,), largest magnitude first.
    vectors: Array  # (n, count)


def refine(operator: Operator, start: Any, count: int, unseen: Array) -> list[Solved | None]:
    """`count` pairs of each matrix from its (n, width) block of `start`, or None.

    An eigenvector that `start` lacks may have a value up to `unseen`, (B,). A result is trusted
    only if all its values are larger. Entries of the matrices should be near 1.
    """
    found: list[Solved | None] = [None] * len(operator)
    waiting = [(np.arange(len(operator)), start)]
    for cycle in range(SETTINGS.max_cycles + 1):
        filtered = []
        for graphs, block in waiting:
            part = operator[array_on(graphs, operator.device)]
            vectors, images, values, residuals = _ritz_pairs(part, block)
            cutoff, degrees = _plan(values, residuals, count)
            done = degrees == 0
            for row in np.flatnonzero(done & (abs(values[:, count - 1]) > unseen[graphs])):
                wanted = to_numpy(vectors[row, :, :count]).astype(np.float64)
                found[graphs[row]] = Solved(values[row, :count], wanted)
            for degree in np.unique(degrees[~done]) if cycle < SETTINGS.max_cycles else ():
                rows = np.flatnonzero(degrees == degree)
                at = slice(None) if len(rows) == len(graphs) else array_on(rows, operator.device)
                block = _filter(part[at], vectors[at], images[at], cutoff[rows], degree)
                filtered.append((graphs[rows], block))
        waiting = filtered
    return found


def _ritz_pairs(operator: Operator, block: Any) -> tuple[Any, Any, Array, Array]:
    """The Ritz vectors, their images, their values and their residuals."""
    xp, images = namespace_of(block), operator.multiply(block)
    gram, projection = (to_numpy(block.mT @ each).astype(np.float64) for each in (block, images))
    values, rotation = rayleigh_ritz(whitening(gram, _EPS), projection)
    rotation = array_on(np.ascontiguousarray(rotation, np.float32), operator.device)
    vectors, images = block @ rotation, images @ rotation
    errors = vectors * array_on(values[:, None].astype(np.float32), operator.device)
    errors -= images
    # A product is several times quicker than a sum over the long axis.
    residuals = to_numpy(xp.sqrt((errors.mT @ errors).diagonal(0, 1, 2)))
    return vectors, images, values, residuals.astype(np.float64)


@np.errstate(all="ignore")  # An exact eigenvector has no residual, and a flat spectrum no gap.
def _plan(values: Array, residuals: Array, count: int) -> tuple[Array, Array]:
    """Each matrix's cutoff, below which the filter damps, and its degree: 0 if it has converged."""
    sizes = abs(values)
    last = sizes[:, count - 1, None]
    # ‖M v‖, since the value of a mixture of the spectrum's two ends is near zero.
    cutoff = np.hypot(values, residuals).min(1, keepdims=True).clip(last / 20, 0.97 * last) + _EPS
    # An extra column need only be told apart from the wanted ones.
    target = np.maximum(SETTINGS.tolerance * (np.maximum(sizes, last) - cutoff), last - sizes)
    rates = np.arccosh(np.maximum(np.maximum(sizes, last) / cutoff, 1 + _EPS))
    needed = np.ceil(np.log(2 * residuals / target) / rates).max(1)
    allowed = np.log(2 * SETTINGS.amplification) // rates[:, 0]
    degrees = np.nan_to_num(np.minimum(needed, allowed), nan=1).clip(1, SETTINGS.max_degree)
    return cutoff[:, 0], np.where((residuals <= target).all(1), 0, degrees).astype(np.int64)


def _filter(operator: Operator, vectors: Any, images: Any, cutoff: Array, degree: int) -> Any:
    """T_degree(M / cutoff) · vectors. Overwrites both blocks."""
    images *= array_on((1 / cutoff).astype(np.float32), operator.device)[:, None, None]
    older, newer, factor = vectors, images, array_on(2 / cutoff, operator.device)
    for _ in range(degree - 1):
        older, newer = newer, operator.multiply(newer, factor, subtract=older)
    return newer
