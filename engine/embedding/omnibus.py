"""Omnibus embedding (Levin, Athreya, Tang, Lyzinski and Priebe 2017)."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from engine.device.batch import as_batch
from engine.device.selection import resolve_device
from engine.embedding.spectral import Gram, Limits, SpectralEmbedding, embed_operator, operator_of
from engine.errors import InputError, check_count
from engine.linalg.eigensolver import MAX_PRODUCTS, TOLERANCE, Operator


@dataclass(frozen=True)
class _Omnibus:
    """The one mn × mn matrix whose block (s, t) is (Aₛ + Aₜ) / 2, at the cost of 2m products."""

    graphs: Operator

    @property
    def n_nodes(self) -> int:
        return len(self.graphs) * self.graphs.n_nodes

    @property
    def device(self) -> torch.device:
        return self.graphs.device

    def __len__(self) -> int:
        return 1

    def __getitem__(self, graphs: slice | Tensor) -> Self:
        return self

    def multiply(
        self, block: Tensor, factor: Tensor | None = None, subtract: Tensor | None = None
    ) -> Tensor:
        parts = block.reshape(len(self.graphs), self.graphs.n_nodes, -1)
        halves = parts.new_full((len(parts),), 0.5, dtype=torch.float64)
        halves = halves if factor is None else halves * factor
        # Block row s is (Aₛ Σₜ xₜ + Σₜ Aₜ xₜ) / 2.
        shared = self.graphs.multiply(parts, halves).sum(0)
        into = None if subtract is None else subtract.view_as(parts)
        own = self.graphs.multiply(parts.sum(0).expand_as(parts), halves, into)
        return own.add_(shared).reshape(block.shape)


def omnibus(
    graphs: Any,
    dim: int | None = None,
    *,
    n_values: int | None = None,
    augment_diagonal: bool = False,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    device: str = "auto",
) -> SpectralEmbedding:
    """m graphs on the same nodes in one space, so that their positions need no alignment.

    Takes a list or an (m, n, n) stack; named nodes are matched by name, in the first graph's
    order. This is `ase` of the matrix with blocks (Aₛ + Aₜ) / 2, which is never formed: time and
    memory are linear in m. Positions are (m, n, d); the other fields describe that one matrix.
    """
    limits, batch = Limits(tolerance, max_products).checked(), as_batch(graphs)
    m, n = len(batch.graphs), batch.n_nodes
    if m < 2:
        raise InputError("the omnibus embedding needs a list or a stack of at least two graphs")
    if dim is not None:
        check_count(f"dim, for graphs of {n} nodes,", dim, 1, 2 * n)  # The matrix's largest rank.
    each = operator_of(batch.graphs, resolve_device(device), augment_diagonal)
    operator: Operator = (
        Gram(_Omnibus(each.forward), _Omnibus(each.backward), each.unit.amin(0, keepdim=True))
        if isinstance(each, Gram)
        else _Omnibus(each)
    )
    found = embed_operator(replace(batch, single=True), operator, dim, n_values, limits)
    return replace(
        found,
        positions=found.positions.reshape(m, n, -1),
        in_positions=None if found.in_positions is None else found.in_positions.reshape(m, n, -1),
    )
