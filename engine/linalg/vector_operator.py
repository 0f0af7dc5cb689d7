"""One operator on the host, in the form that Lanczos's method multiplies by."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.device.operator import HostAdjacency
from engine.linalg.composed import Gram, Omnibus
from engine.linalg.ritz import Operator
from engine.linalg.tuning import TUNING


class VectorOperator(NamedTuple):
    n: int
    nanoseconds: float  # The rough serial cost of a product.
    factors: Any  # For the compiled steps, which leave the products to `multiply` if it has none.
    multiply: Callable[[Array, Array], None]  # From padded rows to padded rows.

    @classmethod
    def of(cls, operator: Operator) -> Self:
        product, n = kernels.linalg.product, operator.n_nodes
        match operator:
            case HostAdjacency(matrices=[matrix]):
                factors = kernels.linalg.basis.Operator(1, matrix, matrix, 1.0)
                return cls(
                    n, product.nanoseconds(matrix), factors, partial(product.multiply, matrix)
                )
            case Gram(HostAdjacency(matrices=[first]), HostAdjacency(matrices=[last]), unit):
                return cls._of_two(first, last, float(unit[0]))
            case Omnibus(HostAdjacency() as graphs) if _is_small(graphs):
                first, last = _omnibus_factors(graphs)
                return cls._of_two(first, last, math.sqrt(0.5))

        def multiply(rows: Array, out: Array) -> None:
            for row, image in zip(rows, out, strict=True):
                image[:n], image[n:] = operator.multiply(row[None, :n, None])[0, :, 0], 0

        factors = kernels.linalg.basis.Operator(0, product.NO_MATRIX, product.NO_MATRIX, 1.0)
        return cls(n, TUNING.python_step_nanoseconds + 10 * n, factors, multiply)

    @classmethod
    def _of_two(cls, first: Any, last: Any, unit: float) -> Self:
        product = kernels.linalg.product

        def multiply(rows: Array, out: Array) -> None:
            between = np.empty_like(rows)
            product.multiply(first, rows, between)
            product.multiply(last, between, out)
            out *= unit * unit

        cost = product.nanoseconds(first) + product.nanoseconds(last)
        return cls(first.n, cost, kernels.linalg.basis.Operator(2, first, last, unit), multiply)


def _is_small(graphs: HostAdjacency) -> bool:
    """Whether a step in Python would cost more than a product with the graphs' entries."""
    return sum(each.n_entries for each in graphs.stored) < 2 * TUNING.python_step_nanoseconds


def _omnibus_factors(graphs: HostAdjacency) -> list[Any]:
    """Two squares whose product is twice the omnibus matrix: x ↦ (Σ xₜ, Σ Aₜ xₜ) ↦ Aₛ u + v."""
    m, n = len(graphs), graphs.n_nodes
    blocks = [each.csr for each in graphs.stored]
    if graphs.diagonal is not None:
        blocks = [a + sparse.diags_array(d) for a, d in zip(blocks, graphs.diagonal, strict=True)]
    # The second is (Aₛ I) for each s. The first is its transpose, with those two blocks swapped.
    lengths = np.concatenate([np.diff(block.indptr) for block in blocks])
    ends, indptr = lengths.cumsum(), np.append(0, (lengths + 1).cumsum())
    columns = np.concatenate([block.indices for block in blocks])
    columns = np.insert(columns, ends, n + np.arange(m * n) % n)
    weights = np.insert(np.concatenate([block.data for block in blocks]), ends, 1)
    first = sparse.csc_array((weights, (columns + n) % (2 * n), indptr), (m * n,) * 2).tocsr()
    from_csr, weighted = kernels.linalg.product.from_csr, (weights != 1).any()
    return [
        from_csr(first.indptr, first.indices, first.data if weighted else None),
        from_csr(indptr, columns, weights if weighted else None),
    ]
